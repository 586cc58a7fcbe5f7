"""Fills the manual's tables of accuracy from docs/accuracy.json and the devices' held-out errors.

A table stands between the comments `<!-- figures: NAME -->` and `<!-- end -->`.
"""

import json
import re
import statistics
from collections.abc import Iterable
from pathlib import Path

from public_data import LAUNCH_TABLES, Json

ROOT = Path(__file__).resolve().parent.parent
FIGURES = ROOT / "docs/accuracy.json"
PAGES = ("README.md", "docs/accuracy.md")
GEMM_DEVICES = ("mi350x", "mi300x", "mi308x", "mi100", "mi210", "mi250x")
KERNELS = {"library": "AMD's hand-written GEMM and attention",
           "precise": "Streams, latencies, a roofline and small programs",
           "rough": "The like, timed under less certain conditions"}


def mean_of(errors: Iterable[float]) -> float:
    return round(statistics.mean(errors), 1)


def held_out(family: str, device: str) -> float:
    """The rows of a GEMM table have the family "none"."""
    calibration = json.loads((ROOT / f"models/devices/{device}.json").read_text())["calibration"]
    return float(calibration["families"][family]["error_percent"])


def held_out_families(scores: Json) -> dict[str, float]:
    return {name: held_out(*name.split(" on ")) for name in scores["families"]}


def table(heading: list[str], rows: list[list[str]]) -> str:
    rule = "|---|" + "---:|" * (len(heading) - 1)
    first, *others = ["| " + " | ".join(row) + " |" for row in [heading, *rows]]
    return "\n".join([first, rule, *others])


def percents(*errors: float) -> list[str]:
    return [f"{error:.1f}%" for error in errors]


def headlines(figures: Json) -> str:
    rows = [[KERNELS[name], *percents(mean_of(held_out_families(figures[name]).values()))]
            for name in LAUNCH_TABLES[:2]]
    for devices in (GEMM_DEVICES[:3], GEMM_DEVICES[3:]):
        errors = percents(*(held_out("none", device) for device in devices))
        rows.append([f"Tensile GEMMs by name, on {', '.join(devices).upper()}", ", ".join(errors)])
    return table(["Kernels left out of the fit ([method](docs/accuracy.md))", "Mean error"], rows)


def launches(figures: Json) -> str:
    rows = []
    for name in LAUNCH_TABLES:
        scores = figures[name]
        unseen = held_out_families(scores).values()
        errors = percents(mean_of(unseen), max(unseen), scores["error_percent"], max(scores["families"].values()))
        rows.append([f"`{name}`: {KERNELS[name]}", f"{scores['rows']:,}", str(len(unseen)), *errors])
    return table(["Table", "Rows", "Families", "Held out", "Worst family", "Fitted", "Worst family"], rows)


def library(figures: Json) -> str:
    scores = figures["library"]
    rows = [[name, *percents(error, scores["families"][name])] for name, error in held_out_families(scores).items()]
    return table(["Family of `library`", "Held out", "Fitted"], rows)


def gemms(figures: Json) -> str:
    rows = [[f"`{device}`", f"{figures[device]['rows']:,}",
             *percents(held_out("none", device), figures[device]["mape"], figures[device]["median"])]
            for device in GEMM_DEVICES]
    ranking = (f"Among the kernels of one MI350X problem, hand-scheduled ones aside, the median rank correlation is "
               f"{figures['mi350x']['spearman']}. The kernel that\nWavesim ranks first is on average "
               f"{figures['mi350x']['regret']}% slower than the fastest.")
    return table(["Device", "Rows", "Held out", "All rows", "Median"], rows) + "\n\n" + ranking


def traces(figures: Json) -> str:
    names = {"loop_error_mean": "Loop error, mean", "loop_error_max": "Loop error, worst",
             "misplaced_mean": "Misplaced cycles, mean", "misplaced_median": "Misplaced cycles, median"}
    return table(["Figure", "Wavesim"], [[name, *percents(figures["traces"][key])] for key, name in names.items()])


def filled_pages() -> dict[Path, str]:
    figures = json.loads(FIGURES.read_text())["all"]
    tables = {make.__name__: make(figures) for make in (headlines, launches, library, gemms, traces)}
    place = re.compile(r"(<!-- figures: (\w+) -->).*?(<!-- end -->)", re.DOTALL)
    return {ROOT / page: place.sub(lambda found: f"{found[1]}\n{tables[found[2]]}\n{found[3]}",
                                   (ROOT / page).read_text()) for page in PAGES}
