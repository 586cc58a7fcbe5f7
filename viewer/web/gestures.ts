// Turns the mouse's movements over a canvas into zooming, panning, measuring and clicks.

/** Places are in pixels from the canvas's top left. */
export interface Gestures {
  zoom(factor: number, x: number): void;
  pan(pixels: number): void;
  measure(fromX: number, toX: number): void;
  click(x: number, y: number): void;
}

const ZOOM_PER_PIXEL = 1.002;
const PIXELS_PER_LINE = 32;
/** A press that moves less than this is a click. */
const DRAG_THRESHOLD = 4;

export function addGestures(canvas: HTMLCanvasElement, on: Gestures): void {
  let press: { startX: number; lastX: number; measuring: boolean; dragged: boolean } | undefined;

  const wheel = (event: WheelEvent): void => {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      on.pan(unit * (event.deltaX || event.deltaY));
    else on.zoom(ZOOM_PER_PIXEL ** (unit * event.deltaY), event.offsetX);
  };
  canvas.addEventListener("wheel", wheel, { passive: false });
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener("pointerdown", ({ offsetX, shiftKey, button, pointerId }) => {
    press = { startX: offsetX, lastX: offsetX, measuring: shiftKey || button === 2, dragged: false };
    canvas.setPointerCapture(pointerId);
  });
  canvas.addEventListener("pointermove", ({ offsetX }) => {
    if (!press) return;
    press.dragged ||= Math.abs(offsetX - press.startX) >= DRAG_THRESHOLD;
    if (!press.dragged) return;
    if (press.measuring) on.measure(press.startX, offsetX);
    else on.pan(press.lastX - offsetX);
    press.lastX = offsetX;
  });
  canvas.addEventListener("pointerup", ({ offsetX, offsetY }) => {
    if (press && !press.dragged) on.click(offsetX, offsetY);
    press = undefined;
  });
  canvas.addEventListener("pointercancel", () => (press = undefined));
}
