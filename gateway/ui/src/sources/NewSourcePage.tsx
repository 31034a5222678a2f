export function NewSourcePage() {
  return <h1>NewSourcePage</h1>;
}
