// Times a page of `wavesim view` in headless Chromium: node bench/viewer.mjs PAGE.html

import { statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { launch } from "../tests/viewer/browser/chromium.js";

const ZOOM_STEPS = 28;

const path = process.argv[2];
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
await page.goto(pathToFileURL(path).href);
await page.waitForFunction(() => document.querySelector(".range")?.textContent);
const opened = await page.evaluate(() => performance.now());

// From the whole run down to single instructions and back. Reading a pixel makes the canvas finish drawing.
const keys = ["0", ..."w".repeat(ZOOM_STEPS), ..."s".repeat(ZOOM_STEPS)];
const redraws = await page.evaluate(async (keys) => {
  const context = document.querySelector(".timeline canvas").getContext("2d");
  const times = [];
  for (const key of keys) {
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    document.dispatchEvent(new KeyboardEvent("keydown", { key }));
    context.getImageData(0, 0, 1, 1);
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b);
}, keys);
await browser.close();

const redraw = (share) => redraws[Math.floor(share * (redraws.length - 1))].toFixed(1);
console.log(`${(statSync(path).size / 1e6).toFixed(2)} MB, opens in ${opened.toFixed(0)} ms`);
console.log(`redraws in ${redraw(0.5)} ms (median), ${redraw(0.9)} ms (9 of 10), ${redraw(1)} ms (longest)`);
