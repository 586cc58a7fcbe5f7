import { SLOT, type Iteration, type WaveData } from "./data";

export interface Span {
  from: number;
  to: number;
}

/** The issues of one wave, as columns. Times count from the start of its compute unit's first wave. */
export class Wave {
  readonly instruction: Int32Array;
  readonly issue: Float64Array;
  /** Cycles before the issue in which the instruction was offered and refused. */
  readonly stall: Int32Array;
  /** Cycles from the issue for which it was in flight. */
  readonly flight: Int32Array;
  private readonly causes: Int32Array;
  private readonly blockerDistance: Int32Array;
  private readonly waitDistance: Int32Array;

  constructor(
    readonly data: WaveData,
    columns: Int32Array,
  ) {
    const { offset, count } = data;
    const column = (n: number): Int32Array => columns.subarray(offset + n * count, offset + (n + 1) * count);
    const idle = column(1);
    this.instruction = column(0);
    this.stall = column(2);
    this.causes = column(3);
    this.flight = column(4);
    this.blockerDistance = column(5);
    this.waitDistance = column(6);
    this.issue = new Float64Array(count);
    for (let i = 0; i < count; i++) {
      if (i > 0) this.instruction[i] += this.instruction[i - 1];
      this.issue[i] = this.ready(i) + idle[i] + this.stall[i];
    }
  }

  /** The first cycle at which issue `index` could have happened. */
  ready(index: number): number {
    return index === 0 ? this.data.begin : this.issue[index - 1] + SLOT;
  }

  get end(): number {
    return this.ready(this.data.count) + this.data.drain;
  }

  idleCause(index: number): number {
    return this.causes[index] >> 8;
  }

  stallCause(index: number): number {
    return this.causes[index] & 0xff;
  }

  /** For a wait that blocked: the issue that released it. Otherwise -1. */
  blocker(index: number): number {
    return this.blockerDistance[index] === 0 ? -1 : index - this.blockerDistance[index];
  }

  /** For a load or store: the first wait that needs it finished. Otherwise -1. */
  coveringWait(index: number): number {
    return this.waitDistance[index] === 0 ? -1 : index + this.waitDistance[index];
  }

  span([begin, end]: Iteration): Span {
    return { from: this.ready(begin), to: this.ready(end) };
  }

  /** The iteration's place among all, from 1, counting those that the simulation skipped. */
  iterationNumber(iteration: number): number {
    const [begin] = this.data.iterations[iteration];
    return this.data.skips.reduce(
      (n, skip) => n + (skip.before <= begin ? skip.iterations : 0),
      iteration + 1,
    );
  }
}
