// The timeline with its controls and its key.

import { KINDS, type Kind } from "./data";
import { button, div, html, span } from "./dom";
import { whole } from "./numbers";
import { type State, iterationOf } from "./state";
import { Timeline } from "./timeline";
import { iterationStrip } from "./iteration_strip";
import type { Wave } from "./wave";
import { swatch } from "./widgets";

const KIND_NAMES: Record<Kind, string> = {
  mfma: "MFMA",
  valu: "VALU",
  lds: "LDS",
  memory: "memory",
  scalar: "scalar",
  branch: "branch",
  control: "control",
};

function iterationStepper(state: State): HTMLElement {
  const position = html("output", { class: "position" });
  const update = (): void => {
    const { wave, iteration } = state.focuses.find(iterationOf) ?? state.focuses[0];
    const count = wave.data.iterations.length;
    position.value =
      count === 0
        ? "No iterations"
        : `Iteration ${whole(wave.iterationNumber(iteration))} of ${whole(wave.iterationNumber(count - 1))}`;
  };
  state.on(["focus"], update);
  update();
  return div(
    "group",
    button("‹", () => state.stepIteration(-1), {
      "aria-label": "Previous iteration",
      title: "Previous iteration (,)",
    }),
    position,
    button("›", () => state.stepIteration(1), {
      "aria-label": "Next iteration",
      title: "Next iteration (.)",
    }),
    button("Fit", () => state.fitIteration(), { title: "Fit the iteration (F)" }),
  );
}

function waveChooser(state: State): HTMLElement {
  const [focus] = state.focuses;
  const { waves } = focus.run;
  const severalEngines = waves.some(({ data }) => data.engine !== waves[0].data.engine);
  const name = ({ data }: Wave): string =>
    `${severalEngines ? `SE ${data.engine} ` : ""}SIMD ${data.simd} wave ${data.slot}, from ${whole(data.begin)}`;
  const options = waves.map((wave) => html("option", {}, [name(wave)]));
  const chooser = html("select", { "aria-label": "The wave to follow" }, options);
  const update = (): void => {
    chooser.selectedIndex = waves.indexOf(focus.wave);
  };
  chooser.addEventListener("change", () => state.followWave(focus, waves[chooser.selectedIndex]));
  state.on(["focus"], update);
  update();
  return chooser;
}

function key({ runs, causes }: State): HTMLElement {
  const kinds = KINDS.filter((kind) => runs.some(({ data }) => data.code.some((one) => one.kind === kind)));
  const stalls = causes.filter((_, i) => i > 0 && runs.some(({ data }) => data.profile.stalls[i] > 0));
  return div(
    "key",
    span("muted", "Issued"),
    div(
      "",
      ...kinds.map((kind) => span("label", swatch(kind, "tall"), KIND_NAMES[kind])),
      span("muted hint", "Wheel zooms, click selects"),
    ),
    span("muted", "Stalled"),
    div(
      "",
      ...stalls.map(({ name, description }) =>
        html("span", { class: "label", title: description }, [swatch(name, "flat"), name.replace("_", " ")]),
      ),
    ),
  );
}

export function timelineTab(state: State): HTMLElement {
  const timeline = new Timeline(state);
  const looping = state.focuses.filter(({ run }) => run.data.profile.loop);
  const toolbar = div(
    "toolbar",
    looping.length > 0 && iterationStepper(state),
    button("Whole run", () => state.fitRun(), { title: "Fit the whole run (0)" }),
    waveChooser(state),
    timeline.range,
  );
  const cuts = state.runs.filter(({ data }) => data.cut).map(({ data }) => div("warning", data.cut));
  const strips = looping.map((focus) => iterationStrip(state, focus));
  return div("timeline-tab", toolbar, ...cuts, ...strips, div("scroller", timeline.element), key(state));
}
