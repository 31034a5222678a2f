import type { Table } from "../answer";

interface Term {
  type: string;
  value: unknown;
  datatype?: string;
}

interface SparqlResults {
  head: { vars?: string[] };
  boolean?: boolean;
  results?: { bindings: Record<string, Term>[] };
}

const XSD = "http://www.w3.org/2001/XMLSchema#";

function typeOf({ type, datatype }: Term): string {
  if (type !== "literal") return type === "uri" ? "IRI" : "node";
  const name = datatype?.startsWith(XSD) ? datatype.slice(XSD.length) : "";
  if (/^(decimal|double|float|long|int|short|byte|unsigned\w+|\w*[iI]nteger)$/.test(name)) return "number";
  return name === "dateTime" ? "timestamp" : name === "date" || name === "boolean" ? name : "text";
}

function textOf({ type, value }: Term): string {
  return type === "bnode" ? `_:${value}` : typeof value === "string" ? value : JSON.stringify(value);
}

/** SPARQL's JSON results as rows. Their numbers are strings already. */
export function sparqlTable(json: string): Table {
  const { head, boolean, results } = JSON.parse(json) as SparqlResults;
  if (!results) return { columns: [{ name: "answer", type: "boolean" }], rows: [`[${boolean}]`] };
  const names = head.vars ?? [];
  const terms = results.bindings.map((own) => names.map((name) => (Object.hasOwn(own, name) ? own[name] : undefined)));
  const columns = names.map((name, at) => {
    const [type = "unbound", other] = new Set(terms.flatMap((row) => (row[at] ? typeOf(row[at]) : [])));
    return { name, type: other ? "mixed" : type };
  });
  return { columns, rows: terms.map((row) => JSON.stringify(row.map((term) => (term ? textOf(term) : null)))) };
}
