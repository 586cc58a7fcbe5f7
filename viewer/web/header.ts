import { html, span } from "./dom";

/** The top line of a page. Also sets the window's title. */
export function header(title: string, ...buttons: HTMLElement[]): HTMLElement {
  document.title = `${title} · Wavesim`;
  return html("header", {}, [span("brand", "wavesim"), html("h1", { title }, [title]), ...buttons]);
}
