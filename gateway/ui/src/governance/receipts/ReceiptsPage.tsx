export function ReceiptsPage() {
  return <h1>ReceiptsPage</h1>;
}
