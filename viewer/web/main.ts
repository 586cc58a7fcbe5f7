// The page of `wavesim view`.

import type { PageData, RunData } from "./data";
import { details } from "./details";
import { differences } from "./differences";
import { div, html } from "./dom";
import { gpuTab } from "./gpu";
import { header } from "./header";
import { addKeyboard } from "./keyboard";
import { Listing } from "./listing";
import { Run } from "./run";
import { State } from "./state";
import { summary } from "./summary";
import { type Tab, tabs } from "./tabs";
import { themeButton } from "./theme";
import { timelineTab } from "./timeline_tab";
import { unpackColumns, unpackData } from "./unpack";

function runName(runs: RunData[], index: number): string {
  const alike = runs.length > 1 && runs[0].measured === runs[1].measured;
  return alike ? "AB"[index] : runs[index].measured ? "Measured" : "Simulated";
}

function notesTab(runs: Run[]): HTMLElement {
  const sections = runs.flatMap(({ name, data }) => [
    html("h3", {}, [`${name}: ${data.input}`]),
    html(
      "ul",
      {},
      data.notes.map((note) => html("li", {}, [note])),
    ),
  ]);
  return div("scroller padded", ...sections);
}

function listTabs(state: State): Tab[] {
  const onGpu = state.runs.filter(({ data }) => data.workgroups.length > 0);
  const noted = state.runs.filter(({ data }) => data.notes.length > 0);
  const list = [{ name: "Timeline", build: () => timelineTab(state) }];
  if (state.runs.length > 1) list.push({ name: "Differences", build: () => differences(state) });
  if (onGpu.length > 0) list.push({ name: "Whole GPU", build: () => gpuTab(state, onGpu) });
  if (noted.length > 0) list.push({ name: "Assumptions", build: () => notesTab(noted) });
  return list;
}

const [unpacked, columns] = await Promise.all([unpackData(), unpackColumns()]);
const page = unpacked as PageData;
const state = new State(
  page.runs.map((run, i) => new Run(run, runName(page.runs, i), columns)),
  page.causes,
);
const listing = new Listing(state);
const title = [...new Set(page.runs.map(({ kernel, input }) => kernel || input))].join(" and ");
document.body.classList.add("viewer");
document.body.prepend(
  header(
    title,
    themeButton(() => state.emit("theme")),
    addKeyboard(state, listing),
  ),
  ...summary(state),
  html("main", {}, [div("stack", tabs(listTabs(state)), details(state)), listing.element]),
);
