import { useQuery } from "@tanstack/react-query";
import { useLocation, useParams } from "react-router";

import { api, body, byName } from "../../api/client";
import { Card, Page } from "../../parts/Page";
import { Failure, Loading } from "../../parts/states";
import { useMe } from "../../session/me";
import { selectors } from "./draft";
import { ForStewards } from "./ForStewards";
import { BACK, PolicyEditor } from "./PolicyEditor";

export function PolicyPage() {
  const me = useMe();
  const { name } = useParams();
  const { search } = useLocation();
  if (!me.admin && !me.steward) return <ForStewards />;
  if (name !== undefined) return <Saved key={name} name={name} />;
  const params = new URLSearchParams(search);
  return <PolicyEditor key={search} first={{ effect: "allow", to: [], on: selectors((key) => params.get(key)) }} />;
}

function Saved({ name }: { name: string }) {
  const policy = useQuery({
    queryKey: ["policy", name],
    queryFn: () => body(api.GET("/v1/policies/{name}", byName(name))),
    // The form is filled once, so never from an earlier visit's answer.
    gcTime: 0,
  });
  if (policy.data) return <PolicyEditor first={policy.data} />;
  return (
    <Page title={name} back={BACK}>
      <Card>{policy.error ? <Failure error={policy.error} retry={policy.refetch} /> : <Loading />}</Card>
    </Page>
  );
}
