import { Anchor, Group } from "@mantine/core";
import { Link } from "react-router";

import { to } from "../parts/links";

export function PolicyLinks({ names }: { names: readonly string[] }) {
  return (
    <Group gap="2px 12px">
      {names.map((name) => (
        <Anchor key={name} component={Link} to={to.policy(name)}>
          {name}
        </Anchor>
      ))}
    </Group>
  );
}
