// The words of the two languages that are worth offering.

const words = (text: string) => text.trim().split(/\s+/);

export const TYPES = words(
  "bigint boolean bytea date decimal double int integer numeric real smallint text time timestamp timestamptz varchar",
);

export const FUNCTIONS = words(`abs approx_distinct array_agg array_length avg bool_and bool_or btrim ceil coalesce
  concat concat_ws corr count cume_dist date_bin date_part date_trunc dense_rank ends_with exp extract first_value floor
  generate_series greatest initcap json_array_elements json_array_elements_text json_to_list json_to_text_list lag
  last_value lead least length ln log10 lower lpad ltrim make_date max md5 median min now nth_value ntile nullif
  percent_rank percentile_cont power random rank regexp_like regexp_match regexp_replace repeat replace reverse round
  row_number rpad rtrim split_part sqrt starts_with stddev string_agg strpos substr sum to_char to_date to_timestamp trim
  trunc unnest upper var_pop var_samp`);

export const SPARQL_KEYWORDS = [
  ...words(`AS ASC ASK AVG BIND BOUND COALESCE CONCAT CONSTRUCT CONTAINS COUNT DESC DESCRIBE DISTINCT EXISTS FILTER
    GROUP_CONCAT HAVING LCASE LIMIT MAX MIN MINUS NOT OFFSET OPTIONAL PREFIX REGEX SAMPLE SELECT STR STRSTARTS SUM UNION
    VALUES WHERE`),
  "GROUP BY",
  "ORDER BY",
];

/** Those that the gateway declares. */
export const PREFIXES = words("csvw dcat dcpac dct foaf odrl owl prov rdf rdfs skos tag xsd");
