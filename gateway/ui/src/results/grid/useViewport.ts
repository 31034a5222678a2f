import { useCallback, useLayoutEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";

/** What part of a scrolling element is in view. */
export function useViewport() {
  const ref = useRef<HTMLDivElement>(null);
  const [view, setView] = useState({ top: 0, left: 0, width: 0, height: 0 });
  const measure = useCallback(() => {
    const own = ref.current;
    if (own) setView({ top: own.scrollTop, left: own.scrollLeft, width: own.clientWidth, height: own.clientHeight });
  }, []);
  useLayoutEffect(() => {
    const [own, observer] = [ref.current, new ResizeObserver(measure)];
    // Drawn in the frame of the scroll itself, so that dragging the scroll bar shows no blank.
    const onScroll = () => flushSync(measure);
    measure();
    if (own) observer.observe(own);
    own?.addEventListener("scroll", onScroll, { passive: true });
    return () => (observer.disconnect(), own?.removeEventListener("scroll", onScroll));
  }, [measure]);
  return { ref, view, measure };
}
