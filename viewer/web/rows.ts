// Decides which rows the timeline has for a run, and builds their contents.

import { Counter } from "./counter";
import { type Cause, KINDS, type Kind, SLOT } from "./data";
import { sum } from "./numbers";
import type { Run } from "./run";
import { Track } from "./track";
import type { Wave } from "./wave";

/** The names of the colours that a track's paints index: kinds of instruction, then causes of stalls. */
export const palette = (causes: Cause[]): string[] => [...KINDS, ...causes.map(({ name }) => name)];
export const FIRST_STALL_PAINT = KINDS.length;

interface RowBase {
  label: string;
  height: number;
  /** Whether it starts another SIMD. */
  opensGroup?: boolean;
}

export interface TrackRow extends RowBase {
  track: Track;
  /** For a wave slot: the waves that used it, in turn. A unit's row has none. */
  waves: Wave[];
}

export interface CounterRow extends RowBase {
  counter: Counter;
  kind: Kind;
}

export type Row = TrackRow | CounterRow;

const UNITS: { label: string; kind: Kind; height: number }[] = [
  { label: "MFMA", kind: "mfma", height: 26 },
  { label: "VALU", kind: "valu", height: 16 },
  { label: "LDS", kind: "lds", height: 16 },
  { label: "Memory", kind: "memory", height: 16 },
];

const COUNTERS: { label: string; kinds: Kind[] }[] = [
  { label: "vmcnt", kinds: ["memory"] },
  { label: "lgkmcnt", kinds: ["lds", "scalar"] },
];

const HEIGHTS = { focusedSlot: 26, otherSlot: 16, counter: 22 };

function groupedBy(waves: Wave[], key: "simd" | "slot"): [number, Wave[]][] {
  return [...Map.groupBy(waves, ({ data }) => data[key])].sort(([a], [b]) => a - b);
}

export class RowBuilder {
  private readonly tracks = new Map<string, Track>();
  private readonly kinds: Uint8Array;

  constructor(
    private readonly run: Run,
    private readonly paints: string[],
  ) {
    this.kinds = Uint8Array.from(run.data.code, ({ kind }) => KINDS.indexOf(kind));
  }

  /** The SIMD of `focused` in full; then, if asked, the waves of the compute unit's other SIMDs. */
  rows(focused: Wave, withOthers: boolean): Row[] {
    const neighbours = this.run.neighbours(focused);
    const own = neighbours.filter(({ data }) => data.simd === focused.data.simd);
    const others = groupedBy(withOthers ? neighbours : [], "simd").filter(
      ([simd]) => simd !== focused.data.simd,
    );
    return [
      ...UNITS.map(({ label, kind, height }) => ({
        label,
        height,
        track: this.cached(kind, own, () => this.unitTrack(kind, own)),
        waves: [],
      })).filter(({ track }) => track.begin.length > 0),
      ...this.slotRows(own, HEIGHTS.focusedSlot),
      ...COUNTERS.map(({ label, kinds }) => ({
        label,
        height: HEIGHTS.counter,
        counter: new Counter(focused, this.run.data.code, kinds),
        kind: kinds[0],
      })).filter(({ counter }) => counter.used),
      ...others.flatMap(([, waves]) =>
        this.slotRows(waves, HEIGHTS.otherSlot).map((row, i) => ({ ...row, opensGroup: i === 0 })),
      ),
    ];
  }

  private slotRows(simd: Wave[], height: number): TrackRow[] {
    return groupedBy(simd, "slot").map(([slot, unordered]) => {
      const waves = unordered.toSorted((a, b) => a.data.begin - b.data.begin);
      const track = this.cached("slot", waves, () => this.slotTrack(waves));
      return { label: `SIMD ${waves[0].data.simd} wave ${slot}`, height, track, waves };
    });
  }

  private cached(name: string, waves: Wave[], build: () => Track): Track {
    const key = `${name} ${this.run.waves.indexOf(waves[0])}`;
    const track = this.tracks.get(key) ?? build();
    this.tracks.set(key, track);
    return track;
  }

  private slotTrack(waves: Wave[]): Track {
    const track = new Track(sum(waves.map(({ data }) => 3 * data.count + 1)), this.paints.length);
    for (const wave of waves) {
      const number = this.run.waves.indexOf(wave);
      for (let i = 0; i < wave.data.count; i++) {
        const issue = wave.issue[i];
        const attempt = issue - wave.stall[i];
        track.add(wave.ready(i), attempt, FIRST_STALL_PAINT + wave.idleCause(i), number, i);
        track.add(attempt, issue, FIRST_STALL_PAINT + wave.stallCause(i), number, i);
        track.add(issue, issue + SLOT, this.kinds[wave.instruction[i]], number, i);
      }
      const { count, drain } = wave.data;
      track.add(wave.end - drain, wave.end, this.paints.indexOf("memory_wait"), number, count - 1);
    }
    return track.seal();
  }

  /** Merges the waves' instructions of one kind by time. */
  private unitTrack(kind: Kind, waves: Wave[]): Track {
    const paint = KINDS.indexOf(kind);
    const track = new Track(sum(waves.map(({ data }) => data.count)), this.paints.length);
    const seek = (wave: Wave, from: number): number => {
      let index = from;
      while (index < wave.data.count && this.kinds[wave.instruction[index]] !== paint) index++;
      return index;
    };
    const cursors = waves
      .map((wave) => ({ wave, number: this.run.waves.indexOf(wave), index: seek(wave, 0) }))
      .filter(({ wave, index }) => index < wave.data.count)
      .sort((a, b) => a.wave.data.begin - b.wave.data.begin);
    while (cursors.length > 0) {
      let next = cursors[0];
      for (const cursor of cursors) {
        if (cursor.wave.data.begin > next.wave.issue[next.index]) break;
        if (cursor.wave.issue[cursor.index] < next.wave.issue[next.index]) next = cursor;
      }
      const { wave, number, index } = next;
      const length = this.run.data.code[wave.instruction[index]].matrix || SLOT;
      track.add(wave.issue[index], wave.issue[index] + length, paint, number, index);
      next.index = seek(wave, index + 1);
      if (next.index === wave.data.count) cursors.splice(cursors.indexOf(next), 1);
    }
    return track.seal();
  }
}
