export function SparqlPage() {
  return <h1>SparqlPage</h1>;
}
