import type { Breakdown, Cost, Finding, RunData, Step } from "./data";
import { largest, sum } from "./numbers";
import { Wave } from "./wave";

export const stalled = (cycles: Breakdown): number => sum(cycles) - cycles[0];

/** The largest cause of stalls; 0 if there is no stall. */
export function worstCause(cycles: Breakdown): number {
  const most = largest(cycles.slice(1));
  return most > 0 ? cycles.indexOf(most, 1) : 0;
}

function byInstruction<T extends { instruction: number }>(items: readonly T[] = []): Map<number, T> {
  return new Map(items.map((item) => [item.instruction, item]));
}

/** One run, with look-ups by instruction. */
export class Run {
  readonly waves: Wave[];
  readonly end: number;
  readonly steps: Map<number, Step>;
  readonly mfmaIdle: Map<number, Cost>;
  /** For each wait, the loads and stores that it is the first to need finished. */
  readonly covered = new Map<number, Set<number>>();
  private readonly totals: Map<number, Cost>;

  /** `name` tells it from the other run of a pair. */
  constructor(
    readonly data: RunData,
    readonly name: string,
    columns: Int32Array,
  ) {
    this.waves = data.waves.map((wave) => new Wave(wave, columns));
    this.end = largest(this.waves.map((wave) => wave.end));
    this.steps = byInstruction(data.profile.loop?.steps);
    this.mfmaIdle = byInstruction(data.profile.loop?.mfmaIdleByInstruction);
    this.totals = byInstruction(data.profile.instructions);
    for (const one of data.code) {
      if (one.target >= 0) one.text = one.text.replace(/L\d+$/, `line ${this.line(one.target)}`);
    }
    const lastWait = new Int32Array(data.code.length).fill(-1);
    for (const wave of this.waves) this.addCovered(wave, lastWait);
  }

  /** From the steady iterations for an instruction of the main loop, else from the whole run. */
  cost(instruction: number): Cost | undefined {
    return this.steps.get(instruction) ?? this.totals.get(instruction);
  }

  /** The mean stall before one execution. */
  stall(instruction: number): number {
    const cost = this.cost(instruction);
    return cost && cost.executions > 0 ? stalled(cost.cycles) / cost.executions : 0;
  }

  /** The line in the user's file, or the instruction's place in a generated kernel. */
  line(instruction: number): number {
    return this.data.code[instruction].line;
  }

  findingsAt(instruction: number): Finding[] {
    return this.data.findings.filter((finding) => finding.instructions.includes(instruction));
  }

  /** The waves that ran on the same compute unit as `wave`. */
  neighbours(wave: Wave): Wave[] {
    return this.waves.filter(({ data }) => data.engine === wave.data.engine && data.cu === wave.data.cu);
  }

  /** The waves that took turns in the place of `wave`, which may be of another run. */
  inSlotOf(wave: Wave): Wave[] {
    const keys = ["engine", "simd", "slot"] as const;
    return this.waves.filter(({ data }) => keys.every((key) => data[key] === wave.data[key]));
  }

  private addCovered(wave: Wave, lastWait: Int32Array): void {
    for (let i = 0; i < wave.data.count; i++) {
      const index = wave.coveringWait(i);
      if (index < 0) continue;
      const load = wave.instruction[i];
      const wait = wave.instruction[index];
      if (lastWait[load] === wait) continue;
      lastWait[load] = wait;
      this.covered.set(wait, (this.covered.get(wait) ?? new Set<number>()).add(load));
    }
  }
}
