#!/usr/bin/env python3
"""Fails if Wavesim has become less accurate than docs/accuracy.md says.

    accuracy.py WAVESIM SHARED

SHARED holds the public measurements and their scoring scripts. The limits are in accuracy.json.
"""

import csv
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

Scores = dict[str, float]
HIGHER_IS_BETTER = {"spearman"}
MOST_ROWS = 1000
AGREEMENT = Path(__file__).resolve().parent.parent / "bench/agreement.py"
AGREEMENT_OPTIONS = ["--count=30", "--most-instructions=2e7", "--mean-limit=2"]
WORST_PERCENT = {"suite": 10, "launches": 10, "generated": 25}


def last_scores(command: list[str | Path]) -> Scores:
    output = subprocess.run([sys.executable, *command], check=True, stdout=subprocess.PIPE, text=True).stdout
    print(output, end="", flush=True)
    line = output.splitlines()[-1]
    scores: Scores = json.loads(line[line.index("{") :])
    return scores


def part_of(table: Path, folder: Path) -> Path:
    """The table, or if it is long, all kernels of some of its problems."""
    with table.open(newline="") as source:
        header, *rows = csv.reader(source)
    sizes = [header.index(name) for name in "mnk"]
    problems: dict[tuple[str, ...], list[list[str]]] = {}
    for row in rows:
        problems.setdefault(tuple(row[size] for size in sizes), []).append(row)
    part = folder / table.name
    with part.open("w", newline="") as target:
        kept = list(problems.values())[:: math.ceil(len(rows) / MOST_ROWS)]
        csv.writer(target).writerows([header, *(row for problem in kept for row in problem)])
    return part


def with_source(table: Path, folder: Path) -> Path:
    """The launches of a table whose kernels come with it. The others need a clone of another repository."""
    rows = [row for row in map(json.loads, table.read_text().splitlines()) if "code" not in row]
    for row in rows:
        launch = row["config"]["launch"]
        launch["file"] = str(table.parent.resolve() / launch["file"])
    part = folder / table.name
    part.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return part


def modes_agree(wavesim: Path, shared: Path, rows: str) -> bool:
    command = [sys.executable, str(AGREEMENT), str(wavesim), rows, f"--worst-limit={WORST_PERCENT[rows]}"]
    with tempfile.TemporaryDirectory() as folder:
        if rows == "launches":
            tables = [with_source(shared / f"data/launches/{t}.jsonl", Path(folder)) for t in ("precise", "rough")]
            command += [f"--shared={shared}", *(f"--table={table}" for table in tables)]
        return subprocess.run([*command, *AGREEMENT_OPTIONS], check=False).returncode == 0


def main(wavesim: Path, shared: Path) -> int:
    tools = shared / "tools"
    subprocess.run([sys.executable, tools / "score_cases.py", wavesim], check=True)
    limits: dict[str, Scores] = json.loads(Path(__file__).with_suffix(".json").read_text())
    worse = [f"{rows}: too far from --exact" for rows in WORST_PERCENT if not modes_agree(wavesim, shared, rows)]
    for name, bounds in limits.items():
        if name == "traces":
            scores = last_scores([tools / "score_traces.py", wavesim])
        else:
            with tempfile.TemporaryDirectory() as folder:
                table = part_of(shared / f"data/gemm/{name}.csv", Path(folder))
                scores = last_scores([tools / "score_gemm.py", wavesim, table])
        for figure, bound in bounds.items():
            if scores[figure] < bound if figure in HIGHER_IS_BETTER else scores[figure] > bound:
                worse.append(f"{name}: {figure} is {scores[figure]}, past its limit of {bound}")
    print("\n".join(worse) or "accuracy holds")
    return 1 if worse else 0


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2])))
