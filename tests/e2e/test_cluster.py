"""Ranks, under Open MPI and with the variables of other launchers."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import (
    BUILD,
    GPUPROF,
    MARKER,
    SOURCE,
    execute,
    gpuprof,
    named,
    profile,
    report,
    table,
    warned,
)

needs_open_mpi = pytest.mark.skipif(not shutil.which("mpicc.openmpi"), reason="no Open MPI")

# The ranks talk to each other, so the launcher's descriptors and variables must reach them.
PROGRAM = """
#include <gpuprof/mark.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>
int main(int argc, char **argv) {
    int rank, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    gpuprof_range_push("work");
    usleep(10000 * (rank + 1));
    gpuprof_range_pop();
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) printf("sum %d\\n", sum);
    return MPI_Finalize();
}
"""
MPIRUN = [
    *"mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none".split(),
    *"--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo -n 4".split(),
]
LAUNCHERS = {
    "open-mpi": "OMPI_COMM_WORLD_RANK={} OMPI_COMM_WORLD_SIZE=3 SLURM_PROCID=0 SLURM_NTASKS=1",
    "mpich": "PMI_RANK={} PMI_SIZE=3 MPI_LOCALNRANKS=3 SLURM_PROCID=0 SLURM_NTASKS=1",
    "srun": "SLURM_PROCID={} SLURM_STEP_NUM_TASKS=3 SLURM_JOB_ID=77 SLURM_STEP_ID=1",
    "srun-pmix": "PMIX_RANK={0} SLURM_PROCID={0} SLURM_NTASKS=3 SLURM_JOB_ID=7 SLURM_STEP_ID=0",
    "torchrun": "RANK={0} LOCAL_RANK={0} WORLD_SIZE=3",
    "srun-torchrun": "RANK={0} LOCAL_RANK={0} WORLD_SIZE=3 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1",
    "pmix": "PMIX_RANK={}",
    "pals": "PALS_RANKID={} PALS_APID=a1",
    "script": "RANK={} WORLD_SIZE=3",
    "srun-from-its-shell": "SLURM_PROCID={} SLURM_STEP_NUM_TASKS=3 SLURM_PTY_PORT=1",
}


def as_rank(rank, *words, launcher="srun"):
    variables = LAUNCHERS.get(launcher, launcher).format(rank).split()
    return execute("env", *variables, GPUPROF, *words, stdin=subprocess.DEVNULL)


def files(pattern):
    return sorted(map(str, Path().glob(pattern)))


def merged(pattern="job.*.gpuprof"):
    return json.loads(gpuprof("report", "-f", "json", *files(pattern)).stdout)


@needs_open_mpi
def test_a_job_under_open_mpi():
    Path("app.c").write_text(PROGRAM)
    execute("mpicc.openmpi", f"-I{SOURCE}/include", "-o", "app", "app.c")
    result = execute(*MPIRUN, *[GPUPROF, "run", "-o", "job.%r.gpuprof", "./app"])
    assert result.stdout == "sum 6\n" and "Wall time" not in result.stderr
    assert result.stderr.count("gpuprof report job.*.gpuprof") == 1
    assert files("job.*") == [f"job.{rank}.gpuprof" for rank in range(4)]

    job = merged()
    assert sorted(process["rank"] for process in job["processes"]) == [0, 1, 2, 3]
    own = [named(merged(name)["tally"], "work")["total_ns"] for name in files("job.*")]
    row = named(job["ranks"], "work")
    assert (row["min_ns"], row["max_ns"]) == (min(own), max(own)) and max(own) >= 40e6
    assert abs(row["mean_ns"] - sum(own) / 4) <= 1 and own[row["slowest_rank"]] == max(own)
    assert job["warnings"] == []


@needs_open_mpi
def test_mpirun_inside_one_capture():
    job = profile(*MPIRUN, MARKER, "push", "a", "pop")
    assert {process["rank"] for process in job["processes"]} - {None} == {0, 1, 2, 3}
    assert named(job["ranks"], "a")["ranks"] == 4


# The agent has only the outer launcher's rank, as torchrun has under srun.
AGENT = """
"$0" push agent pop
for rank in 4 5 6; do RANK=$rank LOCAL_RANK=0 WORLD_SIZE=8 "$0" push "of $rank" pop; done
"""


@pytest.mark.parametrize("launcher", ["srun", "A={}"])
def test_processes_take_the_rank_of_the_innermost_launcher(launcher):
    as_rank(1, "run", "-o", "job.1.gpuprof", "sh", "-c", AGENT, MARKER, launcher=launcher)
    events = table("events", capture="job.1.gpuprof")
    assert {row["name"]: row["rank"] for row in events} == {"agent": ""} | {
        f"of {rank}": rank for rank in (4, 5, 6)
    }
    assert "rank 5 on" in gpuprof("report", "-f", "chrome", "job.1.gpuprof").stdout


def test_cuts_by_rank_and_by_process():
    pids = {row["rank"]: row["pid"] for row in profile("sh", "-c", AGENT, MARKER)["processes"]}
    for words, ranks in [
        (["--rank", "5"], [5]),
        (["--rank", "5-9"], [5, 6]),
        (["--process", pids[4]], [4]),
    ]:
        cut = report(*words)
        assert sorted(row["name"] for row in cut["tally"]) == [f"of {rank}" for rank in ranks]
        assert [row["rank"] for row in cut["processes"]] == ranks
    assert "Only rank 5 to 6;" in gpuprof("report", "--rank", "5-6", "run.gpuprof").stdout
    for words, status, cause in [
        (["--rank", "0"], 1, "lowest is 4, and its highest 6"),
        (["--rank", "5", "--process", pids[4]], 1, "among those ranks"),
        (["--process", "0"], 2, "is not a pid"),
        *[(["--rank", text], 2, "is not a rank") for text in ("x", "-1", "3-2", "1-", "9" * 30)],
    ]:
        assert cause in gpuprof("report", *words, "run.gpuprof", status=status).stderr


def test_the_shell_of_srun_pty_is_no_job():
    variables = LAUNCHERS["srun"].format(0).split() + ["SLURM_PTY_PORT=1"]
    leader, terminal = os.openpty()
    said = execute("env", *variables, GPUPROF, "run", "-o", "a.gpuprof", "true", stdin=terminal)
    os.close(terminal)
    os.close(leader)
    assert "Wall time" in said.stderr and files("*.gpuprof") == ["a.gpuprof"]


@needs_open_mpi
def test_names_in_a_folder_for_each_rank_are_kept():
    script = 'mkdir r$OMPI_COMM_WORLD_RANK && cd r$OMPI_COMM_WORLD_RANK && exec "$@"'
    execute(
        *MPIRUN, "sh", "-c", script, "sh", GPUPROF, "run", "-o", "a.gpuprof", "-f", "a.csv", "true"
    )
    assert files("r?/*") == [
        f"r{rank}/a.{kind}" for rank in range(4) for kind in ("csv", "gpuprof")
    ]


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_ranks_with_one_command_line_keep_apart(launcher):
    Path("lab.ini").write_text("[core]\nsinks = text, csv\n[csv]\npath = tally.csv\n")
    words = ["-c", "lab.ini", "run", "-o", "job.gpuprof", MARKER, "push", "a", "pop"]
    said = [as_rank(rank, *words, launcher=launcher).stderr for rank in range(3)]
    assert "gpuprof report job.*.gpuprof" in said[0] and said[0].count("\n") == 1
    assert said[1:] == ["", ""]
    assert files("job*") == [f"job.{rank}.gpuprof" for rank in range(3)]
    assert files("tally*") == [f"tally.{rank}.csv" for rank in range(3)]
    assert sorted(process["rank"] for process in merged()["processes"]) == [0, 1, 2]


def test_fresh_names_are_the_jobs():
    said = [as_rank(rank, "run", "true").stderr for rank in range(3)]
    assert "gpuprof report true-77-1.*.gpuprof" in said[0]
    assert files("*.gpuprof") == [f"true-77-1.{rank}.gpuprof" for rank in range(3)]


def test_a_name_that_is_one_ranks_already_is_kept_and_a_report_can_be_asked_for():
    words = ["run", "-o", "r2.gpuprof", "-f", "text", "-f", "json=%r.json", "true"]
    assert "Wall time" in as_rank(2, *words).stderr
    assert sorted(os.listdir()) == ["2.json", "r2.gpuprof", "tmp"]


@pytest.mark.parametrize(
    "variables",
    [
        "SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_JOB_ID=77",
        "PMI_RANK=0 PMI_SIZE=1",
        "PMI_RANK=x",
        "RANK=0",
    ],
)
def test_a_batch_script_or_a_job_of_one_reports_as_usual(variables):
    assert "Wall time" in as_rank(0, "run", "-o", "a.gpuprof", "true", launcher=variables).stderr
    assert files("*.gpuprof") == ["a.gpuprof"]


def test_ranks_under_a_budget_are_each_estimated():
    if not (BUILD / "bench/storm").exists():
        pytest.skip("no OpenCL")
    for rank in range(2):
        as_rank(
            rank,
            "run",
            "--budget",
            "0.01%",
            "-o",
            "job.%r.gpuprof",
            BUILD / "bench/storm",
            "launches",
            3000,
            100,
        )
    own = [merged(name)["tally"] for name in files("job.*")]
    [row] = [row for row in merged()["ranks"] if row["category"] == "kernel"]
    totals = [named(tally, row["name"], "kernel")["total_ns"] for tally in own]
    assert row["estimate"] and [row["min_ns"], row["max_ns"]] == sorted(totals)


def test_each_format_has_the_spread_and_a_rank_without_the_row_counts_as_zero():
    for rank, script in enumerate(["push a pop", "push a pop push b sleep 2 pop", ""]):
        as_rank(rank, "run", "-o", "job.%r.gpuprof", MARKER, *script.split())
    job = merged()
    total = named(job["tally"], "b")["total_ns"]
    row = named(job["ranks"], "b")
    assert (row["ranks"], row["min_ns"], row["max_ns"], row["slowest_rank"]) == (1, 0, total, 1)
    assert abs(row["mean_ns"] - total / 3) <= 1
    csv = gpuprof("report", "-f", "csv", "--table", "ranks", *files("job.*")).stdout
    assert f",1,0,{row['mean_ns']},{total},1," in csv
    assert "Slowest rank" in gpuprof("report", *files("job.*")).stdout
    assert merged("job.1.gpuprof")["ranks"] == []

    assert warned(
        merged("job.[02].gpuprof"), "2 of the job's 3 ranks; the first that is missing is 1"
    )
    as_rank(1, "run", "-o", "job.other-1.gpuprof", "true")
    assert warned(merged(), "2 captures are of rank 1")
