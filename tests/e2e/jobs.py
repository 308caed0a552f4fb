"""Made-up jobs from bench/job.c, whose answers are known."""

import json
from pathlib import Path

from harness import BUILD, execute, gpuprof

US, MS, MIB = 1000, 1000_000, 1 << 20
SLEEP, COMPUTE, EXTRA, REDUCE = range(11, 15)  # lines of its train.py


def make_job(**settings):
    execute(BUILD / "bench/job", "job", *[f"{key}={value}" for key, value in settings.items()])
    return sorted(map(str, Path().glob("job.*.gpuprof")))


def job_report(captures, *words):
    return json.loads(gpuprof("report", "-f", "json", *words, *captures).stdout)


def findings(result, name):
    return [finding for finding in result["findings"] if finding["id"] == name]


# A report from summaries has this of its first rank alone.
OF_ONE_RANK = {"signal_list"}


def comparable(result):
    """The tables that add up over ranks, with rows in an order that no tie affects."""
    tables = {name: table for name, table in result.items() if name not in OF_ONE_RANK}
    return {"run": tables.pop("run") | {"leading_rank": None}} | {
        name: sorted(table, key=json.dumps) if isinstance(table, list) else table
        for name, table in tables.items()
    }
