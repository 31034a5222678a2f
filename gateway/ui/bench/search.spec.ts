// Types in the search page of the gateway that `make bench ARGS=web` has loaded, and writes down how long each took.
import { expect, test } from "@playwright/test";

import { required } from "../e2e/gateway";
import { record } from "./figures";

const WORDS = [
  "powertrain",
  "chassis",
  "battery",
  "camera front",
  "lidar",
  "snapshot",
  "window",
  "speed",
  "door",
  "mf4",
  "brakign",
  "observable signals of a window",
];
const VISITS = 5;

test("searching", async ({ page }) => {
  // In the page's own clock: from the last key, or else from the navigation, until a frame shows the answer.
  await page.addInitScript(() => {
    let pressed = 0;
    addEventListener("input", (event) => (pressed = event.timeStamp), true);
    const shown = (words: string) =>
      new Promise((resolve) => {
        const look = () => {
          const list = document.querySelector<HTMLElement>("[data-words]");
          if (list?.dataset.words === words) setTimeout(() => resolve(performance.now() - pressed));
          else requestAnimationFrame(look);
        };
        look();
      });
    Object.assign(window, { shown });
  });
  const shown = (words: string) => page.evaluate<number>(`shown(${JSON.stringify(words)})`);

  const [opening, typing]: number[][] = [[], []];
  let scriptBytes = 0;
  for (let visit = 0; visit < VISITS; visit++) {
    await page.goto("about:blank");
    await page.goto(required("VLAKE_LINK"), { waitUntil: "commit" });
    opening.push(await shown(""));
    scriptBytes ||= await page.evaluate(() => {
      const loaded = performance.getEntriesByType("resource") as PerformanceResourceTiming[];
      return loaded.filter((own) => own.name.endsWith(".js")).reduce((sum, own) => sum + own.encodedBodySize, 0);
    });
    for (const words of WORDS) {
      const box = page.getByRole("searchbox", { name: "Search the catalog" });
      await box.selectText();
      const time = shown(words);
      await box.pressSequentially(words, { delay: 60 });
      typing.push(await time);
      await expect(page.getByText("Nothing matches")).toHaveCount(0);
    }
  }
  record({ scriptBytes, "opening the application": opening, "a search": typing });
});
