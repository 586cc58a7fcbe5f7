// The shape of what page.cpp packs. The figures are explained in traces/profile.h.

export const KINDS = ["mfma", "valu", "lds", "memory", "scalar", "branch", "control"] as const;
export type Kind = (typeof KINDS)[number];

/** A wave can issue once in this many cycles. */
export const SLOT = 4;

export interface Cause {
  name: string;
  description: string;
}

/** Cycles by index in `PageData.causes`. The first is issuing; the others are stalls. */
export type Breakdown = number[];

export interface Instruction {
  text: string;
  kind: Kind;
  line: number;
  source: string;
  /** Cycles on the matrix core. */
  matrix: number;
  /** The instruction that a branch leads to, or -1. */
  target: number;
}

export interface Cost {
  instruction: number;
  executions: number;
  cycles: Breakdown;
}

export interface Step extends Cost {
  issue: number;
  waitedFor: number;
  hidden: number;
}

export interface Loop {
  iterations: number;
  cycles: number;
  instructions: number;
  mfmas: number;
  utilization: number;
  stalls: Breakdown;
  mfmaIdle: Breakdown;
  mfmaIdleByInstruction: Cost[];
  steps: Step[];
}

export interface Profile {
  wavesPerSimd: number;
  cycles: number;
  phases: [prologue: number, loop: number, epilogue: number];
  stalls: Breakdown;
  instructions: Cost[];
  sources: { source: string; cycles: Breakdown }[];
  loop: Loop | null;
}

export interface LdsAccess {
  instruction: number;
  cycles: number;
  idealCycles: number;
  banks: number;
  laneBytes: number;
  /** By lane; -1 for an inactive one. */
  addresses: number[];
  phases: number[];
  colliding: number[];
}

export interface Finding {
  kind: string;
  message: string;
  instructions: number[];
}

/** Issues [begin, end) of a wave. */
export type Iteration = [begin: number, end: number, steady: boolean];
export type Workgroup = [id: number, cu: number, begin: number, end: number];

export interface WaveData {
  engine: number;
  cu: number;
  simd: number;
  slot: number;
  begin: number;
  /** Cycles after its last instruction in which it waits for its stores. */
  drain: number;
  /** Where its columns start; each is `count` long. */
  offset: number;
  count: number;
  skips: { before: number; iterations: number }[];
  iterations: Iteration[];
}

export interface RunData {
  input: string;
  kernel: string;
  measured: boolean;
  facts: string[];
  notes: string[];
  cut: string;
  findings: Finding[];
  code: Instruction[];
  profile: Profile;
  lds: LdsAccess[];
  workgroups: Workgroup[];
  /** That the workgroups could have used; 0 if only those that they name. */
  computeUnits: number;
  waves: WaveData[];
  typical: { wave: number; iteration: number };
}

export interface PageData {
  causes: Cause[];
  runs: RunData[];
}
