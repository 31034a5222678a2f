import type { Page } from "@playwright/test";

import { expect, inspect, test } from "./fixtures";
import type { Gateway } from "./gateway";
import { askForFile, editorOf, savedFile } from "./steps";

const results = (page: Page) => page.getByRole("region", { name: "Results" });
const chosen = (page: Page) => page.locator("[role=gridcell][aria-selected]");
const cellsIn = (page: Page, row: number) => page.locator(`[aria-rowindex="${row + 1}"] [role=gridcell]`);

async function run(page: Page, sql: string, ending: RegExp) {
  await editorOf(page).fill(sql);
  await page.keyboard.press("Control+Enter");
  await expect(results(page).getByRole("status").filter({ hasText: ending })).toBeAttached();
}

const download = async (page: Page, format: string) => (await savedFile(page, format)).bytes;

async function gatewaysOwn(gateway: Gateway, sql: string, accept: string): Promise<Buffer> {
  const headers = { authorization: `Bearer ${gateway.token}`, accept };
  return Buffer.from(
    await (await fetch(`${gateway.url}/v1/query`, { method: "POST", headers, body: sql })).arrayBuffer(),
  );
}

const latest = async (gateway: Gateway) => (await gateway.call("GET", "/v1/queries?limit=1")).items[0];

test("the grid reaches its last row and column by keyboard, and says when it is not the whole answer", async ({
  page,
  open,
  gateway,
}) => {
  await open("sql");
  const more = Array.from({ length: 30 }, (_, at) => `value % ${at + 2} AS rest_${at + 2}`);
  await run(
    page,
    `SELECT value AS n, ${more}, value * value * value AS cube FROM generate_series(1, 100000) ORDER BY n`,
    /^100,000 rows in/,
  );
  const grid = page.getByRole("grid");
  await expect(grid).toHaveAttribute("aria-rowcount", "100001");
  await grid.focus();
  for (const key of ["ArrowDown", "ArrowDown", "ArrowRight", "Home"]) await page.keyboard.press(key);
  await expect(chosen(page)).toHaveText("3");
  await page.keyboard.press("Control+End");
  await expect(chosen(page)).toHaveText("1000000000000000");
  await expect(chosen(page)).toBeInViewport({ ratio: 0.95 });
  expect(await chosen(page).evaluate((cell) => cell.scrollWidth - cell.clientWidth)).toBe(0);
  await expect(grid.getByRole("columnheader", { name: "cube" })).toBeInViewport();
  expect(await grid.getByRole("row").count()).toBeLessThan(50);
  expect(await cellsIn(page, 100_000).count()).toBeLessThan(20);
  await page.keyboard.press("PageUp");
  await expect(chosen(page)).not.toHaveText("1000000000000000");
  await page.keyboard.press("PageDown");
  await expect(chosen(page)).toHaveText("1000000000000000");

  await run(page, "SELECT value FROM generate_series(1, 1000000000000)", /^Stopped after/);
  await expect(results(page).getByRole("alert")).toContainText(/incomplete.*stopped after 1,000,000 rows/);
  await expect.poll(async () => (await latest(gateway)).state).toBe("cancelled");
  await grid.focus();
  for (const [key, value] of [
    ["Control+End", "1000000"],
    ["ArrowUp", "999999"],
    ["Control+Home", "1"],
  ]) {
    await page.keyboard.press(key);
    await expect(chosen(page)).toHaveText(value);
    await expect(chosen(page)).toBeInViewport({ ratio: 0.9 });
  }

  await run(page, "SELECT value, 1000 / (200000 - value) AS share FROM generate_series(1, 300000)", /^Failed after/);
  await expect(results(page).getByRole("alert")).toContainText(/incomplete.*failed after [\d,]+ rows.*by zero/i);
  await inspect(page, "results-cut-short");
  const saved: unknown[] = [];
  page.on("download", (file) => saved.push(file));
  await results(page).getByRole("button", { name: "Download" }).click();
  await expect(page.getByRole("menu").getByRole("group")).toHaveAccessibleName("All rows, by running the query again");
  await page.keyboard.press("Escape");

  // A proxy may end a broken answer as if it were whole.
  await page.route("**/v1/query", async (route) => {
    const { authorization, accept } = route.request().headers();
    const headers = { authorization, accept, "content-type": "application/json" };
    const answer = await fetch(`${gateway.url}/v1/query`, {
      method: "POST",
      headers,
      body: route.request().postData(),
    });
    const pieces: Uint8Array[] = [];
    await answer.body?.pipeTo(new WritableStream({ write: (piece) => void pieces.push(piece) })).catch(() => undefined);
    await route.fulfill({
      headers: { "x-vlake-query-id": answer.headers.get("x-vlake-query-id") ?? "" },
      body: Buffer.concat(pieces),
    });
  });
  await askForFile(page, "CSV");
  await expect(page.getByRole("alert").filter({ hasText: "No file was saved" })).toContainText(/by zero/i);
  expect(saved).toEqual([]);
  await page.unrouteAll();

  await run(page, "SELECT sum(value) FROM generate_series(1, 1000000000000)", /running/);
  await expect.poll(async () => (await latest(gateway)).state).toBe("running");
  await page.getByRole("link", { name: "Tags" }).click();
  await expect.poll(async () => (await latest(gateway)).state).toBe("cancelled");
});

test("values are exact and only ever text, in the grid and in its files", async ({ page, open, gateway, context }) => {
  const [decimal, hostile] = ["12345678901234567890.123456789012345678", `<img src=x onerror="alert(1)">`];
  const texts = [
    hostile,
    "NULL",
    "",
    "=1+1",
    "  @x",
    "+44 (0) 1-2",
    "+a",
    "-1.5",
    "-1e3",
    "-",
    "a;b",
    "\tx",
    "é😀,\r\nz",
    "-1\n",
  ];
  const literal = (text: string) => `decode('${Buffer.from(text).toString("hex")}', 'hex')::text`;
  const sql = `SELECT 9007199254740993 AS n, '${decimal}'::decimal(38, 18) AS "=d", t AS "<b>t</b>",
    [named_struct('__proto__', -9007199254740993)] AS nested, -1e-300::double AS f, '-Infinity'::double AS g
    FROM (VALUES (NULL), ${texts.map((text) => `(${literal(text)})`)}) AS own (t)`;
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await open("sql");
  await run(page, sql, /^15 rows in/);
  await expect(cellsIn(page, 2).nth(0)).toHaveText("9007199254740993");
  await expect(cellsIn(page, 2).nth(1)).toHaveText(decimal);
  await expect(cellsIn(page, 2).nth(2)).toHaveText(hostile);
  await expect(cellsIn(page, 2).nth(3)).toHaveText('[{"__proto__":-9007199254740993}]');
  await expect(cellsIn(page, 1).nth(2)).toHaveAccessibleName("NULL, no value");
  await expect(cellsIn(page, 3).nth(2)).toHaveAccessibleName("NULL");
  await expect(cellsIn(page, 4).nth(2)).toHaveAccessibleName("Empty text");
  await inspect(page, "results-grid");

  const heading = page.getByRole("columnheader", { name: "<b>t</b>" });
  const widthOf = async (own = heading) => (await own.boundingBox())?.width ?? 0;
  const before = await widthOf();
  await heading.locator("[data-edge]").dragTo(heading, { targetPosition: { x: 100, y: 10 } });
  expect(await widthOf()).toBeLessThan(before - 50);
  await cellsIn(page, 2).nth(1).click();
  for (let step = 0; step < 3; step++) await page.keyboard.press("Shift+ArrowLeft");
  expect(await chosen(page).evaluate((cell) => cell.scrollWidth - cell.clientWidth)).toBe(0);
  await page.keyboard.press("Control+c");
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(decimal);
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("dialog", { name: "Row 2, <b>t</b>" })).toContainText(hostile);
  await inspect(page, "results-value");
  await page.keyboard.press("Escape");
  await expect(page.getByRole("grid")).toBeFocused();

  const [csv, json] = [`${await download(page, "CSV")}`, `${await download(page, "JSON")}`];
  expect(
    (await gateway.call("GET", "/v1/queries")).items.filter((own: { sql: string }) => own.sql === sql),
  ).toHaveLength(1);
  expect(csv).toContain(`\n9007199254740993,${decimal},'=1+1,`);
  expect(csv).toBe(`${await gatewaysOwn(gateway, sql, "text/csv")}`);
  const withoutId = (text: string) => text.replace(/[0-9a-f-]{36}/, "");
  expect(withoutId(json)).toBe(withoutId(`${await gatewaysOwn(gateway, sql, "application/json")}`));
  expect(await download(page, "Parquet")).toEqual(await gatewaysOwn(gateway, sql, "application/vnd.apache.parquet"));

  await run(
    page,
    "SELECT * FROM shop.orders o JOIN shop.products p ON p.id = o.product_id WHERE o.id = 1",
    /^1 row in/,
  );
  await expect(page.getByRole("columnheader", { name: /^id / })).toHaveCount(2);
  await run(page, "SELECT name FROM shop.products WHERE id < 0", /^0 rows in/);
  await expect(results(page)).toContainText("The query gave no rows.");
});

test("a query across three sources has its masks marked, a chart, and a picture of its plan", async ({
  page,
  open,
  gateway,
}) => {
  const { sql } = await gateway.call("GET", "/v1/templates/best-customers");
  const { rows } = await gateway.call("POST", "/v1/query", { sql, as_user: "north-sales" });
  await open("sql", "north-sales");
  await run(page, sql, /^3 rows in/);
  await expect(page.getByRole("columnheader", { name: "masked" })).toHaveText(/^email/);

  await page.getByRole("tab", { name: "Chart" }).click();
  const bars = page.locator(".recharts-bar-rectangle");
  await expect(bars).toHaveCount(3);
  await page.getByRole("combobox", { name: "Y axis" }).press("ArrowDown");
  await page.getByRole("option", { name: "orders" }).click();
  await expect(bars).toHaveCount(6);
  await page.keyboard.press("Escape");
  await bars.first().hover();
  await expect(page.locator(".recharts-tooltip-wrapper")).toHaveText(
    `name${rows[0][0]}spent${rows[0][4]}orders${rows[0][3]}`,
  );
  await inspect(page, "results-chart");

  await page.getByRole("tab", { name: "Plan" }).click();
  const picture = page.getByRole("group", { name: "The plan" });
  for (const text of ["In shop", "In crm", "In logistics", "In the gateway", "Join", "Group", "Sort"])
    await expect(picture).toContainText(text);
  await expect(page.getByRole("group", { name: "Total from crm" })).toContainText(/3 rows, [\d.]+ k?B/);
  await expect(picture.getByText(/^\d+ rows, /)).toHaveCount(3);
  await expect(page.getByRole("group", { name: "Sent to shop" })).toContainText(/SELECT .*orders/);
  await inspect(page, "results-plan");

  await page.getByRole("tab", { name: "Rows" }).click();
  await run(page, `EXPLAIN ${sql}`, /^Explained in/);
  await expect(results(page)).toContainText("Not run");
  await expect(picture).toContainText("In shop");
  await expect(picture).not.toContainText("rows");
  await page.getByRole("tab", { name: "Text" }).click();
  await expect(page.getByRole("region", { name: "Explanation" })).toContainText("physical_plan");
  await inspect(page, "results-explained");

  await run(page, "SELECT value AS x, nullif(value % 1000, 7) AS y FROM generate_series(1, 2500)", /^2,500 rows in/);
  await page.getByRole("tab", { name: "Chart" }).click();
  await expect(results(page)).toContainText("Only the first 2,000 of 2,500 rows are drawn. 2 values are left out");
  await expect(page.locator(".recharts-scatter-symbol")).toHaveCount(1998);
  await run(page, "SELECT ordered_on, total FROM shop.orders", /^60 rows in/);
  await expect(page.locator(".recharts-line-dot")).toHaveCount(60);
});
