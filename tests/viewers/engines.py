"""engines.py DUCKDB BUILD: compares the manual's queries of Parquet files with the tally."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas
from distributed import Client, get_task_stream

MANUAL = (Path(__file__).resolve().parents[2] / "docs/parquet.md").read_text()
COLUMNS = "name category backend count timed total_ns min_ns max_ns bytes".split()
WORKERS = 4


def output(*words):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def example(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


def normal(rows):
    def cell(row, key):
        return None if pandas.isna(row[key]) or key == "total_ns" and not row["timed"] else row[key]

    return sorted([cell(row, key) for key in COLUMNS] for row in rows)


def by_dask():
    names = {}
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with Client(n_workers=WORKERS, **options), get_task_stream() as tasks:
        exec(example("python"), names)
    used = len({task["worker"] for task in tasks.data})
    assert used > 1, "one worker did it all"
    return f"Dask, on {used} workers", names["tally"].reset_index().to_dict("records")


def by_duckdb(prefix):
    sql = f"SET threads = {WORKERS}; {example('sql')}"
    rows = json.loads(output(prefix / "bin/duckdb", "-json", "-c", sql))
    return f"DuckDB, on {WORKERS} threads", rows


def main(duckdb, build):
    output(build / "bench/job", "job", "ranks=32", "steps=1000", "late_rank=7", "jitter=5e4")
    report = [build / "gpuprof", "report", *Path().glob("job.*.gpuprof"), "-f"]
    output(*report, "job.parquet", "-s", f"parquet.library={duckdb}/lib/libduckdb.so")
    tally = json.loads(output(*report, "json"))["tally"]
    for engine, rows in (by_duckdb(duckdb), by_dask()):
        assert normal(rows) == normal(tally), (engine, rows, tally)
        print(f"ok  {engine}: {len(rows)} rows of {sum(row['count'] for row in rows)} events agree")


if __name__ == "__main__":
    folders = [Path(word).resolve() for word in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(*folders)
