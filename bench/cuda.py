"""What profiling costs a CUDA program, beside other tools. It needs a card, nvcc and PyTorch."""

import argparse
import os
import shlex
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
Commands = dict[str, list[str]]


class Trainer:
    """A training loop under one tool. It is stopped, tool and all, except during its turns."""

    def __init__(self, command: list[str]) -> None:
        self.folder = tempfile.TemporaryDirectory()
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(f"{self.folder.name}/turns")
        self.listener.listen()
        self.process = subprocess.Popen(
            command + ["--paced", f"{self.folder.name}/turns"],
            cwd=self.folder.name,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def await_start(self) -> None:
        self.turns = self.listener.accept()[0]
        os.killpg(self.process.pid, signal.SIGSTOP)

    def take_turn(self) -> float:
        os.killpg(self.process.pid, signal.SIGCONT)
        self.turns.send(b"!")
        step_s = float(self.turns.recv(64))
        os.killpg(self.process.pid, signal.SIGSTOP)
        return step_s

    def close(self) -> None:
        os.killpg(self.process.pid, signal.SIGCONT)
        self.process.terminate()


def show(title: str, unit: str, results: dict[str, list[float]]) -> None:
    print(f"{title}: median {unit}, then median ratio to the bare run beside it, with quartiles")
    for name, values in results.items():
        ratios = [value / bare for value, bare in zip(values, results["bare"])]
        low, middle, high = statistics.quantiles(ratios, n=4)
        print(f"  {name:16} {statistics.median(values):8.3f} {middle:5.2f} ({low:.2f}-{high:.2f})")


def train(tools: Commands, copies: int, rounds: int) -> None:
    """Processes differ in speed for no reason, so each tool gets several."""
    program = [sys.executable, str(HERE / "train.py"), "--steps", "30"]
    commands = {name: prefix + program for name, prefix in tools.items()}
    commands["torch.profiler"] = program + ["--profiler"]
    trainers = [(name, Trainer(words)) for _ in range(copies) for name, words in commands.items()]
    results: dict[str, list[float]] = {name: [] for name in commands}
    try:
        for _, trainer in trainers:
            trainer.await_start()
        for _ in range(rounds):
            for name, trainer in trainers:
                results[name].append(trainer.take_turn() * 1e3)
    finally:
        for _, trainer in trainers:
            trainer.close()
    show("A training step", "ms", results)


def storm(tools: Commands, rounds: int) -> None:
    whole: dict[str, list[float]] = {name: [] for name in tools}
    loop: dict[str, list[float]] = {name: [] for name in tools}
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/launches"
        subprocess.run(["nvcc", "-arch=native", "-o", program, HERE / "launches.cu"], check=True)
        for _ in range(rounds):
            for name, prefix in tools.items():
                start = time.perf_counter()
                result = subprocess.run(prefix + [program], cwd=folder, capture_output=True)
                whole[name].append(time.perf_counter() - start)
                [line] = [line for line in result.stdout.splitlines() if line.startswith(b"loop ")]
                loop[name].append(float(line.split()[1]))
    show("200,000 launches, the whole command", "s", whole)
    show("Their loop alone", "s", loop)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuprof", default=str(HERE.parent / "build/gpuprof"))
    parser.add_argument(
        "--peer", action="append", default=[], metavar="NAME=COMMAND", help="may be repeated"
    )
    parser.add_argument("--copies", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=["storm", "train"])
    options = parser.parse_args()
    socket.setdefaulttimeout(120)
    tools: Commands = {"bare": [], "gpuprof": [options.gpuprof, "run"]}
    for peer in options.peer:
        name, _, command = peer.partition("=")
        tools[name] = shlex.split(command)
    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"])
    if options.only != "train":
        storm(tools, options.rounds)
    if options.only != "storm":
        train(tools, options.copies, options.rounds)


if __name__ == "__main__":
    main()
