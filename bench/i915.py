#!/usr/bin/env python3
"""Times the decoding of OA reports against the second in which a GPU makes 100,000 of them."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
LAYOUTS = {"haswell": "Haswell", "tiger lake": "Gen8 to Gen12", "dg2": "DG2 and later"}
REPORTS_A_SECOND = 100_000
TARGET = 1 / 20


def run(*words: object, environment: dict[str, str] | None = None) -> str:
    command = [str(word) for word in words]
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    if result.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def save_stream(build: Path, folder: Path, kind: str) -> Path:
    """Over 100,000 reports from the model, as the sampler saves them."""
    raw = folder / f"{kind}.oa"
    exported = run(
        sys.executable, "-B", SOURCE / "tests/i915/i915_machine.py", folder / kind, build, kind
    )
    environment = dict(os.environ) | dict(line.split("=", 1) for line in exported.splitlines())
    settings = ["-s", "i915.oa=yes", "-s", "i915.period=11us", "-s", f"i915.raw={raw}"]
    words = ["record", "-b", "i915", "-o", folder / "model.gpuprof", "--duration", "1.4s"]
    run(build / "gpuprof", *settings, *words, environment=environment)
    return raw


def share(*words: object) -> float:
    """Processor seconds for a second's reports."""
    found = re.search(r"^(\d+) reports in (\d+) ns$", run(*words), re.MULTILINE)
    if not found or int(found[1]) < REPORTS_A_SECOND:
        sys.exit("the stream has too few reports")
    return int(found[2]) / int(found[1]) * REPORTS_A_SECOND / 1e9


def spread(shares: list[float]) -> str:
    return f"{statistics.median(shares):.4f} ({min(shares):.4f} to {max(shares):.4f})"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=SOURCE / "build", help="after make check")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    decoder = build / "bench/i915_decode"
    with tempfile.TemporaryDirectory(prefix="gpuprof-bench-") as name:
        folder = Path(name)
        streams = {kind: save_stream(build, folder, kind) for kind in LAYOUTS}
        recording = [
            build / "gpuprof",
            "-s",
            "core.sinks=none",
            "run",
            "-b",
            "none",
            "-o",
            folder / "run.gpuprof",
        ]
        alone: dict[str, list[float]] = {kind: [] for kind in LAYOUTS}
        recorded: dict[str, list[float]] = {kind: [] for kind in LAYOUTS}
        for _ in range(arguments.rounds):
            for kind, raw in streams.items():
                alone[kind].append(share(decoder, raw))
                recorded[kind].append(share(*recording, decoder, raw))
    print("| Layout | Decoding | Decoding and recording |\n|---|---|---|")
    for kind, layout in LAYOUTS.items():
        print(f"| {layout} | {spread(alone[kind])} | {spread(recorded[kind])} |")
    slowest = max(statistics.median(shares) for shares in alone.values())
    print(f"\nDecoding is {'within' if slowest < TARGET else 'OVER'} the target of {TARGET}.")
    return int(slowest >= TARGET)


if __name__ == "__main__":
    sys.exit(main())
