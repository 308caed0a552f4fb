#!/usr/bin/env python3
"""Sets `gpuprof import` of a large JSON trace beside Python's json.load of the same file.

The large trace is a real one of torch.profiler's, repeated with later times and ids. It keeps
the real one's text, and its order: operators, then Python's frames, then calls and kernels.
Python needs about six times the trace's size in memory.
"""

import argparse
import gzip
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
# It leaves at once, so that freeing what it has read does not count.
LOAD = "import json, os, sys; kept = json.load(open(sys.argv[1])); os._exit(0)"
SHIFTED = re.compile(r'("(?:ts|correlation|id|External id|Sequence number)": *)(\d+)')
SECTIONS = {"cpu_op": 0, "user_annotation": 0, "fwdbwd": 0, "python_function": 1}


def events_of(text: str, at: int) -> Iterator[tuple[int, str]]:
    """Each event's section, and its text with the space before it."""
    decoder, gap = json.JSONDecoder(), re.compile(r"[\s,]*")
    while text[start := gap.match(text, at).end()] == "{":  # type: ignore[union-attr]
        event, end = decoder.raw_decode(text, start)
        yield SECTIONS.get(event.get("cat"), 2), text[at:start].replace(",", "") + text[start:end]
        at = end


def repeat(text: str, size: float, path: Path) -> int:
    """Returns the number of copies."""
    first = text.index("[", text.index('"traceEvents"')) + 1
    sections = [
        SHIFTED.split(",".join(event for _, event in group))
        for _, group in itertools.groupby(
            sorted(events_of(text, first), key=lambda pair: pair[0]), key=lambda pair: pair[0]
        )
    ]
    times = [int(number) for number in re.findall(r'"ts": *(\d+)', text)]
    step = max(max(times) - min(times), 10**5) * 11 // 10
    copies = int(size / len(text)) + 1
    with path.open("w") as out:
        out.write(text[:first])
        for index, pieces in enumerate(sections):
            numbers = [int(number) for number in pieces[2::3]]
            for copy in range(copies):
                pieces[2::3] = [str(number + copy * step) for number in numbers]
                out.write("," * bool(index or copy) + "".join(pieces))
        out.write("]}")
    return copies


def measure(*words: object) -> tuple[float, float, float]:
    """Returns wall seconds, CPU seconds and the peak of memory in MiB."""
    with tempfile.NamedTemporaryFile("r") as usage:
        # A child of this process would start with this process's peak.
        command = ["/usr/bin/time", "-f", "%U %S %M", "-o", usage.name, *map(str, words)]
        start = time.perf_counter()
        result = subprocess.run(command, capture_output=True, text=True)
        wall_s = time.perf_counter() - start
        if result.returncode:
            sys.exit(f"{words[0]} failed:\n{result.stderr}")
        user_s, system_s, peak_kib = map(float, usage.read().split())
    return wall_s, user_s + system_s, peak_kib / 1024


def kernels_in(gpuprof: Path, path: Path) -> int:
    report = json.loads(subprocess.check_output([gpuprof, "report", "-f", "json", path]))
    return sum(row["count"] for row in report["tally"] if row["category"] == "kernel")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path, help="of torch.profiler, plain or gzipped")
    parser.add_argument("--gpuprof", type=Path, default=BUILD / "gpuprof")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--size", type=float, default=1e9, help="in bytes")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    raw = arguments.trace.read_bytes()
    with tempfile.TemporaryDirectory(prefix="gpuprof-imports-") as folder:
        large, capture = Path(folder, "large.json"), Path(folder, "large.gpuprof")
        text = (gzip.decompress(raw) if raw.startswith(b"\x1f\x8b") else raw).decode()
        copies = repeat(text, arguments.size, large)
        commands: dict[str, list[object]] = {
            "gpuprof import": [arguments.gpuprof, "import", "-o", capture, large],
            "json.load": [arguments.python, "-c", LOAD, large],
        }
        rounds = [
            [measure(*command) for command in commands.values()] for _ in range(arguments.rounds)
        ]
        kernels = kernels_in(arguments.gpuprof, capture)
        if kernels != copies * kernels_in(arguments.gpuprof, arguments.trace):
            sys.exit(f"the capture has {kernels} kernels, which is not {copies} times the trace's")
        print(
            f"{large.stat().st_size / 1e9:.2f} GB with {kernels:,} kernels; its capture has"
            f" {capture.stat().st_size / 1e6:.1f} MB; load average {os.getloadavg()[0]:.1f}"
        )
    print(f"Medians of {arguments.rounds} rounds\n{'':16}{'wall s':>8}{'CPU s':>8}{'peak MiB':>10}")
    for name, samples in zip(commands, zip(*rounds)):
        wall_s, cpu_s, peak = map(statistics.median, zip(*samples))
        print(f"{name:16}{wall_s:8.1f}{cpu_s:8.1f}{peak:10.0f}")
    wall, cpu = (statistics.median(theirs[i] / ours[i] for ours, theirs in rounds) for i in (0, 1))
    print(f"{'ratio':16}{wall:8.1f}{cpu:8.1f}")


if __name__ == "__main__":
    main()
