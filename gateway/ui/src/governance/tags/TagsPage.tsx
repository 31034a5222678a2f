import { Button, Grid } from "@mantine/core";
import { Plus, SearchX, Tags } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";

import { useTags } from "../../api/lists";
import { to } from "../../parts/links";
import { Card, Page } from "../../parts/Page";
import { Empty, Loaded, Loading } from "../../parts/states";
import { useParam } from "../../parts/useParam";
import { useMe } from "../../session/me";
import { PageTabs, Toolbar, WordsFilter } from "../lists";
import { TagDetails } from "./TagDetails";
import { TagDialog } from "./TagDialog";
import { TagTree } from "./TagTree";
import { named, type Tag } from "./tree";
import { Vocabularies } from "./Vocabularies";

export function TagsPage() {
  const me = useMe();
  const governs = me.admin || me.steward;
  const navigate = useNavigate();
  const tags = named(useTags().data ?? []);
  const [editing, setEditing] = useState<Tag>();
  const adding = governs && (
    <Button leftSection={<Plus size={16} aria-hidden />} onClick={() => setEditing({ name: "" })}>
      New tag
    </Button>
  );
  return (
    <Page
      title="Tags"
      description={`What datasets and columns are labelled with. A policy or a search on a tag covers its narrower ones.${governs ? "" : " Stewards add and change them."}`}
      actions={adding}
    >
      <PageTabs
        tabs={[
          { value: "tags", label: "Tags", content: <OwnTags onEdit={setEditing} /> },
          { value: "vocabularies", label: "Vocabularies", content: <Vocabularies /> },
        ]}
      />
      {editing && (
        <TagDialog
          tags={tags}
          tag={editing}
          onSaved={(name) => navigate(to.tag(name), { replace: true })}
          onClose={() => setEditing(undefined)}
        />
      )}
    </Page>
  );
}

function OwnTags({ onEdit }: { onEdit: (tag: Tag) => void }) {
  const list = useTags();
  const [chosen, choose] = useParam("tag");
  const tags = named(list.data ?? []);
  const tag = chosen ? tags.find(({ name }) => name === chosen) : (tags.find(({ broader }) => !broader) ?? tags[0]);
  if (list.error || !tags.length) {
    return (
      <Card>
        <Loaded query={list}>
          {() => (
            <Empty icon={Tags} title="No tags yet">
              Begin with one such as personal. One policy on it then protects every column that is given it.
            </Empty>
          )}
        </Loaded>
      </Card>
    );
  }
  return (
    <Grid>
      <Grid.Col span={{ base: 12, sm: 4 }}>
        <Card flush>
          <Toolbar>
            <WordsFilter label="Filter the tags" />
          </Toolbar>
          <TagTree tags={tags} selected={tag?.name} onSelect={choose} />
        </Card>
      </Grid.Col>
      <Grid.Col span={{ base: 12, sm: 8 }}>
        {tag ? (
          <TagDetails key={tag.name} tags={tags} tag={tag} onEdit={onEdit} onDeleted={() => choose(null)} />
        ) : (
          <Card>
            {list.isFetching ? (
              <Loading />
            ) : (
              <Empty icon={SearchX} title="No such tag">
                There is no tag named {chosen}.
              </Empty>
            )}
          </Card>
        )}
      </Grid.Col>
    </Grid>
  );
}
