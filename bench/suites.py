#!/usr/bin/env python3
"""Runs other projects' OpenCL test suites with and without gpuprof, and compares every result.

Needs piglit, clblast-tests, python3-pyopencl, python3-pytest-xdist, and for --pyopencl-tests the
folder `test` of PyOpenCL's source (apt-get source pyopencl).
"""

import argparse
import bz2
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Results = dict[str, str]

RUNTIMES: dict[str, dict[str, str]] = {
    "pocl": {"OCL_ICD_VENDORS": "libpocl.so.2"},
    "rusticl": {
        "OCL_ICD_VENDORS": "libRusticlOpenCL.so.1",
        "RUSTICL_ENABLE": "llvmpipe",
        "LP_CL": "1",
        "LP_DEBUG": "cl",
    },
}
MODES: dict[str, list[str]] = {
    "trace": ["-b", "opencl"],
    "printf": ["-b", "opencl,printf"],
    "budget": ["-b", "opencl", "--budget", "1%"],
}
CLBLAST = ["xaxpy", "xcopy", "xdot", "xnrm2", "xscal", "xswap", "xamax", "xgemv", "xger"]
PYOPENCL = ["wrapper", "enqueue_copy", "arrays_in_structs", "clmath"]
TRIES = 3


@dataclass
class Part:
    command: list[str]
    read: Callable[[Path, str], Results]  # from its folder and its output


def read_piglit(folder: Path, output: str) -> Results:
    results: Results = {}
    for path in folder.glob("out/results.json.bz2"):
        for name, test in json.loads(bz2.decompress(path.read_bytes()))["tests"].items():
            parts = {key: value for key, value in test["subtests"].items() if key != "__type__"}
            results |= {f"{name}@{key}": value for key, value in parts.items()}
            results |= {} if parts else {name: test["result"]}
    return results


def read_pytest(folder: Path, output: str) -> Results:
    found = re.findall(r"^\[gw\d+\] (?:\[ *\d+%\] )?([A-Z]+) (.*?) *$", output, re.MULTILINE)
    return {re.sub(r"0x[0-9a-f]+", "", name): verdict.lower() for verdict, name in found}


def read_clblast(folder: Path, output: str) -> Results:
    """It sums up each routine and precision, and gives no name to single tests."""
    found = re.findall(r"(\d+) test\(s\) (passed|skipped|failed)", output)
    return {
        f"{place} {number}": verdict
        for place, (count, verdict) in enumerate(found)
        for number in range(int(count))
    }


def piglit(arguments: argparse.Namespace) -> list[Part]:
    command = "piglit run cl -1 -l dummy --timeout 120 -t ^api@ -t ^custom@ -t ^program@build out"
    return [Part(command.split(), read_piglit)]


def pyopencl(arguments: argparse.Namespace) -> list[Part]:
    folder: Path = arguments.pyopencl_tests.resolve()
    chosen = [folder / f"test_{name}.py" for name in PYOPENCL]
    # In a worker, so that a test that crashes does not hide those after it.
    pytest = "/usr/bin/python3 -m pytest -v -p no:cacheprovider -n 1 --max-worker-restart 999"
    return [
        Part([*pytest.split(), str(path)], read_pytest)
        for path in (sorted(folder.glob("test_*.py")) if arguments.all else chosen)
    ]


def clblast(arguments: argparse.Namespace) -> list[Part]:
    every = sorted(path.name for path in Path("/usr/bin").glob("clblast_test_x*"))
    names = every if arguments.all else [f"clblast_test_{name}" for name in CLBLAST]
    return [Part([name, "-q"], read_clblast) for name in names]


SUITES: dict[str, Callable[[argparse.Namespace], list[Part]]] = {
    "piglit": piglit,
    "pyopencl": pyopencl,
    "clblast": clblast,
}


def run(part: Part, prefix: list[str], runtime: str, limit_s: float) -> Results:
    with tempfile.TemporaryDirectory(prefix="gpuprof-suites-") as name:
        folder = Path(name)
        with open(folder / "output", "w") as output:
            process = subprocess.Popen(
                prefix + part.command,
                cwd=folder,
                env=os.environ | RUNTIMES[runtime] | {"PYTHONDONTWRITEBYTECODE": "1"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        try:
            status = process.wait(limit_s)
        except (subprocess.TimeoutExpired, KeyboardInterrupt):
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            sys.exit(f"{runtime}: {' '.join(prefix + part.command)} did not finish")
        results = part.read(folder, (folder / "output").read_text(errors="replace"))
        if prefix and not json.loads((folder / "report.json").read_text())["tally"]:
            sys.exit(f"{runtime}: gpuprof recorded nothing of {' '.join(part.command)}")
    return results | {"exit status": str(status)}


def differences(
    part: Part, first: Results, prefix: list[str], runtime: str, limit_s: float
) -> tuple[list[str], int]:
    """Returns the tests that never had one result both ways, and how many took another try."""
    bare, profiled = [first], [run(part, prefix, runtime, limit_s)]
    names = first.keys() | profiled[0].keys()
    left = suspects = [name for name in names if first.get(name) != profiled[0].get(name)]
    while left and len(bare) < TRIES:
        bare.append(run(part, [], runtime, limit_s))
        profiled.append(run(part, prefix, runtime, limit_s))
        left = [n for n in left if not {r.get(n) for r in bare} & {r.get(n) for r in profiled}]
    for name in sorted(suspects):
        print(
            f"  {'differs' if name in left else 'varies'}: {part.command[-1]} {name}:"
            f" bare {[r.get(name) for r in bare]}, profiled {[r.get(name) for r in profiled]}",
            flush=True,
        )
    return left, len(suspects) - len(left)


def compare(arguments: argparse.Namespace, suite: str, runtime: str) -> bool:
    verdicts: Counter[str] = Counter()
    differing: dict[str, int] = defaultdict(int)
    varying = 0
    for part in SUITES[suite](arguments):
        first = run(part, [], runtime, arguments.limit)
        verdicts.update(verdict for name, verdict in first.items() if name != "exit status")
        verdicts["programs that crash"] += int(first["exit status"]) < 0
        for mode in arguments.mode or MODES:
            prefix = [str(arguments.gpuprof.resolve()), "run", "-f", "json=report.json"]
            left, varied = differences(part, first, prefix + MODES[mode], runtime, arguments.limit)
            differing[mode] += len(left)
            varying += varied
    print(
        f"{suite} on {runtime}: bare {dict(+verdicts)}; results that differ {dict(differing)};"
        f" {varying} agreed on a later try",
        flush=True,
    )
    return bool(+verdicts) and not any(differing.values())


def main() -> None:
    build = Path(__file__).resolve().parent.parent / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuprof", type=Path, default=build / "gpuprof")
    parser.add_argument("--pyopencl-tests", type=Path, metavar="FOLDER")
    parser.add_argument("--suite", action="append", choices=list(SUITES), help="default: all")
    parser.add_argument("--runtime", action="append", choices=list(RUNTIMES), help="default: all")
    parser.add_argument("--mode", action="append", choices=list(MODES), help="default: all")
    parser.add_argument("--all", action="store_true", help="every file of PyOpenCL and CLBlast")
    parser.add_argument("--limit", type=float, default=3600, help="seconds for one program")
    arguments = parser.parse_args()
    suites = arguments.suite or list(SUITES)
    if "pyopencl" in suites and not arguments.pyopencl_tests:
        parser.error("give --pyopencl-tests, or choose other suites with --suite")
    runtimes = arguments.runtime or list(RUNTIMES)
    sys.exit(not all([compare(arguments, suite, name) for suite in suites for name in runtimes]))


if __name__ == "__main__":
    main()
