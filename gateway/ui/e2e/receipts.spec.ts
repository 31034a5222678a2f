import { expect, inspect, test } from "./fixtures";

const HOSTILE = `<img src=x onerror="alert(1)">`;

test("an administrator finds a receipt, cancels a query, and reads the record of changes", async ({
  page,
  open,
  gateway,
}) => {
  const sql = `SELECT email, '${HOSTILE}' AS note FROM crm.customers c JOIN shop.orders o ON o.customer_id = c.id WHERE c.id < $1`;
  for (let count = 0; count < 50; count++) await gateway.call("POST", "/v1/query", { sql: `SELECT ${count}` });
  const body = `{"sql": ${JSON.stringify(sql)}, "params": [9007199254740993], "as_user": "north-sales"}`;
  const headers = { authorization: `Bearer ${gateway.token}`, "content-type": "application/json" };
  await (await fetch(`${gateway.url}/v1/query`, { method: "POST", headers, body })).text();
  await gateway.call("POST", "/v1/query", { sql: "SELECT nothing FROM shop.orders" }).catch(() => undefined);
  const endless = gateway
    .call("POST", "/v1/query", { sql: "SELECT sum(value) FROM generate_series(1, 1000000000000)" })
    .catch(String);
  await expect.poll(async () => (await gateway.call("GET", "/v1/queries?state=running")).items.length).toBe(1);

  await open("receipts");
  const rows = page.getByRole("region", { name: "Receipts" }).locator("tbody tr");
  await page.getByRole("button", { name: "Cancel query" }).click();
  await page.getByRole("button", { name: "Stop the query" }).click();
  expect(await endless).toContain("cancelled");
  await expect(rows.first()).toContainText("Cancelled");
  await expect(rows).toHaveCount(50);
  await inspect(page, "receipts");
  await page.getByRole("button", { name: "Show more" }).click();
  await expect(rows).toHaveCount((await gateway.call("GET", "/v1/queries")).items.length);

  await page.getByRole("combobox", { name: "State" }).click();
  await page.getByRole("option", { name: "Failed" }).click();
  await expect(page).toHaveURL(/state=failed/);
  await expect(rows.filter({ hasNotText: "Failed" })).toHaveCount(0);
  await page.getByRole("link", { name: "SELECT nothing FROM" }).click();
  await expect(page.getByRole("alert")).toContainText("nothing");
  await page.getByRole("main").getByRole("link", { name: "Receipts" }).click();
  await page.getByRole("button", { name: "Clear filters" }).click();
  await page.getByRole("textbox", { name: "Dataset" }).fill("crm.customers");
  await page.getByRole("textbox", { name: "Column" }).fill("email");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(/receipts\?dataset=crm.customers&column=email$/);
  await page.reload();
  await expect(rows.first()).toContainText(HOSTILE);
  await expect(rows.first()).toContainText("admin as north-sales");

  await rows.first().getByRole("link").click();
  await expect(page.getByRole("textbox", { name: "Statement" })).toHaveText(sql);
  await expect(page.getByRole("main")).toContainText("$1 = 9007199254740993");
  await expect(page.getByRole("group", { name: "crm.public.customers" })).toContainText("email, masked");
  await expect(page.getByRole("group", { name: "Policies" })).toContainText(/hide-email.*own-region.*staff-read/);
  await expect(page.getByRole("group", { name: "The plan" })).toContainText("In crm");
  await inspect(page, "receipt");
  await page.getByRole("link", { name: "Open in the editor" }).click();
  await expect(page.getByRole("textbox", { name: "SQL", exact: true })).toContainText(sql);

  await gateway.call("PUT", "/v1/tags/trade", { label: HOSTILE });
  await open("receipts");
  await page.getByRole("tab", { name: "Changes" }).click();
  await expect(page.getByRole("row", { name: /trade Tag Changed ?label admin/ })).toBeVisible();
  await inspect(page, "changes");
  await page.getByRole("button", { name: "trade" }).first().click();
  await expect(page.getByRole("dialog").getByRole("deletion")).toHaveText("Trade");
  await expect(page.getByRole("dialog").getByRole("insertion")).toHaveText(HOSTILE);
  await inspect(page, "change");
  await page.keyboard.press("Escape");
  await page.getByRole("textbox", { name: "Name" }).fill("no-such-name");
  await page.keyboard.press("Enter");
  await expect(page.getByText("No change matches these filters")).toBeVisible();
});

test("others see only their own receipts", async ({ page, open, gateway }) => {
  const { query_id } = await gateway.call("POST", "/v1/query", { sql: "SELECT 'of the administrator'" });
  await open("receipts", "north-sales");
  const rows = page.getByRole("region", { name: "Receipts" }).locator("tbody tr");
  await expect(rows.first()).toContainText("north-sales");
  await expect(rows.filter({ hasNotText: "north-sales" })).toHaveCount(0);
  await expect(page.getByRole("tab")).toHaveCount(0);
  await rows.first().getByRole("link").click();
  await expect(page.getByRole("group", { name: "crm.public.customers" })).toContainText("email, masked");
  await expect(page.getByRole("main")).not.toContainText("hide-email");

  await open(`receipts/${query_id}`, "north-sales");
  await expect(page.getByText("Not found, or not yours to see")).toBeVisible();
  await open("receipts/changes", "north-sales");
  await expect(page.getByText("Only administrators see the record of changes.")).toBeVisible();
  await open("receipts?since=soon", "north-sales");
  await expect(page.getByRole("alert")).toContainText('"since" must be like');
});
