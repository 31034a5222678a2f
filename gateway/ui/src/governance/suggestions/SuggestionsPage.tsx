export function SuggestionsPage() {
  return <h1>SuggestionsPage</h1>;
}
