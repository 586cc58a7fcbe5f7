// The time axis of a canvas, and its ruler.

import { roundStep, whole } from "./numbers";
import { colour } from "./theme";

export const RULER_HEIGHT = 22;
const TICK_SPACING = 80;

/** Cycles [from, to) across `width` pixels. */
export class Scale {
  readonly cyclesPerPixel: number;

  constructor(
    readonly from: number,
    readonly to: number,
    readonly width: number,
  ) {
    this.cyclesPerPixel = (to - from) / width;
  }

  x(cycle: number): number {
    return (cycle - this.from) / this.cyclesPerPixel;
  }

  cycle(x: number): number {
    return this.from + x * this.cyclesPerPixel;
  }
}

/** Draws the ruler along the top, and its lines down to `height`. */
export function drawRuler(context: CanvasRenderingContext2D, scale: Scale, height: number): void {
  const step = Math.max(4, roundStep(TICK_SPACING * scale.cyclesPerPixel));
  for (let cycle = Math.ceil(scale.from / step) * step; cycle < scale.to; cycle += step) {
    const x = Math.round(scale.x(cycle));
    context.fillStyle = colour("line");
    context.fillRect(x, 4, 1, height);
    context.fillStyle = colour("muted");
    const label = whole(cycle);
    if (x + context.measureText(label).width + 4 < scale.width)
      context.fillText(label, x + 4, RULER_HEIGHT / 2);
  }
}
