import { expect, inspect, test } from "./fixtures";

test("the demo's links lead a newcomer to a result across sources, which differs by user", async ({
  page,
  gateway,
  application,
}) => {
  const follow = async (who: string) => {
    const link = new RegExp(`as ${who} +(\\S+)`).exec(gateway.output)?.[1] ?? "";
    await page.goto(link.replace(`${gateway.url}/ui/`, application));
  };
  const run = async () => {
    await page.getByRole("link", { name: /Run.*best-customers/ }).click();
    await expect(page.getByRole("gridcell", { name: "Fjord Bakery" })).toBeVisible();
  };

  await follow("the administrator");
  await expect(page.getByRole("link", { name: "logistics.public.shipments" })).toBeVisible();
  expect(page.url()).not.toContain(gateway.token);
  await inspect(page, "newcomer-search");
  await run();
  await expect(page.getByRole("gridcell", { name: "buying@olive.example" })).toBeVisible();
  await page.getByRole("tab", { name: "Plan" }).click();
  for (const source of ["shop", "crm", "logistics"])
    await expect(page.getByText(`In ${source}`, { exact: true })).toBeVisible();
  await inspect(page, "newcomer-plan");

  // By the keyboard alone, from a search to a dataset's rows.
  await page.getByRole("link", { name: "Search", exact: true }).press("Enter");
  await expect(page.getByRole("searchbox")).toBeVisible();
  await page.keyboard.press("/");
  await page.keyboard.type("canteens");
  await expect(page.getByText("1 dataset", { exact: true })).toBeVisible();
  await page.getByRole("link", { name: "crm.public.customers" }).press("Enter");
  await page.getByRole("main").getByRole("link", { name: "Query", exact: true }).press("Enter");
  await expect(page.getByRole("textbox", { name: "SQL" })).toContainText("crm.public.customers");
  await page.getByRole("textbox", { name: "SQL" }).press("ControlOrMeta+Enter");
  await expect(page.getByRole("gridcell", { name: "Lantern Tea House" })).toBeVisible();

  await follow("north-sales");
  await run();
  await expect(page.getByRole("gridcell", { name: "h***" })).toBeVisible();
  await expect(page.getByRole("grid")).not.toContainText(/@|Olive Deli/);
});
