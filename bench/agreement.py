#!/usr/bin/env python3
"""Compares the time that the default mode of `simulate` predicts with that of --exact.

    bench/agreement.py build/wavesim [suite] [generated] [launches] [OPTIONS]

suite      the HIP kernels in bench/agreement, which are written to trouble a simulator that samples
generated  seeded random GEMMs, attentions and memsets
launches   the rows of the tables of launches that --table names

A row that fails in either mode counts as 100%. The exit status is 1 if a set is past a limit.
"""

import argparse
import hashlib
import json
import math
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "scripts"))
from public_data import Json, launches_of, read_launches

SUITE = Path(__file__).resolve().parent / "agreement"
SETS = ("suite", "generated", "launches")
ROWS_AT_ONCE = 2
WORST_ROWS_SHOWN = 8
BAD_INPUT = 2  # Wavesim's exit status for a config that it refuses.

GENERATED_ROWS = 120
DRAWS_FOR_A_ROW = 50
# These two keep --exact under about a second for a generated kernel.
MOST_INSTRUCTIONS_DRAWN = 12e6
MOST_BYTES_DRAWN = 300e6

GFX908 = ["f32", "f16", "bf16", "i8"]
GFX90A = [*GFX908, "f64"]
GFX942 = [*GFX90A, "xf32", "fp8", "bf8"]
GFX950 = [*GFX90A, "fp8", "bf8", "fp4"]
TYPES_BY_DEVICE = {
    "mi100": GFX908,
    "mi210": GFX90A,
    "mi250x": GFX90A,
    "mi300a": GFX942,
    "mi300x": GFX942,
    "mi308x": GFX942,
    "mi325x": GFX942,
    "mi350x": GFX950,
    "mi355x": GFX950,
}
ELEMENT_BYTES = {"f64": 8, "f32": 4, "xf32": 4, "f16": 2, "bf16": 2, "fp8": 1, "bf8": 1, "i8": 1, "fp4": 0.5}


@dataclass
class Row:
    name: str
    configs: Iterable[Json]  # The first that Wavesim does not refuse is the row's.
    may_skip: bool = False  # Whether it is left out if --exact would take too long.


@dataclass
class Run:
    report: Json | None = None
    message: str = ""
    seconds: float = 0
    refused: bool = False
    timed_out: bool = False


@dataclass
class Result:
    name: str
    seconds: float
    default_us: float = math.nan
    exact_us: float = math.nan
    failure: str = ""

    @property
    def percent(self) -> float:
        return 100 if self.failure else 100 * (self.default_us / self.exact_us - 1)

    def __str__(self) -> str:
        times = f"{self.default_us:11.2f}{self.exact_us:11.2f}"
        return f"{self.name:48}{times}{self.percent:+9.1f}{1000 * self.seconds:9.0f}  {self.failure}".rstrip()


HEADING = f"{'name':48}{'default us':>11}{'exact us':>11}{'diff %':>9}{'wall ms':>9}"


def suite_rows() -> list[Row]:
    return [Row(f"{row['theme']}.{row['name']}", [row["config"]]) for row in read_launches(SUITE / "launches.jsonl")]


def table_rows(tables: list[Path]) -> list[Row]:
    rows = []
    seen: Counter[str] = Counter()
    for row in (row for table in tables for row in read_launches(table)):
        name = re.sub(r"[^\w.]+", "_", f"{row['family']}.{row['config']['device']}.{row['name']}")
        seen[name] += 1
        rows.append(Row(name if seen[name] == 1 else f"{name}-{seen[name]}", [row["config"]], may_skip=True))
    return rows


def draw_size(pick: random.Random, low: int, high: int, multiple: int = 1) -> int:
    """A size whose logarithm is uniform."""
    return round_up(round(low * (high / low) ** pick.random()), multiple)


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def draw_gemm_kernel(pick: random.Random, element_bytes: float) -> Json:
    kernel: Json = {}
    if pick.random() < 0.7:
        sides = [32, 64, 64, 96, 128, 128, 192, 256]
        kernel["tile"] = [pick.choice(sides), pick.choice(sides), int(pick.choice([64, 128]) / element_bytes)]
    options: dict[str, list[object]] = {
        "mapping": [1, 4, 16, -4],
        "xcd_remap": [1],
        "prefetch_global": [0, 1],
        "lds_buffers": [1],
        "stagger": [4, 16],
        "local_split_k": [2],
        "direct_to_lds": [["a", "b"], []],
        "d": [{"cache": ["nt"]}],
    }
    return kernel | {key: pick.choice(values) for key, values in options.items() if pick.random() < 0.12}


def draw_gemm(pick: random.Random, device: str, kind: str) -> Json:
    element = pick.choice([*TYPES_BY_DEVICE[device], "f16", "bf16"])
    size = ELEMENT_BYTES[element]
    kernel = draw_gemm_kernel(pick, size)
    if kind == "split_k":
        kernel["split_k"] = pick.choice([2, 3, 4, 8, 16])
    elif kind == "stream_k":
        kernel["stream_k"] = True
    tile_m, tile_n, tile_k = kernel.get("tile", [64, 64, 32])
    multiple = pick.choice([1, 8, 64, 256])
    while True:
        m, n = (draw_size(pick, 64, 12000, multiple) for _ in range(2))
        k = draw_size(pick, 1024 if kind == "split_k" else 32, 16384, multiple)
        batch = draw_size(pick, 2, 512) if kind == "batched" else 1
        if kind == "skinny":
            m, n = pick.sample([draw_size(pick, 1, 48), draw_size(pick, 1024, 40000, multiple)], 2)
        # A wave multiplies about 32 bytes along K for 256 results in three instructions; storing them takes 16.
        results = batch * round_up(m, tile_m) * round_up(n, tile_n)
        instructions = results / 256 * (3 * round_up(k, tile_k) * size / 32 + 16 * kernel.get("split_k", 1))
        moved = batch * ((m + n) * k * size + m * n * max(size, 2))
        if MOST_INSTRUCTIONS_DRAWN / 30 < instructions < MOST_INSTRUCTIONS_DRAWN and moved < MOST_BYTES_DRAWN:
            break
    trans = "TN" if element == "fp4" else pick.choice(["NN", "NT", "TN", "TT"])
    problem = {"op": "gemm", "m": m, "n": n, "k": k, "batch": batch, "type": element, "trans": trans}
    problem |= {"beta": pick.choice([0, 0, 1]), "bias": pick.random() < 0.15}
    return {"problem": problem, "kernel": kernel}


def draw_attention(pick: random.Random, _device: str, kind: str) -> Json:
    head_dim = pick.choice([64, 64, 128, 128, 128, 80])
    multiple = pick.choice([1, 128])
    while True:
        batch, kv_heads, group = draw_size(pick, 1, 64), pick.choice([1, 2, 4, 8, 12]), pick.choice([1, 1, 4, 8])
        seq_kv = draw_size(pick, 128, 8192, multiple)
        seq_q = 1 if kind == "decode" else pick.choice([seq_kv, seq_kv, draw_size(pick, 16, seq_kv)])
        queries = batch * kv_heads * (32 if kind == "decode" else group * round_up(seq_q, 64))
        instructions = queries * seq_kv * (0.2 + head_dim / 600) / (2 if kind == "causal" and seq_q == seq_kv else 1)
        moved = 4 * batch * kv_heads * seq_kv * head_dim
        if MOST_INSTRUCTIONS_DRAWN / 30 < instructions < MOST_INSTRUCTIONS_DRAWN and moved < MOST_BYTES_DRAWN:
            break
    problem: Json = {"op": "attention", "batch": batch, "heads": kv_heads * group, "kv_heads": kv_heads}
    problem |= {"seq_q": seq_q, "seq_kv": seq_kv, "head_dim": head_dim, "causal": kind == "causal"}
    problem["type"] = pick.choice(["f16", "bf16"])
    return {"problem": problem, "kernel": {"waves": pick.choice([1, 2, 4, 8])} if pick.random() < 0.3 else {}}


def draw_memset(pick: random.Random, _device: str, _kind: str) -> Json:
    size = draw_size(pick, 100_000, int(MOST_BYTES_DRAWN), pick.choice([1, 4096]))
    return {"problem": {"op": "memset", "bytes": size, "offset": pick.choice([0, 0, 3])}}


# Generated rows take these kinds in turn.
KINDS: list[tuple[str, Callable[[random.Random, str, str], Json]]] = [
    ("gemm", draw_gemm),
    ("causal", draw_attention),
    ("stream_k", draw_gemm),
    ("batched", draw_gemm),
    ("decode", draw_attention),
    ("gemm", draw_gemm),
    ("split_k", draw_gemm),
    ("memset", draw_memset),
    ("skinny", draw_gemm),
    ("attention", draw_attention),
    ("gemm", draw_gemm),
]


def generated_row(seed: int, index: int) -> Row:
    """It depends on nothing but its seed and its index, so --count and --only do not change it."""
    pick = random.Random(f"{seed}/{index}")
    kind, draw = KINDS[index % len(KINDS)]
    device = pick.choice(list(TYPES_BY_DEVICE))

    def configs() -> Iterator[Json]:
        for _ in range(DRAWS_FOR_A_ROW):
            config = {"device": device, **draw(pick, device, kind)}
            config["conditions"] = {"cache": pick.choice(["hot", "rotating"])}
            if kind != "memset":  # Left open, the policy would be chosen by simulating, and cached times go stale.
                config["schedule"] = {"policy": pick.choice(["list", "list", "sia3", "sia3", "pingpong"])}
            yield config

    return Row(f"{kind}.{device}.{seed}_{index}", configs())


def cache_key(config: Json) -> str:
    """A digest of the config, with its code and the headers beside it in place of their paths."""
    copy = json.loads(json.dumps(config))
    for launch in launches_of(copy):
        file = Path(launch["file"])
        contents = b"".join(path.read_bytes() for path in [file, *sorted(file.parent.glob("*.h"))])
        launch["file"] = hashlib.sha256(contents).hexdigest()
    return hashlib.sha256(json.dumps(copy, sort_keys=True).encode()).hexdigest()


class Comparison:
    """Runs rows in both modes."""

    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.exact_us: dict[str, float] = {}
        if options.cache and options.cache.exists():
            self.exact_us = json.loads(options.cache.read_text())

    def save_cache(self) -> None:
        if self.options.cache:
            self.options.cache.write_text(json.dumps(self.exact_us, indent=0, sort_keys=True) + "\n")

    def simulate(self, file: Path, *flags: str) -> Run:
        command = [self.options.wavesim, "simulate", file, "--json", "--threads", "1", *flags]
        start = time.perf_counter()
        try:
            done = subprocess.run(command, capture_output=True, text=True, timeout=self.options.timeout, check=False)
        except subprocess.TimeoutExpired as expired:
            return Run(message=f"no result in {expired.timeout:g} s", seconds=expired.timeout, timed_out=True)
        seconds = time.perf_counter() - start
        if done.returncode == 0:
            return Run(json.loads(done.stdout), seconds=seconds)
        message = f"status {done.returncode}: {' '.join(done.stderr.split())}"
        return Run(message=message, seconds=seconds, refused=done.returncode == BAD_INPUT)

    def too_long(self, report: Json) -> bool:
        return bool(report.get("wave_instructions", 0) > self.options.most_instructions)

    def compare(self, row: Row) -> Result | None:
        """None if the row is skipped."""
        file = self.folder / f"{row.name}.json"
        for config in row.configs:
            file.write_text(json.dumps(config, indent=2) + "\n")
            default = self.simulate(file)
            # A config that only the default mode refuses is a failure of that mode, and is not drawn again.
            if not default.refused or "launch" in config or not self.simulate(file, "--exact").refused:
                break
        if default.report is None:
            return Result(row.name, default.seconds, failure=f"the default mode failed, {default.message}")
        if row.may_skip and self.too_long(default.report):
            return None
        default_us = default.report["time_us"]
        key = cache_key(config)
        if key not in self.exact_us:
            exact = self.simulate(file, "--exact")
            if row.may_skip and exact.timed_out:
                return None
            if exact.report is None:
                return Result(row.name, default.seconds, default_us, failure=f"--exact failed, {exact.message}")
            self.exact_us[key] = exact.report["time_us"]
        return Result(row.name, default.seconds, default_us, self.exact_us[key])

    def compare_all(self, rows: list[Row]) -> list[Result]:
        results = []
        pool = ThreadPoolExecutor(ROWS_AT_ONCE)
        try:
            for result in filter(None, pool.map(self.compare, rows)):
                results.append(result)
                if self.options.verbose or result.failure:
                    print(result, flush=True)
        finally:  # An interrupted run keeps what it has learnt.
            pool.shutdown(cancel_futures=True)
            self.save_cache()
        return results


def chosen_rows(name: str, options: argparse.Namespace) -> list[Row]:
    if name == "generated":
        rows = [generated_row(options.seed, index) for index in range(options.count or GENERATED_ROWS)]
    else:
        rows = suite_rows() if name == "suite" else table_rows(options.table)
    rows = [row for row in rows if options.only.search(row.name)]
    order = list(range(len(rows)))
    random.Random(options.seed).shuffle(order)
    return [rows[index] for index in sorted(order[: options.count])]


def summarise(name: str, results: list[Result], skipped: int, options: argparse.Namespace) -> tuple[str, bool]:
    """A set's line of the summary, and whether it is within the limits."""
    if not results:
        return f"{name}: all {skipped} rows were skipped", False
    differences = [abs(result.percent) for result in results]
    mean, worst = statistics.mean(differences), max(differences)
    wall_ms = [1000 * result.seconds for result in results]
    line = (
        f"{name}: {len(results)} rows, {sum(bool(result.failure) for result in results)} failed, {skipped} skipped; "
        f"mean {mean:.2f}%, worst {worst:.1f}%; "
        f"default mode's wall time: median {statistics.median(wall_ms):.0f} ms, most {max(wall_ms):.0f} ms"
    )
    limits = [("mean", mean, options.mean_limit), ("worst", worst, options.worst_limit)]
    past = [f"\n{name}: the {what} is past its limit of {limit:g}%" for what, value, limit in limits if value > limit]
    return line + "".join(past), not past


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("wavesim")
    add("sets", nargs="*", metavar="SET", help="by default suite and generated, and launches if there is a table")
    add("--table", type=Path, action="append", default=[], metavar="ROWS.jsonl", help="may be repeated")
    add("--most-instructions", type=float, default=1e8, metavar="N", help="skip longer rows of tables (default 1e8)")
    add("--timeout", type=float, default=120, metavar="SECONDS", help="for one run (default 120)")
    add("--count", type=int, metavar="N", help="take a seeded part of each set")
    add("--seed", type=int, default=1)
    add("--only", type=re.compile, default="", metavar="NAME-REGEX")
    add("--mean-limit", type=float, default=math.inf, metavar="PERCENT")
    add("--worst-limit", type=float, default=math.inf, metavar="PERCENT")
    add("--cache", type=Path, metavar="FILE.json", help="keeps the times of --exact; delete it when --exact changes")
    add("--save", type=Path, metavar="DIR", help="write each row's config there")
    add("--verbose", action="store_true", help="print every row")
    options = parser.parse_intermixed_args()
    options.sets = options.sets or [name for name in SETS if name != "launches" or options.table]
    if not set(options.sets) <= set(SETS):
        parser.error(f"the sets are {', '.join(SETS)}")
    if ("launches" in options.sets) != bool(options.table):
        parser.error("the set launches and --table go together")
    if options.count is not None and options.count < 1:
        parser.error("--count must be at least 1")
    return options


def main() -> int:
    options = parse_options()
    summaries = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.save or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        comparison = Comparison(options, folder)
        for name in options.sets:
            rows = chosen_rows(name, options)
            if not rows:
                continue
            print(f"== {name}\n{HEADING}", flush=True)
            results = comparison.compare_all(rows)
            compared = sorted((r for r in results if not r.failure), key=lambda r: -abs(r.percent))
            print("-- worst", *compared[:WORST_ROWS_SHOWN], "", sep="\n")
            summaries.append(summarise(name, results, len(rows) - len(results), options))
    print("\n".join(line for line, _ in summaries) or "no row was chosen")
    return 0 if summaries and all(within for _, within in summaries) else 1


if __name__ == "__main__":
    sys.exit(main())
