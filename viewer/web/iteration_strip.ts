// A bar for the length of each iteration of the followed wave, to show the slow ones and to jump to any.

import { div, freshContext, html } from "./dom";
import { clamp, largest, median, plural, sum, whole } from "./numbers";
import type { Focus, State } from "./state";
import { colour } from "./theme";
import { addTooltip } from "./tooltip";

const WIDEST_BAR = 24;
/** Bars are cut at this many times the median, so that one long iteration does not flatten the rest. */
const TALLEST = 3;

function lengths({ wave }: Focus): number[] {
  return wave.data.iterations.map((iteration) => wave.span(iteration).to - wave.span(iteration).from);
}

/** The cycles of a bar of full height. It is the same for both runs, so that their bars compare. */
function fullHeight(state: State): number {
  const all = state.focuses.map(lengths).filter((cycles) => cycles.length > 0);
  return largest(all.map((cycles) => Math.min(largest(cycles), TALLEST * median(cycles))));
}

/** For each place where iterations were skipped, the iteration that follows and their number. */
function gaps({ wave }: Focus): { iteration: number; skipped: number }[] {
  if (wave.data.skips.length === 0) return [];
  return wave.data.iterations
    .map((_, iteration) => ({
      iteration,
      skipped: iteration > 0 ? wave.iterationNumber(iteration) - wave.iterationNumber(iteration - 1) - 1 : 0,
    }))
    .filter(({ skipped }) => skipped > 0);
}

export function iterationStrip(state: State, focus: Focus): HTMLElement {
  const canvas = html("canvas", { role: "img", "aria-label": "The length of each iteration" });
  const remark = div("muted skipped");
  const pitch = (): number => Math.min(WIDEST_BAR, canvas.clientWidth / focus.wave.data.iterations.length);
  const iterationAt = (x: number): number =>
    clamp(Math.floor(x / pitch()), 0, focus.wave.data.iterations.length - 1);

  const draw = (): void => {
    const skips = gaps(focus);
    remark.textContent =
      skips.length > 0 ? `┃ ${whole(sum(skips.map(({ skipped }) => skipped)))} like ones skipped` : "";
    const context = freshContext(canvas);
    const cycles = lengths(focus);
    const [step, bottom, full] = [pitch(), canvas.clientHeight, fullHeight(state)];
    const drawBar = (iteration: number, name: string, least: number): void => {
      const height = bottom * Math.min(1, cycles[iteration] / full);
      const left = Math.round(iteration * step);
      const width = Math.round((iteration + 1) * step) - left - (step >= 4 ? 1 : 0);
      context.fillStyle = colour(name);
      context.fillRect(left, bottom - height, Math.max(width, least), height);
    };
    focus.wave.data.iterations.forEach(([, , steady], iteration) =>
      drawBar(iteration, steady ? "faint" : "line", 1),
    );
    if (cycles.length > 0) drawBar(focus.iteration, "accent", 3);
    context.fillStyle = colour("text");
    for (const { iteration } of skips) context.fillRect(Math.round(iteration * step) - 1, 0, 2, bottom);
  };

  state.on(["focus", "theme"], draw);
  new ResizeObserver(draw).observe(canvas);
  canvas.addEventListener("click", ({ offsetX }) => state.goTo(focus, focus.wave, iterationAt(offsetX)));
  addTooltip(canvas, ({ offsetX }) => {
    const index = iterationAt(offsetX);
    const iteration = focus.wave.data.iterations.at(index);
    if (!iteration) return [];
    const { from, to } = focus.wave.span(iteration);
    return [`Iteration ${whole(focus.wave.iterationNumber(index))}`, plural(to - from, "cycle")];
  });
  return div(
    "iterations",
    div("muted", state.runs.length > 1 ? focus.run.name : "Iterations"),
    canvas,
    remark,
  );
}
