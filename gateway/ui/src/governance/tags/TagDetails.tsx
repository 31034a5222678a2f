import { Anchor, Button, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { ShieldOff } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";

import { api, body, byName } from "../../api/client";
import { usePolicies } from "../../api/lists";
import { Confirm } from "../../parts/Confirm";
import { type Fact, Facts } from "../../parts/Facts";
import { done } from "../../parts/labels";
import { to } from "../../parts/links";
import { Card } from "../../parts/Page";
import { Empty, Loaded } from "../../parts/states";
import { counted } from "../../parts/words";
import { useMe } from "../../session/me";
import { PolicyRows } from "../policies/PolicyRows";
import { type Tag, upwards } from "./tree";

interface TagDetailsProps {
  tags: Tag[];
  tag: Tag;
  onEdit: (tag: Tag) => void;
  onDeleted: () => void;
}

export function TagDetails({ tags, tag, onEdit, onDeleted }: TagDetailsProps) {
  const { name, label, broader, aliases } = tag;
  const me = useMe();
  const governs = me.admin || me.steward;
  const [isDeleting, setDeleting] = useState(false);
  const count = useQuery({
    queryKey: ["tagged", name],
    queryFn: () => body(api.GET("/v1/datasets", { params: { query: { tag: name, limit: 1 } } })),
  }).data?.total;
  const isOwn = (other: string) => tags.some((own) => own.name === other);

  async function remove() {
    await api.DELETE("/v1/tags/{name}", byName(name));
    done(`Deleted the tag ${name}`);
    onDeleted();
  }

  const actions = governs && (
    <>
      <Button variant="default" size="xs" onClick={() => onEdit({ name: "", broader: name })}>
        Add a narrower tag
      </Button>
      <Button variant="default" size="xs" onClick={() => onEdit(tag)}>
        Edit
      </Button>
      {me.admin && (
        <Button variant="default" size="xs" onClick={() => setDeleting(true)}>
          Delete
        </Button>
      )}
    </>
  );
  const facts: Fact[] = [
    [
      "Broader tag",
      broader &&
        (isOwn(broader) ? (
          <Anchor component={Link} to={to.tag(broader)}>
            {broader}
          </Anchor>
        ) : (
          broader
        )),
      "None",
    ],
    ["Aliases", aliases?.join(", "), "None"],
    [
      "With it or a narrower tag",
      <Anchor component={Link} to={to.search({ tag: name })}>
        {count === undefined ? "Its datasets" : counted(count, "dataset")}
      </Anchor>,
    ],
  ];
  const chain = upwards(tags)(name);
  return (
    <Stack>
      <Card title={<span style={{ overflowWrap: "anywhere" }}>{name}</span>} actions={actions}>
        {label && label.toLowerCase() !== name.toLowerCase() && (
          <Text mb="md" style={{ overflowWrap: "anywhere" }}>
            {label}
          </Text>
        )}
        <Facts layout="row" facts={facts} />
      </Card>
      {governs && <TagPolicies name={name} chain={chain} isUnderConcept={!chain.every(isOwn)} />}
      {isDeleting && (
        <Confirm title={`Delete ${name}?`} verb="Delete the tag" act={remove} onClose={() => setDeleting(false)}>
          A tag can be deleted only once no policy, dataset or narrower tag uses it, so nobody's access changes.
        </Confirm>
      )}
    </Stack>
  );
}

function TagPolicies({ name, chain, isUnderConcept }: { name: string; chain: string[]; isUnderConcept: boolean }) {
  const { admin } = useMe();
  const policies = usePolicies();
  const adding = (
    <Button component={Link} to={to.newPolicy({ tag: name })} variant="default" size="xs">
      New policy
    </Button>
  );
  return (
    <Card title="Policies on it or a broader tag" actions={adding} flush>
      <Loaded query={policies}>
        {(all) => {
          const own = all.filter(({ on }) => on.tag && chain.includes(on.tag));
          if (own.length) return <PolicyRows label="Policies" policies={own} />;
          return (
            <Empty icon={ShieldOff} title={admin ? "No policy selects it" : "None that you govern selects it"}>
              A tag helps people find data. It hides and opens nothing until a policy is on it.
            </Empty>
          );
        }}
      </Loaded>
      {isUnderConcept && (
        <Text size="xs" c="dimmed" px="md" py="sm">
          It is beneath an imported concept. Policies on that one's broader concepts cover it too, and are not listed
          here.
        </Text>
      )}
    </Card>
  );
}
