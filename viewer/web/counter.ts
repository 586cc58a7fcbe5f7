import type { Instruction, Kind } from "./data";
import { countUpTo } from "./numbers";
import type { Wave } from "./wave";

/** Rising times, with the sum of the cycles that have passed since each. */
class Steps {
  readonly times: Float64Array;
  private readonly sums: Float64Array;

  constructor(times: number[]) {
    this.times = Float64Array.from(times).sort();
    this.sums = new Float64Array(times.length + 1);
    this.times.forEach((time, i) => (this.sums[i + 1] = this.sums[i] + time));
  }

  integral(time: number): number {
    const count = countUpTo(this.times, time);
    return count * time - this.sums[count];
  }
}

/** How many instructions of some kinds one wave has in flight, over time. */
export class Counter {
  readonly used: boolean;
  private readonly starts: Steps;
  private readonly ends: Steps;

  constructor(wave: Wave, code: Instruction[], kinds: Kind[]) {
    const counted = code.map(({ kind }) => kinds.includes(kind));
    const starts: number[] = [];
    const ends: number[] = [];
    for (let i = 0; i < wave.data.count; i++) {
      if (wave.flight[i] === 0 || !counted[wave.instruction[i]]) continue;
      starts.push(wave.issue[i]);
      ends.push(wave.issue[i] + wave.flight[i]);
    }
    this.starts = new Steps(starts);
    this.ends = new Steps(ends);
    this.used = starts.length > 0;
  }

  mean(from: number, to: number): number {
    const integral = (time: number): number => this.starts.integral(time) - this.ends.integral(time);
    return (integral(to) - integral(from)) / (to - from);
  }
}
