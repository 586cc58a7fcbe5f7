// Arrows in the listing's margin, from each wait to its loads.

import { svg } from "./dom";
import type { Run } from "./run";

export const GUTTER = 38;
const LANES = 5;
const LANE_WIDTH = 6;

function arrow(from: number, to: number, lane: number, rowHeight: number, name: string): SVGElement {
  const [start, end] = [from, to].map((row) => (row + 0.5) * rowHeight);
  const x = GUTTER - 11 - lane * LANE_WIDTH;
  return svg("path", { class: name, d: `M${GUTTER} ${start}H${x}V${end}H${GUTTER - 1}m-4 -3l4 3l-4 3` });
}

/**
 * For the rows [first, last): a faint arrow from each wait of the loop to the load that held it longest, and
 * strong ones between the selected wait or load and all that it is tied to.
 */
export function waitArrows(
  run: Run,
  selected: number | undefined,
  first: number,
  last: number,
  rowHeight: number,
): SVGElement[] {
  const inView = (row: number): boolean => row >= first && row < last;
  const blocked = [...run.steps.values()].filter(({ waitedFor }) => waitedFor >= 0);
  const arrows = blocked.flatMap(({ instruction, waitedFor }, i) =>
    inView(instruction) || inView(waitedFor)
      ? [arrow(instruction, waitedFor, 1 + (i % (LANES - 1)), rowHeight, "")]
      : [],
  );
  for (const [wait, loads] of run.covered) {
    for (const load of loads) {
      if (wait === selected || load === selected) arrows.push(arrow(wait, load, 0, rowHeight, "strong"));
    }
  }
  return arrows;
}
