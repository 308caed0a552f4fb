#!/usr/bin/env python3
"""Measures captures: their size, and the time and memory of reports, windows and merges."""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from run import spread

PARTS = ["size", "window", "memory", "merge", "names", "sqlite"]
# Loading ten million rows into SQLite takes longer than all the others together.
USUAL_PARTS = ["size", "window", "memory", "merge"]
TALLY = (
    "select name, category, backend, count(*), sum(duration_ns), min(duration_ns),"
    " avg(duration_ns), max(duration_ns), sum(bytes) from events group by name, category, backend"
)


@dataclass
class Cost:
    seconds: float
    mib: float


@dataclass
class Bench:
    build: Path
    events: int
    rounds: int
    processor_time: bool

    def measure(self, command: list[str]) -> Cost:
        """GNU time starts the command, since a child of Python would inherit its peak memory."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        start = time.perf_counter()
        subprocess.run(
            ["time", "-f", "%M", "-o", "peak", *command], stdout=subprocess.DEVNULL, check=True
        )
        seconds = time.perf_counter() - start
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if self.processor_time:
            seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return Cost(seconds, int(Path("peak").read_text()) / 1024)

    def compare(self, first: list[str], second: list[str]) -> tuple[float, float, list[float]]:
        """The median seconds of each, and the ratios of first to second, round by round."""
        pairs = [
            (self.measure(first).seconds, self.measure(second).seconds) for _ in range(self.rounds)
        ]
        one = statistics.median(a for a, _ in pairs)
        other = statistics.median(b for _, b in pairs)
        return one, other, [a / b for a, b in pairs]

    def report(self, *words: str) -> list[str]:
        return [str(self.build / "gpuprof"), "report", *words]

    def capture(self, events: float, *flags: str) -> str:
        name = f"{events:.0f}{''.join(flags)}.gpuprof"
        if not Path(name).exists():
            generate = self.build / "bench/generate"
            subprocess.run([generate, "-n", str(events), *flags, name], check=True)
        return name

    def size(self) -> None:
        storm = self.build / "bench/storm"
        for title, every in (("in a storm", 1000), ("with a wait after each", 1)):
            run = [str(self.build / "gpuprof"), "-s", "core.sinks=none", "run", "-o", "storm"]
            self.measure([*run, str(storm), "launches", "50000", str(every)])
            print(f"bytes a launch, {title}: {os.path.getsize('storm') / 50000:.1f}")
        for names in ("24", "200", "1000"):
            size = os.path.getsize(self.capture(1e6, "-k", names))
            print(f"bytes a launch, {names} kernels in turn, made up: {size / (1e6 * 26 / 53):.1f}")

    def window(self) -> None:
        for title in ("without marks", "with marks"):
            capture = self.capture(self.events, *["-m"] * (title == "with marks"))
            output = subprocess.check_output(self.report("-f", "json", "--to", "1ns", capture))
            wall_ns = json.loads(output)["run"]["wall_ns"]
            cut = ["--from", f"{wall_ns * 50 // 100}ns", "--to", f"{wall_ns * 51 // 100}ns"]
            part, whole, ratios = self.compare(self.report(*cut, capture), self.report(capture))
            share = spread([100 * ratio for ratio in ratios], 1)
            print(f"a 1% window, {title}: {part:.4f} s of {whole:.3f} s, {share} %")

    def memory(self) -> None:
        capture = self.capture(self.events, "-m", "-k", "1000")
        mib = self.measure(self.report(capture)).mib
        print(f"memory for {self.events:,} events, marks and 1,000 names: {mib:.1f} MiB")

    def merge(self) -> None:
        for ranks in (64, 1024):
            for events in (self.events // 4, self.events):
                files = [self.capture(events / ranks, "-r", str(rank)) for rank in range(ranks)]
                cost = self.measure(self.report(*files))
                each = f"{cost.seconds / events * 1e9:.0f} ns an event"
                print(f"{ranks} captures, {events:,} events: {each}, {cost.mib:.0f} MiB")

    def names(self) -> None:
        for names in (250_000, 1_000_000):
            cost = self.measure(self.report(self.capture(names * 2.21, "-k", str(names))))
            print(f"{names:,} names: {cost.seconds / names * 1e6:.1f} us each, {cost.mib:.0f} MiB")

    def sqlite(self) -> None:
        """The capture has stacks. The table has only the tally's columns, and the start."""
        capture = self.capture(self.events, "-s")
        events = self.report("-f", "csv", "--table", "events", capture)
        table = "start_ns int, duration_ns int, category text, name text, backend text, bytes int"
        load = [
            "sqlite3",
            "db",
            f"create table events({table})",
            ".import --csv --skip 1 rows events",
        ]
        with subprocess.Popen(events, stdout=subprocess.PIPE) as rows, open("rows", "w") as out:
            subprocess.run(["cut", "-d,", "-f1-5,8"], stdin=rows.stdout, stdout=out, check=True)
        subprocess.run(load, check=True)
        theirs, ours, ratios = self.compare(["sqlite3", "db", TALLY], self.report(capture))
        print(f"sqlite3 {theirs:.2f} s, report {ours:.3f} s: {spread(ratios, 1)} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--events", type=float, default=1e7)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--processor-time", action="store_true", help="for a busy machine")
    arguments = parser.parse_args()
    if arguments.rounds < 2 or not set(arguments.parts) <= set(PARTS):
        parser.error(f"--rounds is at least 2, and the parts are {', '.join(PARTS)}")
    for tool in ["time"] + ["sqlite3"] * ("sqlite" in arguments.parts):
        if not shutil.which(tool):
            sys.exit(f"this needs the program {tool}, from the package of that name")
    bench = Bench(
        arguments.build.resolve(), int(arguments.events), arguments.rounds, arguments.processor_time
    )
    with tempfile.TemporaryDirectory(prefix="gpuprof-bench-") as folder:
        os.chdir(folder)
        for part in arguments.parts or USUAL_PARTS:
            getattr(bench, part)()
            sys.stdout.flush()


if __name__ == "__main__":
    main()
