#!/usr/bin/env python3
"""What gpuprof adds to a start, to a program's memory, and to real programs' run times."""

import argparse
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from run import spread

BUILD = Path(__file__).resolve().parent.parent / "build"
Measure = Callable[[list[str]], float]


def output_of(command: list[str]) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def printed(pattern: str, scales: dict[str, float]) -> Measure:
    """The figure that the program itself reports, with a unit from `scales`."""

    def measure(command: list[str]) -> float:
        [(figure, unit)] = re.findall(pattern, output_of(command))
        return float(figure) * scales[unit]

    return measure


def pairs(
    measure: Measure, bare: list[str], profiled: list[str], rounds: int
) -> list[tuple[float, float]]:
    order = random.Random(1)
    found: list[tuple[float, float]] = []
    measure(profiled)
    for _ in range(rounds):
        figures = {turn: measure([bare, profiled][turn]) for turn in order.sample([0, 1], 2)}
        found.append((figures[0], figures[1]))
    return found


def show_ratio(name: str, unit: str, found: list[tuple[float, float]]) -> None:
    bare = [first for first, _ in found]
    noise = [later / earlier for earlier, later in zip(bare, bare[1:])]
    print(
        f"{name}: bare {statistics.median(bare):.4g} {unit};"
        f" ratio {spread([second / first for first, second in found], 3)};"
        f" bare against bare {spread(noise, 3)}",
        flush=True,
    )


def start(prefix: list[str], arguments: argparse.Namespace) -> None:
    show_ratio("true", "s", pairs(seconds, ["env", "true"], [*prefix, "true"], 201))


def memory(prefix: list[str], arguments: argparse.Namespace) -> None:
    for scenario, length in (("polls", 20_000), ("never-waits", 20_000), ("calls", 2_000_000)):
        for count in (length, 10 * length):
            command = [str(arguments.workload), scenario, str(count)]
            found = pairs(lambda words: int(output_of(words)) / 1024, command, prefix + command, 3)
            added = spread([second - first for first, second in found], 1)
            print(f"{scenario} {count}: {added} MiB more at the peak", flush=True)


def clpeak(prefix: list[str], arguments: argparse.Namespace) -> None:
    command = "clpeak -p 0 -d 0 --kernel-latency --global-bandwidth".split()
    show_ratio("clpeak", "s", pairs(seconds, command, prefix + command, arguments.rounds))


def hashcat(prefix: list[str], arguments: argparse.Namespace) -> None:
    command = "hashcat -b -m 0 -D 1 -n 256 -u 256 -T 1 --force".split()
    speed = printed(r"Speed\.#1\.+: +([\d.]+) (\w?)H/s", {"": 1, "k": 1e3, "M": 1e6, "G": 1e9})
    found = pairs(lambda words: 1e9 / speed(words), command, prefix + command, arguments.rounds)
    show_ratio("hashcat", "ns a hash", found)


PARTS: dict[str, Callable[[list[str], argparse.Namespace], None]] = {
    "start": start,
    "memory": memory,
    "clpeak": clpeak,
    "hashcat": hashcat,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuprof", type=Path, default=BUILD / "gpuprof")
    parser.add_argument("--workload", type=Path, default=BUILD / "tests/programs/workload")
    parser.add_argument(
        "--part", action="append", choices=list(PARTS), help="default: start, memory"
    )
    parser.add_argument("--rounds", type=int, default=5, help="of clpeak and hashcat; at least 3")
    arguments = parser.parse_args()
    print("medians (quartiles) of interleaved runs")
    for name in arguments.part or ["start", "memory"]:
        with tempfile.TemporaryDirectory(prefix="gpuprof-bench-") as folder:
            PARTS[name]([str(arguments.gpuprof), "run", "-o", f"{folder}/%p.gpuprof"], arguments)


if __name__ == "__main__":
    main()
