import { SquareTerminal } from "lucide-react";
import { useNavigate } from "react-router";

import { to } from "../../parts/links";
import { Empty, Loading } from "../../parts/states";
import { Suggestions } from "../Suggestions";
import { useExactTemplates } from "../templates/template";

const MOST = 6;

/** A template without parameters runs in the editor. One with them opens as its form. */
export function StoredQueries({ run }: { run: (sql: string) => void }) {
  const navigate = useNavigate();
  const templates = useExactTemplates();
  const suggestions = templates.data
    ?.filter(({ language }) => language === "sql")
    .slice(0, MOST)
    .map(({ name, description, text, parameters }) => ({
      name,
      description,
      take: () => (parameters.length ? navigate(to.template(name)) : run(text)),
    }));
  if (templates.isPending) return <Loading rows={3} />;
  if (suggestions?.length) {
    return (
      <Suggestions
        title="Try a stored query"
        hint="Or write your own above. One query can join tables of several sources."
        suggestions={suggestions}
      />
    );
  }
  return (
    <Empty icon={SquareTerminal} title="Run a query to see its rows">
      One query can join tables of several sources. A click on a name in the catalog puts it in the editor.
    </Empty>
  );
}
