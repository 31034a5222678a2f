// Scrolls a short answer and a long one, and writes down how long each frame took.
import { expect, test } from "@playwright/test";

import { required } from "../e2e/gateway";
import { record } from "./figures";

const FRAMES = 240;
const STEP = 100;

for (const rows of [1000, 100_000]) {
  test(`scrolling ${rows} rows`, async ({ page }) => {
    const count = rows.toLocaleString("en");
    await page.goto(required("VLAKE_LINK").replace("#", "sql#"));
    const editor = page.getByRole("textbox", { name: "SQL", exact: true });
    await editor.fill(
      `SELECT n, md5(n::text), n * 1.5, n % 7, n % 11, now(), n * n FROM generate_series(1, ${rows}) n`,
    );
    await editor.press("ControlOrMeta+Enter");
    await expect(page.getByRole("status").filter({ hasText: `${count} rows in` })).toBeAttached();
    const frames = await page.getByRole("grid").evaluate(
      async (grid, [frames, step]) => {
        const times = [await new Promise<number>(requestAnimationFrame)];
        while (times.length <= frames) {
          grid.scrollTop += step;
          times.push(await new Promise<number>(requestAnimationFrame));
        }
        return times.slice(1).map((time, before) => time - times[before]);
      },
      [FRAMES, STEP],
    );
    record({ [`a frame, scrolling ${count} rows`]: frames });
  });
}
