// The page of `wavesim compare --html`: simulated against measured, on logarithmic axes.

import { button, div, html, span, svg, table } from "./dom";
import { header } from "./header";
import { largest, median, percent, signed, significant, smallest, sum, whole } from "./numbers";
import { themeButton } from "./theme";
import { addTooltip } from "./tooltip";
import { unpackData } from "./unpack";

interface Point {
  label: string;
  measured: number;
  simulated: number;
  detail: string;
}

interface ScatterData {
  title: string;
  unit: string;
  points: Point[];
}

const SIZE = 600;
const MARGIN = { left: 68, bottom: 44, other: 10 };
/** The band around the diagonal. */
const TOLERANCE = 0.1;
const WORST_ROWS = 50;

const error = ({ measured, simulated }: Point): number => simulated / measured - 1;

function ticks(least: number, most: number): number[] {
  const decades = Math.log10(most / least);
  const factors = decades > 3 ? [1] : decades > 1 ? [1, 2, 5] : [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8];
  const values: number[] = [];
  for (let power = 10 ** Math.floor(Math.log10(least)); power <= most; power *= 10) {
    values.push(...factors.map((factor) => factor * power));
  }
  return values.filter((value) => value >= least && value <= most);
}

function plot({ unit, points }: ScatterData): { element: SVGElement; dots: SVGElement[] } {
  const values = points.flatMap(({ measured, simulated }) => [measured, simulated]);
  const [least, most] = [smallest(values) / 1.25, largest(values) * 1.25];
  const x = (value: number): number => (SIZE * Math.log(value / least)) / Math.log(most / least);
  const y = (value: number): number => SIZE - x(value);
  const [above, below] = [x(least * (1 + TOLERANCE)), x(least / (1 - TOLERANCE))];
  const radius = points.length > 500 ? 2.2 : 3.5;
  const dots = points.map((point) => {
    const name = Math.abs(error(point)) > TOLERANCE ? "dot far" : "dot";
    return svg("circle", { class: name, cx: x(point.measured), cy: y(point.simulated), r: radius });
  });
  const viewBox = [
    -MARGIN.left,
    -MARGIN.other,
    SIZE + MARGIN.left + 3 * MARGIN.other,
    SIZE + MARGIN.bottom + MARGIN.other,
  ];
  const element = svg(
    "svg",
    { class: "plot", viewBox: viewBox.join(" "), role: "img", "aria-label": "Simulated against measured" },
    [
      svg("path", {
        class: "tolerance",
        d: `M0 ${SIZE}v${-above}L${SIZE - above} 0H${SIZE}v${below}L${below} ${SIZE}z`,
      }),
      ...ticks(least, most).flatMap((value) => [
        svg("path", { class: "grid", d: `M${x(value)} 0V${SIZE}M0 ${y(value)}H${SIZE}` }),
        svg("text", { x: x(value), y: SIZE + 16, "text-anchor": "middle" }, [significant(value)]),
        svg("text", { x: -6, y: y(value) + 4, "text-anchor": "end" }, [significant(value)]),
      ]),
      svg("path", { class: "grid", d: `M0 0H${SIZE}V${SIZE}H0z` }),
      svg("path", { class: "diagonal", d: `M0 ${SIZE}L${SIZE} 0` }),
      svg("text", { x: SIZE / 2, y: SIZE + 38, "text-anchor": "middle" }, [`Measured (${unit})`]),
      svg("text", { x: -SIZE / 2, y: 12 - MARGIN.left, transform: "rotate(-90)", "text-anchor": "middle" }, [
        `Simulated (${unit})`,
      ]),
      ...dots,
    ],
  );
  addTooltip(element, ({ target }) => {
    const index = dots.findIndex((dot) => dot === target);
    if (index < 0) return [];
    const { label, measured, simulated, detail } = points[index];
    const times = `measured ${significant(measured)}, simulated ${significant(simulated)} ${unit}`;
    return [label, `${times}: ${signed(error(points[index]), percent)}`, detail];
  });
  return { element, dots };
}

function figures(points: Point[]): HTMLElement {
  const sizes = points.map((point) => Math.abs(error(point)));
  const list = [
    [whole(points.length), "rows"],
    [percent(sum(sizes) / sizes.length), "mean error"],
    [percent(median(sizes)), "median error"],
    [
      percent(sizes.filter((size) => size <= TOLERANCE).length / sizes.length),
      `within ${100 * TOLERANCE}%, the shaded band`,
    ],
  ];
  return html("section", { class: "panel summary" }, [
    div("figures", ...list.map(([value, label]) => div("figure", div("value", value), div("", label)))),
  ]);
}

function worstRows(points: Point[], dots: SVGElement[]): HTMLElement {
  const worst = [...points.keys()].sort((a, b) => Math.abs(error(points[b])) - Math.abs(error(points[a])));
  const choose = (chosen: number): void =>
    dots.forEach((dot, i) => dot.classList.toggle("chosen", i === chosen));
  const rows = worst.slice(0, WORST_ROWS).map((i) => [
    button(span("", points[i].label, span("muted", ` ${points[i].detail}`)), () => choose(i), {
      class: "link",
      title: points[i].detail,
    }),
    significant(points[i].measured),
    significant(points[i].simulated),
    signed(error(points[i]), percent),
  ]);
  return html("section", { class: "panel" }, [
    div("toolbar", html("h2", {}, ["Largest errors"])),
    div("scroller padded", table(["Row", ">Measured", ">Simulated", ">Error"], rows)),
  ]);
}

const data = (await unpackData()) as ScatterData;
document.body.classList.add("scatter");
document.body.prepend(header(data.title, themeButton()));
if (data.points.length === 0) {
  document.body.append(div("panel padded", "No row has both a measured and a simulated value."));
} else {
  const { element, dots } = plot(data);
  document.body.append(
    figures(data.points),
    html("main", {}, [div("panel padded", element), worstRows(data.points, dots)]),
  );
}
