#!/usr/bin/env python3
"""Measures a generated job's report from summaries and from events, and compares the two."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
RECORDS_IN_A_STEP = 12
# A report from summaries has this of its first rank alone.
OF_ONE_RANK = {"signal_list"}


def report(gpuprof: Path, captures: list[Path], summaries: str) -> tuple[dict[str, Any], str]:
    """Returns the report, and what it cost."""
    words = [gpuprof, "-s", f"core.summaries={summaries}", "report", "-f", "json=out.json"]
    start = time.monotonic()
    # A child of this process would start with its peak memory.
    said = subprocess.run(
        ["time", "-f", "%U %S %M", *map(str, words + captures)],
        stderr=subprocess.PIPE,
        text=True,
        check=True,
    )
    seconds = time.monotonic() - start
    user, system, kib = map(float, said.stderr.split()[-3:])
    cost = f"{seconds:.2f} s ({user + system:.2f} s of CPU), {kib / 1024:.0f} MiB"
    return json.loads(Path("out.json").read_text()), cost


def differing(one: dict[str, Any], other: dict[str, Any]) -> list[str]:
    def unordered(table: Any) -> Any:
        return sorted(table, key=json.dumps) if isinstance(table, list) else table

    other["run"]["leading_rank"] = one["run"]["leading_rank"]
    return [name for name in one if unordered(one[name]) != unordered(other[name])]


def measure(build: Path, ranks: int, steps: int, with_events: bool) -> bool:
    gpuprof, late = build / "gpuprof", ranks * 2 // 3
    settings = [f"ranks={ranks}", f"steps={steps}", f"late_rank={late}", "skew=5e7", "jitter=3e4"]
    subprocess.run([str(build / "bench/job"), "job", *settings], check=True)
    captures = sorted(Path().glob("job.*.gpuprof"))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda path: subprocess.run([gpuprof, "pack", path], check=True), captures))
    result, cost = report(gpuprof, captures, "auto")
    named = [row["text"] for row in result["findings"] if row["id"] == "straggler"]
    right = len(named) == 1 and named[0].startswith(f"Rank {late} ")
    print(f"{ranks} ranks of {steps * RECORDS_IN_A_STEP:,} records; rank {late} is 2 ms late")
    print(f"  {named}\n  hosts are aligned to {result['run']['alignment_ns']} ns")
    print(f"  from summaries: {cost}", flush=True)
    if with_events:
        whole, cost = report(gpuprof, captures, "no")
        tables = differing(result, whole)
        print(f"  from events: {cost}; tables that differ: {tables}", flush=True)
        right &= set(tables) <= OF_ONE_RANK
    return right and result["run"]["leading_rank"] == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--ranks", type=int, default=1024)
    parser.add_argument("--steps", type=int, nargs="+", default=[100, 2000, 20000])
    parser.add_argument("--events-up-to", type=int, default=2000, metavar="STEPS")
    options = parser.parse_args()
    build, right = options.build.resolve(), True
    for steps in options.steps:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            with_events = steps <= options.events_up_to
            right &= measure(build, options.ranks, steps, with_events)
    print(f"load average {os.getloadavg()[0]:.1f}; {'all is right' if right else 'WRONG'}")
    return not right


if __name__ == "__main__":
    sys.exit(main())
