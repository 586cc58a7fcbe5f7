// What the timeline draws over its rows: the edges of iterations, skipped iterations and the selection.

import { SLOT } from "./data";
import { countUpTo, whole } from "./numbers";
import type { Box } from "./row_painter";
import type { Scale } from "./scale";
import { type Focus, iterationOf } from "./state";
import { colour } from "./theme";
import type { Wave } from "./wave";

const MOST_OUTLINES = 200;

export function drawIterationMarks(
  context: CanvasRenderingContext2D,
  scale: Scale,
  focus: Focus,
  box: Box,
): void {
  const { wave } = focus;
  const iteration = iterationOf(focus);
  context.fillStyle = colour("text");
  if (iteration) {
    const { from, to } = wave.span(iteration);
    for (const edge of [from, to]) context.fillRect(Math.round(scale.x(edge)) - 0.5, box.top, 1, box.height);
  }
  context.font = "11px system-ui, sans-serif";
  for (const inSlot of focus.run.inSlotOf(wave)) drawSkips(context, scale, inSlot, box);
}

function drawSkips(context: CanvasRenderingContext2D, scale: Scale, wave: Wave, box: Box): void {
  for (const skip of wave.data.skips) {
    const x = Math.round(scale.x(wave.ready(skip.before)));
    const label = `${whole(skip.iterations)} iterations skipped`;
    const width = context.measureText(label).width + 10;
    const left = x < scale.width && x + width > scale.width ? x - width : x;
    context.fillStyle = colour("text");
    context.fillRect(x - 1, box.top, 2, box.height);
    context.fillRect(left, box.top + box.height - 16, width, 16);
    context.fillStyle = colour("panel");
    context.fillText(label, left + 5, box.top + box.height - 7.5);
  }
}

/** Outlines the executions of `instruction` that are in view, each with the stall before it. */
export function outlineExecutions(
  context: CanvasRenderingContext2D,
  scale: Scale,
  wave: Wave,
  instruction: number,
  box: Box,
): void {
  context.strokeStyle = colour("text");
  context.lineWidth = 1.5;
  let index = wave.instruction.indexOf(instruction, countUpTo(wave.issue, scale.from - SLOT));
  for (let n = 0; index >= 0 && wave.ready(index) < scale.to && n < MOST_OUTLINES; n++) {
    const left = scale.x(wave.ready(index));
    context.strokeRect(left - 1, box.top - 0.5, scale.x(wave.issue[index] + SLOT) - left + 2, box.height + 1);
    index = wave.instruction.indexOf(instruction, index + 1);
  }
}

/** An arc from a wait to the load that released it, or from a load to the wait that needs it. */
export function drawDependence(
  context: CanvasRenderingContext2D,
  scale: Scale,
  wave: Wave,
  index: number,
  box: Box,
): void {
  const other = Math.max(wave.blocker(index), wave.coveringWait(index));
  if (other < 0) return;
  const [from, to] = [index, other].map((i) => scale.x(wave.issue[i] + SLOT / 2));
  context.strokeStyle = context.fillStyle = colour("text");
  context.lineWidth = 1.5;
  context.beginPath();
  context.moveTo(from, box.top);
  context.bezierCurveTo(from, box.top - 24, to, box.top - 24, to, box.top - 5);
  context.stroke();
  context.beginPath();
  context.moveTo(to, box.top + 1);
  context.lineTo(to - 4, box.top - 6);
  context.lineTo(to + 4, box.top - 6);
  context.fill();
}

/** The stretch that the reader is measuring. */
export function drawMeasure(
  context: CanvasRenderingContext2D,
  scale: Scale,
  ends: number[],
  height: number,
): void {
  const [left, right] = ends.map((cycle) => scale.x(cycle)).sort((a, b) => a - b);
  context.fillStyle = `${colour("accent")}30`;
  context.fillRect(left, 0, right - left, height);
  context.fillStyle = colour("accent");
  context.fillRect(left, 0, 1, height);
  context.fillRect(right, 0, 1, height);
}
