import { div, setChildren } from "./dom";

const GAP = 14;

/** Shows the lines that `describe` gives for the pointer's place over `target`; the first is a heading. */
export function addTooltip(target: Element, describe: (event: MouseEvent) => string[]): void {
  const tip = div("tooltip");
  tip.hidden = true;
  document.body.append(tip);
  target.addEventListener("pointerleave", () => (tip.hidden = true));
  target.addEventListener("pointermove", (event) => {
    if (!(event instanceof MouseEvent)) return;
    const lines = event.buttons === 0 ? describe(event) : [];
    tip.hidden = lines.length === 0;
    setChildren(
      tip,
      lines.map((line) => div("", line)),
    );
    const below = event.clientY + GAP + tip.offsetHeight < innerHeight;
    tip.style.left = `${Math.min(event.clientX + GAP, innerWidth - tip.offsetWidth - GAP)}px`;
    tip.style.top = `${below ? event.clientY + GAP : event.clientY - GAP - tip.offsetHeight}px`;
  });
}
