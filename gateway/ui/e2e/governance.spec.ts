import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Locator, Page } from "@playwright/test";

import { expect, inspect, test } from "./fixtures";
import { button, field } from "./steps";

const HOSTILE = `<img src=x onerror=alert(1)> "o'neil", 100%`;

const row = (page: Page, hasText: string) => page.getByRole("row").filter({ hasText });

async function choose(input: Locator, name: string, typed = name): Promise<void> {
  await input.click();
  await input.fill(typed);
  await input.page().getByRole("option", { name, exact: true }).click();
  await input.blur();
}

async function send(page: Page, verb: string): Promise<void> {
  await button(page.getByRole("dialog"), verb).click();
  await expect(page.getByRole("dialog")).toHaveCount(0);
}

test("a new user gets a mask that was previewed, and 'view as' shows it", async ({ page, open, gateway }) => {
  const dialog = page.getByRole("dialog");
  await open("users");
  await button(page, "Add a user").click();
  await dialog.getByRole("textbox", { name: "Name" }).fill(HOSTILE);
  await choose(field(dialog, "Groups"), "analysts");
  await button(dialog, "Add an attribute").click();
  await dialog.getByLabel("Name of attribute 1").fill("__proto__");
  await dialog.getByLabel("Value of attribute 1").fill("north");
  await inspect(page, "user-form");
  await button(dialog, "Add the user").click();
  const token = await dialog.getByRole("textbox", { name: "Token" }).inputValue();
  await send(page, "Done");
  const added = await gateway.call("GET", "/v1/me", undefined, token);
  expect([added.name, added.groups, Object.entries(added.attributes)]).toEqual([
    HOSTILE,
    ["analysts"],
    [["__proto__", "north"]],
  ]);
  await expect(row(page, HOSTILE)).toContainText("__proto__ = north");
  await inspect(page, "users");
  await gateway.call("POST", "/v1/query", { sql: "SELECT email FROM crm.customers" }, token);

  await page.getByRole("link", { name: "Policies" }).click();
  await page.getByRole("link", { name: "New policy" }).click();
  const name = page.getByRole("textbox", { name: "Name" });
  await name.fill("hide-email");
  await page.getByRole("radiogroup", { name: "Effect" }).getByText("Mask").click();
  await choose(field(page, "Applies to"), "analysts");
  await choose(field(page, "Dataset").first(), "crm.public.customers", "custom");
  await choose(field(page, "Columns"), "email");
  await expect(
    page.getByText("For analysts, mask the column email of crm.public.customers with a hash."),
  ).toBeVisible();
  await button(page, "Review and save").click();
  await expect(dialog).toContainText('There is already a policy named "hide-email"');
  await expect(button(dialog, "Save the policy")).toBeDisabled();
  await send(page, "Cancel");

  await name.fill("analysts-email");
  await button(page, "Preview").click();
  await expect(page.getByText("This affects 2 users.")).toBeVisible();
  await expect(page.getByRole("list", { name: "1 dataset" })).toContainText(
    `Narrowscrm.public.customers${HOSTILE}, analyst: gets the mask hash on email`,
  );
  await expect(page.getByRole("list", { name: /of the last 30 days$/ })).toContainText(HOSTILE);
  await page.getByRole("radiogroup", { name: "Mask" }).getByText("Last four").click();
  await expect(page.getByText("The form has changed since this preview")).toBeVisible();
  await expect(page.getByText("This shows the saved policies only")).toBeVisible();
  await inspect(page, "policy-editor");
  await page.getByRole("link", { name: "Tags" }).click();
  await send(page, "Keep editing");
  await button(page, "Review and save").click();
  await expect(dialog).toContainText("gets the mask last4 on email");
  await inspect(page, "policy-save");
  await send(page, "Save the policy");
  await expect(page).toHaveURL(/policies\/analysts-email$/);
  await expect(page.getByRole("heading", { name: "analysts-email" })).toBeVisible();

  await choose(field(page, "User"), HOSTILE);
  await expect(page.getByRole("gridcell", { name: "****mple" }).first()).toBeVisible();
  await expect(page.getByRole("grid")).not.toContainText("@");
  await page.getByRole("grid").scrollIntoViewIfNeeded();
  await inspect(page, "view-as");

  await button(page, "Delete").click();
  await expect(dialog.getByRole("list", { name: "1 dataset" })).toContainText("Widens");
  await send(page, "Delete the policy");
  await expect(row(page, "hide-email")).toContainText("with left(email, 1) || '***'");
  await expect(row(page, "analysts-email")).toHaveCount(0);

  const stewardship = { effect: "allow", to: ["user/analyst"], actions: ["govern"], on: { source: "crm" } };
  await gateway.call("PUT", "/v1/policies/crm-steward", stewardship);
  await open("new-policy?dataset=crm.public.customers", "analyst");
  await name.fill("no-email");
  await page.getByRole("radiogroup", { name: "Effect" }).getByText("Deny").click();
  await choose(field(page, "Applies to"), "sales");
  await choose(field(page, "Columns"), "email");
  await button(page, "Review and save").click();
  await expect(dialog).toContainText("north-sales: loses column email");
  await send(page, "Save the policy");
  await expect(page.getByRole("heading", { name: "no-email" })).toBeVisible();
  await field(page, "User").fill("north-sales");
  await field(page, "User").press("Enter");
  await expect(page.getByRole("region", { name: "Masked and hidden columns" })).toContainText(/email.*hidden/);
  await expect(page.getByRole("grid")).toHaveCount(0);
});

test("policies are listed apart from grants, and keep every field through the form", async ({
  page,
  open,
  gateway,
}) => {
  const dialog = page.getByRole("dialog");
  const policies = {
    later: {
      effect: "deny",
      to: ["*"],
      except: ["auditors", "user/analyst"],
      actions: ["display"],
      on: {
        store: "default",
        source: "crm",
        dataset: "crm.customers",
        tag: "trade",
        security_class: "internal",
        content_type: "text/csv",
      },
      columns: ["email", "name"],
      valid_from: "2090-01-31T09:15:30.250Z",
      valid_until: "2091-01-01",
    },
    lapsed: {
      effect: "allow",
      to: ["sales"],
      actions: ["modify", "govern"],
      on: { dataset: "shop.orders" },
      trust_view: true,
      valid_until: "2020-01-01",
    },
  };
  for (const [name, policy] of Object.entries(policies)) await gateway.call("PUT", `/v1/policies/${name}`, policy);
  await gateway.call("POST", "/v1/datasets/batch", {
    datasets: ["shop.orders", "shop.products"],
    grant: { to: ["sales"], actions: ["modify"] },
  });

  await open("policies");
  await expect(row(page, "staff-read")).toContainText("Let analysts and sales read everything in the store default.");
  await expect(row(page, "lapsed")).toContainText("Expired");
  await expect(row(page, "later")).toContainText(/Not yet valid.*No user is in the group "auditors"/);
  await expect(page.getByRole("tab", { name: "Batch grants (2)" })).toBeVisible();
  await expect(row(page, "grant-")).toHaveCount(0);
  await inspect(page, "policies");
  await page.getByRole("searchbox").fill("region");
  await expect(page).toHaveURL(/q=region/);
  await expect(page.getByRole("row")).toHaveText([/Policy/, /own-region/]);

  const saved = (name: string) => gateway.call("GET", `/v1/policies/${name}`);
  await page.getByRole("searchbox").clear();
  for (const name of ["later", "lapsed", "hide-email"]) {
    const before = await saved(name);
    await page.getByRole("link", { name, exact: true }).click();
    await button(page, "Review and save").click();
    await send(page, "Save the policy");
    expect(await saved(name)).toEqual(before);
    await page.goBack();
  }

  await page.getByRole("link", { name: "own-region" }).click();
  await page.getByRole("textbox", { name: "Rows" }).fill("regoin = 'north'");
  await button(page, "Preview").click();
  await expect(page.getByRole("alert").filter({ hasText: "does not fit" })).toContainText("regoin");
  await page.getByRole("textbox", { name: "Rows" }).fill("region = 'north'");
  await page.getByLabel("Valid until", { exact: true }).fill("2090-03-01");
  await page.getByLabel("Valid until: time in UTC").fill("17:30");
  await button(page, "Review and save").click();
  await send(page, "Save the policy");
  const edited = await saved("own-region");
  expect(edited).toMatchObject({ rows: "region = 'north'", valid_until: "2090-03-01T17:30:00Z" });
  await gateway.call("PUT", "/v1/policies/own-region", { ...edited, rows: "false" });
  await field(page, "Except").fill("analyst");
  await field(page, "Except").blur();
  await button(page, "Make it user/analyst").click();
  await expect(page.getByText("(except the user analyst)")).toBeVisible();
  await button(page, "Review and save").click();
  await expect(dialog).toContainText("This policy has been changed since you opened it");
  await send(page, "Cancel");
  await page.getByRole("link", { name: "Users" }).click();
  await send(page, "Discard the changes");

  await page.getByRole("tab", { name: "Groups" }).click();
  await expect(row(page, "auditors")).toContainText("Nobody is in it");
  await inspect(page, "groups");
  await button(page, "Add a member: auditors").click();
  await choose(field(dialog, "User"), "north-sales");
  await send(page, "Add");
  await button(page, "Remove north-sales from sales").click();
  await send(page, "Remove");
  await page.getByRole("tab", { name: "Users" }).click();
  await page.getByRole("link", { name: "north-sales" }).click();
  await button(page, "Manage north-sales").click();
  await page.getByRole("menuitem", { name: "Edit" }).click();
  await dialog.getByLabel("Value of attribute 1").fill("south");
  await send(page, "Save");
  await button(page, "Manage north-sales").click();
  await page.getByRole("menuitem", { name: "Disable" }).click();
  await send(page, "Disable");
  expect(await gateway.call("GET", "/v1/users/north-sales")).toMatchObject({
    groups: ["auditors"],
    attributes: { region: "south" },
    disabled: true,
  });
  await inspect(page, "user");
  await button(page, "Manage north-sales").click();
  await page.getByRole("menuitem", { name: "Remove" }).click();
  await send(page, "Remove");
  await expect(page.getByRole("row")).toHaveText([/User/, /admin/, /analyst/]);
});

test("a steward works through the queue, and builds a tree of tags", async ({ page, open, gateway }) => {
  const dialog = page.getByRole("dialog");
  const staff = "id,phone,birth_date,note\n1,555,2000-01-01,x\n";
  const url = gateway.folder("hr", { "staff.csv": staff, "pay.csv": "grade,amount\na,1\n" });
  await gateway.call("POST", "/v1/sources", { name: "hr", url });
  for (const [table, column] of [
    ["staff", "note"],
    ["pay", "amount"],
  ]) {
    await gateway.call("PUT", `/v1/policies/hide-${table}`, {
      effect: "deny",
      to: ["analysts"],
      on: { dataset: `hr.${table}` },
      columns: [column],
    });
  }
  rmSync(join(gateway.files, "hr", "pay.csv"));
  gateway.folder("hr", {
    "staff.csv": staff.replace("note", "note,email").replace("x", "x,y"),
    "wages.csv": "grade,amount\na,1\n",
  });
  await gateway.call("POST", "/v1/sources/hr/harvest");
  const dataset = (name: string) => gateway.call("GET", `/v1/datasets/${name}`);
  const item = (verb: string, about: string) => page.getByRole("button", { name: new RegExp(`^${verb}: .*${about}$`) });

  await open("suggestions");
  await expect(item("Accept", "staff.phone")).toBeVisible();
  await inspect(page, "suggestions");
  await gateway.call("PATCH", "/v1/datasets/hr.staff", { column_tags: { phone: ["sales"] } });
  await item("Accept", "staff.phone").click();
  await expect(item("Accept", "staff.phone")).toHaveCount(0);
  await expect(page.getByRole("region", { name: "Suggestions" })).toBeFocused();
  await item("Dismiss", "staff.birth_date").click();
  await expect(item("Dismiss", "staff.birth_date")).toHaveCount(0);
  await expect(item("Dismiss", "staff.email")).toHaveCount(0);
  await item("Decide", "staff.email").click();
  await expect(dialog).toContainText("analyst: gains column email");
  await send(page, "Give it these tags");
  expect((await dataset("hr.staff")).column_tags).toEqual({
    phone: ["personal", "sales"],
    birth_date: [],
    email: ["personal"],
  });
  await item("Decide", "wages").click();
  await dialog.getByRole("radio", { name: /^It was hr.*pay/ }).check();
  await expect(dialog).toContainText("This affects");
  await inspect(page, "rename");
  await send(page, "Decide");
  expect((await gateway.call("GET", "/v1/policies/hide-pay")).on.dataset).toBe((await dataset("hr.wages")).name);

  await gateway.call("PUT", "/v1/policies/no-personal", {
    effect: "mask",
    to: ["analysts"],
    on: { tag: "personal" },
    mask: "null",
  });
  await page.getByRole("link", { name: "Tags" }).click();
  await button(page, "New tag").click();
  await dialog.getByRole("textbox", { name: "Name" }).fill("Trade");
  await button(dialog, "Add the tag").click();
  await expect(dialog).toContainText("There is already a tag");
  await dialog.getByRole("textbox", { name: "Name" }).fill("contact");
  await dialog.getByRole("textbox", { name: "Label" }).fill(HOSTILE);
  await choose(field(dialog, "Broader tag"), "personal");
  await field(dialog, "Aliases").fill("mobile");
  await send(page, "Add the tag");
  await expect(page.getByRole("heading", { name: "contact" })).toBeVisible();
  await button(page, "Add a narrower tag").click();
  await dialog.getByRole("textbox", { name: "Name" }).fill("constructor");
  await send(page, "Add the tag");
  const tag = (name: string) => page.getByRole("treeitem", { name: new RegExp(`^${name}`) });
  await expect(tag("constructor")).toHaveAttribute("aria-level", "3");
  await tag("constructor").press("ArrowLeft");
  await page.keyboard.press("ArrowLeft");
  await page.keyboard.press("Enter");
  await expect(tag("constructor")).toHaveCount(0);
  await expect(tag("contact")).toHaveAttribute("aria-selected", "true");
  await expect(tag("contact")).toContainText(HOSTILE);
  await expect(row(page, "no-personal")).toContainText("For analysts, mask data tagged personal with NULL.");
  await inspect(page, "tags");
  expect(await gateway.call("GET", "/v1/tags/contact")).toEqual({
    name: "contact",
    label: HOSTILE,
    broader: "personal",
    aliases: ["mobile"],
  });

  await tag("delivery").click();
  await expect(page.getByRole("link", { name: "1 dataset" })).toBeVisible();
  await button(page, "Edit").click();
  await choose(field(dialog, "Broader tag"), "contact", "mobile");
  await expect(dialog.getByRole("list", { name: "1 dataset" })).toContainText(/Narrows.*shipments/);
  await send(page, "Save");
  await expect(tag("delivery")).toHaveCount(0);
  await page.getByRole("searchbox").fill("constr");
  await expect(page.getByRole("treeitem")).toHaveText([/personal/, /contact/, /constructor/]);
  await tag("constructor").click();
  await button(page, "Delete").click();
  await send(page, "Delete the tag");
  await expect(page.getByText("No tags match")).toBeVisible();
});

test("signal names are linked to concepts, and an analyst only looks", async ({ page, open, gateway }) => {
  const dialog = page.getByRole("dialog");
  const vocabulary = `@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix : <https://example.org/car#> .
    :Body a skos:Concept ; skos:prefLabel "Body" ; skos:narrower :WindowPosition .
    :WindowPosition a skos:Concept ; skos:prefLabel "Window position" ; skos:definition "How far it is open" .`;
  const headers = { authorization: `Bearer ${gateway.token}`, "content-type": "text/turtle" };
  await expect(
    await page.request.post(`${gateway.url}/v1/import?name=car&store=default`, { headers, data: vocabulary }),
  ).toBeOK();
  const odd = `a/b ${HOSTILE}`;
  const outputs = [
    {
      location: `${gateway.folder("drives", { "monday.mf4": "" })}/monday.mf4`,
      signals: ["WindowPosLeft", "FrunkLatch", odd],
    },
  ];
  await gateway.call("POST", "/v1/events", { time: "2025-03-04", outputs });

  await open("suggestions?tab=signals");
  await expect(button(page, `Ignore: ${odd}`)).toBeVisible();
  await inspect(page, "signals");
  await button(page, "Link to car:WindowPosition: WindowPosLeft").click();
  await button(page, `Ignore: ${odd}`).click();
  await button(page, "New concept: FrunkLatch").click();
  await choose(field(dialog, "Broader concept or tag"), "car:Body", "body");
  await send(page, "Add and link");
  await expect(page.getByText("No unlinked names")).toBeVisible();
  const { items } = await gateway.call("GET", "/v1/signals?state=linked");
  expect(items).toMatchObject([
    { name: "FrunkLatch", concepts: ["frunk-latch"] },
    { name: "WindowPosLeft", concepts: ["car:WindowPosition"] },
  ]);
  await page.getByRole("radiogroup", { name: "State" }).getByText("Ignored").click();
  await button(page, `Undo: ${odd}`).click();
  await expect(page.getByText("No ignored names")).toBeVisible();

  await open("policies", "analyst");
  await expect(page.getByText("You do not have access to this")).toBeVisible();
  await inspect(page, "not-permitted");
  await page.getByRole("link", { name: "Suggestions" }).click();
  await expect(page.getByText("This queue is for administrators")).toBeVisible();
  await page.getByRole("link", { name: "Tags" }).click();
  await expect(page.getByRole("treeitem", { name: "frunk-latch" })).toBeVisible();
  await expect(page.getByRole("main").getByRole("button")).toHaveCount(0);
  await page.getByRole("tab", { name: "Vocabularies" }).click();
  await page.getByRole("searchbox").fill("window");
  await expect(page.getByRole("region", { name: "Concepts" }).getByRole("row")).toHaveText([
    /Concept/,
    /car:WindowPosition.*How far it is open/,
  ]);
  await inspect(page, "vocabularies");

  await page.getByRole("link", { name: "Users" }).click();
  await expect(page.getByRole("heading", { name: "Your account" })).toBeVisible();
  await button(page, "Add a token").click();
  await button(dialog, "Add the token").click();
  const token = await dialog.getByRole("textbox", { name: "Token" }).inputValue();
  await inspect(page, "token");
  await send(page, "Done");
  const tokens = await gateway.call("GET", "/v1/users/analyst/tokens", undefined, token);
  const { id, created_at, expires_at } = tokens.items.at(-1);
  expect(Math.round((Date.parse(expires_at) - Date.parse(created_at)) / 86_400_000)).toBe(90);
  await button(page, `Revoke: ${id}`).click();
  await send(page, "Revoke");
  await expect(gateway.call("GET", "/v1/me", undefined, token)).rejects.toThrow("unauthenticated");
});
