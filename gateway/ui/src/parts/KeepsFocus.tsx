import { type ReactNode, useEffect, useRef } from "react";

/** Holds a list whose rows leave as they are dealt with. The focus that a row takes with it passes to the list. */
export function KeepsFocus({ children }: { children: ReactNode }) {
  const holder = useRef<HTMLDivElement>(null);
  const focused = useRef<Element>(undefined);
  useEffect(() => {
    const own = holder.current;
    if (!own) return;
    const observer = new MutationObserver(() => {
      if (focused.current?.isConnected !== false || document.activeElement !== document.body) return;
      (own.querySelector<HTMLElement>("[role=region]") ?? own).focus({ preventScroll: true });
    });
    observer.observe(own, { childList: true, subtree: true });
    return () => observer.disconnect();
  }, []);
  return (
    <div ref={holder} tabIndex={-1} style={{ outlineOffset: -2 }} onFocus={({ target }) => (focused.current = target)}>
      {children}
    </div>
  );
}
