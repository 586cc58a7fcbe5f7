// What the reader is looking at, and the ways to change it. Views subscribe and redraw.

import { type Cause, SLOT, type Iteration } from "./data";
import { matchInstructions, matchWave, sameCode } from "./matching";
import { clamp, countUpTo, largest, smallest } from "./numbers";
import type { Run } from "./run";
import type { Span, Wave } from "./wave";

const NARROWEST_VIEW = 8 * SLOT;
/** Room on either side of what the view is fitted to, as a share of it. */
const MARGIN = 0.02;

/** The wave and iteration that the timeline follows in one run. */
export interface Focus {
  readonly run: Run;
  wave: Wave;
  iteration: number;
}

export interface Selection {
  run: Run;
  instruction: number;
  /** One of its executions, unless it never ran. */
  event?: { wave: Wave; index: number };
}

export type Change = "view" | "focus" | "selection" | "search" | "theme";

export const iterationOf = ({ wave, iteration }: Focus): Iteration | undefined =>
  wave.data.iterations.at(iteration);

export class State {
  readonly focuses: Focus[];
  /** In cycles from each run's `origin`. */
  view: Span = { from: 0, to: 1 };
  /** Whether time counts from the start of each run's focused iteration, and not from the start of the run. */
  aligned = true;
  selection?: Selection;
  /** The run whose code the listing shows, and its instructions that the search found. */
  listed: Run;
  found = new Set<number>();
  /** From the first run's instructions to the second's. */
  readonly matches: Map<number, number>;
  readonly sameCode: boolean;

  private query = "";
  private readonly listeners: { changes: Change[]; notify: () => void }[] = [];

  constructor(
    readonly runs: Run[],
    readonly causes: Cause[],
  ) {
    this.focuses = runs.map((run) => ({
      run,
      wave: run.waves[run.data.typical.wave],
      iteration: run.data.typical.iteration,
    }));
    this.listed = runs[0];
    this.sameCode = runs.length > 1 && sameCode(runs[0], runs[1]);
    this.matches = runs.length > 1 ? matchInstructions(runs[0], runs[1]) : new Map<number, number>();
    this.follow(this.focuses[0], 0);
    this.fitIteration();
  }

  on(changes: Change[], notify: () => void): void {
    this.listeners.push({ changes, notify });
  }

  emit(...changed: Change[]): void {
    for (const { changes, notify } of this.listeners)
      if (changed.some((one) => changes.includes(one))) notify();
  }

  focusOf(run: Run): Focus {
    return this.focuses[this.runs.indexOf(run)];
  }

  /** The time in the run that the view calls 0. */
  origin(focus: Focus): number {
    const iteration = iterationOf(focus);
    return this.aligned && iteration ? focus.wave.span(iteration).from : 0;
  }

  /** The selected instruction, or its counterpart in `run`. */
  selectedIn(run: Run): number | undefined {
    if (!this.selection || this.selection.run === run) return this.selection?.instruction;
    const { instruction } = this.selection;
    if (run === this.runs[1]) return this.matches.get(instruction);
    return [...this.matches].find(([, partner]) => partner === instruction)?.[0];
  }

  zoom(factor: number, pivot = (this.view.from + this.view.to) / 2): void {
    const { from, to } = this.view;
    const limits = this.limits();
    const scale = clamp((to - from) * factor, NARROWEST_VIEW, limits.to - limits.from) / (to - from);
    this.setView(pivot - (pivot - from) * scale, (to - from) * scale);
  }

  pan(cycles: number): void {
    this.setView(this.view.from + cycles, this.view.to - this.view.from);
  }

  fitRun(): void {
    this.aligned = false;
    this.view = this.limits();
    this.emit("view");
  }

  fitIteration(): void {
    const spans = this.focuses.flatMap((focus) => {
      const iteration = iterationOf(focus);
      return iteration ? [focus.wave.span(iteration)] : [];
    });
    if (spans.length === 0) {
      this.fitRun();
      return;
    }
    const length = largest(spans.map(({ from, to }) => to - from));
    this.aligned = true;
    this.view = { from: -MARGIN * length, to: (1 + MARGIN) * length };
    this.emit("view");
  }

  /** Moves to an iteration, and the other run along with it. A view within one iteration keeps its place and zoom. */
  goTo(focus: Focus, wave: Wave, iteration: number): void {
    const before = iterationOf(focus);
    const length = before ? focus.wave.span(before).to - focus.wave.span(before).from : 0;
    const zoomedIn =
      this.aligned && this.view.to > 0 && this.view.from < length && this.view.to - this.view.from < length;
    const distance = iteration - focus.iteration;
    focus.wave = wave;
    focus.iteration = clamp(iteration, 0, wave.data.iterations.length - 1);
    this.follow(focus, distance);
    if (this.selection)
      this.selection.event = this.nearestEvent(this.selection.run, this.selection.instruction);
    this.emit("focus", "selection");
    if (!zoomedIn) this.fitIteration();
  }

  stepIteration(distance: number): void {
    const focus = this.focuses.find(iterationOf) ?? this.focuses[0];
    this.goTo(focus, focus.wave, clamp(focus.iteration + distance, 0, focus.wave.data.iterations.length - 1));
  }

  /** Follows another wave, at the iteration that it is in when the focused one starts. */
  followWave(focus: Focus, wave: Wave): void {
    const iteration = iterationOf(focus);
    const starts = wave.data.iterations.map((one) => wave.span(one).from);
    const { from, to } = iteration ? focus.wave.span(iteration) : { from: 0, to: 0 };
    const concurrent =
      wave.data.engine === focus.wave.data.engine && wave.data.begin <= from && from < wave.end;
    this.goTo(focus, wave, concurrent ? countUpTo(starts, (from + to) / 2) - 1 : focus.iteration);
  }

  select(selection: Selection | undefined): void {
    this.selection = selection;
    if (selection && selection.run !== this.listed) this.list(selection.run);
    this.emit("selection");
  }

  /** Selects an instruction at its execution nearest to the focused iteration, and brings that into view. */
  selectInstruction(run: Run, instruction: number): void {
    const event = this.nearestEvent(run, instruction);
    this.select({ run, instruction, event });
    if (!event) return;
    const focus = this.focusOf(run);
    if (event.wave !== focus.wave) this.followWave(focus, event.wave);
    const time = event.wave.issue[event.index] - this.origin(focus);
    if (time < this.view.from || time > this.view.to) this.pan(time - (this.view.from + this.view.to) / 2);
  }

  list(run: Run): void {
    this.listed = run;
    this.search(this.query);
  }

  /** Finds the instructions whose text or source holds `query`, in any letter case. */
  search(query: string): void {
    this.query = query;
    this.found = this.foundIn(this.listed);
    this.emit("search");
  }

  foundIn(run: Run): Set<number> {
    const wanted = this.query.trim().toLowerCase();
    if (wanted === "") return new Set();
    const holds = (text: string): boolean => text.toLowerCase().includes(wanted);
    return new Set(run.data.code.flatMap(({ text, source }, i) => (holds(text) || holds(source) ? [i] : [])));
  }

  /** Selects the next or the previous find, counting from the selection or from the start of the loop. */
  stepFound(direction: 1 | -1): void {
    const found = [...this.found];
    if (found.length === 0) return;
    const loopStart = this.listed.data.profile.loop?.steps[0].instruction ?? 0;
    const current = this.selectedIn(this.listed) ?? loopStart - 0.5;
    const next = direction > 0 ? found.find((i) => i > current) : found.findLast((i) => i < current);
    this.selectInstruction(this.listed, next ?? found[direction > 0 ? 0 : found.length - 1]);
  }

  /** Puts the other run on the same wave and iteration if it runs the same code, else `distance` iterations on. */
  private follow(leader: Focus, distance: number): void {
    for (const focus of this.focuses.filter((other) => other !== leader)) {
      const twin = this.sameCode ? matchWave(leader.wave, leader.run, focus.run) : undefined;
      const inStep = twin?.data.iterations.length === leader.wave.data.iterations.length;
      if (inStep) focus.wave = twin;
      focus.iteration = clamp(
        inStep ? leader.iteration : focus.iteration + distance,
        0,
        focus.wave.data.iterations.length - 1,
      );
    }
  }

  private nearestEvent(run: Run, instruction: number): Selection["event"] {
    const focus = this.focusOf(run);
    for (const wave of [focus.wave, ...run.neighbours(focus.wave), ...run.waves]) {
      const start = wave.data.iterations.at(focus.iteration)?.[0] ?? 0;
      const later = wave.instruction.indexOf(instruction, start);
      const index = later >= 0 ? later : wave.instruction.lastIndexOf(instruction, start);
      if (index >= 0) return { wave, index };
    }
    return undefined;
  }

  private limits(): Span {
    const from = smallest(this.focuses.map((focus) => -this.origin(focus)));
    const to = largest(this.focuses.map((focus) => focus.run.end - this.origin(focus)));
    const margin = (MARGIN / 2) * (to - from);
    return { from: from - margin, to: to + margin };
  }

  private setView(from: number, length: number): void {
    const limits = this.limits();
    const start = clamp(from, limits.from, limits.to - length);
    this.view = { from: start, to: start + length };
    this.emit("view");
  }
}
