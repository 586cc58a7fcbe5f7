// Small pieces that several views show.

import type { Breakdown, Cause } from "./data";
import { button, div, html, span } from "./dom";
import { percent, plural, sum, whole } from "./numbers";
import type { Run } from "./run";
import type { Selection, State } from "./state";

export interface Part {
  /** The name of a colour in style.css. */
  colour: string;
  label: string;
  value: number;
}

export const swatch = (colour: string, shape = ""): HTMLElement =>
  html("i", { class: `swatch ${shape}`, style: `background: var(--${colour})` });

export const causeLabel = ({ name, description }: Cause): HTMLElement =>
  span("label", swatch(name), description);

/** The causes that have any cycles, largest first. */
export function causeParts(causes: Cause[], cycles: Breakdown): Part[] {
  return causes
    .map(({ name, description }, i) => ({ colour: name, label: description, value: cycles[i] }))
    .filter(({ value }) => value > 0)
    .sort((a, b) => b.value - a.value);
}

/** The parts side by side, in a bar whose full width stands for `full`. */
export function stackedBar(parts: Part[], full = sum(parts.map(({ value }) => value))): HTMLElement {
  const pieces = parts.map(({ colour, label, value }) =>
    html("i", { style: `width: ${percent(value / full)}; background: var(--${colour})`, title: label }),
  );
  return div("bar", ...pieces);
}

/** An instruction's line and text, which selects it when clicked. */
export function instructionLink(state: State, run: Run, instruction: number): HTMLElement {
  const { text } = run.data.code[instruction];
  const label = span("", span("line", String(run.line(instruction))), text);
  return button(label, () => state.selectInstruction(run, instruction), { class: "link code", title: text });
}

/** What happened to one execution, a sentence to a line. */
export function describeEvent(state: State, { run, event: { wave, index } }: Required<Selection>): string[] {
  const cycle = wave.issue[index] - state.origin(state.focusOf(run));
  const idle = wave.issue[index] - wave.stall[index] - wave.ready(index);
  const lines = [`SIMD ${wave.data.simd} wave ${wave.data.slot} issued it at cycle ${whole(cycle)}.`];
  const delays = [
    [idle, wave.idleCause(index)],
    [wave.stall[index], wave.stallCause(index)],
  ];
  for (const [cycles, cause] of delays) {
    if (cycles > 0) lines.push(`Stalled ${plural(cycles, "cycle")}: ${state.causes[cause].description}.`);
  }
  if (wave.flight[index] > 0) {
    lines.push(`In flight for ${run.data.measured ? "at most " : ""}${plural(wave.flight[index], "cycle")}.`);
  }
  if (index === wave.data.count - 1 && wave.data.drain > 0) {
    lines.push(`The wave then waited ${plural(wave.data.drain, "cycle")} for its stores.`);
  }
  return lines;
}
