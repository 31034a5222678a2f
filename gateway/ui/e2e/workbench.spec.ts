import { type Page, type Route, test as plain } from "@playwright/test";
import fc from "fast-check";

import { spelled } from "../src/parts/sql";
import { pathOf } from "../src/workbench/catalog/names";
import { scopeAt } from "../src/workbench/completion/scope";
import { explained, placeOf } from "../src/workbench/editor/passage";
import { expect, inspect, test } from "./fixtures";
import type { Gateway } from "./gateway";
import { button, editorOf } from "./steps";

const HOSTILE = `<img src=x onerror=alert(1)> "a.b" 50%`;
const ENDLESS = "SELECT count(*) FROM generate_series(1, 1000000000000000) WHERE value % 7 = 3";

const cell = (page: Page, name: string) => page.getByRole("gridcell", { name, exact: true }).first();

const write = (page: Page, text: string, name?: string) => editorOf(page, name).fill(text);

async function complete(page: Page, typed: string, option: RegExp) {
  await page.keyboard.type(typed);
  await page.getByRole("option", { name: option }).click();
}

/** The oldest first. */
async function receipts(gateway: Gateway, user = "admin"): Promise<{ sql: string; state: string; as_user?: string }[]> {
  return (await gateway.call("GET", `/v1/queries?user=${user}`)).items.reverse();
}

test("a query is completed, corrected, run as another user, cancelled and found again", async ({
  page,
  open,
  gateway,
}) => {
  await gateway.call("POST", "/v1/sources", {
    name: "odd",
    url: gateway.folder("odd", { "things.csv": `select,"${HOSTILE.replaceAll('"', '""')}"\n1,found\n` }),
  });
  const before = (await receipts(gateway)).length;
  await open("sql");
  const editor = editorOf(page);
  await expect(page.getByRole("button", { name: /^best-customers/ })).toBeVisible();
  await button(page, "Columns of shop.orders").click();
  await expect(button(page, "total decimal(10,2)")).toBeVisible();
  await inspect(page, "sql-idle");

  await test.step("completion", async () => {
    await editor.click();
    await complete(page, "sel", /^SELECT/);
    await complete(page, "  FROM cr", /^crm ?source/);
    await complete(page, "", /^customers/);
    await page.keyboard.type(" c WHERE c.id = 1");
    await page.keyboard.press("Home");
    for (let step = 0; step < "SELECT ".length; step++) await page.keyboard.press("ArrowRight");
    await complete(page, "c.em", /^email ?text/);
    await expect(editor).toHaveText("SELECT c.email FROM crm.customers c WHERE c.id = 1");
    await page.keyboard.press("ControlOrMeta+Enter");
    await expect(cell(page, "orders@harbour.example")).toBeVisible();
    expect((await receipts(gateway)).length, "completion leaves no receipt").toBe(before + 1);
    await page.keyboard.press("Tab");
    await expect(button(page, "Run")).toBeFocused();
  });

  await test.step("as another user", async () => {
    await button(page, "Run as").click();
    await page.getByRole("combobox", { name: "User" }).click();
    await page.getByRole("option", { name: "north-sales" }).click();
    await expect(page.getByText("Queries run as north-sales. The results below were run as you.")).toBeVisible();
    await button(page, "Run").click();
    await expect(cell(page, "o***")).toBeVisible();
    await inspect(page, "sql-run-as");
    await page.getByRole("link", { name: "Tags" }).click();
    await expect(page.getByRole("heading", { level: 1 })).toHaveText("Tags");
    await page.getByRole("link", { name: "Query", exact: true }).click();
    await expect(page.getByText("Queries run as north-sales.")).toBeVisible();
    await editorOf(page).press("ControlOrMeta+Enter");
    await expect(cell(page, "o***")).toBeVisible();
    await button(page, "Run as myself").click();
  });

  await test.step("names that need quotes", async () => {
    await write(page, "SELECT");
    await page.getByRole("textbox", { name: "Find a table or a column" }).fill("thing");
    await expect(button(page, "Insert shop.orders")).toBeHidden();
    await button(page, "Columns of odd.things").click();
    await page.getByRole("button", { name: HOSTILE }).click();
    await page.keyboard.insertText(" FROM");
    await button(page, "Insert odd.things").click();
    await complete(page, ' WHERE "se', /^select/);
    await page.keyboard.insertText(" = 1");
    await expect(editor).toHaveText(
      `SELECT "<img src=x onerror=alert(1)> ""a.b"" 50%" FROM odd.things WHERE "select" = 1`,
    );
    await button(page, "Run").click();
    await expect(cell(page, "found")).toBeVisible();
  });

  await test.step("an error's place, in a selection and under EXPLAIN", async () => {
    await write(page, "SELECT 1;\nSELECT '😀😀😀', a, id FROM shop.orders");
    await page.keyboard.press("Shift+Home");
    await button(page, "Run selection").click();
    await expect(page.getByRole("alert")).toContainText("a does not exist");
    await expect(page.locator(".cm-fault")).toHaveText("a");
    await write(page, "SELECT id, b, total FROM shop.orders");
    await expect(page.locator(".cm-fault")).toHaveCount(0);
    await button(page, "Explain").click();
    await expect(page.locator(".cm-fault")).toHaveText("b");
  });

  await test.step("cancel", async () => {
    const last = async () => (await receipts(gateway)).at(-1);
    // Typing replaces the whole selection, even its lines that are out of view and not drawn.
    await write(page, "SELECT 1;\n".repeat(500));
    await page.keyboard.press("ControlOrMeta+a");
    await page.keyboard.insertText(ENDLESS);
    await button(page, "Run").click();
    await expect.poll(last).toMatchObject({ sql: ENDLESS, state: "running" });
    await button(page, "Cancel").click();
    await expect(page.getByText("The query was cancelled")).toBeVisible();
    await expect.poll(last).toMatchObject({ sql: ENDLESS, state: "cancelled" });
  });

  await test.step("history", async () => {
    await page.getByRole("tab", { name: "History" }).click();
    await expect(page.getByRole("button", { name: /generate_series.*cancelled/i })).toBeVisible();
    await write(page, "SELECT 'unrun'");
    await page.getByRole("textbox", { name: "Find a past query" }).fill("C.EMAIL where");
    await expect(page.getByRole("button", { name: /generate_series/ })).toBeHidden();
    await page
      .getByRole("button", { name: /c\.id = 1.*1 row.*as north-sales/ })
      .first()
      .click();
    await expect(editor).toHaveText(/^SELECT c.email FROM/);
    await page.keyboard.press("ControlOrMeta+z");
    await expect(editor).toHaveText("SELECT 'unrun'");
    await expect(button(page, "Restore")).toBeHidden();
    await button(page, "Clear the search").click();
    await inspect(page, "sql-history");
  });
});

test("a linked query runs once, and a draft outlasts it, a reload and a lapsed sign-in", async ({
  page,
  open,
  gateway,
}) => {
  const count = async () => (await receipts(gateway, "analyst")).length;
  const before = await count();
  await open("sql", "analyst");
  const editor = editorOf(page);
  await write(page, "SELECT 'draft'");
  await expect(button(page, /^(Run as|Save)$/)).toHaveCount(0);

  // This is the entry that a link made by `toSql` leaves in the history.
  await page.evaluate(() => history.replaceState({ ...history.state, usr: { sql: "SELECT 6 * 7", run: true } }, ""));
  await page.reload();
  await expect(cell(page, "42")).toBeVisible();
  await page.getByRole("link", { name: "Templates" }).click();
  await expect(page.getByText("Choose a template")).toBeVisible();
  await expect(button(page, "New template")).toHaveCount(0);
  await page.goBack();
  await expect(page.getByText("Try a stored query")).toBeVisible();
  await page.reload();
  await expect(editor).toHaveText("SELECT 6 * 7");
  await button(page, "Restore").click();
  await expect(editor).toHaveText("SELECT 'draft'");
  expect(await count()).toBe(before + 1);

  const signIn = async (user: string) => {
    await page.getByLabel("Token", { exact: true }).fill(await gateway.tokenOf(user));
    await button(page, "Sign in").click();
  };
  const revoke = async () => {
    for (const { id } of (await gateway.call("GET", "/v1/users/analyst/tokens")).items) {
      await gateway.call("DELETE", `/v1/users/analyst/tokens/${id}`);
    }
  };
  await revoke();
  await button(page, "Run").click();
  await signIn("analyst");
  await expect(editor).toHaveText("SELECT 'draft'");
  await revoke();
  await page.reload();
  await signIn("north-sales");
  await expect(editor).toHaveText(/^Write a query/);
  await write(page, "SELECT 'private'");
  await button(page, "Account: north-sales").click();
  await page.getByRole("menuitem", { name: "Sign out" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Sign in");
  expect(await page.evaluate(() => Object.keys(sessionStorage))).toEqual([]);
  await signIn("analyst");
  await expect(editor).toHaveText(/^Write a query/);

  await page.getByRole("button", { name: /^best-customers/ }).click();
  await expect(cell(page, "Fjord Bakery")).toBeVisible();
  await page.setViewportSize({ width: 400, height: 860 });
  await write(page, "DESCRIBE");
  await button(page, "Browse").click();
  await button(page, "Insert views.customer_orders").click();
  await expect(editor).toHaveText("DESCRIBE views.customer_orders");
});

test("each SPARQL example answers, and a query is saved as a view", async ({ page, open, gateway }) => {
  await open("sparql");
  await inspect(page, "sparql");
  for (const [example, value] of [
    ["Datasets by tag", "crm.public.customers"],
    ["Columns by name", "customer_id"],
    ["Provenance", "urn:vlake:user:admin"],
    ["What views read", "urn:vlake:view:customer_orders"],
  ] as const) {
    await button(page, "Examples").click();
    await page.getByRole("menuitem", { name: example }).click();
    await expect(cell(page, value)).toBeVisible();
  }
  await write(page, "SELECT ?x WHERE {\n?x ?y }", "SPARQL");
  await page.keyboard.press("ControlOrMeta+Enter");
  await expect(page.getByRole("alert")).toContainText("The SPARQL is not valid");
  await expect(page.locator(".cm-fault")).toHaveText("}");
  await expect(page.getByRole("tab", { name: "Plan" })).toHaveCount(0);

  const old = await gateway.call("GET", "/v1/views/customer_orders");
  await page.getByRole("link", { name: "SQL", exact: true }).click();
  await write(page, "SELECT id FROM shop.products");
  await button(page, "Save").click();
  await page.getByRole("menuitem", { name: "Save as view" }).click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Name").fill("customer_orders");
  await page.keyboard.press("Enter");
  await expect(dialog.getByText("There is already a view named customer_orders")).toBeVisible();
  await inspect(page, "save-view");
  await dialog.getByLabel("Name").fill("product-ids");
  await page.keyboard.press("Escape");
  await page.keyboard.press("Enter");
  await expect(button(page, "Insert views.product-ids")).toBeVisible();
  expect(await gateway.call("GET", "/v1/views/customer_orders")).toEqual(old);
  expect((await gateway.call("GET", "/v1/views/product-ids")).sql).toBe("SELECT id FROM shop.products");
});

test("completion reaches past a source's first page, and survives a slow catalog", async ({ page, open, gateway }) => {
  const files = Object.fromEntries(Array.from({ length: 201 }, (_, index) => [`early${index}.csv`, "n\n1\n"]));
  const url = gateway.folder("big", { ...files, "Zebra herds.csv": "stripes\n1\n" });
  await gateway.call("POST", "/v1/sources", { name: "big", url });
  await open("sql");
  await expect(button(page, "Show more")).toBeVisible();
  await editorOf(page).click();
  await complete(page, "SELECT * FROM big.zeb", /^Zebra herds/i);

  const held = new Promise<Route>((resolve) => void page.route("**/v1/datasets/big.*", resolve));
  await page.keyboard.insertText(" z WHERE z");
  const columns = await held;
  await page.keyboard.type(".str");
  await columns.continue();
  await page.getByRole("option", { name: /^stripes/ }).click();
  await page.keyboard.insertText(" = 1");
  await page.keyboard.press("ControlOrMeta+Enter");
  await expect(page.getByRole("columnheader", { name: "stripes" })).toBeVisible();
});

test("a template is a form that keeps every digit, and is made, edited and deleted", async ({
  page,
  open,
  gateway,
}) => {
  // Written out, since JSON.stringify could not give this default as a number.
  const stored = await fetch(`${gateway.url}/v1/templates/exact`, {
    method: "PUT",
    headers: { authorization: `Bearer ${gateway.token}` },
    body: `{"sql": "SELECT $n AS n, $price AS price, $constructor AS note, $day AS day, $flag AS flag",
      "description": ${JSON.stringify(HOSTILE)}, "parameters": [
        {"name": "n", "type": "integer", "default": 9007199254740993, "description": "A count"},
        {"name": "price", "type": "decimal"}, {"name": "constructor", "type": "text", "default": "plain"},
        {"name": "day", "type": "date", "default": "2030-01-31"}, {"name": "flag", "type": "boolean", "default": false}]}`,
  });
  expect(stored.status, await stored.text()).toBe(201);
  await open("templates");
  await page.getByRole("link", { name: HOSTILE }).click();
  const field = (name: string) => page.getByRole("textbox", { name, exact: true });
  await expect(field("n")).toHaveValue("9007199254740993");
  await field("price").fill("much");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText('The parameter "price" must be a number');
  await field("price").fill("12345678901234567890.123456789");
  await field("constructor").fill("'; --");
  await button(page, "Run").click();
  for (const value of ["9007199254740993", "12345678901234567890.123456789", "'; --", "2030-01-31", "false"]) {
    await expect(cell(page, value)).toBeVisible();
  }
  await inspect(page, "template");

  const dialog = page.getByRole("dialog");
  const save = dialog.getByRole("button", { name: "Save" });
  await button(page, "Edit").click();
  await dialog.getByRole("textbox", { name: "Description" }).first().fill("Edited");
  await inspect(page, "template-edit");
  await save.click();
  await expect(page.getByRole("link", { name: "Edited" })).toBeVisible();
  expect((await gateway.call("GET", "/v1/templates/exact")).parameters[0].default).toBe("9007199254740993");

  await button(page, "New template").click();
  await dialog.getByLabel("Name").fill("customer");
  await write(page, "SELECT nmae FROM crm.customers WHERE id = $id", "The template's query");
  await button(page, "Add $id").click();
  await dialog.getByLabel("Type").selectOption("integer");
  await dialog.getByLabel("Default").fill("1");
  await save.click();
  await expect(dialog.getByRole("alert")).toContainText("nmae does not exist");
  await write(page, "SELECT name FROM crm.customers WHERE id = $id", "The template's query");
  await page.keyboard.press("Escape");
  await save.click();
  await expect(page.getByRole("heading", { name: "customer", exact: true })).toBeVisible();
  await button(page, "Run").click();
  await expect(cell(page, "Harbour Café")).toBeVisible();

  await button(page, "Delete").click();
  await dialog.getByRole("button", { name: "Delete" }).click();
  await expect(page.getByText("Choose a template")).toBeVisible();
  await expect(gateway.call("GET", "/v1/templates/customer")).rejects.toThrow("not_found");
});

plain("any name is read back as it was spelled, and a position leads to its character", () => {
  const text = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), minLength: 1 });
  const paths = fc.array(text("a", "B", ".", '"', " ", "é", "from"), { minLength: 1 });
  fc.assert(
    fc.property(paths, (path) => expect(pathOf(spelled(path))).toEqual(path)),
    { seed: 1 },
  );
  const filler = text("a", "😀", "é", " ", "\n");
  fc.assert(
    fc.property(filler, filler, (unselected, lead) => {
      const whole = `${unselected}S${lead}#`;
      const passage = explained({ text: `S${lead}#`, from: unselected.length, whole });
      const position = { line: 1, column: 1 };
      for (const character of `EXPLAIN S${lead}`) {
        Object.assign(
          position,
          character === "\n" ? { line: position.line + 1, column: 1 } : { column: position.column + 1 },
        );
      }
      expect(placeOf(position, passage)).toBe(whole.indexOf("#"));
    }),
    { seed: 1 },
  );
});

plain("the cursor's scope is its own statement's, outside strings and comments", () => {
  const at = (sql: string) => scopeAt(sql.replace("|", ""), sql.indexOf("|"));
  expect(at(`SELECT 1 FROM x.y; SELECT o."To|" FROM shop.orders AS o, "A b".c JOIN d.e ON true`)).toMatchObject({
    typed: "To",
    qualifier: ["o"],
    wantsTable: false,
    tables: [{ path: ["shop", "orders"], alias: "o" }, { path: ["A b", "c"] }, { path: ["d", "e"], alias: undefined }],
  });
  expect(at("SELECT o.| FROM s.t o")?.tables).toEqual([{ path: ["s", "t"], alias: "o" }]);
  expect(at("SELECT * FROM (SELECT a, b FROM s.t) u, shop.|")).toMatchObject({ qualifier: ["shop"], wantsTable: true });
  expect(at("SELECT extract(year FROM o.|) FROM shop.orders o")).toMatchObject({ wantsTable: false });
  expect(at("SELECT a FROM s.t ORDER BY a, b|")).toMatchObject({ wantsTable: false });
  for (const sql of ["SELECT 'a|'", "SELECT -- a|", "SELECT /* a| */", "SELECT $a|"]) expect(at(sql)).toBeUndefined();
});
