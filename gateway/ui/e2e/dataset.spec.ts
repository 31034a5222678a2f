import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import type { Page } from "@playwright/test";

import { expect, inspect, test as base } from "./fixtures";
import { required } from "./gateway";
import { button, savedFile } from "./steps";

const MARKUP = "<img src=x onerror=alert(1)>";
const LAB = new URL("../../../docker/lab", import.meta.url).pathname;

const test = base.extend<{ depot: { url: string; run: (sql: string) => void } }>({
  // A database of the test's own, in the lab's PostgreSQL.
  // eslint-disable-next-line no-empty-pattern
  depot: async ({}, use) => {
    const name = `web_${randomUUID().replaceAll("-", "")}`;
    const psql = (input: string) => execFileSync(LAB, ["client", "postgres", "-q", "-v", "ON_ERROR_STOP=1"], { input });
    const url = Object.assign(new URL(required("VLAKE_LAB_POSTGRES")), { pathname: name }).href;
    psql(`CREATE DATABASE ${name}`);
    await use({ url, run: (sql) => void psql(`\\connect ${name}\n${sql}`) });
    psql(`DROP DATABASE ${name} WITH (FORCE)`);
  },
});

const tab = (page: Page, name: string) => page.getByRole("tab", { name }).click();
const row = (page: Page, table: string, hasText: string | RegExp) =>
  page.getByRole("region", { name: table, exact: true }).getByRole("row").filter({ hasText });

async function choose(page: Page, field: string, option: string) {
  await page.getByRole("combobox", { name: field, exact: true }).click();
  await page.getByRole("option", { name: option, exact: true }).click();
}

async function download(page: Page, choice: string) {
  const { name, bytes } = await savedFile(page, choice);
  return { name, text: bytes.toString() };
}

test("an administrator describes and tags a dataset, and sees who gets what", async ({ page, gateway, open }) => {
  const queries = async () => (await gateway.call("GET", "/v1/queries?dataset=crm.customers")).items.length;
  const before = await queries();
  await open("datasets/crm.customers");
  const about = page.getByRole("complementary", { name: "About" });
  const dialog = page.getByRole("dialog");

  await button(about, "Edit").click();
  await dialog.getByLabel("Description").fill("Everyone who buys from the shop");
  await dialog.getByLabel("Keywords").fill("buyers");
  await page.keyboard.press("Enter");
  await dialog.getByLabel("Security class").fill("in/ternal");
  await button(dialog, "Save").click();
  await expect(dialog.getByRole("alert")).toContainText("security class");
  await inspect(page, "dataset-edit");
  await dialog.getByLabel("Security class").fill("internal");
  // What somebody else changes meanwhile is not overwritten.
  await gateway.call("PATCH", "/v1/datasets/crm.customers", { owner: "crm-team" });
  await button(dialog, "Save").click();
  await expect(about).toContainText("Everyone who buys from the shop");

  await button(page, "Edit the tags of region").click();
  await choose(page, "Tags", "delivery");
  await page.keyboard.press("Escape");
  await button(dialog, "Save").click();
  await expect(row(page, "Columns", "region")).toContainText("delivery");
  expect(await gateway.call("GET", "/v1/datasets/crm.customers")).toMatchObject({
    owner: "crm-team",
    keywords: ["buyers"],
    tags: ["tabular_file", "sales"],
    security_class: "internal",
    column_tags: { region: ["delivery"] },
  });
  await inspect(page, "dataset-columns");

  // Passing over the preview's tab reads nothing.
  await page.getByRole("tab", { name: "Columns" }).focus();
  for (const key of ["ArrowRight", "ArrowRight", "ArrowRight", "Enter"]) await page.keyboard.press(key);
  await expect(page.getByRole("group", { name: "Diagram of joins" })).toBeVisible();
  expect(await queries()).toBe(before);

  await tab(page, "Preview");
  await expect(page.getByRole("gridcell", { name: "buying@olive.example" })).toBeVisible();
  await choose(page, "View as", "north-sales");
  await expect(page.getByRole("gridcell", { name: "h***" })).toBeVisible();
  await expect(page.getByRole("grid")).not.toContainText("Olive Deli");
  await inspect(page, "dataset-preview");
  expect(await queries()).toBe(before + 2);
  expect(await download(page, "CSV")).toEqual({
    name: "crm.public.customers-as-north-sales.csv",
    text: "id,name,region,email\n1,Harbour Café,north,o***\n2,Fjord Bakery,north,h***\n5,Birch Canteen,north,o***\n",
  });

  await tab(page, "Access");
  await expect(row(page, "Who may see it", "north-sales")).toContainText("restricted");
  await expect(row(page, "Who may see it", "analyst")).not.toContainText("restricted");
  await expect(row(page, "Readers", "analyst")).toBeVisible();
  await expect(page.getByRole("link", { name: "New policy" })).toHaveAttribute(
    "href",
    /dataset=crm\.public\.customers$/,
  );
  await inspect(page, "dataset-access");
  await button(page, "north-sales").click();
  await page.reload();
  await expect(dialog.getByRole("group", { name: "Rows" })).toContainText("user_attribute('region')");
  await expect(row(page, "Masked and hidden columns", "email").getByRole("link")).toHaveText("hide-email");
  await inspect(page, "dataset-decision");
  await page.keyboard.press("Escape");

  await tab(page, "Format");
  await expect(page.getByRole("tabpanel")).toContainText("Delimiter");
  const stored = await download(page, "The file as it is stored");
  expect(stored.name).toBe("customers.csv");
  expect(stored.text).toContain("6,Lantern Tea House,east,tea@lantern.example\n");
});

test("a user is offered only what their policies allow", async ({ page, gateway, open }) => {
  await open("datasets/crm.customers", "north-sales");
  await expect(row(page, "Columns", "masked for you")).toHaveText([/^email/]);
  await expect(page.getByRole("button", { name: /Edit|Remove/ })).toHaveCount(0);
  expect(await download(page, "CSV")).toEqual({
    name: "crm.public.customers.csv",
    text: "id,name,region,email\n1,Harbour Café,north,o***\n2,Fjord Bakery,north,h***\n5,Birch Canteen,north,o***\n",
  });
  await tab(page, "History");
  await expect(page.getByText("You do not have access to this")).toBeVisible();
  await tab(page, "Access");
  const allowed = page.getByRole("listitem").filter({ has: page.getByRole("img", { name: "Allowed", exact: true }) });
  await expect(allowed).toHaveText([/^display/, /^read/]);
  await expect(page.getByText("Who may see it")).toHaveCount(0);

  await gateway.call("POST", "/v1/users", { name: "visitor" });
  const policy = { effect: "allow", to: ["user/visitor"], actions: ["display"], on: { dataset: "shop.orders" } };
  await gateway.call("PUT", "/v1/policies/look", policy);
  await open("datasets/shop.orders/preview", "visitor");
  await expect(page.getByText("but not read it")).toBeVisible();
  await expect(page.getByRole("main").getByText(/^(Query|Download)$/)).toHaveCount(0);
  await tab(page, "Joins");
  await expect(page.getByText("No joins are known")).toBeVisible();
  await open("datasets/shop.products", "visitor");
  await expect(page.getByText("Not found, or not yours to see")).toBeVisible();
  await inspect(page, "dataset-missing");

  // A steward labels and explains without being able to describe, or to list the users.
  await gateway.call("PUT", "/v1/policies/look", { ...policy, actions: ["govern"] });
  await open("datasets/shop.orders", "visitor");
  await button(page, "Edit").click();
  await expect(page.getByRole("dialog").locator("label")).toHaveText(["Tags", "Security class"]);
  await button(page, "Cancel").click();
  await tab(page, "Access");
  await page.getByRole("combobox", { name: "Explain for" }).fill("analyst");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("dialog")).toContainText("The user reads all of it.");
});

test("hostile names stay text, in keys, joins and history", async ({ page, gateway, open, depot }) => {
  const name = `depot.public.Bays/50%."${MARKUP}`;
  const table = `"Bays/50%.""${MARKUP}"`;
  depot.run(`
    CREATE TABLE ${table} (
      "__proto__" int, "Or""der" int, up_site int, up_order int, note text, size int,
      PRIMARY KEY ("__proto__", "Or""der"), FOREIGN KEY (up_site, up_order) REFERENCES ${table});
    COMMENT ON TABLE ${table} IS '<script>alert(2)</script>';
    COMMENT ON COLUMN ${table}.note IS '${MARKUP}';
    CREATE INDEX by_size ON ${table} (size);
    CREATE TABLE crates (id int PRIMARY KEY, "select" int, site int,
      FOREIGN KEY ("select", site) REFERENCES ${table} ("Or""der", "__proto__"));
    INSERT INTO ${table} VALUES (1, 2, NULL, NULL, 'root', 1), (2, 1, 1, 2, 'child', 1);
    INSERT INTO crates VALUES (7, 2, 1);
    CREATE TABLE wide (${Array.from({ length: 1600 }, (_, index) => `c${index + 1} int`).join()});`);
  await gateway.call("POST", "/v1/sources", { name: "depot", url: depot.url });
  const dialog = page.getByRole("dialog");

  await open(`datasets/${encodeURIComponent(name)}`);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
  await expect(page.getByRole("complementary")).toContainText("<script>alert(2)</script>");
  await expect(row(page, "Columns", /^note/)).toContainText(MARKUP);
  await expect(row(page, "Columns", /^Or"der/)).toContainText("primary key 2 of 2");
  await expect(row(page, "Indexes", "by_size")).toContainText("btree");
  await button(page, "Edit the tags of __proto__").click();
  await choose(page, "Tags", "sales");
  await inspect(page, "dataset-column-tags");
  await page.keyboard.press("Escape");
  await button(dialog, "Save").click();
  await expect(row(page, "Columns", "__proto__")).toContainText("sales");
  await inspect(page, "dataset-keys");

  await tab(page, "Joins");
  await expect(page.getByRole("group", { name: "Diagram of joins" }).getByRole("link", { name: "depot" })).toHaveText([
    "depot.public.crates",
  ]);
  await expect(page.getByRole("main").locator("img")).toHaveCount(0);
  await inspect(page, "dataset-joins");
  const joined = async (key: string, sign: string) => {
    await row(page, "Joins", key).getByRole("link", { name: "Query this join" }).click();
    const editor = page.getByRole("textbox").filter({ hasText: sign });
    const { rows } = await gateway.call("POST", "/v1/query", { sql: await editor.innerText() });
    await page.goBack();
    return rows;
  };
  expect(await joined("select, site", "crates")).toEqual([[7, 2, 1, 1, 2, null, null, "root", 1]]);
  expect(await joined("up_site, up_order", "up_site")).toEqual([[2, 1, 1, 2, "child", 1, 1, 2, null, null, "root", 1]]);

  await tab(page, "History");
  await expect(page.getByText("No change has been found")).toBeVisible();
  await gateway.call("PUT", "/v1/views/notes", { sql: `SELECT note FROM depot.${table}` });
  for (const change of [`ADD "${MARKUP}" int`, "DROP note, ALTER size TYPE bigint"]) {
    depot.run(`ALTER TABLE ${table} ${change}`);
    await gateway.call("POST", "/v1/sources/depot/harvest");
  }
  await page.reload();
  await expect(page.getByRole("list", { name: "Schema changes" }).getByRole("listitem")).toContainText([
    /dropped\s*note.*size from integer to bigint.*breaks views\s*views\.notes.*breaks queries\s*by admin/,
    MARKUP,
  ]);
  await inspect(page, "dataset-history");
  await page.getByRole("link", { name: "views.notes" }).click();
  await expect(page.getByText("It does not run")).toBeVisible();

  await open("datasets/depot.wide");
  await expect(page.getByRole("heading", { name: "1,600 columns" })).toBeVisible();
  await button(page, "Show more").click();
  await expect(row(page, "Columns", /^c\d/)).toHaveCount(200);
  await page.getByRole("searchbox", { name: "Filter the columns" }).pressSequentially("C160");
  await expect(page).toHaveURL(/q=C160$/);
  await page.reload();
  await expect(row(page, "Columns", /^c\d/)).toHaveText([/^c160/, /^c1600/]);
  await button(page, "Remove from the catalog").click();
  await button(dialog, "Remove").click();
  await expect(page).toHaveURL(/\/ui\/?$/);
  await expect(gateway.call("GET", "/v1/datasets/depot.wide")).rejects.toThrow("not_found");
});

test("lineage leads through runs and views, and marks what is stale", async ({ page, gateway, open }) => {
  const folder = gateway.folder("fleet", { "monday.mf4": "recording", "speeds.csv": "second,kph\n1,50\n2,70\n" });
  await gateway.call("POST", "/v1/sources", { name: "fleet", url: folder });
  await gateway.call("PUT", "/v1/views/fast", { sql: "SELECT second, kph / 1.609 AS mph FROM fleet.speeds" });
  const [recording, upload] = [`${folder}/monday.mf4`, "s3://uploads/car-17.zip"];
  const report = (job: string, run: string, day: number, rest: object) =>
    gateway.call("POST", "/v1/events", { job, run, time: `2025-03-0${day}T08:00:00Z`, ...rest });
  const recorded = { recorded_from: "2025-03-01", recorded_until: "2025-03-02", signals: ["WindowPos", MARKUP] };
  await report("unpack", "1", 3, { inputs: [upload], outputs: [{ location: recording, ...recorded }] });
  await report("convert", "1", 4, { inputs: [recording], outputs: [`${folder}/speeds.csv`] });
  await report("repair", "1", 5, { outputs: [recording], modifies: true, error: "the disk is full" });
  await gateway.call("POST", "/v1/events", { time: new Date(), outputs: [{ location: upload, removed: true }] });

  await open("datasets/fleet.speeds/lineage");
  const graph = page.getByRole("group", { name: "Lineage graph" });
  const listed = (text: string | RegExp) => row(page, "Lineage list", text);
  await expect(page.getByText(/This dataset is stale\. Its input \S+monday\.mf4/)).toBeVisible();
  await expect(listed("repair/1")).toContainText(/upstream.*failed.*the disk is full/);
  await expect(listed(/^\S*car-17/)).toContainText("removed");
  await expect(listed(/^\S*car-17/).getByRole("link")).toHaveCount(0);
  await inspect(page, "dataset-lineage");

  await choose(page, "Depth", "1 step");
  await expect(listed(/stream/)).toHaveText([/^convert\/1/, /^views\.fast.*downstream/, /^\S+monday\.mf4/]);
  await page.getByText("Upstream", { exact: true }).click();
  await expect(page).toHaveURL(/depth=1&direction=up$/);
  await expect(listed(/stream/)).toHaveCount(2);
  await graph.focus();
  for (const key of ["Tab", "Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await expect(page.getByRole("heading", { level: 1 })).toContainText("monday.mf4");

  await tab(page, "Preview");
  await expect(page.getByText("It has no rows to show")).toBeVisible();
  await tab(page, "Columns");
  await expect(page.getByRole("complementary")).toContainText(/1\s*–\s*2 Mar 2025/);
  await expect(page.getByRole("link", { name: MARKUP })).toBeVisible();
  await inspect(page, "dataset-file");
  expect(await download(page, "The file as it is stored")).toEqual({ name: "monday.mf4", text: "recording" });

  await tab(page, "Lineage");
  await graph.getByRole("link", { name: "views.fast" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("views.fast");
  await choose(page, "Column", "mph");
  await expect(listed(/stream/)).toHaveText([/^fleet\.\S*speeds.*upstream\s*kph/]);
  await tab(page, "Preview");
  await expect(page.getByRole("gridcell", { name: /^31\.07/ })).toBeVisible();
  await tab(page, "Definition");
  await expect(page.getByRole("tabpanel")).toContainText("kph / 1.609 AS mph");
  await expect(row(page, "Columns", "mph")).toBeVisible();
  await inspect(page, "dataset-view");

  // A picture that leaves something out says so.
  const outputs = Array.from({ length: 99 }, (_, index) => `s3://exports/${index}.csv`);
  await report("export", "1", 6, { inputs: ["shop.products"], outputs });
  await open("datasets/shop.products/lineage?direction=down");
  await expect(page.getByText("only the nearest 60 of 102 nodes")).toBeVisible();
  await expect(graph.getByTitle("shop.main.products")).toBeInViewport();
  const last = graph.getByRole("link", { name: "exports" }).last();
  await expect(last).not.toBeInViewport();
  await page.keyboard.press("Tab");
  await last.focus();
  await expect(last).toBeInViewport();
});
