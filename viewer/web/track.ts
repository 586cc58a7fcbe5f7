// A row of the timeline: disjoint segments in order of time, which can be summed over any stretch quickly.

import { countUpTo } from "./numbers";

/** Totals are kept at every this many segments, so a sum reads at most twice as many. */
const BLOCK = 32;

export class Track {
  begin: Float64Array;
  end: Float64Array;
  /** An index in the palette. */
  paint: Uint8Array;
  /** The index of its wave in the run, and of its issue in that wave. */
  wave: Int32Array;
  index: Int32Array;
  private count = 0;
  private totals = new Float64Array();

  constructor(
    capacity: number,
    private readonly paints: number,
  ) {
    this.begin = new Float64Array(capacity);
    this.end = new Float64Array(capacity);
    this.paint = new Uint8Array(capacity);
    this.wave = new Int32Array(capacity);
    this.index = new Int32Array(capacity);
  }

  /** A segment that overlaps the one before starts where that ends. */
  add(begin: number, end: number, paint: number, wave: number, index: number): void {
    const i = this.count;
    const start = i > 0 ? Math.max(begin, this.end[i - 1]) : begin;
    if (end <= start) return;
    this.begin[i] = start;
    this.end[i] = end;
    this.paint[i] = paint;
    this.wave[i] = wave;
    this.index[i] = index;
    this.count++;
  }

  /** Call after the last `add`. */
  seal(): this {
    const { count, paints } = this;
    this.begin = this.begin.subarray(0, count);
    this.end = this.end.subarray(0, count);
    this.totals = new Float64Array((Math.floor(count / BLOCK) + 1) * paints);
    const running = new Float64Array(paints);
    for (let block = 1; block * BLOCK <= count; block++) {
      this.addSegments((block - 1) * BLOCK, block * BLOCK, running);
      this.totals.set(running, block * paints);
    }
    return this;
  }

  /** The segments [first, last) that overlap the stretch. */
  range(from: number, to: number): [first: number, last: number] {
    return [countUpTo(this.end, from), countUpTo(this.begin, to)];
  }

  /** Sets `cycles`, which is indexed by paint, to what the stretch holds. */
  measure(from: number, to: number, cycles: Float64Array): void {
    cycles.fill(0);
    const [first, last] = this.range(from, to);
    if (first >= last) return;
    const firstBlock = Math.ceil(first / BLOCK);
    const lastBlock = Math.floor(last / BLOCK);
    if (firstBlock < lastBlock) {
      const { totals, paints } = this;
      for (let p = 0; p < paints; p++)
        cycles[p] = totals[lastBlock * paints + p] - totals[firstBlock * paints + p];
      this.addSegments(first, firstBlock * BLOCK, cycles);
      this.addSegments(lastBlock * BLOCK, last, cycles);
    } else {
      this.addSegments(first, last, cycles);
    }
    cycles[this.paint[first]] -= Math.max(0, from - this.begin[first]);
    cycles[this.paint[last - 1]] -= Math.max(0, this.end[last - 1] - to);
  }

  private addSegments(first: number, last: number, cycles: Float64Array): void {
    const { begin, end, paint } = this;
    for (let i = first; i < last; i++) cycles[paint[i]] += end[i] - begin[i];
  }
}
