#!/usr/bin/env python3
"""Fit the built-in devices to measured GEMM times, and write what changed to models/devices.

    scripts/calibrate_devices.py WAVESIM DATA_FOLDER [DEVICE ...]

DATA_FOLDER holds gemm/DEVICE.csv and micro/sustained_clocks.csv. Each fit starts from DEVICE-published.json, so it does
not depend on earlier ones. Build again afterwards.
"""

import csv
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

DEVICES = Path(__file__).resolve().parent.parent / "models/devices"

# Micro-benchmarks measure the HBM's bandwidth, so it is not fitted.
LATENCIES = ["memory.l1.miss_bytes", "memory.l2.latency", "memory.queueing"]
L2 = ["memory.l2.read_bytes_per_cycle", "memory.l2.write_bytes_per_cycle"]
STARTS = ["dispatch.relaunch_cycles", "dispatch.code_line_cycles"]
EVENTS = ["dispatch.events_us", "dispatch.events_gap_us"]
POWER = ["power.exponent", "power.burst_share", "power.burst_us",
         "power.mfma", "power.register_pj", "power.valu_pj", "power.lds_pj",
         "power.l2_pj", "power.fabric_pj", "power.hbm_pj"]
PARAMETERS = {
    "mi100": LATENCIES + L2 + STARTS + EVENTS + ["memory.hbm.latency_ns"],
    "mi250x": LATENCIES + L2 + STARTS + EVENTS + ["memory.hbm.latency_ns", "memory.l1.bytes_per_cycle"],
    # A fitted rate of writes to its L2 would fall below the measured rate of a fill.
    "mi210": LATENCIES + L2[:1] + STARTS,
    "mi300x": LATENCIES + STARTS + POWER + ["dispatch.gap_us", "memory.fabric.latency_ns", "power.cycle_pj"],
    "mi308x": LATENCIES + L2 + STARTS + ["dispatch.gap_us", "dispatch.wave_cycles", "memory.l1.latency",
                                        "memory.l1.bytes_per_cycle", "memory.fabric", "dispatch.start_cycles",
                                        "memory.jitter_cycles"],
    "mi350x": LATENCIES + L2 + POWER + ["dispatch.gap_us", "memory.fabric", "memory.hbm.latency_ns", "power.cycle_pj"],
}

ROWS = 800

# The few measured clocks are repeated, so that the table, whose clocks are unknown, does not drown them.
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


def scale_unmeasured_types(fitted: dict[str, Any], published: dict[str, Any]) -> None:
    """A fit trades the matrix cores' energy against the registers'. Types without data must follow, or seem unlike."""
    new, old = fitted["power"]["mfma"], published["power"]["mfma"]
    ratios = [new[key]["value"] / old[key]["value"] for key in new if new[key] != old[key]]
    for key in new:
        if ratios and new[key] == old[key]:
            value = round(old[key]["value"] * statistics.geometric_mean(ratios), 1)
            new[key] = {"value": value, "source": f"scaled as the fitted types; it was {old[key]['value']}"}


def difference(new: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
    changed = {key: value for key, value in new.items() if value != old.get(key)}
    return {key: value if key == "calibration" or "value" in value else difference(value, old[key])
            for key, value in changed.items()}


def laid_out(node: Any, indent: str = "") -> str:
    if not isinstance(node, dict) or "value" in node:
        return json.dumps(node)
    members = [f"{indent}  {json.dumps(key)}: {laid_out(value, indent + '  ')}" for key, value in node.items()]
    return "{\n" + ",\n".join(members) + f"\n{indent}}}"


def calibrate(wavesim: str, data: Path, device: str) -> None:
    base = f"{device}-published"
    with tempfile.TemporaryDirectory() as folder:
        output, clocks = Path(folder) / "device.json", Path(folder) / "sustained_clocks.csv"
        tables = [data / f"gemm/{device}.csv"] + ([clocks] if write_clock_table(data, device, clocks) else [])
        # Status 1 only says that some rows could not be built; a failed fit leaves no file.
        subprocess.run([wavesim, "calibrate", *tables, "--device", base, "--rows", str(ROWS), "-o", output,
                        "--parameters", ",".join(PARAMETERS[device])], check=False)
        fitted = json.loads(output.read_text())
    published = json.loads(subprocess.check_output([wavesim, "devices", base]))
    scale_unmeasured_types(fitted, published)
    document = {"version": 2, "base": base} | difference(fitted, published)
    (DEVICES / f"{device}.json").write_text(laid_out(document) + "\n")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for name in sys.argv[3:] or PARAMETERS:
        print(f"== {name}", flush=True)
        calibrate(sys.argv[1], Path(sys.argv[2]), name)
