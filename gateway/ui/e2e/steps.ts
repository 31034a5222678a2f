// What several journeys look for and do.
import { readFileSync } from "node:fs";
import type { Locator, Page } from "@playwright/test";

export const button = (within: Page | Locator, name: string | RegExp) =>
  within.getByRole("button", { name, exact: true });
export const field = (within: Page | Locator, name: string) => within.getByRole("combobox", { name, exact: true });
export const editorOf = (page: Page, name = "SQL") => page.getByRole("textbox", { name, exact: true });

export async function askForFile(page: Page, choice: string): Promise<void> {
  await button(page, "Download").click();
  await page.getByRole("menuitem", { name: choice }).click();
}

export async function savedFile(page: Page, choice: string): Promise<{ name: string; bytes: Buffer }> {
  const [file] = await Promise.all([page.waitForEvent("download"), askForFile(page, choice)]);
  return { name: file.suggestedFilename(), bytes: readFileSync(await file.path()) };
}
