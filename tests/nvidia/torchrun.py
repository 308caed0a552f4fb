"""Checks gpuprof under the real torchrun. With a card, it checks NCCL's collectives too."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

HERE = Path(__file__).resolve().parent
PROGRAM = HERE / "programs/ranks.py"
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
TORCHRUN += ["--master-addr", "127.0.0.1"]
ON_A_CARD = torch.cuda.is_available()
MIB = 1 << 20
# The count and the bytes of each operation in the program.
KNOWN = {"AllReduce": (30, 30 * MIB), "Broadcast": (1, MIB), "AllGather": (1, 4000)}
KNOWN |= {"ReduceScatter": (3, 12000), "Send": (1, 2000), "Recv": (1, 2000)}


def execute(*words, **variables):
    result = subprocess.run(
        words, capture_output=True, text=True, timeout=120, env=os.environ | variables
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def report(*words):
    return json.loads(execute(GPUPROF, "report", "-f", "json", *words))


def line_of(mark):
    lines = PROGRAM.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"@{mark}"))


def findings(result, name):
    return [finding for finding in result["findings"] if finding["id"] == name]


def only_finding(result, name):
    assert len(findings(result, name)) == 1, (result["findings"], result["warnings"])
    return findings(result, name)[0]


def steps(result):
    return {row["name"]: row["count"] for row in result["ranges"] if "step of" in row["name"]}


def check_job(*captures, late=True):
    result = report(*captures)
    assert {process["rank"] for process in result["processes"]} - {None} == {0, 1}
    for rank in range(2):
        assert steps(report("--rank", str(rank), *captures)) == {f"step of rank {rank}": 30}
    if not ON_A_CARD:
        return "each rank has its own 30 steps"
    seen = {row["operation"]: (row["count"], row["bytes"]) for row in result["collectives"]}
    assert seen == KNOWN, seen
    if not late:
        assert not findings(result, "straggler"), result["findings"]
        return "counts and bytes are exact, and there is no straggler"
    found = only_finding(result, "straggler")
    assert found["text"].startswith("Rank 1 ") and found["line"] == line_of("late"), found
    assert 16e6 <= (found["step_cost_ns"] or 0) <= 24e6, found
    return found["text"]


def outside():
    execute(GPUPROF, "run", "-o", "outside.gpuprof", *TORCHRUN, PROGRAM, "late")
    return check_job("outside.gpuprof")


def inside():
    """As under srun, whose rank is that of the host."""
    each = [GPUPROF, "run", "-o", "inside.gpuprof", sys.executable, PROGRAM, "late"]
    slurm = {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1", "SLURM_JOB_ID": "7"}
    execute(*TORCHRUN, "--no-python", *each, **slurm, SLURM_STEP_ID="0")
    captures = ["inside.0.gpuprof", "inside.1.gpuprof"]
    summed, whole = (report("-s", f"core.summaries={way}", *captures) for way in ("yes", "no"))
    assert summed["run"]["leading_rank"] == 0, summed["run"]
    for table in ("tally", "ranges", "ranks", "collectives"):
        assert summed[table] == whole[table], (summed[table], whole[table])
    check_job("-s", "core.summaries=yes", *captures)
    return check_job(*captures)


def even():
    execute(GPUPROF, "run", "-o", "even.gpuprof", *TORCHRUN, PROGRAM, "even")
    return check_job("even.gpuprof", late=False)


def stall():
    """Reads the capture while rank 0 waits, and then lets the job finish."""
    words = [GPUPROF, "run", "-o", "stall.gpuprof", *TORCHRUN, PROGRAM, "stall"]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as job:
        while job.poll() is None and not Path("stalled").exists():
            time.sleep(0.1)
        time.sleep(3)
        result = report("stall.gpuprof")
        Path("resume").touch()
    found = only_finding(result, "hang")
    assert "Rank 1 never entered it" in found["text"] and found["line"] == line_of("stall"), found
    return found["text"]


CHECKS = {check.__name__: check for check in [outside, inside] + [even, stall] * ON_A_CARD}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "--gpuprof", type=os.path.abspath, default=str(HERE.parents[1] / "build/gpuprof")
)
parser.add_argument("--keep", type=os.path.abspath, help="an empty folder for the captures")
parser.add_argument("--only", nargs="+", choices=CHECKS, default=CHECKS)
options = parser.parse_args()
GPUPROF = options.gpuprof
os.environ["PYTHONPATH"] = f"{HERE.parents[1] / 'python'}:{os.environ.get('PYTHONPATH', '')}"
failures = 0

with tempfile.TemporaryDirectory() as scratch:
    os.makedirs(options.keep or scratch, exist_ok=True)
    os.chdir(options.keep or scratch)
    for name in options.only:
        try:
            print(f"ok      {name}: {CHECKS[name]()}", flush=True)
        except Exception as error:  # Whatever went wrong, the other checks still run.
            failures += 1
            print(f"FAILED  {name}: {error!r}", flush=True)
sys.exit(failures > 0)
