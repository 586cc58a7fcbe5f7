import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { test } from "node:test";
import { at, file, makePage, MARKUP, open, paintAt, paints, text, trace, view } from "./fixtures.js";

const WAVE = "SIMD 0 wave 0";
const slow = trace("slow", 40, (iteration) => (iteration === 30 ? 368 : 168));
const fast = trace("fast", 40, () => 68);
const pair = makePage("pair", "view", slow, fast, "-o");

const conflicted = file(
  "conflicted.s",
  `v_lshlrev_b32 v4, 7, v0
   s_mov_b32 s0, 20
top:
   ds_read_b32 v1, v4
   v_add_u32 v2, v1, v2
   s_waitcnt lgkmcnt(0)
   s_sub_u32 s0, s0, 1
   s_cmp_lg_u32 s0, 0
   s_cbranch_scc1 top
   s_endpgm`,
);
const assembly = makePage("assembly", "simulate", conflicted, "--device", "mi300x", "--html");
const gemm = makePage("gemm", "view", "examples/gemm_mi300x.json", "-o");

const selected = (page) => text(page, '.listing [aria-selected="true"] .text');
const near = (actual, expected, margin) =>
  assert.ok(Math.abs(actual - expected) <= margin, `${actual} is not near ${expected}`);

test("opens on MFMA use, the stalls and one steady iteration", async () => {
  const page = await open(pair);
  assert.deepEqual(await page.locator(".figure .value").allTextContents(), ["15.6%", "205", "32.0%", "100"]);
  assert.match(await text(page, '[data-breakdown^="Matrix core idle"] .entry'), /waiting for LDS\s*169/);
  assert.deepEqual(await view(page), { from: -4, to: 204, length: 208 });
  const drawn = [];
  for (const cycle of [2, 100, 178, 182, 188]) drawn.push(await paintAt(page, WAVE, cycle));
  assert.deepEqual(drawn, ["lds", "lds_wait", "mfma", "valu", "mfma_busy"]);
  assert.equal(await paintAt(page, "MFMA", 186), "mfma");
  assert.equal(await paintAt(page, "MFMA", 101), "other");
});

test("the wheel zooms about the pointer, and a drag pans", async () => {
  const page = await open(pair);
  const [x, y] = await at(page, WAVE, 182);
  await page.mouse.move(x, y);
  await page.mouse.wheel(0, -500);
  await page.waitForFunction(() => !document.querySelector(".range").textContent.includes("-4"));
  const zoomed = await view(page);
  assert.ok(zoomed.length < 100);
  near((await at(page, WAVE, 182))[0], x, 8);
  assert.equal(await paintAt(page, WAVE, 182), "valu");

  await page.mouse.down();
  await page.mouse.move((await at(page, WAVE, 162))[0], y);
  await page.mouse.up();
  near((await view(page)).from, zoomed.from + 20, 1);
  assert.equal(await page.locator('.listing [aria-selected="true"]').count(), 0);
});

test("WASD zoom and pan, and F fits the iteration again", async () => {
  const page = await open(pair);
  const after = async (key) => (await page.keyboard.press(key), view(page));
  const start = await view(page);
  const closer = await after("w");
  near(closer.length, start.length / 1.5, 1);
  assert.ok((await after("d")).from > closer.from);
  assert.deepEqual(await after("a"), closer);
  assert.deepEqual(await after("s"), start);
  assert.ok((await after("0")).length > 8200);
  assert.deepEqual(await after("f"), start);
});

test("a drag with Shift measures cycles", async () => {
  const page = await open(pair);
  await page.mouse.move(...(await at(page, "MFMA", 8)));
  await page.keyboard.down("Shift");
  await page.mouse.down();
  await page.mouse.move(...(await at(page, "MFMA", 176)));
  assert.equal(await text(page, ".range"), "168 cycles marked");
});

test("both runs step from iteration to iteration together", async () => {
  const page = await open(pair);
  const strip = await page.locator(".iterations canvas").first().boundingBox();
  await page.mouse.click(strip.x + (29.5 * strip.width) / 40, strip.y + 10);
  assert.equal(await text(page, ".position"), "Iteration 30 of 40");
  await page.keyboard.press(".");
  assert.deepEqual(await page.locator(".labels .title .muted").allTextContents(), [
    "iteration 31, 400 cycles",
    "iteration 31, 100 cycles",
  ]);
  assert.equal(await paintAt(page, WAVE, 378, 0), "mfma");
  assert.equal(await paintAt(page, WAVE, 78, 1), "mfma");
  await page.getByLabel("Previous iteration").click();
  assert.equal((await view(page)).to, 204);
});

test("the timeline and the listing are linked both ways", async () => {
  const page = await open(pair);
  await page.mouse.click(...(await at(page, WAVE, 100)));
  assert.equal(await selected(page), "s_waitcnt lgkmcnt(0)");
  assert.match(await text(page, ".details"), /Stalled 168 cycles: waiting for LDS.*Blocks on\s*2ds_read_b64/);
  assert.equal(await page.locator(".arrows .strong").count(), 1);

  const outline = async () => {
    const [x, y] = await at(page, WAVE, 182);
    return (await paints(page, ["text"], [x, y - 12], 1, 4)).text ?? 0;
  };
  assert.equal(await outline(), 0);
  await page.locator(".listing").getByText("v_add_u32").click();
  assert.ok((await outline()) > 0);
  await page.keyboard.press("ArrowDown");
  assert.match(await selected(page), /^v_mfma.*a\[4:7\]/);
  await page.keyboard.press("Escape");
  assert.equal(await page.locator(".details .selected").count(), 0);
});

test("the listing shows each run's stall heat", async () => {
  const page = await open(pair);
  const heat = page.locator("#instruction-2 .heat");
  assert.deepEqual(await heat.allTextContents(), ["173", "68"]);
  const alpha = (cell) => Number(getComputedStyle(cell).backgroundColor.match(/\/ ([\d.]+)/)?.[1] ?? 1);
  near(await heat.nth(0).evaluate(alpha), 0.8, 0.01);
  near(await heat.nth(1).evaluate(alpha), 0.42, 0.01);
});

test("a search dims the rest and steps through its finds", async () => {
  const page = await open(pair);
  await page.keyboard.press("/");
  await page.keyboard.type("MFMA_f32");
  assert.equal(await text(page, ".listing output"), "2 found");
  assert.equal(await paintAt(page, WAVE, 178), "mfma");
  assert.equal(await paintAt(page, WAVE, 182), "other");
  for (const registers of ["0:3", "4:7", "0:3"]) {
    await page.keyboard.press("Enter");
    assert.ok((await selected(page)).includes(`a[${registers}]`));
  }
});

test("the differences come by cause and by instruction", async () => {
  const page = await open(pair);
  await page.getByRole("tab", { name: "Differences" }).click();
  assert.match(await text(page, ".verdict"), /^−51\.3% B takes 100 cycles per iteration, and A 205/);
  const cells = (table) => page.locator(".differences table").nth(table).locator("td").allTextContents();
  assert.deepEqual((await cells(0)).slice(0, 4), ["waiting for LDS", "173", "68", "−105"]);
  assert.deepEqual(await cells(1), ["3s_waitcnt lgkmcnt(0)", "177", "72", "−105", "", "waiting for LDS"]);
});

test("instructions are matched across a new order", async () => {
  const body = ["v_mov_b32 v1, 0", "s_nop 7", "v_mov_b32 v2, 0"];
  const loop = (lines) => `top:\n${lines.join("\n")}\ns_cbranch_scc1 top\ns_endpgm\n`;
  const inputs = [file("a.s", loop(body)), file("b.s", loop([body[2], body[0]]))];
  const page = await open(makePage("reordered", "view", ...inputs, "--device", "mi300x", "-o"));
  await page.getByRole("tab", { name: "Differences" }).click();
  const row = page.locator(".differences table").nth(1).locator("tbody tr").first().locator("td");
  assert.deepEqual((await row.allTextContents()).slice(0, 4), ["3s_nop 7", "32", "–", "−32"]);
  await page.locator("#instruction-2").click();
  await page.locator(".listing").getByRole("button", { name: "B" }).click();
  assert.equal(await page.locator('.listing [aria-selected="true"]').getAttribute("id"), "instruction-0");
});

test("a lone trace stands beside its simulation", async () => {
  const page = await open(
    makePage("lone", "view", fast, "--device", "mi300x", "--workgroup-size", "128", "-o"),
  );
  assert.deepEqual(await page.locator(".summary .badge").allTextContents(), ["Measured", "Simulated"]);
  assert.equal(await page.locator(`[data-row="MFMA"]`).count(), 2);
});

test("an LDS instruction shows its lanes on the banks", async () => {
  const page = await open(assembly);
  assert.equal(await text(page, ".badge.conflict"), "32×");
  await page.locator(".listing").getByText("ds_read_b32").click();
  assert.match(await text(page, ".banks p"), /64 cycles in place of 2\. Lanes 0–31 meet/);
  const columns = await page
    .locator(".lane rect")
    .evaluateAll((cells) => cells.map((cell) => cell.getAttribute("x")));
  assert.equal(columns.length, 64);
  assert.equal(new Set(columns).size, 1);
});

test("the findings of check mark their instructions", async () => {
  const page = await open(assembly);
  assert.deepEqual(await page.locator(".listing .row:has(.fault) .line").allTextContents(), ["4", "5"]);
  await page.locator(".finding .link").getByText("v_add_u32").click();
  assert.match(await selected(page), /v_add_u32/);
});

test("a wave's wait for its last stores is drawn", async () => {
  const store = file("store.s", "global_store_dword v[0:1], v0, off\ns_endpgm\n");
  const page = await open(makePage("store", "view", store, "--device", "mi300x", "-o"));
  const row = await text(page, '.labels [aria-pressed="true"]');
  const [x, y] = await at(page, row, 0.75 * (await view(page)).to);
  assert.deepEqual(await paints(page, ["memory_wait"], [x, y - 4]), { memory_wait: 1 });
  await page.mouse.click(x, y);
  assert.match(await text(page, ".details .selected"), /s_endpgm.*waited \d+ cycles for its stores/);
});

test("another SIMD can be followed", async () => {
  const page = await open(gemm);
  const other = await page.locator('.labels [aria-pressed="false"]').last().textContent();
  await page.locator(".labels").getByText(other).click();
  assert.equal(await text(page, '.labels [aria-pressed="true"]'), other);
  assert.deepEqual(
    await page
      .locator(".labels [data-row]")
      .evaluateAll((rows) => rows.map((row) => row.dataset.row).filter((name) => /cnt|MFMA/.test(name))),
    ["MFMA", "vmcnt", "lgkmcnt"],
  );
});

test("the whole GPU shows its workgroups and the empty tail", async () => {
  const page = await open(gemm);
  await page.getByRole("tab", { name: "Whole GPU" }).click();
  assert.match(await text(page, ".chart p"), /^1,024 workgroups on 304 CUs/);
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  const { x, y, width, height } = await page.locator(".chart canvas").boundingBox();
  const empty = async (share) =>
    (await paints(page, ["mfma", "arbitration"], [x + share * width, y + 24], 1, height - 26)).other ?? 0;
  near((await empty(0.18)) / height, 0, 0.05);
  near((await empty(0.93)) / height, 1 - (1024 % 304) / 304, 0.1);
  await page.mouse.move(x + 0.18 * width, y + 100);
  assert.match(await text(page, ".tooltip:visible"), /^Workgroup \d+ on CU \d+/);
});

test("a small grid leaves most of the GPU empty", async () => {
  const sizes = ["--set", "problem.m=1024", "--set", "problem.n=1024"];
  const page = await open(makePage("small", "view", "examples/gemm_mi300x.json", ...sizes, "-o"));
  await page.getByRole("tab", { name: "Whole GPU" }).click();
  assert.match(await text(page, ".chart p"), /^16 workgroups on 16 of 304 CUs.* 94\.\d% of the room/);
});

test("the strip counts the iterations that were skipped", async () => {
  assert.match(await text(await open(gemm), ".iterations .skipped"), /\d+ like ones skipped/);
  assert.equal(await text(await open(pair), ".iterations .skipped"), "");
});

test("follows the system's theme, and can switch", async () => {
  const page = await open(pair, { colorScheme: "dark" });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await background(), "rgb(14, 19, 25)");
  assert.equal(await paintAt(page, WAVE, 100), "lds_wait");
  await page.getByLabel("Switch between light and dark").press("Enter");
  assert.equal(await background(), "rgb(242, 244, 247)");
  assert.equal(await paintAt(page, WAVE, 100), "lds_wait");
});

test("kernel names and sources stay text", async () => {
  const page = await open(pair);
  await page.mouse.click(...(await at(page, WAVE, 100)));
  assert.equal(await text(page, "h1"), MARKUP);
  assert.equal(await text(page, ".details .toolbar .muted"), MARKUP);
  assert.equal(await page.locator("#injected").count(), 0);
});

test("a long trace is cut, says so, and draws shares when zoomed out", async () => {
  const path = makePage(
    "long",
    "view",
    trace("long", 260_000, () => 32),
    fast,
    "-o",
  );
  assert.ok(statSync(path).size < 10e6);
  const page = await open(path);
  assert.match(await text(page, ".warning"), /cut at cycle .* 3000000 of 3120004 instructions/);
  await page.keyboard.press("0");
  const [x, y] = await at(page, "MFMA", 1e6);
  assert.equal((await paints(page, ["mfma"], [x, y - 12], 1, 24)).mfma, 10);
});

test("compare plots simulated against measured", async () => {
  const config = (m) =>
    JSON.stringify({ device: "mi300x", problem: { op: "gemm", m, n: 512, k: 512, type: "f16" } });
  const row = (m, time) => `mi300x,${m},512,512,1,${time},"${config(m).replaceAll('"', '""')}"`;
  const times = file(
    "made_up.csv",
    ["device,m,n,k,batch,time_us,config", row(256, 0.01), row(512, 90000)].join("\n"),
  );
  const page = await open(makePage("scatter", "compare", times, "--html"));
  const dots = await page
    .locator(".dot.far")
    .evaluateAll((all) => all.map((dot) => [dot.cx, dot.cy].map((one) => one.baseVal.value)));
  assert.deepEqual(
    dots.map(([x, y]) => (x + y < 600 ? "above" : "below")),
    ["above", "below"],
  );
  await page.locator(".dot").last().hover();
  assert.match(await text(page, ".tooltip:visible"), /512x512x512.*measured 90,000/);
  const [, mean, median] = await page.locator(".figure .value").allTextContents();
  assert.equal(median, mean);
  await page.locator("tbody button").first().click();
  assert.equal(await page.locator(".dot").first().getAttribute("class"), "dot far chosen");
});
