// Which part of a graph its frame shows.
import type { Viewport } from "@xyflow/react";

import type { Box, Size } from "./layout";

export const MIN_ZOOM = 0.05;
export const MAX_ZOOM = 2;
const MARGIN = 20;
const LEGIBLE_ZOOM = 0.7;

const centred = ({ x, y, width, height }: Box, zoom: number, frame: Size): Viewport => ({
  x: Math.round(frame.width / 2 - (x + width / 2) * zoom),
  y: Math.round(frame.height / 2 - (y + height / 2) * zoom),
  zoom,
});

/** All of it, but never enlarged. */
export function fitted({ width, height }: Size, frame: Size): Viewport {
  const zoom = Math.min((frame.width - 2 * MARGIN) / width, (frame.height - 2 * MARGIN) / height, 1);
  return centred({ x: 0, y: 0, width, height }, Math.max(zoom, MIN_ZOOM), frame);
}

/** All of it if that can be read, and otherwise what lies around the box. */
export function around(box: Box, whole: Size, frame: Size): Viewport {
  const all = fitted(whole, frame);
  if (all.zoom >= LEGIBLE_ZOOM) return all;
  const { x, y, zoom } = centred(box, LEGIBLE_ZOOM, frame);
  const within = (offset: number, side: keyof Size) => {
    const spare = frame[side] - whole[side] * zoom;
    return spare >= 2 * MARGIN ? spare / 2 : Math.max(Math.min(offset, MARGIN), spare - MARGIN);
  };
  return { x: within(x, "width"), y: within(y, "height"), zoom };
}

/** About the middle of the frame. */
export function zoomed({ x, y, zoom }: Viewport, factor: number, frame: Size): Viewport {
  const middle = { x: (frame.width / 2 - x) / zoom, y: (frame.height / 2 - y) / zoom, width: 0, height: 0 };
  return centred(middle, Math.min(Math.max(zoom * factor, MIN_ZOOM), MAX_ZOOM), frame);
}

/** With the box in sight, and large enough to read. */
export function revealing(box: Box, viewport: Viewport, frame: Size): Viewport {
  const zoom = Math.max(viewport.zoom, LEGIBLE_ZOOM);
  const [left, top] = [viewport.x + box.x * zoom, viewport.y + box.y * zoom];
  const isInSight =
    left >= 0 && top >= 0 && left + box.width * zoom <= frame.width && top + box.height * zoom <= frame.height;
  return isInSight && zoom === viewport.zoom ? viewport : centred(box, zoom, frame);
}
