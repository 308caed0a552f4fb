#!/usr/bin/env python3
"""Runs the storms bare, under gpuprof and under each peer, interleaved, and compares them."""

import argparse
import random
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

STORMS: dict[str, tuple[str, int, int]] = {
    "calls-1": ("calls", 2_000_000, 1),
    "calls-2": ("calls", 2_000_000, 2),
    "launches": ("launches", 100_000, 1000),
    "launch-wait": ("launches", 20_000, 1),
}
CAPTURE = "storm.gpuprof"


@dataclass
class Sample:
    loop_ns: float
    whole_s: float
    capture_bytes: int
    device: str


def measure(command: list[str]) -> Sample:
    """HOME stays as it is, so that the runtime's kernel cache is warm."""
    with tempfile.TemporaryDirectory(prefix="gpuprof-bench-") as folder:
        start = time.perf_counter()
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        whole_s = time.perf_counter() - start
        found = re.search(r"^storm: ([\d.]+) ns on (.*)$", result.stdout, re.MULTILINE)
        if result.returncode or not found:
            sys.exit(f"{shlex.join(command)} failed:\n{result.stderr}")
        capture = Path(folder, CAPTURE)
        if capture.exists() and "warning:" in result.stderr:
            sys.exit(f"gpuprof did not record everything:\n{result.stderr}")
        size = capture.stat().st_size if capture.exists() else 0
    return Sample(float(found[1]), whole_s, size, found[2])


def interleave(commands: dict[str, list[str]], rounds: int) -> dict[str, list[Sample]]:
    samples: dict[str, list[Sample]] = {name: [] for name in commands}
    order = random.Random(1)
    for command in commands.values():
        measure(command)
    for _ in range(rounds):
        for name in order.sample(list(commands), len(commands)):
            samples[name].append(measure(commands[name]))
    return samples


def spread(values: list[float], digits: int) -> str:
    low, middle, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def show(storm: str, count: int, samples: dict[str, list[Sample]]) -> None:
    bare = samples["bare"]
    print(f"\n{storm} on {bare[0].device}; median (quartiles) of {len(bare)} rounds")
    print(f"{'':24}{'ns':>10}{'added ns':>28}{'ratio to bare':>26}{'whole run':>11}{'bytes':>7}")
    for name, runs in samples.items():
        pairs = list(zip(runs, bare))
        added = spread([a.loop_ns - b.loop_ns for a, b in pairs], 0)
        ratio = spread([a.loop_ns / b.loop_ns for a, b in pairs], 3)
        loop = statistics.median(run.loop_ns for run in runs)
        whole = statistics.median(run.whole_s for run in runs)
        size = statistics.median(run.capture_bytes for run in runs) / count
        print(
            f"{name:24}{loop:10.1f}{added:>28}{ratio:>26}{whole:9.2f} s"
            + (f"{size:7.1f}" if size else ""),
            flush=True,
        )


def parse_arguments() -> argparse.Namespace:
    build = Path(__file__).resolve().parent.parent / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuprof", type=Path, default=build / "gpuprof")
    parser.add_argument("--program", type=Path, default=build / "bench/storm")
    parser.add_argument(
        "--peer",
        action="append",
        default=[],
        metavar="NAME=COMMAND",
        help="a command that takes the program after it; may be repeated",
    )
    parser.add_argument("--storm", action="append", choices=list(STORMS), help="default: all")
    parser.add_argument("--budget", default="2%", metavar="PERCENT")
    parser.add_argument("--skip", action="append", default=[], help="rows that end in this")
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--scale", type=float, default=1, help="multiplies each storm's length")
    arguments = parser.parse_args()
    if arguments.rounds < 2 or any("=" not in peer for peer in arguments.peer):
        parser.error("--rounds is at least 2, and --peer is NAME=COMMAND")
    for path in (arguments.gpuprof, arguments.program):
        if not path.exists():
            parser.error(f"{path} does not exist; scripts/build makes it")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    prefixes: dict[str, list[str]] = {
        "bare": [],
        "gpuprof": [str(arguments.gpuprof.resolve()), "run", "-o", CAPTURE],
    }
    budgeted = [*prefixes["gpuprof"], "--budget", arguments.budget]
    for peer in arguments.peer:
        name, command = peer.split("=", 1)
        prefixes[name] = shlex.split(command)
    program = str(arguments.program.resolve())
    for storm in arguments.storm or STORMS:
        kind, count, number = STORMS[storm]
        count = max(int(count * arguments.scale), 1)
        commands = {
            name: [*prefix, program, kind, str(count), str(number)]
            for name, prefix in prefixes.items()
        }
        if kind == "launches":
            commands["own events"] = [program, "events", str(count), str(number)]
            commands[f"gpuprof --budget {arguments.budget}"] = budgeted + commands["bare"]
        else:
            commands["own clock"] = [program, "clocked", str(count), str(number)]
        for name in arguments.skip:
            commands = {key: words for key, words in commands.items() if not key.endswith(name)}
        show(
            storm,
            count * number if kind == "calls" else count,
            interleave(commands, arguments.rounds),
        )


if __name__ == "__main__":
    main()
