// The second run against the first, by cause and by instruction, largest differences first.

import type { Breakdown, Cost } from "./data";
import { type Child, div, html, span, table } from "./dom";
import { amount, largest, percent, signed, sum, whole } from "./numbers";
import { type Run, worstCause } from "./run";
import type { State } from "./state";
import { causeLabel, instructionLink } from "./widgets";

const MOST_ROWS = 100;

/** A side is absent where only one run has the instruction. */
interface Difference {
  label: () => Child;
  first?: number;
  second?: number;
  cause?: number;
}

const change = ({ first = 0, second = 0 }: Difference): number => second - first;

function differenceTable(state: State, heading: string, all: Difference[]): HTMLElement {
  const shown = all
    .filter((one) => Math.abs(change(one)) >= 0.05)
    .sort((a, b) => Math.abs(change(b)) - Math.abs(change(a)))
    .slice(0, MOST_ROWS);
  const widest = largest(shown.map((one) => Math.abs(change(one))));
  const rows = shown.map((one) => {
    const style = `width: ${percent(Math.abs(change(one)) / widest / 2)}`;
    return [
      one.label(),
      ...[one.first, one.second].map((cycles) => (cycles === undefined ? "–" : amount(cycles))),
      signed(change(one), amount),
      div("diverging", html("i", { class: change(one) > 0 ? "slower" : "faster", style })),
      one.cause === undefined ? span("label") : causeLabel(state.causes[one.cause]),
    ];
  });
  if (rows.length === 0) return html("p", { class: "muted" }, [`${heading}: no differences.`]);
  return table([heading, ...state.runs.map(({ name }) => `>${name}`), ">Change", "", ""], rows);
}

function byInstruction(state: State, costsOf: (run: Run) => Cost[]): Difference[] {
  const [a, b] = state.runs;
  const unmatched = new Map(costsOf(b).map((cost) => [cost.instruction, cost]));
  const compare = (run: Run, instruction: number, first?: Breakdown, second?: Breakdown): Difference => ({
    label: () => instructionLink(state, run, instruction),
    first: first && sum(first),
    second: second && sum(second),
    cause: worstCause(state.causes.map((_, i) => Math.abs((second?.[i] ?? 0) - (first?.[i] ?? 0)))),
  });
  const ofFirst = costsOf(a).map(({ instruction, cycles }) => {
    const partner = unmatched.get(state.matches.get(instruction) ?? -1);
    if (partner) unmatched.delete(partner.instruction);
    return compare(a, instruction, cycles, partner?.cycles);
  });
  return [
    ...ofFirst,
    ...[...unmatched.values()].map((cost) => compare(b, cost.instruction, undefined, cost.cycles)),
  ];
}

/** The sentence that sums it up. Loops that do unlike amounts of work are also compared per MFMA. */
function verdict([a, b]: Run[], before: number, after: number, unit: string): HTMLElement {
  const [first, second] = [a, b].map(({ data }) => Math.round(data.profile.loop?.mfmas ?? 0));
  return html("p", { class: "verdict" }, [
    html("b", {}, [signed(after / before - 1, percent)]),
    ` ${b.name} takes ${whole(after)} cycles per ${unit}, and ${a.name} ${whole(before)}. `,
    first !== second &&
      first * second > 0 &&
      span(
        "muted",
        `They hold ${second} and ${first} MFMAs: ${amount(after / second)} and ${amount(before / first)} cycles for each.`,
      ),
  ]);
}

export function differences(state: State): HTMLElement {
  const inLoop = state.runs.every(({ data }) => data.profile.loop);
  const scope = ({ data: { profile } }: Run): { stalls: Breakdown; costs: Cost[] } =>
    inLoop && profile.loop
      ? { stalls: profile.loop.stalls, costs: profile.loop.steps }
      : { stalls: profile.stalls, costs: profile.instructions };
  const [before, after] = state.runs.map((run) => scope(run).stalls);
  const causes = state.causes.map((cause, i) => ({
    label: () => causeLabel(cause),
    first: before[i],
    second: after[i],
  }));
  return div(
    "scroller padded differences",
    verdict(state.runs, sum(before), sum(after), inLoop ? "iteration" : "wave"),
    differenceTable(state, "Cause", causes),
    differenceTable(
      state,
      "Instruction",
      byInstruction(state, (run) => scope(run).costs),
    ),
  );
}
