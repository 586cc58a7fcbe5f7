#!/usr/bin/env python3
"""Reads the public measurements, and cuts parts from their tables.

    scripts/public_data.py SHARED FOLDER

Writes the tables of launches to FOLDER, with the code objects that they name, as `wavesim compare` takes them.
"""

import csv
import importlib
import json
import math
import os
import sys
from pathlib import Path
from typing import Any, TypeVar

Json = dict[str, Any]
Item = TypeVar("Item")

LAUNCH_TABLES = ("library", "precise", "rough")
# Longer launches are chains of millions of loads, which take seconds to simulate.
LONGEST_US = 100_000


def evenly(items: list[Item], count: int) -> list[Item]:
    count = min(count, len(items))
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]


def launches_of(config: Json) -> list[Json]:
    launch = config.get("launch", [])
    return launch if isinstance(launch, list) else [launch]


def read_launches(table: Path) -> list[Json]:
    """The rows of a table of launches, with whole paths for the files that they name."""
    rows = [json.loads(line) for line in table.read_text().splitlines()]
    for launch in (launch for row in rows for launch in launches_of(row["config"]) if "file" in launch):
        launch["file"] = str(table.resolve().parent / launch["file"])
    return rows


def launch_rows(shared: Path, table: str, code_folder: Path | None) -> list[Json]:
    """A table's rows, each with the whole path of its kernel.

    Code objects of other repositories are read from their clones into `code_folder`. Without one, such rows are left
    out.
    """
    os.environ.setdefault("WAVESIM_CLONES", str(shared.resolve().parent / ".mirror"))
    sys.path.insert(0, str(shared / "tools"))
    sys.dont_write_bytecode = True
    rows = [row for row in read_launches(shared / f"data/launches/{table}.jsonl") if code_folder or "code" not in row]
    for row in rows:
        if "code" in row:
            file = importlib.import_module("snapshots").extract(row.pop("code"), code_folder)
            row["config"]["launch"]["file"] = str(file.resolve())
    return rows


def by_family(rows: list[Json]) -> dict[tuple[str, str], list[Json]]:
    """The rows of each family on each device, without the longest."""
    families: dict[tuple[str, str], list[Json]] = {}
    for row in rows:
        if row["time_us"] < LONGEST_US:
            families.setdefault((row["family"], row["config"]["device"]), []).append(row)
    return families


def write_launches(rows: list[Json], path: Path) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def part_of(table: Path, most_rows: int, folder: Path) -> Path:
    """Copies a table of GEMMs to the folder. Of a long one it takes all kernels of some problems."""
    with table.open(newline="") as source:
        header, *rows = csv.reader(source)
    sizes = [header.index(name) for name in "mnk"]
    problems: dict[tuple[str, ...], list[list[str]]] = {}
    for row in rows:
        problems.setdefault(tuple(row[size] for size in sizes), []).append(row)
    part = folder / table.name
    with part.open("w", newline="") as target:
        kept = list(problems.values())[:: math.ceil(len(rows) / most_rows)]
        csv.writer(target).writerows([header, *(row for problem in kept for row in problem)])
    return part


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    target_folder = Path(sys.argv[2])
    target_folder.mkdir(parents=True, exist_ok=True)
    for name in LAUNCH_TABLES:
        write_launches(launch_rows(Path(sys.argv[1]), name, target_folder), target_folder / f"{name}.jsonl")
