// The lanes of one LDS access on the banks: a band for each phase, in which lanes that share a bank stack up.

import type { LdsAccess } from "./data";
import { div, html, svg } from "./dom";
import { largest, plural, ranges } from "./numbers";

const DWORD = 4;
const WIDTH = 768;
const LABEL_WIDTH = 52;
const CELL_HEIGHT = 13;
const PHASE_GAP = 3;

/** Lanes that want the same dwords, which one read serves. `depth` is how many others it lies on. */
interface Cell {
  lanes: number[];
  bank: number;
  dwords: number;
  depth: number;
}

function cellsOf(access: LdsAccess, phase: number): Cell[] {
  const lanes = [...access.addresses.keys()].filter(
    (i) => access.addresses[i] >= 0 && access.phases[i] === phase,
  );
  const dwords = Math.max(1, Math.ceil(access.laneBytes / DWORD));
  const depths = new Array<number>(access.banks + dwords).fill(0);
  return [...Map.groupBy(lanes, (lane) => Math.floor(access.addresses[lane] / DWORD))].map(
    ([dword, sharing]) => {
      const bank = dword % access.banks;
      const depth = largest(depths.slice(bank, bank + dwords));
      depths.fill(depth + 1, bank, bank + dwords);
      return { lanes: sharing, bank, dwords, depth };
    },
  );
}

function drawCell(access: LdsAccess, { lanes, bank, dwords, depth }: Cell, top: number): SVGElement {
  const pitch = WIDTH / access.banks;
  const [x, y, width] = [LABEL_WIDTH + bank * pitch, top + depth * CELL_HEIGHT, dwords * pitch];
  return svg("g", { class: depth > 0 ? "lane late" : "lane" }, [
    svg("title", {}, [`lane ${lanes.join(", ")}: byte ${access.addresses[lanes[0]]}, bank ${bank}`]),
    svg("rect", { x, y, width: width - 1, height: CELL_HEIGHT - 1, rx: 2 }),
    svg("text", { x: x + width / 2, y: y + CELL_HEIGHT / 2 }, [`${lanes[0]}${lanes.length > 1 ? "+" : ""}`]),
  ]);
}

export function bankDiagram(access: LdsAccess): HTMLElement {
  const parts: SVGElement[] = [svg("text", { class: "axis", x: 0, y: 6 }, ["bank"])];
  for (let bank = 0; bank < access.banks; bank += 4) {
    parts.push(
      svg("text", { class: "axis", x: LABEL_WIDTH + (bank * WIDTH) / access.banks, y: 6 }, [String(bank)]),
    );
  }
  let top = CELL_HEIGHT + PHASE_GAP;
  for (let phase = 0; phase <= largest(access.phases); phase++) {
    const cells = cellsOf(access, phase);
    const height = CELL_HEIGHT * (1 + largest([0, ...cells.map(({ depth }) => depth)]));
    parts.push(
      svg("text", { class: "axis", x: 0, y: top + CELL_HEIGHT / 2 }, [`phase ${phase}`]),
      svg("rect", { class: "band", x: LABEL_WIDTH, y: top, width: WIDTH, height: height - 1 }),
      ...cells.map((cell) => drawCell(access, cell, top)),
    );
    top += height + PHASE_GAP;
  }
  const verdict =
    access.cycles > access.idealCycles
      ? `Bank conflict: ${plural(access.cycles, "cycle")} in place of ${access.idealCycles}.` +
        (access.colliding.length > 1 ? ` Lanes ${ranges(access.colliding)} meet on one bank.` : "")
      : `No bank conflict: ${plural(access.cycles, "cycle")}.`;
  const viewBox = `0 0 ${LABEL_WIDTH + WIDTH} ${top}`;
  return div(
    "banks",
    html("p", {}, [verdict]),
    svg("svg", { viewBox, role: "img", "aria-label": "Lanes on banks" }, parts),
  );
}
