import { useParam } from "../parts/useParam";
import { useMe } from "../session/me";

/** The user whose rows an administrator has asked to see. */
export function useViewAs(): ReturnType<typeof useParam> {
  const [chosen, choose] = useParam("as");
  return [useMe().admin ? chosen : null, choose];
}
