// Draws the contents of rows. The work grows with the pixels, however many instructions are in view.

import { SLOT } from "./data";
import { clamp, largest } from "./numbers";
import { FIRST_STALL_PAINT, type CounterRow, type TrackRow } from "./rows";
import type { Run } from "./run";
import type { Scale } from "./scale";
import { colour } from "./theme";
import type { Track } from "./track";

/** With more cycles to a pixel than this, a row shows the shares of its colours in each column. */
const COARSEST = { wave: SLOT, unit: 4 * SLOT };
/** With more segments to a pixel than this, single instructions cannot be picked out. */
const MOST_SEGMENTS_PER_PIXEL = 4;
const COLUMN_WIDTH = 3;
/** Columns span a multiple of the commonest MFMA's length, or they would beat against a stream of them. */
const COLUMN_CYCLES = 16;
/** A stall is a band this share of the height of an instruction, so that shape tells them apart too. */
const STALL_HEIGHT = 0.5;
const DIMMED = 0.15;
const LETTER_WIDTH = 6.2;
/** Keeps clear of the line at the end of a fitted iteration. */
const COUNTER_LABEL_MARGIN = 28;
const LABELLED_HEIGHT = 18;

const isStall = (paint: number): boolean => paint >= FIRST_STALL_PAINT;

export interface Box {
  top: number;
  height: number;
}

/** "#rrggbb" as a pixel of ImageData. */
function pixel(hex: string): number {
  const rgb = parseInt(hex.slice(1), 16);
  return 0xff000000 | ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16);
}

function inkOn(hex: string): string {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue > 125 ? "#10151c" : "#ffffff";
}

export class RowPainter {
  private readonly colours: string[];

  /** While `found` has any instructions, the others are dimmed. */
  constructor(
    private readonly context: CanvasRenderingContext2D,
    private readonly scale: Scale,
    private readonly run: Run,
    private readonly palette: string[],
    private readonly found: Set<number>,
  ) {
    this.colours = palette.map(colour);
  }

  isSparse({ track }: TrackRow): boolean {
    const [first, last] = track.range(this.scale.from, this.scale.to);
    return last - first <= MOST_SEGMENTS_PER_PIXEL * this.scale.width;
  }

  drawTrack(row: TrackRow, box: Box): void {
    const fine = this.scale.cyclesPerPixel <= COARSEST[row.waves.length > 0 ? "wave" : "unit"];
    if (fine || (this.found.size > 0 && this.isSparse(row))) this.drawSegments(row.track, box);
    else this.drawShares(row.track, box);
    if (this.isSparse(row)) this.drawLabels(row.track, box);
  }

  /** Scaled to the most that is in view, which stands at the right. */
  drawCounter({ counter, kind }: CounterRow, { top, height }: Box): void {
    const { context, scale } = this;
    const levels = Array.from({ length: scale.width }, (_, x) =>
      counter.mean(scale.cycle(x), scale.cycle(x + 1)),
    );
    const peak = Math.ceil(largest(levels) - 0.01);
    if (peak <= 0) return;
    context.beginPath();
    context.moveTo(0, top + height);
    levels.forEach((level, x) => context.lineTo(x + 0.5, top + height * (1 - level / peak)));
    context.lineTo(scale.width, top + height);
    context.fillStyle = `${colour(kind)}70`;
    context.fill();
    const label = `max ${peak}`;
    context.font = "10px system-ui, sans-serif";
    const width = context.measureText(label).width + 6;
    context.fillStyle = `${colour("panel")}d0`;
    const left = scale.width - width - COUNTER_LABEL_MARGIN;
    context.fillRect(left, top, width, 12);
    context.fillStyle = colour("muted");
    context.fillText(label, left + 3, top + 6);
  }

  private instructionAt(track: Track, segment: number): number {
    return this.run.waves[track.wave[segment]].instruction[track.index[segment]];
  }

  /** On a device pixel, and no further than just outside the canvas. */
  private edge(cycle: number): number {
    const x = Math.round(this.scale.x(cycle) * devicePixelRatio) / devicePixelRatio;
    return Math.max(-1, Math.min(x, this.scale.width + 1));
  }

  private drawSegments(track: Track, box: Box): void {
    const { context, scale } = this;
    const [first, last] = track.range(scale.from, scale.to);
    // Stalls go first, so that an instruction narrower than a pixel still shows on top.
    for (const stalls of [true, false]) {
      const height = stalls ? 2 * Math.round((box.height * STALL_HEIGHT) / 2) : box.height;
      const top = box.top + (box.height - height) / 2;
      for (let i = first; i < last; i++) {
        if (isStall(track.paint[i]) !== stalls) continue;
        const left = this.edge(track.begin[i]);
        const gap = !stalls && track.end[i] - track.begin[i] >= 8 * scale.cyclesPerPixel ? 1 : 0;
        context.globalAlpha =
          this.found.size === 0 || this.found.has(this.instructionAt(track, i)) ? 1 : DIMMED;
        context.fillStyle = this.colours[track.paint[i]];
        context.fillRect(
          left,
          top,
          Math.max(this.edge(track.end[i]) - left - gap, 1 / devicePixelRatio),
          height,
        );
      }
    }
    context.globalAlpha = 1;
  }

  /** Names each stall that has room, and as much of each instruction as fits. */
  private drawLabels(track: Track, { top, height }: Box): void {
    const { context, scale } = this;
    if (height < LABELLED_HEIGHT) return;
    context.font = "10px ui-monospace, Menlo, Consolas, monospace";
    const [first, last] = track.range(scale.from, scale.to);
    for (let i = first; i < last; i++) {
      const left = this.edge(track.begin[i]);
      const room = Math.floor((this.edge(track.end[i]) - left - 8) / LETTER_WIDTH);
      if (room < 5) continue;
      const [paint, instruction] = [track.paint[i], this.instructionAt(track, i)];
      const label = isStall(paint)
        ? this.palette[paint].replace("_", " ")
        : this.run.data.code[instruction].text;
      if ((isStall(paint) && label.length > room) || (this.found.size > 0 && !this.found.has(instruction)))
        continue;
      context.fillStyle = inkOn(this.colours[paint]);
      context.fillText(label.slice(0, room), left + 5, top + height / 2 + 0.5);
    }
  }

  private drawShares(track: Track, { top, height }: Box): void {
    const { scale } = this;
    const image = new ImageData(
      Math.ceil(scale.width * devicePixelRatio),
      Math.round(height * devicePixelRatio),
    );
    const pixels = new Int32Array(image.data.buffer).fill(pixel(colour("panel")));
    const paints = this.colours.map(pixel);
    const cycles = new Float64Array(paints.length);
    const step = COLUMN_CYCLES * Math.ceil((COLUMN_WIDTH * scale.cyclesPerPixel) / COLUMN_CYCLES);
    const stride = image.width;
    const column = (cycle: number): number => clamp(Math.round(scale.x(cycle) * devicePixelRatio), 0, stride);
    for (let from = Math.floor(scale.from / step) * step; from < scale.to; from += step) {
      track.measure(from, from + step, cycles);
      const [left, right] = [column(from), column(from + step)];
      let filled = 0;
      let y = image.height - 1;
      for (let paint = 0; paint < paints.length; paint++) {
        if (cycles[paint] <= 0) continue;
        filled += (cycles[paint] / step) * image.height;
        for (const stop = Math.max(0, image.height - Math.max(1, Math.round(filled))); y >= stop; y--) {
          for (let at = y * stride + left; at < y * stride + right; at++) pixels[at] = paints[paint];
        }
      }
    }
    this.context.putImageData(image, 0, Math.round(top * devicePixelRatio));
  }
}
