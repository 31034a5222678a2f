import type { Page } from "@playwright/test";

import { expect, inspect, test } from "./fixtures";
import { Gateway } from "./gateway";
import { button } from "./steps";

const HOSTILE = `<img src=x onerror=alert(1)> "it's" 100%`;
const DRIVES = 320;

const box = (page: Page) => page.getByRole("searchbox", { name: "Search the catalog" });
const names = (page: Page) => page.getByRole("list", { name: "Datasets" }).getByRole("link");
const tick = (page: Page, name: string) => page.getByRole("checkbox", { name: `Select ${name}`, exact: true });
const said = (page: Page, text: string) => page.getByRole("status").getByText(text, { exact: true });
const facet = (page: Page, group: string, name: string) =>
  page.getByRole("group", { name: group, exact: true }).getByRole("button", { name, exact: true });
const press = (page: Page, name: string) => button(page, name).click();
const conditions = (page: Page) => expect.poll(() => Object.fromEntries(new URL(page.url()).searchParams));
const total = async (gateway: Gateway, query: string, token?: string) =>
  (await gateway.call("GET", `/v1/datasets?limit=1&${query}`, undefined, token)).total;

async function begin(page: Page, operation: string) {
  await press(page, "Change");
  await page.getByRole("menuitem", { name: operation }).click();
  return page.getByRole("dialog", { name: operation });
}

async function confirm(page: Page, verb: string) {
  await press(page, "Review");
  await press(page, verb);
  await expect(page.getByRole("dialog")).toBeHidden();
}

/** Drive n is of month n % 8 + 1. Every second is the body team's, and every fourth is a video of a window in rain. */
function drive(n: number) {
  const day = `2024-0${(n % 8) + 1}-15`;
  const own = n % 4 === 0 ? { media_type: "video/mp4", tags: ["rain"], signals: ["WindowPosition"] } : {};
  return {
    location: `s3://archive/drive-${String(n).padStart(3, "0")}.mf4`,
    bytes: 48_000_000 + n * 100_000,
    owner: n % 2 === 0 ? "body-team" : "chassis-team",
    recorded_from: day,
    recorded_until: day,
    ...own,
  };
}

const report = (gateway: Gateway, outputs: object[]) =>
  gateway.call("POST", "/v1/events", { time: "2025-01-01T00:00:00Z", outputs });

async function reportDrives(gateway: Gateway) {
  const vocabulary = `<https://example.org/car#WindowPosition> a <http://www.w3.org/2004/02/skos/core#Concept> .`;
  const headers = { authorization: `Bearer ${gateway.token}`, "content-type": "text/turtle" };
  const answer = await fetch(`${gateway.url}/v1/import?name=car&store=default`, {
    method: "POST",
    headers,
    body: vocabulary,
  });
  expect(answer.ok, await answer.text()).toBe(true);
  await gateway.call("PUT", "/v1/tags/rain", {});
  await report(
    gateway,
    Array.from({ length: DRIVES }, (_, n) => drive(n)),
  );
}

test("words and facets find datasets, and the address and its history keep them", async ({ page, gateway, open }) => {
  await reportDrives(gateway);
  await open();
  await expect(said(page, "324 datasets")).toBeVisible();
  await expect(page.getByRole("link", { name: "Run best-customers" })).toBeVisible();
  await expect(page.getByRole("link", { name: "Run slow-shipments" })).toBeHidden();
  await inspect(page, "search");

  await page.keyboard.press("/");
  await page.keyboard.type("ord");
  await conditions(page).toEqual({ q: "ord" });
  await page.keyboard.type("ers");
  await conditions(page).toEqual({ q: "orders" });
  await expect(names(page).first()).toHaveText("shop.main.orders");
  await expect(names(page).first().locator("mark")).toHaveText("orders");
  await expect(page.getByRole("link", { name: "views.customer_orders" })).toBeVisible();
  await page.keyboard.press("ArrowDown");
  await expect(names(page).first()).toBeFocused();
  await page.goBack();
  await conditions(page).toEqual({});
  await expect(box(page)).toHaveValue("");

  await box(page).fill("shipmetns");
  await expect(page.getByText("No dataset has “shipmetns”")).toBeVisible();
  await expect(names(page)).toHaveText(["logistics.public.shipments"]);
  await box(page).fill("zeppelin");
  await press(page, "Show all datasets");
  await expect(box(page)).toHaveValue("");

  await facet(page, "Source", "external, 320 datasets").click();
  await facet(page, "Type", "external dataset, 320 datasets").click();
  await facet(page, "Store", "default, 320 datasets").click();
  await facet(page, "Owner", "body-team, 160 datasets").click();
  await facet(page, "Tag", "rain, 80 datasets").click();
  await facet(page, "Content type", "video/mp4, 80 datasets").click();
  await facet(page, "Signal", "car:WindowPosition, 80 datasets").click();
  await facet(page, "Recorded", "May 2024, 40 datasets").click();
  const chosen = {
    source: "external",
    type: "external_dataset",
    store: "default",
    owner: "body-team",
    tag: "rain",
    content_type: "video/mp4",
    signal: "car:WindowPosition",
  };
  await conditions(page).toEqual({ ...chosen, recorded_from: "2024-05", recorded_until: "2024-05" });
  await page.reload();
  await expect(said(page, "40 datasets")).toBeVisible();
  await expect(page.getByLabel("Until", { exact: true })).toHaveValue("2024-05-31");
  await page.getByLabel("From", { exact: true }).fill("2024-01-15");
  await press(page, "Apply dates");
  await conditions(page).toEqual({ ...chosen, recorded_from: "2024-01-15", recorded_until: "2024-05-31" });
  await expect(said(page, "80 datasets")).toBeVisible();
  await page.goBack();
  await expect(page.getByLabel("From", { exact: true })).toHaveValue("2024-05-01");
  await press(page, "Remove Recorded: 2024-05");
  await conditions(page).toEqual(chosen);

  await names(page).first().click();
  await expect(page).toHaveURL(/\/datasets\//);
  await page.goBack();
  await expect(facet(page, "Tag", "rain, 80 datasets")).toHaveAttribute("aria-pressed", "true");
  await press(page, "Clear filters");

  await page.setViewportSize({ width: 400, height: 860 });
  await press(page, "Filters");
  await facet(page, "Owner", "chassis-team, 160 datasets").click();
  await inspect(page, "search-drawer");
  await press(page, "Show 160 datasets");
  await press(page, "Show more");
  await expect(page.getByRole("checkbox", { name: "Select the 160 listed" })).toBeVisible();
  await expect(async () => {
    await page.keyboard.press("End");
    expect(await names(page).last().textContent()).toContain("drive-319");
  }).toPass();
  expect(await names(page).count()).toBeLessThan(50);
});

test("a batch of tags masks another user's query", async ({ page, gateway, open }) => {
  await gateway.call("PUT", "/v1/tags/embargoed", {});
  const mask = { effect: "mask", to: ["*"], on: { tag: "embargoed" }, mask: "'withheld'" };
  await gateway.call("PUT", "/v1/policies/embargo", mask);
  const token = await gateway.tokenOf("analyst");
  const sql = "SELECT DISTINCT name FROM shop.products ORDER BY name";
  const rows = async () => (await gateway.call("POST", "/v1/query", { sql }, token)).rows;
  const before = await rows();
  expect(before.length).toBeGreaterThan(1);

  await open("?source=shop");
  await tick(page, "shop.main.orders").click();
  await tick(page, "shop.main.products").click();
  const dialog = await begin(page, "Add tags");
  await press(page, "Review");
  await expect(dialog.getByRole("alert")).toHaveText("Choose at least one tag.");
  await dialog.getByRole("combobox", { name: "Tags" }).fill("emb");
  await page.getByRole("option", { name: "embargoed" }).click();
  await page.keyboard.press("Tab");
  await press(page, "Review");
  await expect(dialog.getByRole("status")).toHaveText("Add “embargoed” to the tags of 2 datasets?");
  await expect(dialog.getByRole("group", { name: "Their names" })).toHaveText("shop.main.ordersshop.main.products");
  expect(await rows()).toEqual(before);
  await inspect(page, "search-review");
  await press(page, "Change 2 datasets");
  await expect(facet(page, "Tag", "embargoed, 2 datasets")).toBeVisible();
  await expect(tick(page, "shop.main.orders")).not.toBeChecked();
  expect(await rows()).toEqual([["withheld"]]);

  // The analyst is masked in the editor too, and cannot take the tag off.
  await open("sql", "analyst");
  await page.getByRole("textbox", { name: "SQL", exact: true }).fill(sql);
  await press(page, "Run");
  await expect(page.getByRole("gridcell", { name: "withheld" })).toBeVisible();
  await open("?tag=embargoed", "analyst");
  await page.getByRole("checkbox", { name: "Select the 2 listed" }).click();
  const removal = await begin(page, "Remove tags");
  await removal.getByRole("combobox", { name: "Tags" }).fill("emb");
  await page.getByRole("option", { name: "embargoed" }).click();
  await page.keyboard.press("Tab");
  await press(page, "Review");
  await expect(removal.getByRole("alert")).toContainText(/shop\.main\.(orders|products)/);
  await expect(removal.getByRole("button", { name: /^Change/ })).toBeHidden();
  expect(await rows()).toEqual([["withheld"]]);
});

test("a batch changes what was shown and counted, and nothing else", async ({ page, gateway, open }) => {
  await reportDrives(gateway);
  await gateway.call("POST", "/v1/users", { name: "guest" });
  const guest = await gateway.tokenOf("guest");
  await open("?tag=rain");

  // While the answer to other conditions is awaited, the old rows stay, and none is or can be selected.
  const boxes = page.getByRole("list", { name: "Datasets" }).getByRole("checkbox");
  await boxes.first().click();
  await press(page, "Select all 80 that match");
  await page.route(/q=held/, () => {});
  const held = page.waitForRequest(/q=held/);
  await box(page).fill("held");
  await held;
  await boxes.first().click();
  await expect(said(page, "80 datasets")).toBeVisible();
  const aborted = page.waitForEvent("requestfailed", (request) => request.url().includes("q=held"));
  await press(page, "Clear the words");
  await aborted;
  await expect(boxes.first()).not.toBeChecked();

  await boxes.nth(1).click();
  await boxes.nth(4).click({ modifiers: ["Shift"] });
  await expect(said(page, "4 of 80 selected")).toBeVisible();
  await (await begin(page, "Change owner")).getByRole("textbox", { name: "Owner" }).fill("a/b");
  await press(page, "Review");
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("owner");
  await page.getByRole("textbox", { name: "Owner" }).fill("wipers");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("button", { name: "Back" })).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(page.getByRole("textbox", { name: "Owner" })).toBeFocused();
  await confirm(page, "Change 4 datasets");
  const owned = await gateway.call("GET", "/v1/datasets?owner=wipers");
  expect(owned.items.map((own: { location: string }) => own.location)).toEqual(
    [4, 8, 12, 16].map((n) => drive(n).location),
  );

  await boxes.first().click();
  await press(page, "Select all 80 that match");
  const dialog = await begin(page, "Add keywords");
  await expect(dialog).toContainText("every dataset that matches Tag: rain");
  await dialog.getByRole("combobox", { name: "Keywords" }).fill("soaked");
  await press(page, "Review");
  await expect(dialog).toContainText("These are 20 of the 80.");
  await report(gateway, [drive(DRIVES)]);
  await press(page, "Change 80 datasets");
  await expect(dialog.getByRole("alert")).toContainText("Nothing was changed");
  expect(await total(gateway, "q=soaked")).toBe(0);
  await press(page, "Review again");
  await expect(dialog).toContainText("the page showed 80, and the search now finds 81");
  await press(page, "Change 81 datasets");
  await expect(dialog).toBeHidden();
  expect(await total(gateway, "q=soaked")).toBe(81);

  await facet(page, "Owner", "wipers, 4 datasets").click();
  const onAll = async (operation: string, field?: string, value = "") => {
    await page.getByRole("checkbox", { name: "Select the 4 listed" }).click();
    const own = await begin(page, operation);
    if (field) await own.getByLabel(field, { exact: true }).fill(value);
  };
  await onAll("Grant access", "Groups and users", "user/guest");
  await page.keyboard.press("Tab");
  await inspect(page, "search-grant");
  await confirm(page, "Change 4 datasets");
  expect(await total(gateway, "", guest)).toBe(4);
  await onAll("Revoke access", "Groups and users", "user/guest");
  await page.keyboard.press("Tab");
  await confirm(page, "Change 4 datasets");
  expect(await total(gateway, "", guest)).toBe(0);
  await onAll("Remove keywords", "Keywords", "soaked");
  await confirm(page, "Change 4 datasets");
  expect(await total(gateway, "q=soaked")).toBe(77);
  await onAll("Change security class", "Security class", "secret");
  await confirm(page, "Change 4 datasets");
  expect(await total(gateway, "security_class=secret")).toBe(4);
  await onAll("Remove from the catalog");
  await confirm(page, "Remove 4 datasets");
  await expect(page.getByText("No dataset matches")).toBeVisible();
  expect(await total(gateway, "tag=rain")).toBe(77);
});

test.describe("a new catalog", () => {
  test.use({ start: { gateway: () => Gateway.empty() } });

  test("says what to do next, shows names as text, and recovers from failures", async ({ page, gateway, open }) => {
    await gateway.call("POST", "/v1/users", { name: "guest" });
    await open();
    await expect(page.getByRole("link", { name: "Add a source" })).toHaveAttribute("href", "/ui/new-source");
    await inspect(page, "search-empty");

    const url = gateway.folder("odd", { [`${HOSTILE}.csv`]: "a,b\n1,2\n" });
    await gateway.call("POST", "/v1/sources", { name: "odd", url });
    const [{ id, name }] = (await gateway.call("GET", "/v1/datasets")).items;
    const description = `${HOSTILE} Café orderLines`;
    await gateway.call("PATCH", `/v1/datasets/${id}`, { description, owner: HOSTILE });
    await gateway.call("PUT", "/v1/views/Cafe-Lines", { sql: "SELECT 1 AS one", description: HOSTILE });
    await open("", "guest");
    await expect(page.getByText("Nothing is shared with you yet")).toBeVisible();

    await open("?source=gone");
    await expect(page.getByText("Not found, or not yours to see")).toBeVisible();
    await press(page, "Remove Source: gone");
    await press(page, "Dismiss Start here");
    await page.reload();
    await facet(page, "Owner", `${HOSTILE}, 1 dataset`).click();
    await conditions(page).toEqual({ owner: HOSTILE });
    await press(page, `Remove Owner: ${HOSTILE}`);
    await expect(page.getByRole("button", { name: "Start here", exact: true })).toBeVisible();

    await page.route(/q=cafe/, (route) => route.abort());
    await box(page).fill("cafes line");
    await expect(page.getByRole("alert")).toContainText("cannot be reached");
    await page.unrouteAll();
    await press(page, "Try again");
    await expect(names(page)).toHaveText([name]);
    await expect(page.getByRole("listitem")).toContainText(description);
    await expect(page.getByRole("listitem").locator("mark")).toHaveText(["Café", "Lines"]);
    await expect(page.getByRole("main").locator("img")).toHaveCount(0);
    await tick(page, name).click();
    await inspect(page, "search-words");
    await page.getByRole("link", { name: "views.Cafe-Lines" }).click();
    await expect(page.getByRole("textbox", { name: "SQL", exact: true })).toContainText('FROM views."Cafe-Lines"');
  });
});
