import { readFileSync } from "node:fs";
import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

/** The gateway puts a fresh nonce in its place, in the page and in the policy. */
const NONCE = "VLAKE_NONCE";
const policy = readFileSync(new URL("content-security-policy.txt", import.meta.url), "utf8").trim();

export default defineConfig(() => ({
  base: "/ui/",
  plugins: [react()],
  // Pages import lazily, and a dependency that is found late would reload the page.
  optimizeDeps: { entries: ["src/**/*.{ts,tsx}"] },
  html: { cspNonce: NONCE },
  build: {
    assetsInlineLimit: 0,
    reportCompressedSize: false,
    chunkSizeWarningLimit: 800,
    license: { fileName: "licences.txt" },
  },
  server: {
    host: "127.0.0.1",
    proxy: { "^/(v1/|sparql)": process.env.VLAKE_URL ?? "http://127.0.0.1:8082" },
    // Hot reloading needs a script in the page.
    headers: { "content-security-policy": policy.replace("script-src", `script-src 'nonce-${NONCE}'`) },
  },
}));
