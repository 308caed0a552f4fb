#!/usr/bin/env python3
"""Compares gpuprof's capture of a program with torch.profiler's trace of another run of it.

    gpuprof run -o twice.gpuprof python3 bench/programs/twice.py
    python3 bench/programs/twice.py --trace twice.json.gz
    bench/both_ways.py twice.gpuprof twice.json.gz

It exits with 1 unless both give the same step, kernel counts and top operators.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parent.parent / "build"
TOP_OPERATORS = 5
# They are two runs, and each profiler slows its own.
STEP_TOLERANCE = 0.15
Report = dict[str, Any]


def step_of(report: Report) -> tuple[int, float]:
    """How many there are, and how many ms each takes."""
    loop = report["iterations"] or {"count": 0, "period_ns": 0}
    return loop["count"], loop["period_ns"] / 1e6


def kernels_of(report: Report) -> dict[str, int]:
    return {row["name"]: row["count"] for row in report["tally"] if row["category"] == "kernel"}


def operators_of(report: Report) -> list[tuple[str, str, int]]:
    """Those with the most GPU time. Two that are close may swap places, so they go by name."""
    rows = report["operators"][:TOP_OPERATORS]
    return sorted((row["operator"], row["pass"], row["launches"]) for row in rows)


def judge(ours: Report, theirs: Report) -> list[tuple[bool, str]]:
    (count, period), (their_count, their_period) = step_of(ours), step_of(theirs)
    kernels, their_kernels = kernels_of(ours), kernels_of(theirs)
    operators, their_operators = operators_of(ours), operators_of(theirs)
    differing = sorted(set(kernels.items()) ^ set(their_kernels.items()))
    return [
        (
            count == their_count > 0 and abs(their_period - period) <= STEP_TOLERANCE * period,
            f"steps: {count} of {period:.3f} ms, and {their_count} of {their_period:.3f} ms",
        ),
        (
            bool(kernels) and not differing,
            f"kernels: {sum(kernels.values())} launches of {len(kernels)}, and"
            f" {sum(their_kernels.values())} of {len(their_kernels)} {differing or ''}",
        ),
        (
            bool(operators) and operators == their_operators,
            f"top operators: {operators}, and {their_operators}",
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path)
    parser.add_argument("trace", type=Path)
    parser.add_argument("--gpuprof", default=BUILD / "gpuprof")
    arguments = parser.parse_args()
    verdicts = judge(
        *(
            json.loads(subprocess.check_output([arguments.gpuprof, "report", "-f", "json", path]))
            for path in (arguments.capture, arguments.trace)
        )
    )
    for same, text in verdicts:
        print("ok     " if same else "FAILED ", text)
    sys.exit(not all(same for same, _ in verdicts))


if __name__ == "__main__":
    main()
