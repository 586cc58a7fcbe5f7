// The answer at the top of the page: MFMA use, and where the other cycles go.

import { div, html, span } from "./dom";
import { amount, percent, plural, sum, whole } from "./numbers";
import type { Run } from "./run";
import type { State } from "./state";
import { causeParts, type Part, stackedBar, swatch } from "./widgets";

const PHASES = ["prologue", "loop", "epilogue"];

function figure(value: string, label: string, remark: string): HTMLElement {
  return html("div", { class: "figure", "data-figure": label, title: remark }, [
    div("value", value),
    div("", label, span("muted", remark)),
  ]);
}

/** A bar, and under it the largest `listed` of its parts with their values. */
function breakdown(
  title: string,
  parts: Part[],
  listed: number,
  format: (value: number) => string,
): HTMLElement {
  const entries = parts
    .slice(0, listed)
    .map(({ colour, label, value }) =>
      div("entry", span("label", swatch(colour), label), span("", format(value))),
    );
  return html("div", { class: "breakdown", "data-breakdown": title }, [
    html("h3", {}, [title]),
    stackedBar(parts),
    ...entries,
  ]);
}

function runSummary(state: State, run: Run): HTMLElement {
  const { input, measured, facts, profile } = run.data;
  const { loop } = profile;
  const paired = state.runs.length > 1;
  const listed = paired ? 2 : 3;
  const stalls = loop?.stalls ?? profile.stalls;
  const phases = profile.phases.map((value, i) => ({ colour: PHASES[i], label: PHASES[i], value }));
  const origin = measured ? "Measured" : "Simulated";
  return html("section", { class: paired ? "panel summary paired" : "panel summary" }, [
    div(
      "facts",
      paired && run.name !== origin && html("b", {}, [run.name]),
      span(`badge ${origin.toLowerCase()}`, origin),
      span("muted", [input, ...facts, `${plural(profile.wavesPerSimd, "wave")} per SIMD`].join("  ·  ")),
    ),
    div(
      "figures",
      loop !== null && loop.mfmas > 0 && figure(percent(loop.utilization), "MFMA use", "in the main loop"),
      loop
        ? figure(
            whole(loop.cycles),
            "cycles per iteration",
            `${loop.mfmas > 0 ? `${plural(loop.mfmas, "MFMA")} in ` : ""}${whole(loop.instructions)} instructions`,
          )
        : figure(whole(profile.cycles), "cycles per wave", "no main loop ran"),
    ),
    loop !== null &&
      sum(loop.mfmaIdle) > 0 &&
      breakdown(
        `Matrix core idle: ${plural(sum(loop.mfmaIdle), "cycle")}`,
        causeParts(state.causes, loop.mfmaIdle),
        listed,
        amount,
      ),
    breakdown(
      loop ? "A wave's iteration" : "A wave's time",
      causeParts(state.causes, stalls),
      listed,
      (value) => percent(value / sum(stalls)),
    ),
    loop !== null &&
      breakdown(`A wave's life: ${whole(profile.cycles)} cycles`, phases, PHASES.length, (value) =>
        percent(value / profile.cycles),
      ),
  ]);
}

export const summary = (state: State): HTMLElement[] => state.runs.map((run) => runSummary(state, run));
