// The panel below the timeline: the selected instruction, and where to look first.

import { bankDiagram } from "./banks";
import { button, type Child, div, html, setChildren, span } from "./dom";
import { hotSpots } from "./hot_spots";
import { amount, percent, plural, sum, whole } from "./numbers";
import type { Run } from "./run";
import type { Selection, State } from "./state";
import { causeParts, describeEvent, instructionLink, swatch } from "./widgets";

const section = (title: string, ...children: Child[]): HTMLElement =>
  div("", html("h3", {}, [title]), ...children);

function meanSection(state: State, run: Run, instruction: number): HTMLElement {
  const cost = run.cost(instruction);
  const step = run.steps.get(instruction);
  const idle = sum(run.mfmaIdle.get(instruction)?.cycles ?? []);
  const title =
    (state.runs.length > 1 ? `${run.name}: ` : "") + (step ? "In a steady iteration" : "On average");
  if (!cost) return section(title, div("", "It never ran."));
  const stalls = causeParts(state.causes, [
    0,
    ...cost.cycles.slice(1).map((cycles) => cycles / cost.executions),
  ]);
  return section(
    title,
    div(
      "",
      step ? `Issues at cycle ${whole(step.issue)}.` : `Runs ${plural(cost.executions, "time")} in a wave.`,
    ),
    ...stalls
      .filter(({ value }) => value >= 0.05)
      .map(({ colour, label, value }) => div("label", swatch(colour), `${plural(value, "cycle")}: ${label}`)),
    idle >= 0.05 && div("", `The matrix core idles ${amount(idle)} cycles on it.`),
    step !== undefined &&
      run.data.code[instruction].kind === "valu" &&
      div("", `Hidden under an MFMA ${percent(step.hidden)} of the time.`),
  );
}

function waitSections(state: State, { run, instruction }: Selection): Child[] {
  const links = (list: number[]): HTMLElement[] =>
    list.map((one) => div("", instructionLink(state, run, one)));
  const longest = run.steps.get(instruction)?.waitedFor ?? -1;
  const others = [...(run.covered.get(instruction) ?? [])].filter((load) => load !== longest);
  const waits = [...run.covered].filter(([, loads]) => loads.has(instruction)).map(([wait]) => wait);
  return [
    (longest >= 0 || others.length > 0) &&
      div(
        "",
        longest >= 0 && section("Blocks on", ...links([longest])),
        others.length > 0 && section(longest >= 0 ? "Also waits for" : "Waits for", ...links(others)),
      ),
    waits.length > 0 && section("Waited for by", ...links(waits)),
  ];
}

function instructionDetails(state: State, selection: Selection): HTMLElement {
  const { run, instruction, event } = selection;
  const { text, source } = run.data.code[instruction];
  const access = run.data.lds.find((one) => one.instruction === instruction);
  const means = state.runs.map((one) => {
    const counterpart = state.selectedIn(one);
    return counterpart !== undefined && meanSection(state, one, counterpart);
  });
  const lines = event ? describeEvent(state, { run, instruction, event }) : [];
  return div(
    "selected",
    div(
      "toolbar",
      html("h2", { class: "code" }, [span("line", String(run.line(instruction))), text]),
      span("muted", source),
      button("✕", () => state.select(undefined), { class: "close", "aria-label": "Clear the selection" }),
    ),
    div(
      "padded",
      ...run
        .findingsAt(instruction)
        .map(({ kind, message }) => html("p", {}, [span("badge fault", kind), message])),
      access !== undefined && bankDiagram(access),
      div(
        "columns",
        ...means,
        lines.length > 0 && section("This execution", ...lines.map((line) => div("", line))),
        ...waitSections(state, selection),
      ),
    ),
  );
}

export function details(state: State): HTMLElement {
  const selected = html("div", { "aria-live": "polite" });
  const spots = div("spots");
  const scroller = div("scroller", selected, spots);
  let listed: Run | undefined;
  const update = (): void => {
    setChildren(selected, state.selection ? [instructionDetails(state, state.selection)] : []);
    if (listed !== state.listed) setChildren(spots, hotSpots(state, state.listed));
    listed = state.listed;
    scroller.scrollTop = 0;
  };
  state.on(["selection", "search"], update);
  update();
  return html("section", { class: "panel details" }, [scroller]);
}
