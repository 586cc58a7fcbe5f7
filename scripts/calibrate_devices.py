#!/usr/bin/env python3
"""Fit the built-in devices to measured times, and write what changed to models/devices.

    scripts/calibrate_devices.py WAVESIM SHARED [DEVICE ...]

SHARED holds the public measurements, and the tools that read them; docs/devices.md has its layout. A fit starts from
DEVICE-published.json and from the fit of the device's sibling, if it has one. Build again afterwards.
"""

import csv
import json
import math
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from public_data import LAUNCH_TABLES, Json, by_family, evenly, launch_rows, write_launches

DEVICES = Path(__file__).resolve().parent.parent / "models/devices"

L2 = ["memory.l2.read_bytes_per_cycle", "memory.l2.write_bytes_per_cycle", "memory.l2.partial_write_cycles",
      "memory.l2.partial_write_share"]
HBM = ["memory.hbm.read_gb_per_s", "memory.hbm.write_gb_per_s", "memory.hbm.loaded_ns", "memory.hbm.write_wait_ns",
       "memory.hbm.turnaround"]
FABRIC = ["memory.fabric.read_gb_per_s", "memory.fabric.write_gb_per_s", "memory.queueing"]
STARTS = ["dispatch.start_cycles", "dispatch.relaunch_cycles", "dispatch.code_line_cycles", "dispatch.gap_us"]
EVENTS = ["dispatch.events_us", "dispatch.events_gap_us"]
POWER = ["power.exponent", "power.burst_watts", "power.burst_share", "power.burst_us", "power.cycle_pj", "power.mfma",
         "power.register_pj", "power.valu_pj", "power.wide_valu_pj", "power.lds_pj", "power.l2_pj", "power.fabric_pj",
         "power.hbm_pj"]
ONE_DIE = [*L2, *HBM, *STARTS, *EVENTS, "memory.l1.miss_bytes", "memory.l2.store_cycles", "memory.queueing"]
# Latencies that a chain of loads has measured are not fitted. A sibling comes before the devices that start from it.
PARAMETERS = {
    "mi210": ONE_DIE,
    "mi250x": [*L2, *STARTS, *EVENTS, "memory.l1.miss_bytes", "memory.l1.bytes_per_cycle"],
    # Its rate of writes falls as occupancy rises, and keeps the value that was measured at the highest.
    "mi100": [*(path for path in ONE_DIE if path != "memory.hbm.write_gb_per_s"), "memory.l1.bytes_per_cycle"],
    "mi300x": [*L2, *HBM, *FABRIC, *STARTS, *EVENTS, *POWER, "memory.l1.miss_bytes", "memory.l2.store_cycles"],
    "mi300a": [*L2[1:], *HBM, *FABRIC, *STARTS, *EVENTS, "power.burst_watts", "power.hbm_pj", "power.fabric_pj"],
    "mi308x": [*L2, *FABRIC, *STARTS, "dispatch.profiler_us", "dispatch.wave_cycles", "memory.l1.bytes_per_cycle",
               "memory.l1.miss_bytes", "memory.fabric.latency_ns", "memory.atomics.gb_per_s"],
    "mi355x": [*POWER, *FABRIC[:2], "memory.l2.partial_write_cycles", "memory.hbm.latency_ns", "memory.hbm.loaded_ns",
               "memory.hbm.read_gb_per_s", "memory.atomics.gb_per_s", "memory.l1.miss_bytes",
               "dispatch.code_line_cycles", "dispatch.profiler_us"],
    "mi350x": [*L2, *FABRIC, *STARTS, *POWER, "memory.l1.miss_bytes", "memory.hbm.latency_ns", "memory.hbm.loaded_ns"],
}
SIBLINGS = {"mi250x": "mi210", "mi300a": "mi300x", "mi308x": "mi300x", "mi350x": "mi355x"}

# Of a table of GEMMs, a fit takes this many rows. Kernels for one die are slower to simulate.
GEMM_ROWS = dict.fromkeys(PARAMETERS, 1000) | dict.fromkeys(("mi100", "mi210", "mi250x"), 360)
# Of a family of launches, a fit takes this many times the square root of its size.
FAMILY_ROWS = 2
# The few measured clocks are repeated, so that rows whose clocks are unknown do not drown them.
CLOCK_WEIGHT = 5


def write_clock_table(data: Path, device: str, path: Path) -> bool:
    """AMD's sustained clocks as a timing table. Its kernels are not named, so Wavesim's default stands in."""
    with (data / "micro/sustained_clocks.csv").open() as source:
        rows = [row for row in csv.DictReader(source) if row["device"].lower() == device]
    with path.open("w", newline="") as target:
        table = csv.writer(target)
        table.writerow(["device", "m", "n", "k", "clock_mhz", "time_us", "config"])
        for row in rows * CLOCK_WEIGHT:
            sizes = {key: int(row[key]) for key in "mnk"}
            time_us = 2e-6 * sizes["m"] * sizes["n"] * sizes["k"] / float(row["tflops"])
            config = {"problem": {"op": "gemm", "type": row["type"], "trans": "TN"} | sizes}
            table.writerow([device, *sizes.values(), row["median_clock_mhz"], time_us, json.dumps(config)])
    return bool(rows)


def write_tables(shared: Path, device: str, folder: Path) -> list[Path]:
    rows = [row for table in LAUNCH_TABLES for row in launch_rows(shared, table, folder)]
    families = by_family([row for row in rows if row["config"]["device"] == device]).values()
    rows = [row for own in families for row in evenly(own, round(FAMILY_ROWS * math.sqrt(len(own))))]
    tables = [write_launches(rows, folder / "launches.jsonl")] if rows else []
    if (gemms := shared / f"data/gemm/{device}.csv").exists():
        header, *lines = gemms.read_text().splitlines()
        tables.append(folder / gemms.name)
        tables[-1].write_text("\n".join([header, *evenly(lines, GEMM_ROWS[device]), ""]))
    if write_clock_table(shared / "data", device, clocks := folder / "sustained_clocks.csv"):
        tables.append(clocks)
    return tables


def scale_unmeasured_types(fitted: Json, start: Json) -> None:
    """A fit trades the matrix cores' energy against the registers'. Types without data must follow, or seem unlike."""
    new, old = fitted["power"]["mfma"], start["power"]["mfma"]
    ratios = [new[key]["value"] / old[key]["value"] for key in new if new[key] != old[key]]
    for key in new:
        if ratios and new[key] == old[key]:
            value = round(old[key]["value"] * statistics.geometric_mean(ratios), 1)
            new[key] = {"value": value, "source": f"scaled as the fitted types; it was {old[key]['value']}"}


def is_section(node: Any) -> bool:
    return isinstance(node, dict) and "value" not in node


def difference(new: Json, old: Json) -> Json:
    changed = {key: value for key, value in new.items() if value != old.get(key)}
    return {key: difference(value, old[key]) if key != "calibration" and is_section(value) else value
            for key, value in changed.items()}


def inherit(own: Json, sibling: Json, fitted: Json) -> None:
    """Takes the sibling's fitted values wherever the two devices were published alike."""
    for key, value in fitted.items():
        if key in ("version", "base", "calibration"):
            continue
        if is_section(value):
            inherit(own[key], sibling[key], value)
        elif own[key] == sibling[key]:
            own[key] = value


def laid_out(node: Any, indent: str = "") -> str:
    if not is_section(node) or node.keys() == {"rows", "error_percent"}:
        return json.dumps(node)
    members = [f"{indent}  {json.dumps(key)}: {laid_out(value, indent + '  ')}" for key, value in node.items()]
    return "{\n" + ",\n".join(members) + f"\n{indent}}}"


def published(wavesim: str, device: str) -> Json:
    document: Json = json.loads(subprocess.check_output([wavesim, "devices", f"{device}-published"]))
    return document


def calibrate(wavesim: str, shared: Path, device: str) -> None:
    start = published(wavesim, device)
    if sibling := SIBLINGS.get(device):
        inherit(start, published(wavesim, sibling), json.loads((DEVICES / f"{sibling}.json").read_text()))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "start.json").write_text(json.dumps(start))
        # Status 1 only says that some rows could not be built; a failed fit leaves no file.
        subprocess.run([wavesim, "calibrate", *write_tables(shared, device, folder), "--device", folder / "start.json",
                        "-o", folder / "fitted.json", "--parameters", ",".join(PARAMETERS[device])], check=False)
        fitted = json.loads((folder / "fitted.json").read_text())
    scale_unmeasured_types(fitted, start)
    document = {"version": 2, "base": f"{device}-published"} | difference(fitted, published(wavesim, device))
    (DEVICES / f"{device}.json").write_text(laid_out(document) + "\n")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for device_name in sys.argv[3:] or PARAMETERS:
        print(f"== {device_name}", flush=True)
        calibrate(sys.argv[1], Path(sys.argv[2]), device_name)
