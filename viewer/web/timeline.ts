// The timeline: labels beside one canvas, with a block of rows for each run.

import { SLOT } from "./data";
import { button, div, freshContext, html, setChildren, span } from "./dom";
import { addGestures } from "./gestures";
import { drawDependence, drawMeasure, drawIterationMarks, outlineExecutions } from "./marks";
import { amount, plural, whole } from "./numbers";
import { type Box, RowPainter } from "./row_painter";
import { palette, type Row, RowBuilder } from "./rows";
import { drawRuler, RULER_HEIGHT, Scale } from "./scale";
import { type Focus, type Selection, type State, iterationOf } from "./state";
import { colour } from "./theme";
import { addTooltip } from "./tooltip";
import { describeEvent } from "./widgets";

const ROW_PADDING = 2;
const GROUP_GAP = 6;
const TITLE_HEIGHT = 20;
/** Two runs have to share the height. */
const PAIRED_SAVING = 2;
/** How far a click may miss a narrow instruction, in pixels. */
const REACH = 3;

interface Block extends Box {
  focus: Focus;
  rows: { row: Row; box: Box }[];
}

export class Timeline {
  readonly element: HTMLElement;
  /** Says which cycles are in view. */
  readonly range = html("output", { class: "range muted" });
  private readonly labels = div("labels");
  private readonly canvas = html("canvas", {
    role: "img",
    "aria-label": "Timeline of instructions and stalls",
  });
  private readonly palette: string[];
  private readonly builders: RowBuilder[];
  private blocks: Block[] = [];
  private found: Set<number>[] = [];
  private measuring?: [number, number];

  constructor(private readonly state: State) {
    this.palette = palette(state.causes);
    this.builders = state.runs.map((run) => new RowBuilder(run, this.palette));
    this.element = div("timeline", this.labels, this.canvas);
    this.layOut();
    this.search();
    this.listen();
    state.on(["focus"], () => this.layOut());
    state.on(["search"], () => this.search());
    state.on(["view", "focus", "selection", "search", "theme"], () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  private search(): void {
    this.found = this.state.runs.map((run) => this.state.foundIn(run));
  }

  private listen(): void {
    const { state } = this;
    addGestures(this.canvas, {
      zoom: (factor, x) => state.zoom(factor, this.scale().cycle(x)),
      pan: (pixels) => state.pan(pixels * this.scale().cyclesPerPixel),
      measure: (fromX, toX) => {
        const slotAt = (x: number): number => SLOT * Math.round(this.scale().cycle(x) / SLOT);
        this.measuring = [slotAt(fromX), slotAt(toX)];
        this.draw();
      },
      click: (x, y) => {
        this.measuring = undefined;
        state.select(this.selectionAt(x, y));
      },
    });
    addTooltip(this.canvas, ({ offsetX, offsetY }) => this.describe(offsetX, offsetY));
  }

  /** Without a focus, in the view's own time. */
  private scale(focus?: Focus): Scale {
    const origin = focus ? this.state.origin(focus) : 0;
    return new Scale(origin + this.state.view.from, origin + this.state.view.to, this.canvas.clientWidth);
  }

  private layOut(): void {
    const { focuses } = this.state;
    const labels: HTMLElement[] = [];
    let y = RULER_HEIGHT;
    const place = (label: HTMLElement, height: number): Box => {
      label.style.cssText = `top: ${y}px; height: ${height}px; line-height: ${height}px`;
      labels.push(label);
      y += height;
      return { top: y - height + ROW_PADDING, height: height - 2 * ROW_PADDING };
    };
    this.blocks = focuses.map((focus, i) => {
      if (focuses.length > 1)
        place(div("title", focus.run.name, span("muted", caption(focus))), TITLE_HEIGHT);
      const top = y;
      const rows = this.builders[i].rows(focus.wave, focuses.length === 1).map((row) => {
        if (row.opensGroup) y += GROUP_GAP;
        return {
          row,
          box: place(this.label(row, focus), row.height - (focuses.length > 1 ? PAIRED_SAVING : 0)),
        };
      });
      return { focus, rows, top, height: y - top };
    });
    setChildren(this.labels, labels);
    this.canvas.style.height = `${y + GROUP_GAP}px`;
  }

  private label(row: Row, focus: Focus): HTMLElement {
    const name = { "data-row": row.label };
    if ("counter" in row || row.waves.length === 0) return html("div", name, [row.label]);
    const follow = (): void => {
      const middle = this.scale(focus).cycle(this.canvas.clientWidth / 2);
      this.state.followWave(focus, row.waves.findLast(({ data }) => data.begin <= middle) ?? row.waves[0]);
    };
    const pressed = String(row.waves.includes(focus.wave));
    return button(row.label, follow, { ...name, "aria-pressed": pressed, title: "Follow this wave" });
  }

  private draw(): void {
    if (this.canvas.clientWidth === 0) return;
    const context = freshContext(this.canvas);
    const scale = this.scale();
    drawRuler(context, scale, this.canvas.clientHeight);
    this.blocks.forEach((block, i) => this.drawBlock(context, block, this.found[i]));
    this.range.value = `cycles ${whole(scale.from)} to ${whole(scale.to)}`;
    if (!this.measuring) return;
    drawMeasure(context, scale, this.measuring, this.canvas.clientHeight);
    this.range.value = `${whole(Math.abs(this.measuring[1] - this.measuring[0]))} cycles marked`;
  }

  private drawBlock(context: CanvasRenderingContext2D, block: Block, found: Set<number>): void {
    const { focus } = block;
    const scale = this.scale(focus);
    const painter = new RowPainter(context, scale, focus.run, this.palette, found);
    const selected = this.state.selectedIn(focus.run);
    const event = this.state.selection?.event;
    if (this.blocks.length > 1) {
      context.fillStyle = colour("page");
      context.fillRect(0, block.top - TITLE_HEIGHT, scale.width, TITLE_HEIGHT);
    }
    for (const { row, box } of block.rows) {
      if ("counter" in row) painter.drawCounter(row, box);
      else painter.drawTrack(row, box);
    }
    drawIterationMarks(context, scale, focus, block);
    for (const { row, box } of block.rows) {
      if ("counter" in row || selected === undefined || !painter.isSparse(row)) continue;
      for (const wave of row.waves) outlineExecutions(context, scale, wave, selected, box);
      if (event && row.waves.includes(event.wave))
        drawDependence(context, scale, event.wave, event.index, box);
    }
  }

  private rowAt(y: number): { focus: Focus; row: Row } | undefined {
    for (const { focus, rows } of this.blocks) {
      const hit = rows.find(
        ({ box }) => y >= box.top - ROW_PADDING && y < box.top + box.height + ROW_PADDING,
      );
      if (hit) return { focus, row: hit.row };
    }
    return undefined;
  }

  private selectionAt(x: number, y: number): Required<Selection> | undefined {
    const hit = this.rowAt(y);
    if (!hit || "counter" in hit.row) return undefined;
    const { track } = hit.row;
    const { run } = hit.focus;
    const scale = this.scale(hit.focus);
    for (const reach of [0, REACH]) {
      const [first, last] = track.range(scale.cycle(x - reach), scale.cycle(x + reach));
      if (first >= last) continue;
      const event = { wave: run.waves[track.wave[first]], index: track.index[first] };
      return { run, instruction: event.wave.instruction[event.index], event };
    }
    return undefined;
  }

  private describe(x: number, y: number): string[] {
    const hit = this.rowAt(y);
    if (hit && "counter" in hit.row) {
      const scale = this.scale(hit.focus);
      const count = amount(hit.row.counter.mean(scale.cycle(x), scale.cycle(x + 1)));
      return [`${hit.row.label}: ${hit.focus.run.data.measured ? "at most " : ""}${count} in flight`];
    }
    const selection = this.selectionAt(x, y);
    if (!selection) return [];
    return [selection.run.data.code[selection.instruction].text, ...describeEvent(this.state, selection)];
  }
}

function caption(focus: Focus): string {
  const iteration = iterationOf(focus);
  if (!iteration) return "";
  const { from, to } = focus.wave.span(iteration);
  return `iteration ${whole(focus.wave.iterationNumber(focus.iteration))}, ${plural(to - from, "cycle")}`;
}
