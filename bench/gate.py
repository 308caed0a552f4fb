#!/usr/bin/python3
"""Counts how often `gpuprof diff --fail-above 25%` fails an unchanged program, and a slower one."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path


def record(build: Path, capture: Path, habit: list[str], work: int) -> Path:
    program = [str(build / "tests/analysis/habits"), *habit, str(work)]
    options = ["-s", "core.sinks=none", "run", "-b", "opencl", "-o", str(capture)]
    subprocess.run([str(build / "gpuprof"), *options, *program], check=True)
    return capture


def fails(build: Path, old: Path, new: Path) -> bool:
    words = [str(build / "gpuprof"), "diff", "--fail-above", "25%", str(old), str(new)]
    result = subprocess.run(words, capture_output=True, text=True)
    if result.returncode and "regressed" not in result.stderr:
        sys.exit(result.stderr)
    return result.returncode != 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build")
    parser.add_argument("--rounds", type=int, default=20)
    options = parser.parse_args()
    build, rounds = options.build, options.rounds
    for habit in (["steady", "good"], ["sync-every-launch", "bad"], ["no-overlap", "bad"]):
        passed = caught = 0
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            record(build, folder / "warm", habit, 1)
            for _ in range(rounds):
                old = record(build, folder / "old", habit, 1)
                passed += not fails(build, old, record(build, folder / "same", habit, 1))
                caught += fails(build, old, record(build, folder / "slow", habit, 2))
        print(
            f"{habit[0]:18} unchanged: {passed} of {rounds} pass;",
            f"twice as slow: {caught} of {rounds} fail",
        )


if __name__ == "__main__":
    main()
