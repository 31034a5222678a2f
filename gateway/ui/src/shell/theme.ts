import { createTheme, type CSSVariablesResolver } from "@mantine/core";

const closes = { closeButtonProps: { "aria-label": "Close" } };

export const theme = createTheme({
  fontFamily: '"Inter Variable", system-ui, sans-serif',
  fontFamilyMonospace: '"JetBrains Mono Variable", ui-monospace, monospace',
  headings: {
    fontWeight: "650",
    sizes: { h1: { fontSize: "1.5rem" }, h2: { fontSize: "1.0625rem" }, h3: { fontSize: "0.9375rem" } },
  },
  primaryColor: "lake",
  // The one shade of every colour on which white text has enough contrast.
  primaryShade: 9,
  defaultRadius: "md",
  cursorType: "pointer",
  respectReducedMotion: true,
  colors: {
    lake: [
      "#ebf8fc",
      "#d5eff7",
      "#abdfef",
      "#7ccde5",
      "#55bcdb",
      "#30a8cd",
      "#1b95ba",
      "#1185a8",
      "#0d7897",
      "#0b6e8a",
    ],
    dark: [
      "#e3e8ee",
      "#c5ccd6",
      "#a0aab8",
      "#8490a0",
      "#343d4a",
      "#2a323e",
      "#1f2630",
      "#171d25",
      "#11161c",
      "#0b0f14",
    ],
  },
  components: {
    Badge: { defaultProps: { variant: "light", radius: "sm", tt: "none", fw: 550 } },
    Drawer: { defaultProps: { position: "right", size: "lg", ...closes } },
    Modal: { defaultProps: { centered: true, ...closes } },
    Notification: { defaultProps: closes },
    Paper: { defaultProps: { radius: "md" } },
    Table: { defaultProps: { verticalSpacing: "xs", horizontalSpacing: "md" } },
    Text: { defaultProps: { size: "sm" } },
    Anchor: { defaultProps: { size: "sm" } },
    Tooltip: { defaultProps: { openDelay: 300, events: { hover: true, focus: true, touch: false } } },
  },
});

/** Mantine's own muted and warning colours fall short of WCAG's AA contrast. */
export const variables: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    "--vlake-ground": "#f6f8fa",
    "--vlake-line": "#e1e6eb",
    "--mantine-color-text": "#18212b",
    "--mantine-color-dimmed": "#566270",
    "--mantine-color-placeholder": "#68737f",
    "--mantine-color-error": "#b42318",
    "--mantine-color-lake-light-color": "#095d75",
    "--mantine-color-red-light-color": "#a61e1e",
    "--mantine-color-green-light-color": "#1b6430",
    "--mantine-color-teal-light-color": "#066247",
    "--mantine-color-yellow-light-color": "#7a4d00",
    "--mantine-color-orange-light-color": "#973508",
  },
  dark: {
    "--vlake-ground": "#11161c",
    "--vlake-line": "#2a323e",
    "--mantine-color-error": "#ff8f87",
  },
});
