// Makes pages with the real wavesim, from inputs whose figures are known, and reads what they draw.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, afterEach, before } from "node:test";
import { pathToFileURL } from "node:url";
import { launch } from "./chromium.js";

export const MARKUP = "</script><img id=injected src=x>";

const scratch = mkdtempSync(join(tmpdir(), "wavesim-viewer-"));
const faults = [];
let browser;
before(async () => (browser = await launch()));
afterEach(async () => {
  for (const context of browser.contexts()) await context.close();
  assert.deepEqual(faults.splice(0), []);
});
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

export function file(name, text) {
  writeFileSync(join(scratch, name), text);
  return join(scratch, name);
}

/** Runs a command whose last argument is the option that names the page. */
export function makePage(name, ...args) {
  const page = join(scratch, `${name}.html`);
  execFileSync(process.env.WAVESIM ?? "build/wavesim", [...args, page], { stdio: "pipe" });
  return page;
}

const CODE = [
  [`; ${MARKUP}`, 0],
  ["s_mov_b32 s0, 0", 0],
  ["ds_read_b64 v[0:1], v4", 4],
  ["s_waitcnt lgkmcnt(0)", 12],
  ["v_mfma_f32_16x16x16_bf16 a[0:3], v[0:1], v[2:3], a[0:3]", 16],
  ["v_add_u32_e32 v5, v5, v6", 24],
  ["v_mfma_f32_16x16x16_bf16 a[4:7], v[0:1], v[2:3], a[4:7]", 28],
  ["s_cbranch_scc1 65527", 36],
  ["s_endpgm", 40],
];

/**
 * A made-up thread trace of one wave on each of two SIMDs. An iteration reads LDS at cycle 0, waits `wait(iteration)`
 * cycles from cycle 4, and then runs two MFMAs: it takes 32 cycles more than its wait.
 */
export function trace(name, iterations, wait) {
  const folder = join(scratch, name);
  mkdirSync(folder);
  const write = (leaf, value) => writeFileSync(join(folder, leaf), JSON.stringify(value));
  const instructions = [[0, 2, 0, 4, 1]];
  let end = 4;
  for (let iteration = 0; iteration < iterations; iteration++) {
    const done = end + 8 + wait(iteration);
    instructions.push([end, 5, 0, 4, 2], [end + 4, 9, done - end - 4, done - end - 4, 3]);
    instructions.push(
      [done, 6, 0, 4, 4],
      [done + 4, 6, 0, 4, 5],
      [done + 8, 6, 8, 12, 6],
      [done + 20, 7, 0, 4, 7],
    );
    end = done + 24;
  }
  instructions.push([end, 11, 0, 4, 8]);
  const files = {};
  for (const simd of [0, 1]) {
    files[simd] = { 0: { 0: [`se0_sm${simd}_sl0_wv0.json`, 0, end + 4] } };
    write(files[simd][0][0][0], { wave: { begin: 0, end: end + 4, cu: 0, instructions } });
  }
  write("filenames.json", { version: "3.0.0", wave_filenames: { 0: files } });
  write("code.json", {
    code: CODE.map(([text, at], row) => [text, 0, row, row === 3 ? MARKUP : `k.py:${row}`, 1, at]),
  });
  return folder;
}

/** Opens a page from disk. An error in it, or a request for anything else, fails the test. */
export async function open(path, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 1000 }, ...options });
  const url = pathToFileURL(path).href;
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url() !== url && faults.push(`requested ${request.url()}`));
  await page.goto(url);
  await page.waitForSelector("main");
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  return page;
}

export const text = (page, selector) => page.locator(selector).first().textContent();

/** The cycles in view. */
export async function view(page) {
  const [from, to] = (await text(page, ".range")).replaceAll(",", "").match(/-?\d+/g).map(Number);
  return { from, to, length: to - from };
}

/** The place on the screen of a cycle in a row of the timeline; `run` picks among rows of the same name. */
export async function at(page, row, cycle, run = 0) {
  const { from, length } = await view(page);
  const canvas = await page.locator(".timeline canvas").boundingBox();
  const label = await page.locator(`[data-row="${row}"]`).nth(run).boundingBox();
  return [canvas.x + (canvas.width * (cycle - from)) / length, label.y + label.height / 2];
}

/** The names, among `colours` of the style sheet, of the pixels in a rectangle of a canvas, with their counts. */
export function paints(page, colours, [x, y], width = 1, height = 1) {
  return page.evaluate(
    ([colours, x, y, width, height]) => {
      const canvas = document.elementFromPoint(x, y);
      const box = canvas.getBoundingClientRect();
      const { data } = canvas.getContext("2d").getImageData(x - box.x, y - box.y, width, height);
      const style = getComputedStyle(document.documentElement);
      const names = new Map(colours.map((name) => [style.getPropertyValue(`--${name}`).trim(), name]));
      const counts = {};
      for (let i = 0; i < data.length; i += 4) {
        const hex = [...data.slice(i, i + 3)].map((part) => part.toString(16).padStart(2, "0")).join("");
        const name = (data[i + 3] === 255 && names.get(`#${hex}`)) || "other";
        counts[name] = (counts[name] ?? 0) + 1;
      }
      return counts;
    },
    [colours, x, y, width, height],
  );
}

/** The colour at a cycle of a row, a little above its middle so as to miss any label. */
export async function paintAt(page, row, cycle, run = 0) {
  const [x, y] = await at(page, row, cycle, run);
  const colours = ["mfma", "valu", "lds", "lds_wait", "mfma_busy"];
  return Object.keys(await paints(page, colours, [x, Math.ceil(y) - 4]))[0];
}
