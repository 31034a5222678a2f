import { execFileSync } from "node:child_process";
import { defineConfig } from "@playwright/test";

function chromium(): string {
  const found = "command -v chromium || command -v chromium-browser || command -v google-chrome || true";
  const path = process.env.VLAKE_CHROMIUM ?? execFileSync("sh", ["-c", found], { encoding: "utf8" }).trim();
  if (!path) throw new Error("there is no chromium on the PATH; install it, or name one in VLAKE_CHROMIUM");
  return path;
}

export default defineConfig({
  projects: ["e2e", "bench"].map((name) => ({ name, testDir: name })),
  workers: 1,
  forbidOnly: !!process.env.CI,
  reporter: "list",
  // These only bound a test that hangs: the machine may be busy with the rest of the suite.
  timeout: 300_000,
  expect: { timeout: 30_000 },
  use: {
    viewport: { width: 1360, height: 860 },
    locale: "en-GB",
    timezoneId: "UTC",
    reducedMotion: "reduce",
    actionTimeout: 30_000,
    screenshot: "only-on-failure",
    launchOptions: { executablePath: chromium(), args: ["--disable-quic", "--disable-gpu", "--no-proxy-server"] },
  },
});
