#!/usr/bin/env python3
"""Times every command on a usual input and on one ten times its size, process start included.

    bench/commands.py build/wavesim [WORD...]

Prints a Markdown table: the median wall time and the peak memory. Words pick the rows whose names hold them.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
GEMM = str(EXAMPLES / "gemm_mi300x.json")
SECONDS_FOR_REPEATS = 1.0
Command = Callable[[int], list[str]]


def written(name: str, text: str) -> str:
    Path(name).write_text(text)
    return name


def problem(device: str, **keys: object) -> str:
    return written("config.json", json.dumps({"device": device, "problem": keys}))


def assembly(instructions: int) -> str:
    """A kernel whose straight-line end makes up most of its size, as a library's epilogues do."""
    loop = (EXAMPLES / "slow_loop.s").read_text().replace("s_endpgm", "")
    filler = ".macro step n\n v_add_u32 v40, \\n, v41\n.endm\n" + "".join(f" step {i}\n" for i in range(instructions))
    return written("kernel.s", loop + filler + " s_endpgm\n")


def table(rows: int) -> str:
    pick = random.Random(1)
    lines = (
        f"mi300x,{pick.randrange(1, 9000)},{pick.randrange(1, 9000)},{pick.randrange(1, 9000)},"
        f"{pick.choice(['bf16', 'f16', 'f32', 'fp8'])},{pick.choice(['NN', 'NT', 'TN'])},100\n"
        for _ in range(rows)
    )
    return written("table.csv", "device,m,n,k,type,trans,time_us\n" + "".join(lines))


def bench_log(runs: int) -> str:
    """As hipblaslt-bench prints it, with made-up times."""
    pick = random.Random(2)
    header = "transA,transB,batch_count,m,n,k,a_type,c_type,hipblaslt-Gflops,us\n"
    lines = (f"T,N,1,{pick.randrange(1, 9000)},{pick.randrange(1, 9000)},4096,f16_r,f16_r,1000,100\n" for _ in range(runs))
    return written("bench.log", "".join(f"[0]:{header}    {line}" for line in lines))


def simulated_table(wavesim: str, rows: int) -> str:
    command = [wavesim, "simulate", table(rows), "--csv", "--set=memory.l2.latency=200"]
    return written("times.csv", subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL))


def code_object(wavesim: str, tile_depth: int) -> str:
    settings = ["--set=kernel.tile=64x32x" + str(tile_depth), "--set=kernel.lds_buffers=1"]
    subprocess.run([wavesim, "emit", GEMM, *settings, "--compile", "-o", "out"], check=True, stdout=subprocess.DEVNULL)
    return "out/kernel.hsaco"


def trace(wavesim: str, iterations: int) -> str:
    loop = str(EXAMPLES / "slow_loop.s")
    command = [wavesim, "simulate", loop, "--iterations", str(iterations), "--att", "trace"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return "trace"


def cases(wavesim: str) -> dict[str, Command]:
    """By name, the arguments for a size of 1 or of 10."""
    attention = {"op": "attention", "batch": 16, "heads": 64, "head_dim": 128}
    saxpy = str(EXAMPLES / "launch_saxpy.json")
    return {
        "`simulate` the example; K": lambda x: ["simulate", GEMM, "--set", f"problem.k={8192 * x}"],
        "`simulate` f16 NT 3001x5003x777 on mi355x; M": lambda x: [
            "simulate", problem("mi355x", m=3001 * x, n=5003, k=777, type="f16", trans="NT")],
        "`simulate` attention, batch 16, 64 heads, length 8,192; length": lambda x: [
            "simulate", problem("mi355x", **attention, seq_q=8192 * x)],
        "`simulate` a memset of 1 GB; bytes": lambda x: ["simulate", problem("mi300x", op="memset", bytes=10**9 * x)],
        "`simulate --exact` 4096-cubed; K": lambda x: [
            "simulate", GEMM, "--exact", "--set=problem.m=4096", "--set=problem.n=4096", f"--set=problem.k={4096 * x}"],
        "`simulate` assembly of 4,000 instructions; instructions": lambda x: ["simulate", assembly(4000 * x)],
        "`simulate` a GEMM's code object; its tile's depth": lambda x: ["simulate", code_object(wavesim, 32 * x)],
        "`simulate` HIP source with a launch; grid": lambda x: ["simulate", saxpy, f"--set=launch.grid={26214 * x}"],
        "`simulate` a thread trace of 400 iterations; iterations": lambda x: ["simulate", trace(wavesim, 400 * x)],
        "`simulate` a table of 100 random GEMMs; rows": lambda x: ["simulate", table(100 * x), "--csv"],
        "`compare` that table; rows": lambda x: ["compare", table(100 * x), "--kernel", "default"],
        "`compare` a hipblaslt-bench log of 100 runs; runs": lambda x: [
            "compare", bench_log(100 * x), "--device", "mi300x", "--kernel", "default"],
        "`compare` that thread trace; iterations": lambda x: ["compare", trace(wavesim, 400 * x)],
        "`calibrate` on 40 simulated rows; rows": lambda x: [
            "calibrate", simulated_table(wavesim, 40 * x), "--kernel", "default", "-o", "device.json"],
        "`check` the example; K": lambda x: ["check", GEMM, "--set", f"problem.k={8192 * x}"],
        "`check` that assembly; instructions": lambda x: ["check", assembly(4000 * x)],
        "`check` that HIP launch; grid": lambda x: ["check", saxpy, f"--set=launch.grid={26214 * x}"],
        "`emit --compile` the example; K": lambda x: ["emit", GEMM, f"--set=problem.k={8192 * x}", "--compile", "-o", "out"],
        "`view` the example; K": lambda x: ["view", GEMM, f"--set=problem.k={8192 * x}", "-o", "page.html"],
        "`view` that assembly; instructions": lambda x: ["view", assembly(4000 * x), "-o", "page.html"],
        "`view` that thread trace; iterations": lambda x: ["view", trace(wavesim, 400 * x), "-o", "page.html"],
        "`schedule` the example by search; K": lambda x: [
            "schedule", GEMM, f"--set=problem.k={8192 * x}", "--set=schedule.policy=search"],
        "`schedule` that assembly; instructions": lambda x: ["schedule", assembly(4000 * x), "-o", "faster.s"],
        "`tune` f16 NN 3000x5000x2000 on mi300x; M": lambda x: [
            "tune", problem("mi300x", m=3000 * x, n=5000, k=2000, type="f16")],
        "`tune` that attention; length": lambda x: ["tune", problem("mi355x", **attention, seq_q=8192 * x)],
    }


def measure(command: list[str]) -> str:
    seconds: list[float] = []
    while sum(seconds) < SECONDS_FOR_REPEATS:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        seconds.append(time.perf_counter() - start)
        if status != 0:
            sys.exit(f"failed: {command}")
    median = statistics.median(seconds)
    return f"{f'{median:.1f} s' if median >= 1 else f'{1000 * median:.0f} ms'}, {usage.ru_maxrss / 1024:.0f} MB"


def main(wavesim: str, words: list[str]) -> None:
    print("| Command; what grows | Usual | Ten times |\n|---|---:|---:|")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name, arguments in cases(wavesim).items():
            if not words or any(word in name for word in words):
                print(f"| {name} |", *(f"{measure([wavesim, *arguments(size)])} |" for size in (1, 10)), flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(str(Path(sys.argv[1]).resolve()), sys.argv[2:])
