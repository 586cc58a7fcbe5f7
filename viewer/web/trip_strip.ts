// A bar for the length of each iteration of the followed wave, to show the slow ones and to jump to any.

import { div, freshContext, html } from "./dom";
import { clamp, largest, median, plural, sum, whole } from "./numbers";
import type { Focus, State } from "./state";
import { colour } from "./theme";
import { addTooltip } from "./tooltip";

const WIDEST_BAR = 24;
/** Bars are cut at this many times the median, so that one long trip does not flatten the rest. */
const TALLEST = 3;

function lengths({ wave }: Focus): number[] {
  return wave.data.trips.map((trip) => wave.span(trip).to - wave.span(trip).from);
}

/** The cycles of a bar of full height. It is the same for both runs, so that their bars compare. */
function fullHeight(state: State): number {
  const all = state.focuses.map(lengths).filter((cycles) => cycles.length > 0);
  return largest(all.map((cycles) => Math.min(largest(cycles), TALLEST * median(cycles))));
}

/** For each place where trips were skipped, the trip that follows and their number. */
function gaps({ wave }: Focus): { trip: number; skipped: number }[] {
  if (wave.data.skips.length === 0) return [];
  return wave.data.trips
    .map((_, trip) => ({
      trip,
      skipped: trip > 0 ? wave.tripNumber(trip) - wave.tripNumber(trip - 1) - 1 : 0,
    }))
    .filter(({ skipped }) => skipped > 0);
}

export function tripStrip(state: State, focus: Focus): HTMLElement {
  const canvas = html("canvas", { role: "img", "aria-label": "The length of each iteration" });
  const remark = div("muted skipped");
  const pitch = (): number => Math.min(WIDEST_BAR, canvas.clientWidth / focus.wave.data.trips.length);
  const tripAt = (x: number): number => clamp(Math.floor(x / pitch()), 0, focus.wave.data.trips.length - 1);

  const draw = (): void => {
    const skips = gaps(focus);
    remark.textContent =
      skips.length > 0 ? `┃ ${whole(sum(skips.map(({ skipped }) => skipped)))} like ones skipped` : "";
    const context = freshContext(canvas);
    const cycles = lengths(focus);
    const [step, bottom, full] = [pitch(), canvas.clientHeight, fullHeight(state)];
    const drawBar = (trip: number, name: string, least: number): void => {
      const height = bottom * Math.min(1, cycles[trip] / full);
      const left = Math.round(trip * step);
      const width = Math.round((trip + 1) * step) - left - (step >= 4 ? 1 : 0);
      context.fillStyle = colour(name);
      context.fillRect(left, bottom - height, Math.max(width, least), height);
    };
    focus.wave.data.trips.forEach(([, , steady], trip) => drawBar(trip, steady ? "faint" : "line", 1));
    if (cycles.length > 0) drawBar(focus.trip, "accent", 3);
    context.fillStyle = colour("text");
    for (const { trip } of skips) context.fillRect(Math.round(trip * step) - 1, 0, 2, bottom);
  };

  state.on(["focus", "theme"], draw);
  new ResizeObserver(draw).observe(canvas);
  canvas.addEventListener("click", ({ offsetX }) => state.goTo(focus, focus.wave, tripAt(offsetX)));
  addTooltip(canvas, ({ offsetX }) => {
    const index = tripAt(offsetX);
    const trip = focus.wave.data.trips.at(index);
    if (!trip) return [];
    const { from, to } = focus.wave.span(trip);
    return [`Iteration ${whole(focus.wave.tripNumber(index))}`, plural(to - from, "cycle")];
  });
  return div("trips", div("muted", state.runs.length > 1 ? focus.run.name : "Iterations"), canvas, remark);
}
