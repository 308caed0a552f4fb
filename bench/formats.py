#!/usr/bin/env python3
"""Measures the page of a large capture, and what each format costs beside the text report."""

import argparse
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
FORMATS = ["text", "html", "perfetto", "chrome", "paraver", "sqlite"]
CHROMIUM_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
    --disable-background-networking --disable-component-update --window-size=1440,1100""".split()


def run(*words: object) -> tuple[float, float]:
    """Returns wall and CPU seconds."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    result = subprocess.run([str(word) for word in words], capture_output=True, text=True)
    wall_s, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if result.returncode:
        sys.exit(f"{words[0]} failed:\n{result.stderr}")
    return wall_s, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def medians(names: list[str], measure: Callable[[str], float], rounds: int) -> dict[str, float]:
    samples: dict[str, list[float]] = {name: [] for name in names}
    order = random.Random(1)
    for _ in range(rounds):
        for name in order.sample(names, len(names)):
            samples[name].append(measure(name))
    return {name: statistics.median(values) for name, values in samples.items()}


def open_page(name: str) -> float:
    """From starting Chromium to having a picture of the page."""
    flags = [*CHROMIUM_FLAGS, "--user-data-dir=profile", f"--screenshot={name}.png"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    return run("chromium", *flags, Path(f"{name}.html").resolve().as_uri())[0]


def measure_page(build: Path, events: float, rounds: int) -> None:
    run(build / "bench/generate", "-m", "-s", "-n", events, "large.gpuprof")
    write_s = run(build / "gpuprof", "report", "-f", "large.html", "large.gpuprof")[0]
    size = Path("large.html").stat().st_size
    print(f"The page of {events:,.0f} events with stacks: {size / 1e6:.1f} MB, in {write_s:.1f} s")
    Path("empty.html").write_text("<!DOCTYPE html>")
    seconds = medians(["empty", "large"], open_page, rounds)
    if Path("large.png").stat().st_size < 5 * Path("empty.png").stat().st_size:
        sys.exit("the page was not drawn")
    print(
        f"Chromium starts and draws it in {seconds['large']:.2f} s, and an empty page in"
        f" {seconds['empty']:.2f} s; medians of {rounds} rounds",
        flush=True,
    )


def measure_formats(build: Path, events: float, rounds: int) -> None:
    def write(name: str) -> float:
        return run(build / "gpuprof", "report", "-f", f"{name}={name}", "small.gpuprof")[1]

    run(build / "bench/generate", "-m", "-n", events, "small.gpuprof")
    built = [name for name in FORMATS if (build / f"plugins/.libs/{name}.so").exists()]
    seconds = medians(built, write, rounds)
    print(f"\n{events:,.0f} events; medians of {rounds} rounds")
    print(f"{'':10}{'CPU s':>8}{'ratio to text':>16}{'bytes an event':>16}")
    for name, cpu_s in seconds.items():
        each = Path(name).stat().st_size / events
        print(f"{name:10}{cpu_s:8.2f}{cpu_s / seconds['text']:16.1f}{each:16.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=BUILD)
    parser.add_argument("--events", type=float, default=1e7, help="the formats get a tenth")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    if not shutil.which("chromium") or not (build / "bench/generate").exists():
        parser.error("this needs chromium, and what scripts/build makes")
    with tempfile.TemporaryDirectory(prefix="gpuprof-bench-") as folder:
        os.chdir(folder)
        measure_page(build, arguments.events, arguments.rounds)
        measure_formats(build, arguments.events / 10, arguments.rounds)


if __name__ == "__main__":
    main()
