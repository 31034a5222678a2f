import { expect, inspect, test } from "./fixtures";

test("a steward decides on the joins that were found, and a path through them runs", async ({ page, open }) => {
  const row = (text: string) => page.getByRole("region", { name: "Joins" }).getByRole("row").filter({ hasText: text });
  const choose = async (label: string, option: string, within = page.getByRole("main")) => {
    await within.getByRole("combobox", { name: label }).click();
    await page.getByRole("option", { name: option, exact: true }).click();
  };
  await open("suggestions");
  await page.getByRole("tab", { name: "Joins" }).click();
  await expect(row("customer_id")).toContainText("6 of 6 sampled values");
  await inspect(page, "joins-queue");
  await row("customer_id").getByRole("button", { name: "Confirm" }).click();
  await row("order_id").getByRole("button", { name: "Reject" }).click();
  await expect(page.getByText("No join is proposed")).toBeVisible();

  await open("datasets/crm.customers/joins");
  await expect(row("customer_id")).toContainText("Confirmed");
  await choose("Dataset", "logistics.public.shipments");
  await expect(page.getByText("No join that you may use is known")).toBeVisible();

  await open("datasets/logistics.shipments/joins");
  await page.getByRole("button", { name: "Add a join" }).click();
  const dialog = page.getByRole("dialog");
  await choose("These columns", "order_id", dialog);
  await dialog.getByRole("heading").click();
  await choose("Dataset", "shop.main.orders", dialog);
  await choose("Its key", "id", dialog);
  await dialog.getByRole("heading").click();
  await dialog.getByRole("button", { name: "Add the join" }).click();
  await expect(row("order_id")).toContainText("Confirmed");

  await open("datasets/crm.customers/joins?to=logistics.public.shipments", "north-sales");
  await expect(row("customer_id")).not.toContainText(/sampled|Undo/);
  await inspect(page, "joins-path");
  await page.getByRole("link", { name: "Open in the editor" }).click();
  await page.getByRole("textbox", { name: "SQL" }).press("ControlOrMeta+Enter");
  // The three northern customers have 33 of the 60 orders.
  await expect(page.getByText(/^33 rows in/)).toBeVisible();
});
