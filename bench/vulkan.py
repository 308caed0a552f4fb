#!/usr/bin/env python3
"""What profiling costs a Vulkan program, and how its times compare with the program's own."""

import argparse
import json
import random
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from run import spread

# How the buffer is recorded, the submits, the dispatches in each, and whether they take 100 us.
STORMS: dict[str, tuple[str, int, int, bool]] = {
    "100 us, 20 a submit": ("once", 25, 20, True),
    "100 us, 20 a submit, reused": ("reused", 25, 20, True),
    "100 us, 20 a submit, simultaneous use": ("overlapping", 25, 20, True),
    "100 us, 20 a submit, no barriers": ("once,loose", 25, 20, True),
    "100 us, a wait after each": ("once", 400, 1, True),
    "tiny, 1,000 a submit": ("once", 20, 1000, False),
    "tiny, 1,000 a submit, reused": ("reused", 20, 1000, False),
    "tiny, 1,000 a submit, reused, no barriers": ("reused,loose", 20, 1000, False),
    "tiny, a wait after each": ("once", 1000, 1, False),
}


class Runner:
    """The program under one tool. It is idle except during its turns."""

    def __init__(self, command: list[str], folder: str) -> None:
        self.process = subprocess.Popen(
            [*command, "storms"],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        self.device = ""

    def take_turn(self, how: str, submits: int, dispatches: int, rounds: int) -> float:
        """Returns the time for a dispatch, in ns."""
        assert self.process.stdin and self.process.stdout
        print(how, submits, dispatches, rounds, file=self.process.stdin, flush=True)
        found = re.match(r"storm: ([\d.]+) ns on (.*)", self.process.stdout.readline())
        assert found, "the program has failed"
        self.device = found[2]
        return float(found[1])


def find_rounds(runner: Runner) -> int:
    """The rounds with which the shader takes 100 us."""
    rounds = 100
    for _ in range(8):
        rounds = max(round(rounds * 100_000 / runner.take_turn("reused", 5, 100, rounds)), 1)
    return rounds


def overhead(runners: list[tuple[str, Runner]], long_rounds: int, turns: int, only: int) -> None:
    order = random.Random(1)
    print("us a dispatch, then the ratio to the bare turn beside it: median (quartiles)")
    for title, (how, submits, dispatches, long) in list(STORMS.items())[:only]:
        times: dict[str, list[float]] = {name: [] for name, _ in runners}
        for turn in range(turns + 1):
            for name, runner in order.sample(runners, len(runners)):
                ns = runner.take_turn(how, submits, dispatches, long_rounds if long else 1)
                times[name] += [ns] if turn else []
        print(f"{title}, on {runners[0][1].device}")
        for name, values in times.items():
            ratio = spread([ns / bare for ns, bare in zip(values, times["bare"])], 3)
            print(f"  {name:22}{statistics.median(values) / 1e3:9.2f}  {ratio}", flush=True)


def own_ns(command: list[str], folder: str) -> int:
    output = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    return int(re.findall(r"^own: (\d+)", output, re.MULTILINE)[0])


def profiled_ns(command: list[str], folder: str) -> tuple[int, int]:
    """The time of all dispatches as gpuprof gives it, and as the program does."""
    own = own_ns(command, folder)
    report = json.loads(Path(folder, "report.json").read_text())
    [row] = [row for row in report["tally"] if row["name"] == "stir"]
    assert row["timed"] == row["count"]
    return row["total_ns"], own


def print_agreement(title: str, pairs: list[tuple[int, int]], dispatches: int) -> None:
    ratio = spread([ours / own for ours, own in pairs], 3)
    more = spread([(ours - own) / dispatches / 1e3 for ours, own in pairs], 0)
    print(f"  {title:32}{ratio}  {more}", flush=True)


def accuracy(
    gpuprof: str, program: str, submits: int, rounds: int, turns: int, folder: str
) -> None:
    """
    In the same run, the program's timestamps enclose gpuprof's and count their cost. On a device
    that is the host's own cores, the sampler of threads makes the dispatches themselves slower.
    """
    run, dispatches = [gpuprof, "run", "-f", "json=report.json"], 20 * submits
    print("gpuprof's kernel time against the program's own: the ratio, and us more for a dispatch")
    for how in "once", "overlapping":
        storm = [program, "storm", f"{how},timed", str(submits), "20", str(rounds)]
        bare, sampled, unsampled = [], [], []
        for _ in range(turns):
            sampled.append(profiled_ns([*run, *storm], folder))
            bare.append(own_ns(storm, folder))
            unsampled.append(profiled_ns([*run, "-s", "stacks.sample=no", *storm], folder))
        print(f"{how}, {dispatches} of {statistics.median(bare) / dispatches / 1e3:.1f} us")
        print_agreement("in the same run", sampled, dispatches)
        for title, runs in ("", sampled), (", no sampler", unsampled):
            pairs = [(ours, own) for (ours, _), own in zip(runs, bare)]
            print_agreement(f"against a bare run{title}", pairs, dispatches)


def main() -> None:
    build = Path(__file__).resolve().parent.parent / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuprof", type=Path, default=build / "gpuprof")
    parser.add_argument("--program", type=Path, default=build / "tests/vulkan/workload")
    parser.add_argument("--copies", type=int, default=2, help="processes for each tool")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", type=int, default=len(STORMS), help="so many of the workloads")
    parser.add_argument(
        "--accuracy",
        type=int,
        metavar="ROUNDS",
        help="only compare the times, of a shader with that many rounds",
    )
    options = parser.parse_args()
    gpuprof, program = str(options.gpuprof.resolve()), str(options.program.resolve())
    tools = {
        "bare": [],
        "gpuprof": [gpuprof, "run"],
        "gpuprof --budget 2%": [gpuprof, "run", "--budget", "2%"],
        "gpuprof --paused": [gpuprof, "run", "--paused"],
    }
    with tempfile.TemporaryDirectory(prefix="gpuprof-bench-") as folder:
        if options.accuracy:
            accuracy(gpuprof, program, 5, options.accuracy, options.rounds, folder)
            return
        runners = [
            (name, Runner([*prefix, program], folder))
            for name, prefix in options.copies * list(tools.items())
        ]
        try:
            for _, runner in runners:
                # This also takes the recorder past its first, fresh pages.
                runner.take_turn("once", 40, 1000, 1)
            rounds = find_rounds(runners[0][1])
            overhead(runners, rounds, options.rounds, options.only)
        finally:
            for _, runner in runners:
                runner.process.communicate()
        accuracy(gpuprof, program, 50, rounds, options.rounds, folder)


if __name__ == "__main__":
    main()
