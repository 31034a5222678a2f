/** SPARQL queries that work on any catalog. */
export const STARTERS = [
  {
    name: "Datasets by tag",
    description: "Each tag, with the datasets that have it on themselves or on a column.",
    query: `SELECT DISTINCT ?tag ?dataset WHERE {
  ?d a dcat:Dataset ; dct:title ?dataset .
  { ?d dcat:theme ?t } UNION { ?d csvw:tableSchema/csvw:column/dcat:theme ?t }
  ?t skos:prefLabel ?tag .
}
ORDER BY ?tag ?dataset
LIMIT 1000`,
  },
  {
    name: "Columns by name",
    description: "The columns that have some text in their name, with their types in the source.",
    query: `SELECT ?dataset ?column ?type WHERE {
  ?d a dcat:Dataset ; dct:title ?dataset ; csvw:tableSchema/csvw:column ?c .
  ?c csvw:name ?column ; dcpac:nativeType ?type .
  FILTER (CONTAINS(LCASE(?column), "id"))
}
ORDER BY ?dataset ?column
LIMIT 1000`,
  },
  {
    name: "Provenance",
    description: "The harvest or job that made each dataset, who ran it, and when.",
    query: `SELECT ?dataset ?agent ?ended WHERE {
  ?d a dcat:Dataset ; dct:title ?dataset ; prov:wasGeneratedBy ?activity .
  OPTIONAL { ?activity prov:wasAssociatedWith ?agent }
  OPTIONAL { ?activity prov:endedAtTime ?ended }
}
ORDER BY DESC(?ended) ?dataset
LIMIT 1000`,
  },
  {
    name: "What views read",
    description: "Each gateway view, with the datasets that it is derived from.",
    query: `SELECT ?view ?dataset WHERE {
  ?view a dcpac:GatewayView ; prov:wasDerivedFrom/dct:title ?dataset .
}
ORDER BY ?view ?dataset
LIMIT 1000`,
  },
];
