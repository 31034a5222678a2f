// A real gateway, as `make demo` starts it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export function required(variable: string): string {
  const value = process.env[variable];
  if (!value) throw new Error(`${variable} is not set; run these tests with 'make test'`);
  return value;
}

let built: Promise<unknown> | undefined;

export class Gateway {
  url = "";
  /** The administrator's. */
  token = "";
  /** All that it has printed. */
  output = "";
  /** Sources may read what is under it. */
  readonly files = mkdtempSync(join(tmpdir(), "vlake-web-"));
  private stopping: (() => Promise<unknown>)[] = [];

  static async demo(): Promise<Gateway> {
    const gateway = new Gateway();
    const [, url, token] = await gateway.start(["demo"], /(http:\S+)\/ui\/#token=(\S+)\s[^]*Ctrl-C/);
    return Object.assign(gateway, { url, token });
  }

  /** With nothing in its catalog. */
  static async empty(flags: string[] = [], variables = {}): Promise<Gateway> {
    const gateway = new Gateway();
    gateway.token = "the-web-tests-administrator-token";
    const data = mkdtempSync(join(tmpdir(), "vlake-web-data-"));
    gateway.stopping.push(async () => rmSync(data, { recursive: true }));
    [, gateway.url] = await gateway.start(["serve", "--data-dir", data, ...flags], /listening on (\S+)\s/, variables);
    return gateway;
  }

  private async start(command: string[], ready: RegExp, variables = {}): Promise<string[]> {
    const listen = command.includes("--listen") ? [] : ["--listen", "127.0.0.1:0"];
    const child = spawn(required("VLAKE_BIN"), [...command, ...listen, "--allow-files", this.files], {
      env: { ...process.env, ...variables, VLAKE_NO_FIND_JOINS: "true", VLAKE_ADMIN_TOKEN: this.token },
    });
    const exited = once(child, "exit");
    this.stopping.unshift(() => (child.kill(), exited));
    return new Promise((resolve, reject) => {
      void exited.then(() => reject(new Error(`the gateway exited:\n${this.output}`)), reject);
      for (const stream of [child.stdout, child.stderr]) {
        stream.setEncoding("utf8").on("data", (text) => {
          const found = ready.exec((this.output += text));
          if (found) resolve(found);
        });
      }
    });
  }

  /** Where the application is: in the gateway, or if VLAKE_UI_DEV names a folder, built there from its sources. */
  async application(): Promise<string> {
    if (!process.env.VLAKE_UI_DEV) return `${this.url}/ui/`;
    process.env.VLAKE_URL = this.url;
    const { build, preview } = await import("vite");
    const settings = { logLevel: "error", build: { outDir: process.env.VLAKE_UI_DEV, emptyOutDir: true } } as const;
    await (built ??= build(settings));
    const vite = await preview({ ...settings, preview: { port: 0 } });
    this.stopping.push(() => vite.close());
    return vite.resolvedUrls?.local[0] ?? "";
  }

  /** Calls the API, as the administrator unless another token is given, and throws on a failure. */
  async call(method: string, path: string, body?: unknown, token = this.token) {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const answer = await fetch(this.url + path, { method, headers, body: JSON.stringify(body) });
    const text = await answer.text();
    if (!answer.ok) throw new Error(`${method} ${path}: ${text}`);
    return text && JSON.parse(text);
  }

  async tokenOf(user: string): Promise<string> {
    return user === "admin" ? this.token : (await this.call("POST", `/v1/users/${user}/tokens`, {})).token;
  }

  /** Writes files in a folder, and gives its URL. */
  folder(name: string, files: Record<string, string | Buffer>): string {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(this.files, name, path)), { recursive: true });
      writeFileSync(join(this.files, name, path), content);
    }
    return `file://${join(this.files, name)}`;
  }

  async stop(): Promise<void> {
    for (const step of this.stopping.splice(0)) await step();
    rmSync(this.files, { recursive: true, force: true });
  }
}
