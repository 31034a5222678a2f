import { Anchor, Badge, Code, Stack, Table, Text } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { BookOpen } from "lucide-react";
import { Link } from "react-router";

import { api } from "../../api/client";
import { useVocabularies } from "../../api/lists";
import { usePages } from "../../api/pages";
import { to } from "../../parts/links";
import { Card } from "../../parts/Page";
import { More, Rows } from "../../parts/Rows";
import { Empty, Loaded } from "../../parts/states";
import { useParam } from "../../parts/useParam";
import { number } from "../../parts/words";
import { ChoiceFilter, NoMatch, Toolbar, WordsFilter } from "../lists";

const wraps = { overflowWrap: "anywhere" } as const;

export function Vocabularies() {
  const vocabularies = useVocabularies();
  const names = vocabularies.data?.map(({ name }) => name) ?? [];
  return (
    <Stack>
      <Card flush>
        <Loaded query={vocabularies}>
          {(all) =>
            all.length ? (
              <Rows label="Vocabularies" columns={["Vocabulary", "Title", "Namespace", "Concepts", "Enabled in"]}>
                {all.map(({ name, title, namespace, concepts, stores }) => (
                  <Table.Tr key={name}>
                    <Table.Td fw={550}>{name}</Table.Td>
                    <Table.Td style={wraps}>{title}</Table.Td>
                    <Table.Td style={wraps} c="dimmed">
                      {namespace}
                    </Table.Td>
                    <Table.Td>{number(concepts)}</Table.Td>
                    <Table.Td>{stores.join(", ") || <Text c="dimmed">No store</Text>}</Table.Td>
                  </Table.Tr>
                ))}
              </Rows>
            ) : (
              <Empty icon={BookOpen} title="No vocabularies yet">
                An administrator imports a SKOS scheme or an ontology with <Code>vlake import NAME FILE</Code>. Each of
                its concepts can then be used as a tag.
              </Empty>
            )
          }
        </Loaded>
      </Card>
      {names.length > 0 && <Concepts vocabularies={names} />}
    </Stack>
  );
}

function Concepts({ vocabularies }: { vocabularies: string[] }) {
  const [words] = useDebouncedValue(useParam("q")[0]?.trim(), 200);
  const query = { q: words || undefined, vocabulary: useParam("vocabulary")[0] || undefined, limit: 50 };
  const concepts = usePages(["concepts", query], (cursor, signal) =>
    api.GET("/v1/concepts", { params: { query: { ...query, cursor } }, signal }),
  );
  return (
    <Card title="Concepts" flush>
      <Toolbar>
        <WordsFilter label="Search the concepts" />
        <ChoiceFilter param="vocabulary" label="Vocabulary" placeholder="Any vocabulary" data={vocabularies} />
      </Toolbar>
      <Loaded query={concepts}>
        {(found) =>
          found.length ? (
            <Rows label="Concepts" columns={["Concept", "Meaning", "Broader"]}>
              {found.map(({ iri, name, label, aliases, definition, broader, members }) => (
                <Table.Tr key={iri} style={{ ...wraps, verticalAlign: "top" }}>
                  <Table.Td w="28%">
                    <Anchor component={Link} to={to.search({ tag: name })} title={`Datasets with ${iri}`}>
                      {name}
                    </Anchor>{" "}
                    {members && <Badge color="gray">Collection</Badge>}
                  </Table.Td>
                  <Table.Td>
                    {[...new Set([label, ...aliases])].join(", ")}
                    {definition && (
                      <Text size="xs" c="dimmed">
                        {definition}
                      </Text>
                    )}
                  </Table.Td>
                  <Table.Td w="28%">{broader.join(", ")}</Table.Td>
                </Table.Tr>
              ))}
            </Rows>
          ) : (
            <NoMatch things="concepts" />
          )
        }
      </Loaded>
      <More query={concepts} />
    </Card>
  );
}
