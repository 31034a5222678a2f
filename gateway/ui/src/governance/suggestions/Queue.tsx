import { Text, VisuallyHidden } from "@mantine/core";
import { CircleCheck } from "lucide-react";
import { useEffect } from "react";

import { api } from "../../api/client";
import { useSourceNames } from "../../api/lists";
import { usePages } from "../../api/pages";
import { More } from "../../parts/Rows";
import { Empty, Loaded, Loading } from "../../parts/states";
import { useParam } from "../../parts/useParam";
import { counted } from "../../parts/words";
import { ChoiceFilter, LongRows, NoMatch, Stacked, Toolbar, useWords, WordsFilter } from "../lists";
import { ReviewRow } from "./ReviewRow";
import { KINDS, merged } from "./reviews";

const ENOUGH = 20;

/** What awaits a steward on the datasets that they govern. */
export function Queue() {
  const [[kind], [source], [words]] = [useParam("kind"), useParam("source"), useParam("q")];
  const hasWords = useWords();
  const sources = useSourceNames().data?.map(({ name }) => name) ?? [];
  const reviews = usePages(["reviews", source], (cursor, signal) =>
    api.GET("/v1/reviews", { params: { query: { source: source || undefined, cursor } }, signal }),
  );
  const found = merged(reviews.data ?? []).filter(
    (own) => (!kind || own.kind === kind) && hasWords([own.dataset, own.column, own.tag]),
  );
  // A page covers a number of datasets, not of items, so an empty one does not mean that nothing is left.
  const { hasNextPage, fetchNextPage, dataUpdatedAt } = reviews;
  const isLooking = hasNextPage && found.length < ENOUGH && !reviews.error;
  const mayAsk = isLooking && !reviews.isFetching;
  useEffect(() => void (mayAsk && fetchNextPage()), [mayAsk, fetchNextPage, dataUpdatedAt]);
  const further = isLooking ? <Loading rows={2} /> : <More query={reviews} />;

  function content() {
    if (found.length) {
      return (
        <Stacked>
          <LongRows
            label="Suggestions"
            columns={["Kind", "Where", "Why", <VisuallyHidden>Actions</VisuallyHidden>]}
            minWidth={0}
            items={found}
            after={further}
          >
            {(review) => <ReviewRow key={JSON.stringify(review)} review={review} />}
          </LongRows>
        </Stacked>
      );
    }
    if (hasNextPage) return further;
    if (kind || source || words) return <NoMatch things="suggestions" />;
    return (
      <Empty icon={CircleCheck} color="green" title="Nothing awaits you">
        Columns that look personal, new columns of protected tables and possible renames come here after a harvest.
      </Empty>
    );
  }

  return (
    <>
      <Toolbar>
        <WordsFilter label="Filter by dataset, column or tag" />
        <ChoiceFilter
          param="kind"
          label="Kind"
          placeholder="Any kind"
          data={KINDS.map(({ value, label }) => ({ value, label }))}
        />
        <ChoiceFilter param="source" label="Source" placeholder="Any source" data={sources} />
        <Text role="status" c="dimmed" size="xs">
          {reviews.data && `${counted(found.length, "item")}${hasNextPage ? " so far" : ""}`}
        </Text>
      </Toolbar>
      <Loaded query={reviews}>{content}</Loaded>
    </>
  );
}
