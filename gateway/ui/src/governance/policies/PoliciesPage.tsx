import { Button, Text } from "@mantine/core";
import { Plus, ShieldCheck } from "lucide-react";
import { Link } from "react-router";

import { usePolicies } from "../../api/lists";
import { EFFECTS } from "../../parts/access";
import { to } from "../../parts/links";
import { Card, Page } from "../../parts/Page";
import { Empty, Loaded } from "../../parts/states";
import { useParam } from "../../parts/useParam";
import { number } from "../../parts/words";
import { useMe } from "../../session/me";
import { ChoiceFilter, NoMatch, PageTabs, Toolbar, useWords, WordsFilter } from "../lists";
import { ForStewards } from "./ForStewards";
import { isGrant, partiesOf, type Policy, validity } from "./policy";
import { PolicyRows } from "./PolicyRows";

const STATES = [
  { value: "current", label: "Valid now" },
  { value: "future", label: "Not yet valid" },
  { value: "expired", label: "Expired" },
  { value: "warned", label: "With warnings" },
];

export function PoliciesPage() {
  const me = useMe();
  return me.admin || me.steward ? <Policies isAdmin={me.admin} /> : <ForStewards />;
}

function Policies({ isAdmin }: { isAdmin: boolean }) {
  const policies = usePolicies();
  const tab = (value: string, label: string, ofGrants: boolean, none: string) => {
    const data = policies.data?.filter((policy) => isGrant(policy) === ofGrants);
    // A grant's name is a digest, so their own order means nothing.
    if (ofGrants) data?.sort((one, other) => (one.on.dataset ?? "").localeCompare(other.on.dataset ?? ""));
    const content = (
      <Card flush>
        <Loaded query={{ data, error: policies.error, refetch: policies.refetch }}>
          {(own) =>
            own.length ? (
              <Filtered label={label} policies={own} />
            ) : (
              <Empty icon={ShieldCheck} title={`No ${label.toLowerCase()} yet`}>
                {none}
              </Empty>
            )
          }
        </Loaded>
      </Card>
    );
    return { value, label: data ? `${label} (${number(data.length)})` : label, content };
  };
  return (
    <Page
      title="Policies"
      description={`Who may do what, and which rows and values they get.${isAdmin ? "" : " These are the ones on what you govern; others may apply too."}`}
      actions={
        <Button component={Link} to={to.newPolicy()} leftSection={<Plus size={16} aria-hidden />}>
          New policy
        </Button>
      }
    >
      <PageTabs
        tabs={[
          tab(
            "policies",
            "Policies",
            false,
            "A user can do nothing until a policy allows it. Begin with one that lets a group read a store.",
          ),
          tab(
            "grants",
            "Batch grants",
            true,
            "Changing the permissions of datasets from the search makes one of these for each dataset and group.",
          ),
        ]}
      />
    </Page>
  );
}

function Filtered({ label, policies }: { label: string; policies: Policy[] }) {
  const hasWords = useWords();
  const [[effect], [state], [party]] = [useParam("effect"), useParam("state"), useParam("party")];
  const found = policies.filter(
    (own) =>
      (!effect || own.effect === effect) &&
      (!state || (state === "warned" ? own.warnings?.length : validity(own) === state)) &&
      (!party || partiesOf(own).includes(party)) &&
      hasWords([
        own.name,
        own.effect,
        own.rows,
        own.mask,
        ...partiesOf(own),
        ...Object.values(own.on),
        ...(own.columns ?? []),
      ]),
  );
  return (
    <>
      <Toolbar>
        <WordsFilter label="Filter by name, dataset, tag or column" />
        <ChoiceFilter
          param="effect"
          label="Effect"
          placeholder="Any effect"
          data={EFFECTS.map(({ value, label }) => ({ value, label }))}
        />
        <ChoiceFilter
          param="party"
          label="Group or user"
          placeholder="For anyone"
          data={[...new Set(policies.flatMap(partiesOf))].sort()}
        />
        <ChoiceFilter param="state" label="State" placeholder="Any state" data={STATES} />
        <Text role="status" c="dimmed" size="xs">
          {number(found.length)} of {number(policies.length)}
        </Text>
      </Toolbar>
      {found.length ? <PolicyRows label={label} policies={found} /> : <NoMatch things={label.toLowerCase()} />}
    </>
  );
}
