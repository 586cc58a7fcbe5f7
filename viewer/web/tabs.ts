import { button, div, html } from "./dom";

export interface Tab {
  name: string;
  /** Called when the tab is first shown. */
  build: () => HTMLElement;
}

export function tabs(list: Tab[]): HTMLElement {
  const panels = list.map(({ name }) => html("div", { role: "tabpanel", "aria-label": name }));
  const buttons = list.map(({ name }, i) => button(name, () => show(i), { role: "tab" }));
  const show = (chosen: number): void => {
    panels.forEach((panel, i) => (panel.hidden = i !== chosen));
    buttons.forEach((one, i) => one.setAttribute("aria-selected", String(i === chosen)));
    if (!panels[chosen].firstChild) panels[chosen].append(list[chosen].build());
  };
  show(0);
  return div("panel tabs", html("div", { role: "tablist" }, buttons), ...panels);
}
