"""The parquet sink, read back by DuckDB with the manual's own query."""

import json
import os
import re
from pathlib import Path

import pytest
from harness import BUILD, MARKER, SOURCE, conda, execute, gpuprof, profile
from jobs import job_report, make_job

MANUAL = (SOURCE / "docs/parquet.md").read_text()


@pytest.fixture
def library():
    return ["-s", f"parquet.library={conda('duckdb')}/lib/libduckdb.so"]


def query(sql):
    return json.loads(execute(conda("duckdb") / "bin/duckdb", "-json", "-c", sql).stdout)


def test_duckdb_reproduces_the_tally(library):
    captures = make_job(late_rank=1, jitter=30000)
    gpuprof(*library, "report", "-f", "job.parquet", *captures)
    assert sorted(os.listdir("job.parquet")) == [f"rank={rank}" for rank in range(4)]
    tally, by_rank = re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL)
    rows = {row["name"]: row for row in query(f"SET threads = 4; {tally}")}
    expected = job_report(captures)["tally"]
    assert rows == {row["name"]: {key: row[key] for key in rows["embed"]} for row in expected}
    assert len(rows["embed"]) == 9 and query(by_rank)[0]["rank"] == 1


def test_names_and_paths_stay_text_and_a_run_without_ranks_has_one_folder(library):
    profile(MARKER, "push", os.fsdecode(b"it's \xff"), "pop")
    gpuprof(*library, "report", "-f", "parquet=o'clock/", "run.gpuprof")
    assert query("SELECT name, rank FROM 'o''clock/*/*.parquet'") == [
        {"name": "it's \ufffd", "rank": -1}
    ]


def test_it_keeps_the_contract_with_the_library_of_the_conda_environment(monkeypatch):
    monkeypatch.setenv("CONDA_PREFIX", str(conda("duckdb")))
    gpuprof("check-plugin", BUILD / "plugins/.libs/parquet.so")
    assert os.listdir(os.environ["TMPDIR"]) == []


def test_a_failure_leaves_nothing_and_nothing_is_replaced():
    captures = make_job(ranks=1)
    words = ["-s", "parquet.library=/absent/libduckdb.so", "report", "-f"]
    assert "parquet.library" in gpuprof(*words, "job.parquet", *captures, status=1).stderr
    assert not list(Path().glob("job.parquet*"))
    assert "name a file" in gpuprof(*words, "parquet", *captures, status=1).stderr
    assert "one run" in gpuprof("diff", "-f", "job.parquet", *captures * 2, status=1).stderr
    Path("job.parquet").mkdir()
    assert "it exists" in gpuprof(*words, "job.parquet", *captures, status=1).stderr


def test_a_missing_library_is_found_before_the_program_starts():
    words = ["-s", "parquet.library=/absent/libduckdb.so", "run", "-f", "run.parquet"]
    assert "parquet.library" in gpuprof(*words, "touch", "started", status=125).stderr
    assert not Path("started").exists()
