#!/usr/bin/env python3
"""100 launches of 1,024 work-items print a line each: natively and under gpuprof, interleaved."""

import argparse
import random
import re
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from run import spread

LINES = 102_400


@dataclass
class Sample:
    launches_ms: float
    whole_ms: float
    device: str


def measure(command: list[str]) -> Sample:
    with tempfile.TemporaryDirectory(prefix="gpuprof-bench-") as folder:
        text = Path(folder, "stdout")
        with text.open("wb") as out:
            start = time.perf_counter()
            result = subprocess.run(command, cwd=folder, stdout=out, stderr=subprocess.PIPE)
            whole_ms = (time.perf_counter() - start) * 1e3
        errors = result.stderr.decode(errors="replace")
        found = re.search(r"^device: (.*?)$.*^storm: ([\d.]+) ms$", errors, re.M | re.S)
        if result.returncode or not found or "warning: printf" in errors:
            sys.exit(f"{shlex.join(command)} failed:\n{errors}")
        if text.read_bytes().count(b"\n") != LINES:
            sys.exit(f"{shlex.join(command)} did not print {LINES} lines")
    return Sample(float(found[2]), whole_ms, found[1])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    if arguments.rounds < 2:
        parser.error("--rounds is at least 2")
    if not (arguments.build / "tests/printf/printer").exists():
        parser.error(f"{arguments.build} has no tests/printf/printer; scripts/build makes it")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    program = [f"{build}/tests/printf/printer", "storm"]
    commands = {
        "native": program,
        "gpuprof": [f"{build}/gpuprof", "run", "-b", "opencl,printf", *program],
    }
    # The first run of each fills the runtime's kernel cache.
    device = [measure(command) for command in commands.values()][0].device
    samples: dict[str, list[Sample]] = {name: [] for name in commands}
    order = random.Random(1)
    for _ in range(arguments.rounds):
        for name in order.sample(list(commands), len(commands)):
            samples[name].append(measure(commands[name]))

    print(f"{LINES} lines on {device}; median (quartiles) of {arguments.rounds} rounds")
    print(f"{'':30}{'native ms':>22}{'gpuprof ms':>22}{'ratio':>22}")
    for title, field in (("first launch to last line", "launches_ms"), ("whole run", "whole_ms")):
        native, ours = ([getattr(run, field) for run in runs] for runs in samples.values())
        ratio = spread([a / b for a, b in zip(ours, native)], 2)
        print(f"{title:30}{spread(native, 0):>22}{spread(ours, 0):>22}{ratio:>22}")


if __name__ == "__main__":
    main()
