// Builds elements. Strings become text nodes, never markup.

export type Child = Node | string | false;
type Attributes = Record<string, string | number>;

function fill<E extends Element>(element: E, attributes: Attributes, children: readonly Child[]): E {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  setChildren(element, children);
  return element;
}

export function setChildren(element: Element, children: readonly Child[]): void {
  element.replaceChildren();
  for (const child of children) if (child !== false) element.append(child);
}

export function html<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  attributes: Attributes = {},
  children: readonly Child[] = [],
): HTMLElementTagNameMap[K] {
  return fill(document.createElement(tag), attributes, children);
}

export function svg<K extends keyof SVGElementTagNameMap>(
  tag: K,
  attributes: Attributes = {},
  children: readonly Child[] = [],
): SVGElementTagNameMap[K] {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export const div = (name: string, ...children: Child[]): HTMLDivElement =>
  html("div", { class: name }, children);

export const span = (name: string, ...children: Child[]): HTMLSpanElement =>
  html("span", { class: name }, children);

export function button(label: Child, action: () => void, attributes: Attributes = {}): HTMLButtonElement {
  const element = html("button", { type: "button", ...attributes }, [label]);
  element.addEventListener("click", action);
  return element;
}

/** A heading that starts with ">" stands over numbers, and is aligned as they are. */
export function table(headings: readonly string[], rows: readonly Child[][]): HTMLTableElement {
  const align = (column: number): Attributes => (headings[column].startsWith(">") ? { class: "number" } : {});
  const head = headings.map((text, column) => html("th", align(column), [text.replace(/^>/, "")]));
  const body = rows.map((cells) =>
    html(
      "tr",
      {},
      cells.map((cell, column) => html("td", align(column), [cell])),
    ),
  );
  return html("table", {}, [html("thead", {}, [html("tr", {}, head)]), html("tbody", {}, body)]);
}

/** Clears a canvas and fits it to its box, for drawing in CSS pixels. */
export function freshContext(canvas: HTMLCanvasElement): CanvasRenderingContext2D {
  const context = canvas.getContext("2d");
  if (!context) throw new Error("This browser cannot draw on a canvas.");
  const width = Math.round(canvas.clientWidth * devicePixelRatio);
  const height = Math.round(canvas.clientHeight * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}
