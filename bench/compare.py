#!/usr/bin/env python3
"""Runs real programs bare, under gpuprof and under the Intercept Layer.

A program must print the same results under gpuprof as without it, and the two tools must count
the same launches of each kernel. Needs clpeak, clblast-tests, hashcat and python3-pyopencl.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Program:
    command: list[str]
    proof: str  # is in the output of a run that did its work
    varying: str = r"(?!)"  # is in the output, and differs from run to run


PROGRAMS: dict[str, Program] = {
    "clpeak": Program(
        [
            "clpeak",
            "-p",
            "0",
            "-d",
            "0",
            "--kernel-latency",
            "--global-bandwidth",
            "--transfer-bandwidth",
        ],
        "Kernel launch latency",
        r"\d+\.\d+|inf",
    ),
    "clblast": Program(["clblast_test_xaxpy", "-q"], "passed"),
    # Left to tune itself, hashcat launches a different number of kernels in each run.
    "hashcat": Program(
        [
            "hashcat",
            "-m",
            "0",
            "-a",
            "3",
            "-D",
            "1",
            "-n",
            "64",
            "-u",
            "64",
            "-T",
            "1",
            "--force",
            "--quiet",
            "--potfile-disable",
            "--logfile-disable",
            hashlib.md5(b"gpus").hexdigest(),
            "?l?l?l?l",
        ],
        ":gpus",
    ),
    "pyopencl": Program(["/usr/bin/python3", str(ROOT / "tests/programs/saxpy.py")], "0 78"),
}


def run(command: list[str], folder: str, environment: dict[str, str]) -> tuple[int, str, str]:
    result = subprocess.run(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    return result.returncode, result.stdout, result.stderr


def peer_counts(report: str) -> Counter[str]:
    """Its device timing table has a row for each kernel, and for each transfer by its call."""
    counts: Counter[str] = Counter()
    for name, calls in re.findall(r"^ *(\w+), +(\d+), +\d+, +[\d.]+%", report, re.MULTILINE):
        if not name.startswith("clEnqueue"):
            counts[name] += int(calls)
    return counts


def compare(
    program: Program, gpuprof: Path, peer: list[str], environment: dict[str, str]
) -> tuple[bool, str]:
    with tempfile.TemporaryDirectory(prefix="gpuprof-compare-") as folder:
        profiler = [str(gpuprof), "run", "-f", "json=report.json"]
        commands = [program.command, profiler + program.command]
        results = [run(command, folder, environment) for command in commands]
        bare, profiled = [(status, re.sub(program.varying, "#", out)) for status, out, _ in results]
        if bare[0] or program.proof not in bare[1]:
            return False, f"it fails without gpuprof: {results[0]}"
        if bare != profiled:
            return False, f"its results differ:\n{results[0]}\n{results[1]}"
        report = json.loads(Path(folder, "report.json").read_text())
        theirs = peer_counts(run(peer + program.command, folder, environment)[2]) if peer else None
    ours = Counter(
        {row["name"]: row["count"] for row in report["tally"] if row["category"] == "kernel"}
    )
    if not ours or report["warnings"] or (theirs is not None and ours != theirs):
        return False, f"gpuprof counted {ours}, with warnings {report['warnings']}; peer {theirs}"
    devices = ", ".join(device["name"] for device in report["devices"])
    return True, (
        f"same results; {sum(ours.values())} launches of {len(ours)} kernels on {devices}"
        + (", as the peer counts" if peer else "")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuprof", type=Path, default=ROOT / "build/gpuprof")
    parser.add_argument("--peer", default="", help="the command for cliloader -d")
    parser.add_argument("--loader", type=Path, help="a folder with another libOpenCL.so.1")
    parser.add_argument("--program", action="append", choices=list(PROGRAMS), help="default: all")
    arguments = parser.parse_args()
    environment = dict(os.environ)
    if arguments.loader:
        environment["LD_LIBRARY_PATH"] = str(arguments.loader.resolve())
        environment["CLI_OpenCLFileName"] = str(arguments.loader.resolve() / "libOpenCL.so.1")
    failed = False
    for name in arguments.program or PROGRAMS:
        same, text = compare(
            PROGRAMS[name], arguments.gpuprof.resolve(), shlex.split(arguments.peer), environment
        )
        print(f"{name}: {'' if same else 'FAILED: '}{text}", flush=True)
        failed |= not same
    sys.exit(failed)


if __name__ == "__main__":
    main()
