// The keys, and the dialog that lists them.

import { button, html, table } from "./dom";
import type { Listing } from "./listing";
import type { State } from "./state";

const ZOOM = 1.5;
/** As a share of the view. */
const PAN = 0.15;

interface Binding {
  label: string;
  does: string;
  /** By KeyboardEvent.key, in lower case. */
  keys?: Record<string, () => void>;
}

function bindings(state: State, listing: Listing, showHelp: () => void): Binding[] {
  const pan = (share: number): void => state.pan(share * (state.view.to - state.view.from));
  const zoom = (factor: number): void => {
    const { selection, view } = state;
    const time =
      selection?.event &&
      selection.event.wave.issue[selection.event.index] - state.origin(state.focusOf(selection.run));
    state.zoom(factor, time !== undefined && time >= view.from && time <= view.to ? time : undefined);
  };
  return [
    { label: "W  S, wheel", does: "Zoom in and out", keys: { w: () => zoom(1 / ZOOM), s: () => zoom(ZOOM) } },
    { label: "A  D, drag", does: "Pan", keys: { a: () => pan(-PAN), d: () => pan(PAN) } },
    { label: "Shift + drag", does: "Measure cycles" },
    {
      label: ",  .",
      does: "Previous and next iteration",
      keys: { ",": () => state.stepIteration(-1), ".": () => state.stepIteration(1) },
    },
    {
      label: "F  0",
      does: "Fit the iteration, or the whole run",
      keys: { f: () => state.fitIteration(), 0: () => state.fitRun() },
    },
    {
      label: "↑  ↓",
      does: "Previous and next instruction",
      keys: { arrowup: () => listing.step(-1), arrowdown: () => listing.step(1) },
    },
    {
      label: "/",
      does: "Search; Enter goes to the next find",
      keys: { "/": () => listing.searchBox.focus() },
    },
    { label: "Esc", does: "Clear the selection", keys: { escape: () => state.select(undefined) } },
    { label: "?", does: "Show these keys", keys: { "?": showHelp } },
  ];
}

/** Returns the button that opens the list of keys. */
export function addKeyboard(state: State, listing: Listing): HTMLElement {
  const dialog = html("dialog", { class: "panel padded" });
  const showHelp = (): void => dialog.showModal();
  const list = bindings(state, listing, showHelp);
  const rows = list.map(({ label, does }) => [html("kbd", {}, [label]), does]);
  dialog.append(
    table(["Keys", ""], rows),
    button("Close", () => dialog.close()),
  );
  document.body.append(dialog);

  const actions = new Map(list.flatMap(({ keys = {} }) => Object.entries(keys)));
  document.addEventListener("keydown", (event) => {
    const typing =
      event.target instanceof HTMLInputElement ||
      (event.target instanceof HTMLSelectElement && event.key.length > 1);
    const action = actions.get(event.key.toLowerCase());
    if (!action || typing || dialog.open || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
  return button("?", showHelp, { "aria-label": "Show the keys", title: "Keys" });
}
