// Light and dark. Every colour is a variable of style.css, which canvases look up here.

import { button } from "./dom";

const colours = new Map<string, string>();

/** The value of the variable `--name`, as "#rrggbb". */
export function colour(name: string): string {
  let value = colours.get(name);
  if (value === undefined) {
    value = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
    colours.set(name, value);
  }
  return value;
}

/** Starts with the system's theme, and returns the button that switches it. */
export function themeButton(onChange?: () => void): HTMLButtonElement {
  const classes = document.documentElement.classList;
  classes.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
  const toggle = (): void => {
    classes.toggle("dark");
    colours.clear();
    onChange?.();
  };
  return button("◐", toggle, { "aria-label": "Switch between light and dark", title: "Light or dark" });
}
