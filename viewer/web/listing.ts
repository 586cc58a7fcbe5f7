// The kernel's code with its stalls. Only the rows in view exist, so any length scrolls alike.

import { button, div, html, setChildren, span, svg } from "./dom";
import { amount, clamp, largest, plural, whole } from "./numbers";
import { type Run, worstCause } from "./run";
import type { State } from "./state";
import { GUTTER, waitArrows } from "./wait_arrows";

const ROW_HEIGHT = 20;
const SPARE_ROWS = 8;

export class Listing {
  readonly element: HTMLElement;
  readonly searchBox = html("input", {
    type: "search",
    placeholder: "Search  /",
    "aria-label": "Search the code",
  });
  private readonly rows = div("rows");
  private readonly arrows = svg("svg", { class: "arrows", width: GUTTER, "aria-hidden": "true" });
  private readonly scroller = html("div", {
    class: "scroller",
    role: "listbox",
    tabindex: 0,
    "aria-label": "Code",
  });
  private readonly heading = div("row heading");
  private readonly count = html("output", { class: "muted" });
  private readonly choosers: HTMLButtonElement[];
  private shown?: Run;
  private targets = new Set<number>();
  /** The stall that has the strongest colour. */
  private hottest = 1;

  constructor(private readonly state: State) {
    this.choosers =
      state.runs.length > 1 ? state.runs.map((run) => button(run.name, () => state.list(run))) : [];
    this.scroller.append(this.arrows, this.rows);
    const toolbar = div(
      "toolbar",
      html("h2", {}, ["Code"]),
      div("group", ...this.choosers),
      this.count,
      this.searchBox,
    );
    this.element = html("section", { class: "panel listing" }, [toolbar, this.heading, this.scroller]);
    this.element.classList.toggle("paired-heat", state.sameCode);
    this.listen();
    state.on(["search"], () => this.draw());
    state.on(["selection"], () => this.revealSelection());
    new ResizeObserver(() => this.draw()).observe(this.scroller);
  }

  private listen(): void {
    const { state, scroller, searchBox } = this;
    scroller.addEventListener("scroll", () => this.draw());
    scroller.addEventListener("click", ({ clientY }) => {
      const row = Math.floor(
        (clientY - scroller.getBoundingClientRect().top + scroller.scrollTop) / ROW_HEIGHT,
      );
      if (row < state.listed.data.code.length) state.selectInstruction(state.listed, row);
    });
    searchBox.addEventListener("input", () => state.search(searchBox.value));
    searchBox.addEventListener("keydown", ({ key, shiftKey }) => {
      if (key === "Enter") state.stepFound(shiftKey ? -1 : 1);
      if (key === "Escape") scroller.focus();
    });
  }

  /** Moves the selection by some rows; without one, selects the first row in view. */
  step(rows: number): void {
    const { listed } = this.state;
    const current = this.state.selectedIn(listed);
    const next = current === undefined ? Math.ceil(this.scroller.scrollTop / ROW_HEIGHT) : current + rows;
    this.state.selectInstruction(listed, clamp(next, 0, listed.data.code.length - 1));
  }

  /** With the same code in both runs, their stalls stand side by side. */
  private heatRuns(): Run[] {
    return this.state.sameCode ? this.state.runs : [this.state.listed];
  }

  private show(run: Run): void {
    const { code, profile } = run.data;
    const heatRuns = this.heatRuns();
    const scaled = profile.loop ? [...run.steps.keys()] : [...code.keys()];
    this.hottest = largest([1, ...heatRuns.flatMap((one) => scaled.map((i) => one.stall(i)))]);
    this.targets = new Set(code.map(({ target }) => target));
    this.rows.style.height = this.arrows.style.height = `${code.length * ROW_HEIGHT}px`;
    this.element.classList.toggle(
      "with-source",
      code.some(({ source }) => source),
    );
    this.choosers.forEach((one, i) => one.setAttribute("aria-pressed", String(this.state.runs[i] === run)));
    setChildren(this.heading, [
      span("line", "Line"),
      span("text", "Instruction"),
      span("source", "Source"),
      html("span", { class: "cycle", title: "When it issues in a steady iteration" }, ["Cycle"]),
      ...heatRuns.map((one) =>
        html("span", { class: "heat", title: "The mean stall before it, in cycles" }, [
          heatRuns.length > 1 ? one.name : "Stall",
        ]),
      ),
    ]);
    const top = this.state.selectedIn(run) ?? profile.loop?.steps[0].instruction ?? 0;
    if (!this.shown || !this.state.sameCode) this.scroller.scrollTop = (top - 1) * ROW_HEIGHT;
    this.shown = run;
  }

  private revealSelection(): void {
    const { scroller, state } = this;
    const selected = state.selectedIn(state.listed);
    if (selected !== undefined) {
      const top = selected * ROW_HEIGHT - scroller.scrollTop;
      if (top < 0 || top + ROW_HEIGHT > scroller.clientHeight)
        scroller.scrollTop += top - scroller.clientHeight / 2;
    }
    this.draw();
  }

  private draw(): void {
    const { scroller, state } = this;
    const run = state.listed;
    if (this.shown !== run) this.show(run);
    const top = Math.floor(scroller.scrollTop / ROW_HEIGHT);
    const first = Math.max(0, top - SPARE_ROWS);
    const last = Math.min(
      run.data.code.length,
      top + Math.ceil(scroller.clientHeight / ROW_HEIGHT) + SPARE_ROWS,
    );
    const selected = state.selectedIn(run);
    const rows = Array.from({ length: last - first }, (_, i) => this.row(run, first + i, selected));
    setChildren(this.rows, rows);
    setChildren(this.arrows, waitArrows(run, selected, first, last, ROW_HEIGHT));
    scroller.setAttribute("aria-activedescendant", selected === undefined ? "" : `instruction-${selected}`);
    this.count.value = this.searchBox.value.trim() ? `${whole(state.found.size)} found` : "";
  }

  private row(run: Run, instruction: number, selected: number | undefined): HTMLElement {
    const { text, kind, source } = run.data.code[instruction];
    const step = run.steps.get(instruction);
    const [opcode, ...operands] = text.split(" ");
    const row = html("div", { class: "row", role: "option", id: `instruction-${instruction}` }, [
      span("line", String(run.line(instruction))),
      html("span", { class: "text", title: text, style: `border-color: var(--${kind})` }, [
        ...badges(run, instruction),
        html("b", {}, [opcode]),
        ` ${operands.join(" ")}`,
      ]),
      html("span", { class: "source", title: source }, fileAndLine(source)),
      span("cycle", step ? whole(step.issue) : ""),
      ...this.heatRuns().map((one) => this.heat(one, instruction)),
    ]);
    row.style.top = `${instruction * ROW_HEIGHT}px`;
    row.setAttribute("aria-selected", String(instruction === selected));
    row.classList.toggle("outside", run.steps.size > 0 ? !step : !run.cost(instruction));
    row.classList.toggle("target", this.targets.has(instruction));
    row.classList.toggle("found", this.state.found.has(instruction));
    return row;
  }

  private heat(run: Run, instruction: number): HTMLElement {
    const cost = run.cost(instruction);
    const stall = run.stall(instruction);
    if (!cost || stall < 0.05) return span("heat");
    const { name, description } = this.state.causes[worstCause(cost.cycles)];
    const style = `--heat: ${Math.min(1, stall / this.hottest)}; --colour: var(--${name})`;
    return html("span", { class: "heat hot", style, title: `${plural(stall, "cycle")}: ${description}` }, [
      amount(stall),
    ]);
  }
}

/** In two pieces, so that a narrow column shortens the file's name and keeps the line. */
function fileAndLine(source: string): HTMLElement[] {
  const [, file = source, line = ""] = /([^/]*)(:\d+)$/.exec(source) ?? [];
  return [span("file", file), span("", line)];
}

function badges(run: Run, instruction: number): HTMLElement[] {
  const badge = (name: string, label: string, title: string): HTMLElement =>
    html("span", { class: `badge ${name}`, title }, [label]);
  const conflicts = run.data.lds.filter(
    (one) => one.instruction === instruction && one.cycles > one.idealCycles,
  );
  return [
    ...run.findingsAt(instruction).map(({ kind, message }) => badge("fault", kind, message)),
    ...conflicts.map(({ cycles, idealCycles }) =>
      badge("conflict", `${amount(cycles / idealCycles)}×`, "LDS bank conflict"),
    ),
  ];
}
