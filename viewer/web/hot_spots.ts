// Where to look first: the faults that `check` found, and the instructions and source lines that cost most.

import type { Cost } from "./data";
import { type Child, div, html, span, table } from "./dom";
import { amount, plural, sum } from "./numbers";
import { type Run, stalled, worstCause } from "./run";
import type { State } from "./state";
import { causeLabel, causeParts, instructionLink, stackedBar } from "./widgets";

const ROWS = 12;
const MOST_FINDINGS_OPEN = 3;

function findings(state: State, run: Run): HTMLElement {
  const all = run.data.findings;
  const entries = all.map(({ kind, message, instructions }) =>
    div(
      "finding",
      html("p", {}, [span("badge fault", kind), message]),
      ...instructions.map((instruction) => div("", instructionLink(state, run, instruction))),
    ),
  );
  const heading = html("summary", {}, [`check has ${plural(all.length, "finding")}`]);
  const list = html("details", { class: "findings padded" }, [heading, ...entries]);
  list.open = all.length <= MOST_FINDINGS_OPEN;
  return list;
}

function costTable(state: State, run: Run, costs: Cost[], unit: string): HTMLElement {
  const shown = costs.slice(0, ROWS).filter(({ cycles }) => sum(cycles) >= 0.05);
  const rows = shown.map(({ instruction, cycles }) => [
    instructionLink(state, run, instruction),
    amount(sum(cycles)),
    stackedBar(causeParts(state.causes, cycles), sum(shown[0].cycles)),
    causeLabel(state.causes[stalled(cycles) > cycles[0] ? worstCause(cycles) : 0]),
  ]);
  return table(["Instruction", `>${unit}`, "", "Cause"], rows);
}

function sourceTable(state: State, run: Run): HTMLElement {
  const shown = run.data.profile.sources.slice(0, ROWS);
  const rows = shown.map(({ source, cycles }) => [
    span("code", source),
    amount(stalled(cycles)),
    stackedBar(causeParts(state.causes, cycles.with(0, 0)), stalled(shown[0].cycles)),
    causeLabel(state.causes[worstCause(cycles)]),
  ]);
  return table(["Source line", ">Stalled per wave", "", "Cause"], rows);
}

export function hotSpots(state: State, run: Run): Child[] {
  const { loop, instructions, sources } = run.data.profile;
  const idle = loop?.mfmaIdleByInstruction ?? [];
  const stalls = instructions.slice(0, ROWS).map((cost) => ({ ...cost, cycles: cost.cycles.with(0, 0) }));
  const section = (title: string, content: HTMLElement): HTMLElement =>
    html("div", {}, [
      div("toolbar", html("h2", {}, [title]), state.runs.length > 1 && span("muted", run.name)),
      div("padded", content),
    ]);
  return [
    run.data.findings.length > 0 && findings(state, run),
    idle.length > 0 &&
      section("What keeps the matrix core idle", costTable(state, run, idle, "Idle per iteration")),
    section("What stalls most", costTable(state, run, stalls, "Stalled per wave")),
    sources.length > 0 && section("Which sources stall most", sourceTable(state, run)),
  ];
}
