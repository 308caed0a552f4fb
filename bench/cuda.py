"""What profiling costs a CUDA program, beside other tools. It needs a card, nvcc and PyTorch."""

import argparse
import json
import math
import os
import random
import shlex
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Enough for a budget to spend its head start.
WARM_UP_REPEATS = 3
LEAST_GAPS = 3
# Each processor may be importing PyTorch.
START_SECONDS = 130
CAPTURE = "run.gpuprof"
ENDING_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
Commands = dict[str, list[str]]
# By tool, then by group, the seconds of each turn.
Results = dict[str, list[list[float]]]


class Player:
    """A program under one tool. It is stopped, tool and all, except during its turns."""

    def __init__(self, name: str, command: list[str]) -> None:
        self.name = name
        self.seconds: list[float] = []
        self.gpuprof = command[0]
        self.folder = tempfile.TemporaryDirectory()
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(f"{self.folder.name}/turns")
        self.listener.listen()
        self.process = subprocess.Popen(
            command + [f"{self.folder.name}/turns"],
            cwd=self.folder.name,
            env=os.environ | {"PYTHONHASHSEED": "0"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def await_start(self) -> None:
        self.turns = self.listener.accept()[0]
        self.turns.settimeout(10)
        self.stop()

    def stop(self) -> None:
        os.killpg(self.process.pid, signal.SIGSTOP)

    def pause(self) -> None:
        """CUPTI is detached once the program has worked for a second of a pause."""
        os.killpg(self.process.pid, signal.SIGCONT)
        subprocess.run([self.gpuprof, "ctl", str(self.process.pid), "pause"], check=True)
        end = time.monotonic() + 1.5
        while time.monotonic() < end:
            self.take_turn(1)

    def ask(self) -> float:
        self.turns.send(b"!")
        return float(self.turns.recv(64))

    def take_turn(self, repeats: int) -> float:
        """NaN once the program has failed, so that the other tools still get their figures."""
        if self.turns.fileno() < 0:
            return math.nan
        os.killpg(self.process.pid, signal.SIGCONT)
        try:
            seconds = statistics.mean(self.ask() for _ in range(repeats))
        except (OSError, ValueError):
            print(f"no answer from {self.process.args!r}", file=sys.stderr)
            self.turns.close()
            seconds = math.nan
        self.stop()
        return seconds

    def close(self) -> None:
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def check_capture(name: str, gpuprof: str, capture: Path) -> None:
    """A tool that had traced nothing would look cheap."""
    report = json.loads(subprocess.check_output([gpuprof, "report", "-f", "json", capture]))
    timed = sum(row["timed"] for row in report["tally"] if row["category"] == "kernel")
    gaps = dict(Counter(row["cause"] for row in report["unrecorded"]))
    detached = any("CUPTI was detached" in warning for warning in report["warnings"])
    print(f"{name}: one process traced {timed} kernels; gaps: {gaps}; detached: {detached}")
    if bool(timed) == (name == "paused") or ("paused" in gaps) != ("paused" in name):
        print(f"{name}: THAT IS WRONG, and its figures mean nothing")
    if name == "budget" and gaps.get("budget", 0) < LEAST_GAPS:
        print(f"{name}: TOO FEW STRETCHES, so its figures are low; give each process longer")


def start(commands: Commands, copies: int, players: list[Player]) -> None:
    """A few at a time and in shuffled order, so that no tool's processes are the earlier ones."""
    at_once = os.cpu_count() or 1
    for _ in range(copies):
        for name in random.sample(list(commands), len(commands)):
            if len(players) >= at_once:
                players[-at_once].await_start()
            players.append(Player(name, commands[name]))
    for player in players[-at_once:]:
        player.await_start()


def take_turns(groups: list[tuple[Player, ...]], seconds: float, repeats: int) -> bool:
    """False if it was interrupted. The rounds that were whole by then still count."""
    end = time.monotonic() + seconds
    try:
        while time.monotonic() < end:
            for group in random.sample(groups, len(groups)):
                for player in random.sample(group, len(group)):
                    player.seconds.append(player.take_turn(repeats))
    except KeyboardInterrupt:
        # `timeout` sends its signal twice.
        for number in ENDING_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        rounds = min(len(player.seconds) for group in groups for player in group)
        if not rounds:
            raise
        for group in groups:
            for player in group:
                del player.seconds[rounds:]
        return False
    return True


def play(commands: Commands, copies: int, seconds: float, repeats: int) -> tuple[Results, bool]:
    """A group has one process of each tool. They take their turns together, as the host drifts."""
    players: list[Player] = []
    try:
        start(commands, copies, players)
        groups = list(zip(*[iter(players)] * len(commands)))
        for player in players:
            if player.name.endswith("paused-later"):
                player.pause()
        for player in players:
            player.take_turn(WARM_UP_REPEATS)
        whole = take_turns(groups, seconds, repeats)
    finally:
        for player in players:
            player.close()
    for player in groups[0]:
        if CAPTURE in commands[player.name] and Path(player.gpuprof).name == "gpuprof":
            check_capture(player.name, player.gpuprof, Path(player.folder.name) / CAPTURE)
    return {name: [p.seconds for p in players if p.name == name] for name in commands}, whole


def ratio(results: Results, name: str, base: str) -> str:
    """Of means, since a median would hide a budget's stretches. Each group is one sample."""
    sides = [[statistics.mean(turns) for turns in results[tool]] for tool in (name, base)]
    middle = statistics.mean(sides[0]) / statistics.mean(sides[1])
    if math.isnan(middle):
        return "failed"
    logs = [math.log(ours / theirs) for ours, theirs in zip(*sides)]
    # The series for Student's t, at 95%.
    t = sum(term / (len(logs) - 1) ** i for i, term in enumerate((1.96, 2.37, 2.82, 2.56, 1.59)))
    margin = t * statistics.stdev(logs) / math.sqrt(len(logs))
    return f"{middle:.3f} ({middle * math.exp(-margin):.3f}-{middle * math.exp(margin):.3f})"


def show(title: str, results: Results, peers: list[str]) -> None:
    """Under a budget, the longest turn bounds a switch. On a quiet host the median is a gap's."""
    turns = {name: [seconds for copy in results[name] for seconds in copy] for name in results}
    bare = turns["bare"]
    print(f"{title}: {len(bare)} turns for each tool; bare, {statistics.mean(bare):.4f} s")
    usual = statistics.median(bare)
    for name in results:
        bases = [base for base in ("bare", "CUPTI", *peers) if base in results and name != base]
        ratios = [f"{ratio(results, name, base)} x {base}  " for base in bases]
        if math.isnan(sum(turns[name])):
            print(f"  {name:16} failed")
            continue
        median, longest = statistics.median(turns[name]) / usual, max(turns[name]) / usual
        print(f"  {name:16}", *ratios, f"median turn {median:.3f}, longest {longest:.1f} x bare")


def build(folder: str) -> None:
    toolkit = Path(shutil.which("nvcc") or sys.exit("nvcc is not on the path")).resolve().parents[1]
    header, library = (next(toolkit.rglob(name)).parent for name in ("cupti.h", "libcupti.so"))
    cupti = [f"-I{header}", f"-L{library}", "-lcupti", "-Xlinker", f"-rpath={library}"]
    builds = [
        ["-arch=native", "-o", f"{folder}/launches", f"{HERE}/launches.cu"],
        ["-shared", "-Xcompiler=-fPIC", "-o", f"{folder}/bare.so", f"{HERE}/bare_cupti.cu", *cupti],
    ]
    if any([job.wait() for job in [subprocess.Popen(["nvcc", "-O2", *b]) for b in builds]]):
        sys.exit("nvcc failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuprof", default=str(HERE.parent / "build/gpuprof"))
    parser.add_argument(
        "--peer", action="append", default=[], metavar="NAME=COMMAND", help="may be repeated"
    )
    parser.add_argument("--tools", help="only these, joined by commas")
    parser.add_argument("--copies", type=int, default=8, help="of each tool")
    parser.add_argument("--seconds", type=float, default=60, help="for each workload")
    parser.add_argument("--repeats", type=int, default=1, help="of the workload in each turn")
    parser.add_argument("--only", choices=["storm", "graph", "graph-wait", "step"], action="append")
    options = parser.parse_args()
    if options.copies < 3:
        parser.error("an interval needs at least 3 copies")
    # Stopped players would else stay on the card.
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    socket.setdefaulttimeout(START_SECONDS)
    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"])
    with tempfile.TemporaryDirectory() as folder:
        build(folder)
        gpuprof = [options.gpuprof, "-s", f"core.spool_dir={folder}", "run", "-o", CAPTURE]
        tools: Commands = {
            "bare": [],
            "CUPTI": ["env", f"CUDA_INJECTION64_PATH={folder}/bare.so"],
            "gpuprof": gpuprof,
            "no-stacks": [*gpuprof, "-s", "core.stacks=no"],
            "budget": [*gpuprof, "--budget", "2%"],
            "attached": [*gpuprof, "-s", "nvidia.detach=no", "--budget", "2%"],
            "paused": [*gpuprof, "--paused"],
            "paused-later": gpuprof,
            "budget-paused-later": [*gpuprof, "--budget", "2%"],
        }
        peers = dict(peer.partition("=")[::2] for peer in options.peer)
        tools |= {name: shlex.split(command) for name, command in peers.items()}
        chosen = ["bare", *options.tools.split(",")] if options.tools else list(tools)
        chosen += [] if options.tools else ["torch.profiler"]
        programs = {
            "storm": [f"{folder}/launches", "storm", "10000"],
            "graph": [f"{folder}/launches", "graph", "200"],
            "graph-wait": [f"{folder}/launches", "graph-wait", "200"],
            "step": [sys.executable, f"{HERE}/train.py", "--steps", "4", "--paced"],
        }
        for workload in options.only or list(programs):
            program = programs[workload]
            commands = {name: tools[name] + program for name in chosen if name in tools}
            if workload == "step" and "torch.profiler" in chosen:
                commands["torch.profiler"] = [*program[:-1], "--profiler", program[-1]]
            results, whole = play(commands, options.copies, options.seconds, options.repeats)
            show(workload, results, list(peers))
            sys.stdout.flush()
            if not whole:
                sys.exit("interrupted: these figures are of the rounds until then")


if __name__ == "__main__":
    main()
