#!/usr/bin/env python3
"""Does a long run under keep_last and --every stay flat in memory, disk and processor time?

It needs `make test-programs`. It leaves out the first fifth of the run, in which keep_last fills
up, and compares the second fifth with the last. It exits with 1 if anything has grown, or if the
windows do not add up to what the program did.
"""

import argparse
import contextlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
PROGRAM = BUILD / "tests/programs/service"
MIB = 1 << 20
# A figure has grown if it is past both: this ratio, and this much more.
ALLOWED = {"RSS": (1.1, 0.5), "Disk": (1.25, 0.25), "CPU": (1.25, 2.0)}
Sample = dict[str, float]


def roles(pid: int) -> dict[int, str]:
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    names = {"gpuprof-every": "windows", PROGRAM.name: "program"}
    return {pid: "gpuprof"} | {
        int(child): names.get(Path(f"/proc/{child}/comm").read_text().strip(), "samplers")
        for child in children
    }


def disk_bytes(folder: Path, pids: list[int]) -> int:
    """With the temporary files that have no name."""
    sizes: dict[int, int] = {}
    held = [path for pid in pids for path in Path(f"/proc/{pid}/fd").iterdir()]
    for path in [*folder.rglob("*"), *held]:
        with contextlib.suppress(FileNotFoundError):
            if path not in held or os.readlink(path).startswith(str(folder)):
                info = path.stat()
                sizes[info.st_ino] = info.st_blocks * 512
    return sum(sizes.values())


def take_sample(pid: int, folder: Path) -> Sample:
    sample: Sample = defaultdict(float)
    processes = roles(pid)
    for each, role in processes.items():
        fields = Path(f"/proc/{each}/stat").read_text().rsplit(")", 1)[1].split()
        sample[f"RSS of {role}, MiB"] += int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / MIB
        ticks = int(fields[11]) + int(fields[12])
        sample[f"CPU of {role}, ms a window"] += 1000 * ticks / os.sysconf("SC_CLK_TCK")
    sample["Disk: capture, spool and scratch, MiB"] = disk_bytes(folder, list(processes)) / MIB
    sample["time"] = time.monotonic()
    return sample


def figure(part: list[Sample], name: str, every: int) -> float:
    if name.startswith("CPU"):
        return (part[-1][name] - part[0][name]) / (part[-1]["time"] - part[0]["time"]) * every
    return statistics.mean(sample[name] for sample in part)


def compare(samples: list[Sample], every: int) -> bool:
    fifth, flat = len(samples) // 5, True
    parts = [samples[fifth * i:fifth * (i + 1) + 1] for i in range(1, 5)]
    print("| | 2nd fifth | 3rd | 4th | Last | Last / 2nd |\n|---|---|---|---|---|---|")
    for name in sorted(set(samples[-1]) - {"time"}):
        figures = [figure(part, name, every) for part in parts]
        ratio, slack = ALLOWED[re.split(r"\W", name)[0]]
        grown = figures[-1] > max(figures[0] * ratio, figures[0] + slack)
        change = f"{figures[-1] / figures[0]:.2f}x" if figures[0] else "n/a"
        cells = " | ".join(f"{each:.1f}" for each in figures)
        print(f"| {name} | {cells} | {change}{' GROWN' if grown else ''} |")
        flat &= not grown
    return flat


def adds_up(metrics: str, steps: int) -> bool:
    found = re.findall(r'^gpuprof_kernel_launches_total.*kernel="(\w+)"} (\S+)', metrics, re.M)
    launches = {name: round(float(count)) for name, count in found}
    print(f"\nThe program did {steps:,} steps, and the windows counted {launches}.")
    return launches == {"tick": 4 * steps, "tock": steps}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--every", type=int, default=10, help="in seconds")
    parser.add_argument("--keep-last", type=int, default=60, help="in seconds")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        command = [f"{BUILD}/gpuprof", "run", "-o", "soak.gpuprof", f"--every={options.every}s"]
        command += [f"--set=core.keep_last={options.keep_last}s", f"--set=core.spool_dir={folder}"]
        command += ["-f", "soak.prom", "-f", "soak.json", "-f", "soak.txt", str(PROGRAM), "0", "4"]
        samples: list[Sample] = []
        with subprocess.Popen(
            command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as run:
            end = time.monotonic() + 60 * options.minutes
            while time.monotonic() < end:
                time.sleep(1)
                samples.append(take_sample(run.pid, folder))
            steps = int(run.communicate()[0].split()[-1])
        flat = compare(samples, options.every)
        exact = adds_up((folder / "soak.prom").read_text(), steps)
    return 0 if flat and exact and run.returncode == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
