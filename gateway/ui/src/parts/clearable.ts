/** The props of a `Select` that can be cleared, by the keyboard too. */
export const clearable = (label: string) => ({
  clearable: true,
  clearButtonProps: { "aria-label": `Clear ${label}`, "aria-hidden": false, tabIndex: 0 },
});
