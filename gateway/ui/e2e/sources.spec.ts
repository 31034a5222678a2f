import { once } from "node:events";
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import type { Locator, Page } from "@playwright/test";

import { draftOf, settingsOf, withLoginApart } from "../src/sources/draft";
import { families, kindOf } from "../src/sources/kinds";
import { columnName, namesOf, overrideOf, patternOf } from "../src/sources/patterns";
import { expect, inspect, test } from "./fixtures";
import { Gateway, required } from "./gateway";

test.use({ start: { gateway: () => Gateway.empty() } });

/** Stands before a server, so that a test can hold new connections, or take the server away. */
async function relayTo({ hostname, port }: URL) {
  const sockets: Socket[] = [];
  let gate = Promise.resolve();
  const server = createServer((client) => {
    sockets.push(client.on("error", () => client.destroy()));
    void gate.then(() => {
      const own = connect(Number(port), hostname).on("error", () => client.destroy());
      sockets.push(client.pipe(own));
      own.pipe(client);
    });
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return {
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** Until what it gives is called. */
    hold() {
      let release = () => {};
      gate = new Promise((resolve) => (release = resolve));
      return release;
    },
    close() {
      server.close();
      sockets.forEach((socket) => socket.destroy());
    },
  };
}

async function paste(page: Page, field: Locator, text: string) {
  await page.context().grantPermissions(["clipboard-write"]);
  await page.evaluate((own) => navigator.clipboard.writeText(own), text);
  await field.press("ControlOrMeta+v");
}

test("PostgreSQL is added after a wrong password, changed, found down and deleted", async ({ page, gateway, open }) => {
  const relay = await relayTo(new URL(required("VLAKE_LAB_POSTGRES")));
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  const field = (name: string) => page.getByLabel(name, { exact: true });
  await open("sources");
  await expect(page.getByText("No sources yet")).toBeVisible();
  await button("Add a store").click();
  await page.getByRole("textbox", { name: "Name" }).fill("sales");
  await button("Add").click();
  await expect(page.getByRole("cell", { name: "sales", exact: true })).toBeVisible();
  await page.getByRole("link", { name: "Add a source" }).click();

  const url = page.getByRole("textbox", { name: "URL" });
  await page.getByRole("radio", { name: /^S3/ }).click();
  for (const name of ["Access key ID", "Secret access key", "endpoint", "region"])
    await expect(field(name)).toBeVisible();
  await inspect(page, "new-source-s3");
  await url.fill("/srv/data/Till 2.db");
  await url.blur();
  await expect(url).toHaveValue("sqlite:///srv/data/Till 2.db");
  await expect(page.getByRole("textbox", { name: "Name" })).toHaveValue("till_2");
  await page.getByRole("link", { name: "Tags" }).click();
  await button("Keep editing").click();
  await url.clear();
  await page.getByRole("radio", { name: "SQLite" }).click();
  await expect(url).toHaveAttribute("placeholder", /^sqlite:\/\/\//);
  await paste(page, url, `postgresql://reader:not%40this@${relay.address}/shop`);
  await expect(page.getByRole("radio", { name: "PostgreSQL" })).toBeChecked();
  await expect(url).toHaveValue(`postgresql://${relay.address}/shop`);
  await expect(field("Password")).toHaveValue("not@this");
  await page.getByRole("textbox", { name: "Name" }).fill("shop");
  await field("Store").selectOption("sales");
  await button("Options").click();
  await field("connect_timeout").fill("601");
  await expect(page.getByText("A whole number from 1 to 600")).toBeVisible();
  await field("connect_timeout").fill("600");
  await field("share_keys").selectOption("false");
  await field("Filter the options").fill("leave these");
  await expect(field("share_keys")).toHaveCount(0);
  await field("exclude").fill("order_items");
  await button("Add the source").click();
  await expect(page.getByRole("alert")).toContainText("password authentication failed");
  await expect(field("exclude")).toHaveValue("order_items");
  await inspect(page, "new-source");

  await field("Password").fill("reader");
  await button("Test connection").click();
  await expect(page.getByText(/^Connected in/)).toBeVisible();
  await field("Filter the options").fill("tls");
  const authority = readFileSync(join(required("VLAKE_LAB_TLS"), "ca.pem"), "utf8");
  await paste(page, field("tls_ca"), authority);
  await field("tls_mode").selectOption("verify-ca");
  await expect(page.getByText(/^Connected in/)).toHaveCount(0);
  const release = relay.hold();
  await button("Add the source").click();
  await expect(page.getByRole("group", { name: "Harvest of shop" }).locator("[aria-current]")).toHaveText("Connecting");
  await inspect(page, "harvest-progress");
  release();
  await expect(page.getByRole("heading", { name: "Added shop" })).toBeVisible();
  await expect(page.getByRole("link", { name: "shop.public.orders" })).toBeVisible();
  await expect(page.getByRole("link", { name: "shop.public.order_items" })).toHaveCount(0);
  const stored = await gateway.call("GET", "/v1/sources/shop");
  expect(stored).toMatchObject({ store: "sales", user: "reader", secrets: ["password"] });
  const options = { connect_timeout: "600", share_keys: "false", exclude: "order_items" };
  expect(stored.options).toEqual({ ...options, tls_ca: authority, tls_mode: "verify-ca" });
  expect(
    await page.evaluate(() => JSON.stringify([location.href, history.state, localStorage, sessionStorage])),
  ).not.toContain("reader");

  await page.getByRole("link", { name: "Open the source" }).click();
  await page.getByRole("tab", { name: "Settings" }).click();
  await button("Remove Password").click();
  await button("Test connection").click();
  await expect(page.getByRole("alert")).toContainText("password");
  await button("Keep Password").click();
  await button("Options").click();
  await field("exclude").clear();
  await page.getByRole("textbox", { name: "Name" }).fill("till");
  await inspect(page, "source-settings");
  await page.getByRole("tab", { name: "Datasets" }).click();
  await button("Keep editing").click();
  // What someone else changes meanwhile is not undone.
  await gateway.call("PATCH", "/v1/sources/shop", { store: "default", options: { share_keys: true } });
  await button("Save and harvest").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("till Up");
  const changed = await gateway.call("GET", "/v1/sources/till");
  expect(changed.options).toEqual({ ...stored.options, exclude: undefined, share_keys: "true" });
  await page.getByRole("tab", { name: "Datasets" }).click();
  await expect(page.getByRole("link", { name: "till.public.order_items" })).toBeVisible();

  await gateway.call("PUT", "/v1/views/sold", { sql: "SELECT id FROM till.orders" });
  await gateway.call("POST", "/v1/sources", { name: "notes", url: gateway.folder("notes", { "empty.csv": "" }) });
  relay.close();
  await open("sources");
  await expect(page.getByRole("row", { name: "till" })).toContainText(/PostgreSQL.*default.*Down.*refused/i);
  await expect(page.getByRole("row", { name: "notes" })).toContainText("1 warning");
  await inspect(page, "sources");
  await page.getByRole("link", { name: "till" }).click();
  await expect(page.getByRole("alert", { name: "This source is down" })).toBeVisible();
  await page.getByRole("tab", { name: "Settings" }).click();
  await button("Delete the source").click();
  await button("Delete").click();
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("sold");
  await gateway.call("DELETE", "/v1/views/sold");
  await button("Delete").click();
  await expect(page.getByRole("region", { name: "Sources" }).getByRole("link")).toHaveText(["notes"]);
});

test("a JSON API is added with its tables, which an edit keeps", async ({ page, gateway, open }) => {
  const row = (at: number) => page.getByRole("group", { name: `Table option ${at}` });
  const url = page.getByRole("textbox", { name: "URL" });
  await open("new-source");
  await url.fill(required("VLAKE_LAB_API"));
  await expect(page.getByRole("radio", { name: "Web files" })).toBeChecked();
  await page.getByRole("radio", { name: "JSON API" }).click();
  await expect(url).toHaveValue(`api+${required("VLAKE_LAB_API")}`);
  await expect(page.getByLabel("Role")).toHaveCount(0);
  await page.getByRole("textbox", { name: "Name" }).fill("trade");
  const typed = { path: "api/suppliers.json?_shape=array&_size=2", columns: "id bigint,\nname text" };
  for (const [at, [key, value]] of Object.entries(typed).entries()) {
    await page.getByRole("button", { name: "Add a table's option" }).click();
    await row(at + 1)
      .getByLabel("Table", { exact: true })
      .fill("firms");
    await row(at + 1)
      .getByRole("combobox")
      .selectOption(key);
    await row(at + 1)
      .getByLabel("Value")
      .pressSequentially(value);
  }
  await inspect(page, "new-source-api");
  await page.getByRole("button", { name: "Add the source" }).click();
  await expect(page.getByRole("link", { name: "trade.public.firms" })).toBeVisible();

  await open("sources/trade/settings");
  await page.getByRole("button", { name: "Options", exact: true }).click();
  await page.getByLabel("max_wait").fill("5s");
  await page.getByRole("button", { name: "Save and harvest" }).click();
  await expect(page.getByRole("tab", { name: "Overview" })).toHaveAttribute("aria-selected", "true");
  const { options } = await gateway.call("GET", "/v1/sources/trade");
  expect(options).toEqual({ "firms.path": typed.path, "firms.columns": typed.columns, max_wait: "5s" });
  await open("datasets/trade.firms/preview");
  // The fifth supplier is on the third page.
  await expect(page.getByRole("gridcell", { name: "5", exact: true })).toBeVisible();
});

test("an output folder is added, stays one, and takes a migrated table", async ({ page, gateway, open }) => {
  const folder = join(gateway.files, "out");
  mkdirSync(folder);
  await open("new-source");
  await page.getByRole("radio", { name: "Scheduler" }).click();
  await expect(page.getByLabel("Role")).toHaveValue("output");
  await page.getByRole("textbox", { name: "URL" }).fill(`file://${folder}`);
  await expect(page.getByLabel("Role")).toHaveValue("input");
  await page.getByLabel("Role").selectOption("Output");
  await page.getByRole("button", { name: "Add the source" }).click();
  await page.getByRole("link", { name: "Open the source" }).click();
  await page.getByRole("tab", { name: "Settings" }).click();
  await expect(page.getByLabel("Role")).toHaveValue("output");
  await page.getByRole("textbox", { name: "Name" }).fill("kept");
  await page.getByRole("button", { name: "Save and harvest" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("kept Up");
  await expect(page.getByText("Role: output")).toBeVisible();

  const url = gateway.folder("old", { "staff.csv": "id,pay\n1,2\n", "facts.nt": "<urn:a> <urn:knows> <urn:b> .\n" });
  await gateway.call("POST", "/v1/sources", { name: "old", url });
  await gateway.call("POST", "/v1/datasets/old.staff/migration", { into: "kept" });
  await expect.poll(async () => (await gateway.call("GET", "/v1/datasets/old.staff")).is_migrated).toBe(true);
  await open("datasets/old.staff");
  await expect(page.getByRole("note").getByRole("link")).toHaveText("kept.public.staff");
  await inspect(page, "dataset-migrated");
  await open("?type=graph");
  await expect(page.getByRole("link", { name: "old.public.facts" })).toBeVisible();
  await expect(page.getByRole("link", { name: "old.public.staff" })).toHaveCount(0);
});

const HOSTILE = `<img src=x onerror=alert(1)> "50%" v1.2*`;

test("misread CSV files are corrected, each without its namesakes", async ({ page, gateway, open }) => {
  const dates = "id,day,<b>code</b>\n1,01/02/2025,7\n2,03/04/2025,8\n";
  const url = gateway.folder("f", {
    [`${HOSTILE}.csv`]: dates,
    [`${HOSTILE} and more.csv`]: dates,
    "fruit.csv": "apple,red\npear,green\n",
    "fruit/prices.csv": "kind,price\napple,3\n",
    "fruit/farms.csv": "farm,hectares,trees\nHilltop,3,90\n",
    // The second line is "Москва" in Windows-1251.
    "towns.csv": Buffer.from("town,people\n\xcc\xee\xf1\xea\xe2\xe0,13\n", "latin1"),
  });
  await gateway.call("POST", "/v1/sources", { name: "f", url });
  const columnsOf = async (name: string) => {
    const { variables } = await gateway.call("GET", `/v1/datasets/${encodeURIComponent(name)}`);
    return variables.map((own: { name: string; type: string }) => `${own.name} ${own.type}`);
  };
  const aspect = (name: string) => page.getByRole("group", { name, exact: true });
  const columns = page.getByRole("list", { name: "Columns" }).getByRole("listitem");
  const apply = page.getByRole("button", { name: "Apply" });

  await open("sources/f");
  const warning = (text: string) => page.getByRole("listitem").filter({ hasText: text });
  await expect(warning(`${HOSTILE}.csv`)).toContainText("either way round");
  await inspect(page, "source");
  await warning("towns.csv").getByRole("link", { name: "Set its options" }).click();
  await aspect("Pattern 1").getByLabel("Value").fill("windows-1251");
  await page.getByRole("button", { name: "Save and harvest" }).click();

  await warning(`${HOSTILE}.csv`).getByRole("link", { name: "Correct the format" }).click();
  await expect(aspect("Delimiter")).toHaveText("DelimiterComma");
  await aspect("Order of dates").getByRole("combobox").selectOption("Day, month, year");
  await aspect("Columns kept as text").getByRole("combobox").click();
  await page.getByRole("option", { name: "<b>code</b>" }).click();
  await page.keyboard.press("Escape");
  await apply.click();
  await expect(columns).toHaveText(["id bigint", "day date", "<b>code</b> text"]);
  await expect(page.getByRole("gridcell", { name: "2025-04-03" })).toBeVisible();
  await expect(aspect("Order of dates")).toContainText("Corrected");
  await inspect(page, "format");
  expect(await columnsOf(`f.public.${HOSTILE} and more`)).toEqual(["id bigint", "day text", "<b>code</b> bigint"]);
  await page.getByRole("button", { name: "Remove the corrections" }).click();
  await expect(columns).toHaveText(["id bigint", "day text", "<b>code</b> bigint"]);
  expect((await gateway.call("GET", "/v1/sources/f")).options).toEqual({ "public.towns.encoding": "windows-1251" });

  await open("sources/f/datasets");
  await page.getByRole("link", { name: "Format of f.public.fruit" }).click();
  await expect(columns).toHaveText(["apple text", "red text"]);
  await aspect("Rows skipped at the top").getByRole("textbox").fill("9");
  await apply.click();
  await expect(page.getByRole("alert")).toContainText(/taken back.*empty/);
  await aspect("Rows skipped at the top").getByRole("textbox").clear();
  await aspect("Header").getByRole("combobox").selectOption("No header");
  await apply.click();
  await expect(columns).toHaveText(["column_1 text", "column_2 text"]);
  await expect(page.getByRole("gridcell", { name: "apple" })).toBeVisible();
  expect(await columnsOf("f.fruit.prices")).toEqual(["kind text", "price bigint"]);
});

test("a harvest tells what differs, and a reader is told no details", async ({ page, gateway, open }) => {
  const url = gateway.folder("hr", { "staff.csv": "id,pay\n1,2\n", "sites.csv": "id\n1\n" });
  await gateway.call("POST", "/v1/sources", { name: "hr", url });
  await gateway.call("PUT", "/v1/views/wages", { sql: "SELECT pay FROM hr.staff" });
  await open("sources/hr/changes");
  await expect(page.getByText("No schema changes")).toBeVisible();
  gateway.folder("hr", { "staff.csv": "id,email\n1,a@example.com\n", "teams.csv": "team,size\nred,4\n" });
  rmSync(join(gateway.files, "hr/sites.csv"));
  await page.getByRole("button", { name: "Harvest now" }).click();
  const items = (name: string) => page.getByRole("list", { name }).getByRole("listitem");
  await expect(items("What the harvest found")).toHaveText([/removed.*sites/, /added.*teams/, /changed.*staff/]);
  await expect(items("Suggestions")).toHaveText([/staff.*email/]);
  await expect(items("Schema changes").filter({ hasText: "staff" })).toContainText(
    /added.*email.*dropped.*pay.*breaks views.*wages/,
  );
  await inspect(page, "source-harvested");

  await gateway.call("POST", "/v1/users", { name: "ann" });
  await gateway.call("PUT", "/v1/policies/teams", { to: ["user/ann"], on: { dataset: "hr.teams" }, effect: "allow" });
  await open("sources", "ann");
  await expect(page.getByRole("columnheader")).toHaveText(["Source", "Store"]);
  await page.getByRole("link", { name: "hr" }).click();
  await expect(page.getByRole("tab")).toHaveText(["Datasets"]);
  await expect(page.getByRole("button", { name: "Harvest now" })).toHaveCount(0);
  await page.getByRole("link", { name: "Format of hr.public.teams" }).click();
  await expect(page.getByRole("group", { name: "Delimiter" })).toHaveText("DelimiterComma");
  await expect(page.getByRole("button", { name: "Apply" })).toHaveCount(0);
  await open("new-source", "ann");
  await expect(page.getByText("Only an administrator can add a source")).toBeVisible();
});

test("the pattern that is made for a table is the gateway's for that table alone", async ({ gateway }) => {
  const rows = "n,day\n1,01/02/2025\n";
  const table = (id: string) => `<table id="${id}"><tr><th>n<th>day<tr><td>1<td>01/02/2025</table>`;
  const paths = [
    "a.b.csv",
    "a.b.tsv",
    "x (1)+[2], y.csv",
    "part-0.csv",
    "eu/hr/1.csv",
    "logs/2025/a.csv",
    "t/k=1/p.csv",
  ];
  const files = Object.fromEntries(paths.map((path) => [path, rows]));
  const url = gateway.folder("f", { ...files, "web/two.html": table("p.q") + table("r"), "one.html": table("s") });
  await gateway.call("POST", "/v1/sources", { name: "f", url });
  const tables = async (): Promise<Parameters<typeof columnName>[0][]> =>
    (await gateway.call("GET", "/v1/metadata?type=tabular_file")).items;
  const all = await tables();
  expect(all).toHaveLength(paths.length + 3);
  for (const dataset of all) {
    const key = `${patternOf(namesOf(dataset)[0])}.date_order`;
    const options = { [key]: "dmy", text_columns: patternOf(columnName(dataset, "n")) };
    await gateway.call("PATCH", "/v1/sources/f", { options });
    const types = (await tables()).map((own) => [own.name, own.variables[0]?.type, own.variables[1]?.type]);
    expect(types).toEqual(
      all.map((own) => (own === dataset ? [own.name, "text", "date"] : [own.name, "bigint", "text"])),
    );
    expect(all.filter((own) => overrideOf(options, namesOf(own), "date_order"))).toEqual([dataset]);
    await gateway.call("PATCH", "/v1/sources/f", { options: { [key]: null } });
  }
});

test("an unknown connector has a card, and is sent only its own options", () => {
  const capabilities = {
    name: "Ledger",
    remote: true,
    key_filters: "no",
    other_filters: "no",
    limit: false,
    types: [],
  };
  const ledger = { scheme: "ledger", capabilities, options: [{ key: "book", isByTable: false }] };
  const connectors = [ledger, { ...ledger, scheme: "ledger+tls" }];
  expect(families(connectors)).toMatchObject([{ label: "Ledger", schemes: ["ledger", "ledger+tls"] }]);
  expect(kindOf("ledger", connectors).example).toBe("ledger://host/path");
  const values = new Map(Object.entries({ book: "2025", tls_key: "typed for another" }));
  const draft = withLoginApart({ ...draftOf(), name: "l", url: "ledger://me:a%2Fb@host/x", values });
  const settings = { name: "l", url: "ledger://host/x", store: "default", user: "me", password: "a/b" };
  expect(settingsOf(draft, ledger)).toEqual({ ...settings, options: { book: "2025" } });
});
