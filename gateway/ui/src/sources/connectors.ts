import { useQuery } from "@tanstack/react-query";

import { api, body } from "../api/client";
import type { Schema } from "../api/types";

interface Property {
  type?: string | string[];
  description?: string;
  enum?: string[];
  minimum?: number;
  maximum?: number;
  writeOnly?: boolean;
}

export interface Option extends Property {
  key: string;
  /** It can also be given as `PATTERN.key`. */
  isByTable: boolean;
}

export interface Connector {
  scheme: string;
  capabilities: Schema<"Capabilities">;
  /** Its own, and then those that every connector has. */
  options: Option[];
}

function optionsOf(schema: unknown): Option[] {
  const { properties = {}, patternProperties = {} } = schema as Record<string, Record<string, Property> | undefined>;
  const patterns = Object.keys(patternProperties).map((pattern) => new RegExp(pattern));
  return Object.entries(properties).map(([key, property]) => ({
    ...property,
    key,
    isByTable: patterns.some((pattern) => pattern.test(`table.${key}`)),
  }));
}

async function connectors(): Promise<Connector[]> {
  const { items } = await body(api.GET("/v1/connectors"));
  const all = items.map((own) => ({ ...own, options: optionsOf(own.options) }));
  const isCommon = ({ key }: Option) => Number(all.every((own) => own.options.some((other) => other.key === key)));
  return all.map((own) => ({ ...own, options: own.options.toSorted((a, b) => isCommon(a) - isCommon(b)) }));
}

export const useConnectors = () => useQuery({ queryKey: ["connectors"], queryFn: connectors, staleTime: Infinity });

/** The start of a URL, with its scheme as the first group. */
export const SCHEME = /^\s*(?:jdbc:)?([a-z][a-z\d+.-]*):\/\//i;

export const schemeOf = (url: string): string | undefined => SCHEME.exec(url)?.[1]?.toLowerCase();

export const connectorOf = (all: Connector[] | undefined, scheme?: string | null): Connector | undefined =>
  all?.find((own) => own.scheme === scheme);
