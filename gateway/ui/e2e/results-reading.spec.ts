// The reader of streamed answers, over every way that a network could divide one.
import { expect, test } from "@playwright/test";
import fc from "fast-check";

import { cellsOf } from "../src/results/reading/json";
import { readRows } from "../src/results/reading/rows";

const awkward = fc.constantFrom('"', "\\", "[", "]", "{", "}", ",", "\n", "é", "😀", "null", '"rows":[', "]}", " ");
const text = fc.string({ unit: fc.oneof(awkward, fc.string({ unit: "grapheme", maxLength: 1 })) });
const integer = fc.bigInt(-(2n ** 63n), 2n ** 64n).map(String);
const bare = fc.oneof(
  integer,
  fc.constantFrom("true", "1e300", "-0.0", "[]", "{}", "[null]"),
  fc
    .tuple(integer, text)
    .map(([n, own]) => `[{"__proto__":${n},${JSON.stringify(own)}:[${n},${JSON.stringify(own)}]}]`),
);
const cell = fc.oneof(
  fc.constant({ json: "null", value: null }),
  text.map((value) => ({ json: JSON.stringify(value), value })),
  bare.map((value) => ({ json: value, value })),
);

const answers = fc.array(text, { maxLength: 4 }).chain((names) =>
  fc.array(fc.tuple(...names.map(() => cell))).map((rows) => {
    const columns = names.map((name) => ({ name, type: "text" }));
    const written = rows.map((row) => `[${row.map(({ json }) => json)}]`);
    const open = `{"query_id":"id","columns":${JSON.stringify(columns)},"rows":[${written}`;
    return { columns, rows: rows.map((row) => row.map(({ value }) => value)), open };
  }),
);
const sizes = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 });
const seeded = { seed: 9, numRuns: 300 };

async function read(body: Uint8Array, lengths: number[], { breaks = false, cap = { rows: 1e6, bytes: 1e6 } } = {}) {
  let [at, turn] = [0, 0];
  const stream = new ReadableStream<Uint8Array>({
    pull(control) {
      if (at < body.length) control.enqueue(body.slice(at, (at += lengths[turn++ % lengths.length])));
      else if (breaks) control.error(new TypeError("network error"));
      else control.close();
    },
  });
  let table = { columns: [] as unknown[], rows: [] as string[] };
  const end = await readRows(stream, (own) => (table = own), cap).catch((error) => `${error.code}: ${error.message}`);
  return { end, columns: table.columns, rows: table.rows.map(cellsOf) };
}

test("an answer is read exactly, however it is divided", () =>
  fc.assert(
    fc.asyncProperty(answers, sizes, async ({ columns, rows, open }, lengths) => {
      expect(await read(Buffer.from(`${open}]}\n`), lengths)).toEqual({ end: "whole", columns, rows });
    }),
    seeded,
  ));

test("an answer that stops anywhere is never whole, and gives only rows that came in full", () =>
  fc.assert(
    fc.asyncProperty(answers, sizes, fc.nat(), fc.boolean(), async ({ rows, open }, lengths, cut, breaks) => {
      const body = Buffer.from(`${open}]`);
      const got = await read(body.subarray(0, body.length - (cut % body.length)), lengths, { breaks });
      expect(got.end).toBe("unreachable: the connection broke before the answer was complete");
      expect(got.rows).toEqual(rows.slice(0, got.rows.length));
    }),
    seeded,
  ));

test("the gateway's error after the rows is the reason given", () =>
  fc.assert(
    fc.asyncProperty(answers, sizes, text, async ({ columns, rows, open }, lengths, detail) => {
      const body = Buffer.from(`${open}],\n"error":${JSON.stringify({ code: "query_failed", detail })}\n`);
      expect(await read(body, lengths, { breaks: true })).toEqual({ end: `query_failed: ${detail}`, columns, rows });
    }),
    seeded,
  ));

test("reading stops past the cap, and not at it", async () => {
  await fc.assert(
    fc.asyncProperty(answers, sizes, fc.nat(8), async ({ rows, open }, lengths, most) => {
      const got = await read(Buffer.from(`${open}]}\n`), lengths, { cap: { rows: most, bytes: 1e6 } });
      expect([got.end, got.rows]).toEqual([rows.length > most ? "capped" : "whole", rows.slice(0, most)]);
    }),
    seeded,
  );
  const long = Buffer.from(`{"query_id":"id","columns":[],"rows":[${Array(100).fill("[]")}]}\n`);
  expect((await read(long, [10], { cap: { rows: 1e6, bytes: 100 } })).end).toBe("capped");
});
