// Templates, with every default as text: the gateway takes text for any type, and a JavaScript number would round.
import { useQuery } from "@tanstack/react-query";
import { parse } from "lossless-json";

import { api, body, byName, everyItem } from "../../api/client";
import type { Schema } from "../../api/types";
import { parametersIn } from "../completion/scope";
import type { Language } from "../editor/setup";

export interface Parameter {
  name: string;
  type: string;
  description?: string | null;
  default?: string;
}

export interface Template {
  name: string;
  description: string;
  language: Language;
  text: string;
  parameters: Parameter[];
}

const TYPES = ["text", "integer", "decimal", "double", "boolean", "date", "timestamp"];

export const typesIn = (language: Language): string[] =>
  language === "sql" ? TYPES : [...TYPES, "iri", "tag", "dataset"];

export const newParameter = (name: string): Parameter => ({ name, type: "text" });

export const draftOf = (language: Language, text: string): Template => ({
  name: "",
  description: "",
  language,
  text,
  parameters: parametersIn(text).map(newParameter),
});

const read = ({ name, description, sql, sparql, parameters = [] }: Schema<"Template">): Template => ({
  name: name ?? "",
  description: description ?? "",
  language: typeof sql === "string" ? "sql" : "sparql",
  text: sql ?? sparql ?? "",
  parameters: parameters.map((own) => ({ ...own, default: own.default?.toString() })),
});

async function page(cursor?: string) {
  const text = await body(api.GET("/v1/templates", { params: { query: { cursor } }, parseAs: "text" }));
  return { data: parse(text, null, (digits) => digits) as Schema<"Page_Template"> };
}

export const useExactTemplates = () =>
  useQuery({ queryKey: ["workbench", "templates"], queryFn: async () => (await everyItem(page)).map(read) });

export const putTemplate = ({ name, description, language, text, parameters }: Template) =>
  api.PUT("/v1/templates/{name}", { ...byName(name), body: { [language]: text, description, parameters } });
