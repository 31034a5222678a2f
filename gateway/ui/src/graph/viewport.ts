// Which part of a graph its frame shows.
import type { Viewport } from "@xyflow/react";

import type { Box, Size } from "./layout";

export const MIN_ZOOM = 0.05;
export const MAX_ZOOM = 2;
const MARGIN = 20;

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

/** About the middle of the frame. */
export function zoomed({ x, y, zoom }: Viewport, factor: number, frame: Size): Viewport {
  const middle = { x: (frame.width / 2 - x) / zoom, y: (frame.height / 2 - y) / zoom, width: 0, height: 0 };
  return centred(middle, Math.min(Math.max(zoom * factor, MIN_ZOOM), MAX_ZOOM), frame);
}

/** With the box in sight, and large enough to read. */
export function revealing(box: Box, viewport: Viewport, frame: Size): Viewport {
  const zoom = Math.max(viewport.zoom, 0.6);
  const [left, top] = [viewport.x + box.x * zoom, viewport.y + box.y * zoom];
  const isInSight =
    left >= 0 && top >= 0 && left + box.width * zoom <= frame.width && top + box.height * zoom <= frame.height;
  return isInSight && zoom === viewport.zoom ? viewport : centred(box, zoom, frame);
}
