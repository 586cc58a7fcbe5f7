// The whole GPU: workgroups over compute units and time.

import type { Workgroup } from "./data";
import { div, freshContext, html, span } from "./dom";
import { clamp, largest, percent, plural, sum, whole } from "./numbers";
import type { Run } from "./run";
import { drawRuler, RULER_HEIGHT, Scale } from "./scale";
import type { State } from "./state";
import { colour } from "./theme";
import { addTooltip } from "./tooltip";

const AXIS_WIDTH = 52;
const TALLEST_ROW = 22;
const TALLEST_CHART = 608;

/** `lane` tells apart the workgroups that share a compute unit; `turn` counts those before it in its lane. */
interface Placed {
  id: number;
  cu: number;
  begin: number;
  end: number;
  lane: number;
  turn: number;
}

interface Layout {
  placed: Placed[];
  cus: number;
  lanes: number;
}

function place(workgroups: Workgroup[]): Placed[] {
  const lanesOf = new Map<number, { end: number; turns: number }[]>();
  return workgroups
    .toSorted(([, , first], [, , second]) => first - second)
    .map(([id, cu, begin, end]) => {
      const lanes = lanesOf.get(cu) ?? [];
      lanesOf.set(cu, lanes);
      const free = lanes.findIndex((lane) => lane.end <= begin);
      const lane = free >= 0 ? free : lanes.push({ end, turns: 0 }) - 1;
      lanes[lane].end = end;
      return { id, cu, begin, end, lane, turn: lanes[lane].turns++ };
    });
}

function layOut({ data }: Run): Layout {
  const placed = place(data.workgroups);
  return {
    placed,
    cus: Math.max(data.computeUnits, 1 + largest(placed.map(({ cu }) => cu))),
    lanes: 1 + largest(placed.map(({ lane }) => lane)),
  };
}

function caption(state: State, run: Run, { placed, cus, lanes }: Layout): HTMLElement {
  const last = largest(placed.map(({ end }) => end));
  const filled = sum(placed.map(({ begin, end }) => end - begin)) / (last * cus * lanes);
  const used = new Set(placed.map(({ cu }) => cu)).size;
  const where = run.data.measured
    ? `the ${plural(cus, "CU")} of the traced shader engines`
    : `${used < cus ? `${used} of ` : ""}${plural(cus, "CU")}`;
  return html("p", {}, [
    state.runs.length > 1 && html("b", {}, [`${run.name}: `]),
    `${plural(placed.length, "workgroup")} on ${where}, ${lanes} at a time on each, in ${whole(last)} cycles. `,
    span("muted", `${percent(1 - filled)} of the room stays empty.`),
    placed.some(({ turn }) => turn > 0) && span("muted", " Shades alternate from one workgroup to the next."),
  ]);
}

function chart(state: State, run: Run, length: number): HTMLElement {
  const layout = layOut(run);
  const { placed, cus, lanes } = layout;
  const canvas = html("canvas", { role: "img", "aria-label": "Workgroups over compute units and time" });
  const scale = (): Scale => new Scale(0, length, canvas.clientWidth - AXIS_WIDTH);
  const pitch = (): number => Math.min(TALLEST_ROW, (canvas.clientHeight - RULER_HEIGHT) / cus);

  const draw = (): void => {
    if (canvas.clientWidth === 0) return;
    const context = freshContext(canvas);
    const [time, row] = [scale(), pitch()];
    const labelEvery = 2 ** Math.max(0, Math.ceil(Math.log2(20 / row)));
    context.fillStyle = colour("muted");
    for (let cu = 0; cu < cus; cu += labelEvery)
      context.fillText(`CU ${cu}`, 0, RULER_HEIGHT + cu * row + Math.max(row / 2, 5));
    context.translate(AXIS_WIDTH, 0);
    drawRuler(context, time, RULER_HEIGHT + cus * row - 4);
    const y = (cu: number, lane: number): number => Math.round(RULER_HEIGHT + (cu + lane / lanes) * row);
    for (const { cu, begin, end, lane, turn } of placed) {
      const [width, height] = [time.x(end) - time.x(begin), y(cu, lane + 1) - y(cu, lane)];
      context.fillStyle = colour(turn % 2 === 0 ? "mfma" : "arbitration");
      context.fillRect(
        time.x(begin),
        y(cu, lane),
        width > 6 ? width - 1 : width,
        height > 3 ? height - 1 : height,
      );
    }
  };
  state.on(["theme"], draw);
  new ResizeObserver(draw).observe(canvas);
  addTooltip(canvas, ({ offsetX, offsetY }) => {
    const at = (offsetY - RULER_HEIGHT) / pitch();
    const [cycle, lane] = [
      scale().cycle(offsetX - AXIS_WIDTH),
      clamp(Math.floor((at % 1) * lanes), 0, lanes - 1),
    ];
    const hit = placed.find(
      (one) => one.cu === Math.floor(at) && one.lane === lane && one.begin <= cycle && cycle < one.end,
    );
    if (!hit) return [];
    const { id, cu, begin, end } = hit;
    return [
      `Workgroup ${run.data.measured ? "" : `${id} `}on CU ${cu}`,
      `${plural(end - begin, "cycle")} from cycle ${whole(begin)}`,
    ];
  });

  const style = `height: ${RULER_HEIGHT + Math.min(cus * TALLEST_ROW, TALLEST_CHART)}px`;
  return div("chart", caption(state, run, layout), html("div", { class: "canvas-box", style }, [canvas]));
}

/** The runs share one time axis. */
export function gpuTab(state: State, runs: Run[]): HTMLElement {
  const length = largest(runs.flatMap(({ data }) => data.workgroups.map(([, , , end]) => end)));
  return div("gpu padded", ...runs.map((run) => chart(state, run, length)));
}
