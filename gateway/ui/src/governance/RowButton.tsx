import { Button, type ButtonProps } from "@mantine/core";

interface RowButtonProps extends Pick<ButtonProps, "variant" | "loading" | "disabled"> {
  /** What its row is about, for those who hear the button apart from it. */
  about: string;
  onClick: () => void;
  children: string;
}

export function RowButton({ about, children, ...button }: RowButtonProps) {
  return (
    <Button variant="default" size="compact-xs" aria-label={`${children}: ${about}`} {...button}>
      {children}
    </Button>
  );
}
