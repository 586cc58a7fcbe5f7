#!/usr/bin/env python3
"""Measures Wavesim against public measurements.

    scripts/accuracy.py write WAVESIM SHARED   measures everything, and writes the figures and the manual's tables
    scripts/accuracy.py check WAVESIM SHARED   measures a fixed part, and fails if it has become worse

SHARED holds the measurements, and the tools that read them; docs/devices.md has its layout. The figures are kept in
docs/accuracy.json, and held-out errors in the devices. `write` needs clones of the repositories that the rows name.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from accuracy_tables import FIGURES, GEMM_DEVICES, ROOT, filled_pages, mean_of
from public_data import LAUNCH_TABLES, Json, by_family, evenly, launch_rows, part_of, write_launches

CHECKED_GEMMS = 600
CHECKED_OF_A_FAMILY = 3
# How far a checked figure may move before the check fails. Only the rank correlation is better when higher.
SLACK = {"spearman": -0.02, "loop_error_mean": 0.2, "loop_error_max": 0.2, "misplaced_median": 0.2,
         "misplaced_mean": 0.2, "mape": 0.3, "regret": 0.4, "error_percent": 0.3}
AGREEMENT_OPTIONS = ["--count=30", "--most-instructions=2e7", "--mean-limit=2", "--worst-limit=10"]
AGREEMENT_SETS = ("suite", "launches", "generated")


class Measurer:
    """Measures all rows, or a part that needs no clone of another repository."""

    def __init__(self, wavesim: Path, shared: Path, folder: Path, whole: bool) -> None:
        self.wavesim, self.shared, self.folder, self.whole = wavesim, shared, folder, whole

    def score(self, tool: str, *arguments: Path) -> Json:
        command = [sys.executable, str(self.shared / "tools" / tool), str(self.wavesim), *map(str, arguments)]
        output = subprocess.check_output(command, text=True)
        print(output, end="", flush=True)
        line = output.splitlines()[-1]
        scores: Json = json.loads(line[line.index("{") :])
        scores.pop("ms_per_row", None)
        return scores

    def gemms(self, device: str) -> Json:
        table = self.shared / f"data/gemm/{device}.csv"
        return self.score("score_gemm.py", table if self.whole else part_of(table, CHECKED_GEMMS, self.folder))

    def launch_table(self, name: str) -> Path:
        rows = launch_rows(self.shared, name, self.folder if self.whole else None)
        if not self.whole:
            rows = [row for own in by_family(rows).values() for row in evenly(own, CHECKED_OF_A_FAMILY)]
        return write_launches(rows, self.folder / f"{name}.jsonl")

    def launches(self, name: str) -> Json:
        command = [str(self.wavesim), "compare", str(self.launch_table(name)), "--json"]
        families = json.loads(subprocess.check_output(command))["families"]
        errors = {f"{own['family']} on {own['device']}": round(own["mean_error_percent"], 1) for own in families}
        scores = {"rows": sum(own["rows"] for own in families), "error_percent": mean_of(errors.values())}
        print(name, json.dumps(scores), flush=True)
        return scores | {"families": errors}

    def figures(self) -> Json:
        figures = {"traces": self.score("score_traces.py")} | {device: self.gemms(device) for device in GEMM_DEVICES}
        return figures | {name: self.launches(name) for name in LAUNCH_TABLES if self.whole or name != "library"}

    def modes_agree(self, rows: str) -> bool:
        command = [sys.executable, str(ROOT / "bench/agreement.py"), str(self.wavesim), rows, *AGREEMENT_OPTIONS]
        if rows == "launches":
            command += [f"--table={self.launch_table(name)}" for name in ("precise", "rough")]
        return subprocess.run(command, check=False).returncode == 0


def write(wavesim: Path, shared: Path, folder: Path) -> None:
    checked = Measurer(wavesim, shared, folder, whole=False).figures()
    for scores in checked.values():
        scores.pop("families", None)
    figures = {"all": Measurer(wavesim, shared, folder, whole=True).figures(), "checked": checked}
    FIGURES.write_text(json.dumps(figures, indent=2) + "\n")
    for page, text in filled_pages().items():
        page.write_text(text)


def faults(wavesim: Path, shared: Path, folder: Path) -> list[str]:
    subprocess.run([sys.executable, shared / "tools/score_cases.py", wavesim], check=True)
    part = Measurer(wavesim, shared, folder, whole=False)
    found = [f"{page.name}: its tables are out of date" for page, text in filled_pages().items()
             if page.read_text() != text]
    found += [f"{rows}: too far from --exact" for rows in AGREEMENT_SETS if not part.modes_agree(rows)]
    recorded = json.loads(FIGURES.read_text())["checked"]
    for name, scores in part.figures().items():
        for figure in SLACK.keys() & scores.keys():
            if (scores[figure] - recorded[name][figure]) / SLACK[figure] > 1:
                found.append(f"{name}: {figure} is {scores[figure]}, where it was {recorded[name][figure]}")
    return found


def main(command: str, wavesim: Path, shared: Path) -> int:
    with tempfile.TemporaryDirectory() as folder:
        if command == "write":
            write(wavesim, shared, Path(folder))
            return 0
        found = faults(wavesim, shared, Path(folder))
    print("\n".join(found) or "accuracy holds")
    return 1 if found else 0


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in ("write", "check"):
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], Path(sys.argv[2]).resolve(), Path(sys.argv[3])))
