#!/usr/bin/env python3
"""Compares a PyTorch script's time by operator with torch.profiler's. It needs a card."""

import argparse
import json
import re
import runpy
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

Key = tuple[str, str]


def key_of(event: Any) -> Key:
    """The outermost operator or autograd node around an event, as gpuprof names it."""
    name = ""
    while event and not event.name.startswith("autograd::engine"):
        if node := re.fullmatch(r"(\w+?)Backward\d+", event.name):
            return re.sub(r"(?<=[A-Za-z])(?=[A-Z])", "_", node[1]).lower(), "backward"
        if event.name.startswith("aten::"):
            name = event.name.removeprefix("aten::")
        event = event.cpu_parent
    return name, "backward" if event else "forward"


def under_profiler(words: list[str]) -> Counter[Key]:
    from torch.profiler import ProfilerActivity, profile  # type: ignore[import]

    sys.argv = words
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        runpy.run_path(words[0], run_name="__main__")
    times: Counter[Key] = Counter()
    # An event of the profiler's own, such as a buffer request, repeats its operator's kernels.
    for event in {event.id: event for event in profiler.events() if event.kernels}.values():
        for kernel in event.kernels:
            if not kernel.name.startswith(("Memcpy", "Memset")):
                times[key_of(event)] += round(kernel.duration * 1000)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuprof", default=str(Path(__file__).parent.parent / "build/gpuprof"))
    parser.add_argument("-o", dest="capture", default="operators.gpuprof")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="and its arguments")
    options = parser.parse_args()
    run = [options.gpuprof, "run", "-o", options.capture, sys.executable, *options.script]
    subprocess.run(run, check=True, capture_output=True)
    ours = json.loads(
        subprocess.check_output([options.gpuprof, "report", "-f", "json", options.capture])
    )
    times = {(row["operator"], row["pass"]): row["kernel_ns"] for row in ours["operators"]}
    whole = sum(row["total_ns"] for row in ours["tally"] if row["category"] == "kernel")
    lines = sum(row["kernel_ns"] for row in ours["code"] if row["own"] and row["line"])
    theirs = under_profiler(options.script)
    print(f"{ours['devices'][0]['name']}: of {whole / 1e6:.1f} ms of kernels,", end=" ")
    print(f"{lines / whole:.2%} have a line, and {sum(times.values()) / whole:.2%} an operator")
    for key, ns in theirs.most_common(10):
        print(f"  {key[0]:32} {key[1]:8} {ns / 1e6:9.3f} ms {times.get(key, 0) / ns - 1:+7.1%}")


if __name__ == "__main__":
    main()
