import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Page } from "@playwright/test";

import { Gateway } from "./gateway";

export { expect };

interface Fixtures {
  /** How the test's gateway is started. */
  start: { gateway: () => Promise<Gateway> };
  /** Each test has its own. */
  gateway: Gateway;
  application: string;
  /** Opens a page such as `sources/shop`, signed in as the user. */
  open: (path?: string, user?: string) => Promise<void>;
}

export const test = base.extend<Fixtures>({
  start: [{ gateway: Gateway.demo }, { option: true }],
  gateway: async ({ start }, use) => {
    const gateway = await start.gateway();
    await use(gateway);
    await gateway.stop();
  },
  application: async ({ gateway }, use) => use(await gateway.application()),
  // No test passes in which a script fails, the content security policy is broken, or another origin is asked.
  page: async ({ page, application }, use) => {
    const faults: string[] = [];
    const own = [application, process.env.VLAKE_LAB_OIDC ?? application].map((url) => new URL(url).origin);
    page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
    page.on("console", (line) => /Content Security Policy/.test(line.text()) && faults.push(line.text()));
    page.on("request", (request) => own.includes(new URL(request.url()).origin) || faults.push(request.url()));
    await use(page);
    expect(faults).toEqual([]);
  },
  open: async ({ page, gateway, application }, use) => {
    await use(async (path = "", user = "admin") => {
      await page.goto("about:blank");
      await page.goto(`${application}${path}#token=${await gateway.tokenOf(user)}`);
      await expect(page.getByRole("heading", { level: 1 })).toBeVisible();
    });
  },
});

/**
 * Holds the page as it now is to WCAG's A and AA rules, in light on a wide window and in dark on a narrow one, where it
 * must not scroll sideways. With VLAKE_SCREENSHOTS naming a folder, it saves a picture of each.
 */
export async function inspect(page: Page, name: string): Promise<void> {
  const size = page.viewportSize() ?? { width: 1360, height: 860 };
  for (const [colorScheme, viewport] of [
    ["light", size],
    ["dark", { width: 400, height: 860 }],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(viewport);
    await expect(page.locator("html")).toHaveAttribute("data-mantine-color-scheme", colorScheme);
    await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);
    await page.waitForFunction(() =>
      document
        .getAnimations()
        .every((own) => own.playState !== "running" || own.effect?.getTiming().iterations === Infinity),
    );
    const folder = process.env.VLAKE_SCREENSHOTS;
    if (folder) await page.screenshot({ path: `${folder}/${name}-${colorScheme}.png` });
    const { violations } = await new AxeBuilder({ page })
      .setLegacyMode()
      .options({ resultTypes: ["violations"] })
      .analyze();
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    const found = serious.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html}: ${node.failureSummary}`),
    );
    expect(found, `${name} in ${colorScheme}`).toEqual([]);
    await expect
      .poll(() => page.evaluate(() => document.documentElement.scrollWidth - innerWidth), `${name} fits the window`)
      .toBeLessThanOrEqual(0);
  }
  await page.emulateMedia({ colorScheme: "light" });
  await page.setViewportSize(size);
}
