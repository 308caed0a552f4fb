#!/usr/bin/env python3
"""Records real programs with known answers, and scores the analysis on their captures."""

import argparse
import configparser
import fnmatch
import json
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
Program = configparser.SectionProxy
Report = dict[str, Any]


def command_of(program: Program) -> list[str]:
    if "command" in program:
        return shlex.split(program["command"])
    framework, name = program.name.split("-")
    return [sys.executable, str(HERE / f"programs/with_{framework}.py"), name]


def record(options: argparse.Namespace, program: Program) -> None:
    for suffix in ["", "-fixed"] if "fix" in program else [""]:
        flags = ["--fixed"] if suffix else []
        capture = options.folder / f"{program.name}{suffix}.gpuprof"
        run = [options.gpuprof, "run", "-s", f"core.stacks={options.stacks}", "-o", str(capture)]
        result = subprocess.run([*run, *command_of(program), *flags], capture_output=True)
        if result.returncode:
            capture.unlink(missing_ok=True)
            print(f"{capture.stem} failed:", result.stderr.decode(errors="replace")[:500])


def report_of(options: argparse.Namespace, name: str) -> Report:
    capture = options.folder / f"{name}.gpuprof"
    if not capture.exists():
        return {}
    output = subprocess.check_output([options.gpuprof, "report", "-f", "json", capture])
    return dict(json.loads(output))


def checks(program: Program, slow: Report, fixed: Report) -> dict[str, tuple[bool, str]]:
    """For each question that the program can answer: was it right, and what was said."""
    count = (slow["iterations"] or {}).get("count", 0)
    ids = [finding["id"] for finding in slow["findings"]]
    cause = program.get("cause")
    results = {"step": (abs(count - int(program["steps"])) <= 1, f"{count}/{program['steps']}")}
    if cause == "none":
        results["tuned"] = (not ids, ",".join(ids))
    elif cause:
        results["cause"] = (ids[:1] == [cause], ",".join(ids) or "nothing")
    if fixed and program["fix"] == "tuned":
        left = [finding["id"] for finding in fixed["findings"]]
        results["tuned"] = (not left, ",".join(left))
    if fixed:
        found = {row["id"]: row["predicted_period_ns"] for row in slow["findings"]}
        predicted = found.get(cause) or 0
        measured = (fixed["iterations"] or {}).get("steady_ns", 0)
        right = measured > 0 and abs(predicted / measured - 1) <= 0.15
        results["prediction"] = (right, f"{predicted / 1e6:.3g}/{measured / 1e6:.3g} ms")
    return results


def score(options: argparse.Namespace, programs: list[Program]) -> None:
    totals: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for program in programs:
        slow = report_of(options, program.name)
        if not slow.get("devices"):
            print(f"{program.name:24} not recorded")
            continue
        results = checks(program, slow, report_of(options, f"{program.name}-fixed"))
        said = [f"{what} {'ok' if ok else 'WRONG'} {text}" for what, (ok, text) in results.items()]
        print(f"{program.name:24} {slow['devices'][0]['name'][:18]:18}", "; ".join(said))
        for what, (ok, _) in results.items():
            totals["held out" if program.getboolean("held_out") else "tuned on", what].append(ok)
    for (group, what), oks in sorted(totals.items(), reverse=True):
        print(f"{group}: {what} right in {sum(oks)} of {len(oks)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuprof", default=str(HERE.parent / "build/gpuprof"))
    parser.add_argument("--answers", type=Path, action="append", help="may be repeated")
    parser.add_argument("--stacks", default="auto", help="core.stacks, for recording")
    parser.add_argument("verb", choices=["record", "score"])
    parser.add_argument("folder", type=Path, help="of the captures")
    parser.add_argument("names", nargs="*", default=["*"], help="globs")
    options = parser.parse_args()
    answers = configparser.ConfigParser(interpolation=None)
    for path in options.answers or [HERE / "answers.ini"]:
        answers.read_string(path.read_text())
    programs = [
        answers[name]
        for name in answers.sections()
        if any(fnmatch.fnmatch(name, glob) for glob in options.names)
    ]
    if options.verb == "score":
        score(options, programs)
        return
    options.folder.mkdir(exist_ok=True)
    for program in programs:
        record(options, program)


if __name__ == "__main__":
    main()
