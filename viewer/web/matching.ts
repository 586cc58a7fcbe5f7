// What corresponds to what in two runs.

import type { Instruction } from "./data";
import type { Run } from "./run";
import type { Wave } from "./wave";

export function sameCode(a: Run, b: Run): boolean {
  const [first, second] = [a.data.code, b.data.code];
  return first.length === second.length && first.every(({ text }, i) => text === second[i].text);
}

/** The wave of `to` that has the same place, and the same turn in it, as `wave` has in `from`. */
export function matchWave(wave: Wave, from: Run, to: Run): Wave | undefined {
  return to.inSlotOf(wave).at(from.inSlotOf(wave).indexOf(wave));
}

const opcode = ({ text }: Instruction): string => text.split(" ")[0];

/** From the surest sign that two instructions are one to the weakest. An empty key matches nothing. */
const KEYS: ((instruction: Instruction) => string)[] = [
  (one) => `${one.text}\n${one.source}`,
  (one) => one.source && `${opcode(one)}\n${one.source}`,
  (one) => one.text,
  (one) => (one.kind === "branch" ? opcode(one) : ""),
];

/** Maps instructions of `a`'s main loop to those of `b`'s, which may be in another order; without loops, all. */
export function matchInstructions(a: Run, b: Run): Map<number, number> {
  if (sameCode(a, b)) return new Map(a.data.code.map((_, i) => [i, i]));
  const inLoop = a.steps.size > 0 && b.steps.size > 0;
  const compared = (run: Run): Iterable<number> => (inLoop ? run.steps : run.data.code).keys();
  const matches = new Map<number, number>();
  const unmatched = new Set(compared(b));
  for (const key of KEYS) {
    const candidates = Map.groupBy(unmatched, (i) => key(b.data.code[i]));
    candidates.delete("");
    for (const instruction of compared(a)) {
      if (matches.has(instruction)) continue;
      const partner = candidates.get(key(a.data.code[instruction]))?.shift();
      if (partner === undefined) continue;
      matches.set(instruction, partner);
      unmatched.delete(partner);
    }
  }
  return matches;
}
