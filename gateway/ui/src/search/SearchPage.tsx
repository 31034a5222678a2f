import { Button, Drawer, Group, Paper, Stack } from "@mantine/core";
import { useDidUpdate, useDisclosure, useLocalStorage, useMediaQuery } from "@mantine/hooks";
import { ListFilter } from "lucide-react";

import { Page } from "../parts/Page";
import { Failure, Loading } from "../parts/states";
import { counted } from "../parts/words";
import { Chips } from "./Chips";
import { isEmpty, keyOf, useConditions } from "./conditions";
import { Facets } from "./Facets";
import { Hits } from "./Hits";
import { EmptyCatalog, NoMatch } from "./Nothing";
import classes from "./Search.module.css";
import { SearchBox } from "./SearchBox";
import { StartHere } from "./StartHere";
import { useSearch } from "./useSearch";
import { Views } from "./Views";

export function SearchPage() {
  const [conditions, change] = useConditions();
  const search = useSearch(conditions);
  const isWide = useMediaQuery("(min-width: 48em)", undefined, { getInitialValueInEffect: false });
  const [isFiltering, drawer] = useDisclosure();
  const [isDismissed, setDismissed] = useLocalStorage({
    key: "vlake.start-dismissed",
    defaultValue: false,
    getInitialValueInEffect: false,
  });
  useDidUpdate(() => {
    scrollTo(0, 0);
  }, [keyOf(conditions)]);

  const error = search.isFetchNextPageError ? null : search.error;
  const found = error ? undefined : search.data;
  if (found?.total === 0 && isEmpty(found.conditions) && isEmpty(conditions)) {
    return (
      <Page title="Search">
        <Paper withBorder>
          <EmptyCatalog />
        </Paper>
      </Page>
    );
  }

  const { q = "", ...filters } = conditions;
  const facets = <Facets facets={found?.facets} conditions={conditions} change={change} />;
  const restore = isDismissed && isEmpty(conditions) && (
    <Button variant="subtle" size="xs" onClick={() => setDismissed(false)}>
      Start here
    </Button>
  );
  return (
    <Page title="Search" actions={restore}>
      <Group gap="xs" wrap="nowrap" role="search">
        <SearchBox words={q} change={change} isBusy={search.isPlaceholderData} />
        {!isWide && (
          <Button variant="default" size="md" px="sm" aria-label="Filters" onClick={drawer.open}>
            <ListFilter size={18} aria-hidden />
          </Button>
        )}
      </Group>
      {isEmpty(conditions) && !isDismissed && found && <StartHere onDismiss={() => setDismissed(true)} />}
      <Group align="flex-start" wrap="nowrap" gap="md">
        {isWide && (
          <aside className={classes.facets} aria-label="Filters">
            {facets}
          </aside>
        )}
        <Stack flex={1} miw={0} gap="sm">
          <Chips conditions={conditions} change={change} />
          {/* A view has none of the facets, so it meets no filter. */}
          {q && isEmpty(filters) && <Views text={q} />}
          {found?.total ? (
            <Hits found={found} search={search} conditions={conditions} />
          ) : (
            <Paper withBorder aria-live="polite">
              {error && <Failure error={error} retry={search.refetch} />}
              {found && <NoMatch conditions={found.conditions} change={change} />}
              {!error && !found && <Loading rows={8} />}
            </Paper>
          )}
        </Stack>
      </Group>
      <Drawer opened={isFiltering && !isWide} onClose={drawer.close} title="Filters" size="xs">
        {facets}
        <div className={classes.drawerFoot}>
          <Button fullWidth onClick={drawer.close}>
            {found ? `Show ${counted(found.total, "dataset")}` : "Show the results"}
          </Button>
        </div>
      </Drawer>
    </Page>
  );
}
