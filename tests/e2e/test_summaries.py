"""A job's report from its ranks' summaries, and the alignment of its hosts."""

import os
import re
from pathlib import Path

import forge
import pytest
from harness import BUILD, GPUPROF, MARKER, SOURCE, execute, gpuprof, table, warned
from jobs import MS, US, comparable, findings, job_report, make_job

SUMMARIES, EVENTS = ["-s", "core.summaries=yes"], ["-s", "core.summaries=no"]
SKEWED = {"ranks": 8, "per_host": 2, "skew": 50 * MS, "jitter": 30 * US}


def summarised_job(**settings):
    captures = make_job(**settings)
    gpuprof("pack", *captures)
    return captures


def same_both_ways(captures):
    result = job_report(captures, *SUMMARIES)
    assert result["run"]["leading_rank"] == 0
    assert comparable(result) == comparable(job_report(captures, *EVENTS))
    return result


@pytest.mark.parametrize(
    "settings, found",
    [
        ({"late_rank": 5}, "straggler"),
        ({"late_rank": 5, "names_only": 1, "on_device": 1}, "straggler"),
        ({"late_rank": 5, "steps": 1, "on_device": 1}, "rank-imbalance"),
        ({"transfer": 400 * US, "group": 4, "per_host": 8}, "exposed-communication"),
        ({"absent_rank": 3}, "hang"),
    ],
)
def test_summaries_give_the_report_of_the_events(settings, found):
    assert len(findings(same_both_ways(summarised_job(**SKEWED | settings)), found)) == 1


@pytest.mark.parametrize("every", [1, 4])
def test_a_straggler_explains_what_a_rank_found_alone(every):
    captures = summarised_job(late_rank=0, every=every, steps=80)
    assert [found["id"] for found in same_both_ways(captures)["findings"]] == ["straggler"]


def test_a_small_straggler_hides_no_large_pause():
    captures = summarised_job(late_rank=0, late=400 * US, gap=3 * MS)
    result = job_report(captures, *SUMMARIES)
    assert [found["id"] for found in result["findings"]] == ["host-bound", "straggler"]
    assert findings(job_report(captures, *EVENTS), "host-bound")


def test_real_ranks_store_their_summaries_whether_alone_or_with_their_host():
    script = 'for r in $1; do RANK=$r LOCAL_RANK=0 WORLD_SIZE=4 "$0" push a push $r pop pop; done'
    gpuprof("run", "-o", "job.a.gpuprof", "sh", "-c", script, MARKER, "0 1 2")
    variables = "RANK=3 LOCAL_RANK=0 WORLD_SIZE=4".split()
    execute("env", *variables, GPUPROF, "run", "-o", "job.3.gpuprof", MARKER, "push", "a", "pop")
    result = same_both_ways(["job.3.gpuprof", "job.a.gpuprof"])
    ranks = {row["name"]: row["ranks"] for row in result["ranks"]}
    assert ranks == {"a": 4, "0": 1, "1": 1, "2": 1}


def as_ranks(*originals):
    """Real captures, as the ranks of a job whose hosts start 1 ms apart."""
    captures = [f"job.{rank}.gpuprof" for rank in range(len(originals))]
    for rank, original in enumerate(originals):
        own = {"id": rank, "host": f"node{rank}", "boot": rank, "wall_clock_ns": 10**18 + rank * MS}
        forge.restate(SOURCE / original, captures[rank], **own, rank=rank, ranks=len(captures))
    gpuprof("pack", *captures)
    return captures


BUDGETED, COUNTED = "tests/frozen/format-1-budget/budget", "tests/frozen/format-1-cuda/cuda"
TRAINING, LINES = "tests/analysis/training", "tests/analysis/lines"
TWICE = "tests/traces/twice"


@pytest.mark.parametrize(
    "names, tables",
    [
        ([BUDGETED, BUDGETED], "tally totals ranges ranks devices idle"),
        ([BUDGETED, LINES], "tally totals ranges ranks devices"),
        ([COUNTED, COUNTED], "tally totals ranges ranks devices idle waits"),
        ([TRAINING, LINES], "tally totals ranges ranks devices idle waits operators"),
        ([TWICE, TWICE], "tally totals ranges ranks devices device_properties"),
        ([LINES, LINES], "code blame kernel_names"),
    ],
)
def test_captures_of_real_programs_add_up(names, tables):
    captures = as_ranks(*(f"{name}.gpuprof" for name in names))
    result = job_report(captures, *SUMMARIES)
    assert result["run"]["leading_rank"] == 0
    ours, theirs = comparable(result), comparable(job_report(captures, *EVENTS))
    for name in set(tables.split()) & theirs.keys():
        # Each rank rounds its shares of idle time.
        assert ours[name] and ours[name] == [pytest.approx(row, abs=US) for row in theirs[name]]
    assert (ours["waits"] == []) == (BUDGETED in names)


@pytest.mark.parametrize("key, limit", [("max_size", "400K"), ("keep_last", "5ms")])
def test_captures_that_keep_a_part_of_their_run_add_up(key, limit):
    captures = [f"job.{rank}.gpuprof" for rank in range(2)]
    for rank, capture in enumerate(captures):
        words = ["-s", f"core.{key}={limit}", "run", "-b", "none", "-o", capture]
        program = [BUILD / "tests/capture/caller", f"progress{rank}", 1, 1000000]
        execute("env", f"PMI_RANK={rank}", GPUPROF, *words, *program)
    result, whole = (job_report(captures, *way) for way in (SUMMARIES, EVENTS))
    assert result["run"] == whole["run"] | {"leading_rank": 0} and result["lost"] == whole["lost"]
    assert result["warnings"] and sorted(result["warnings"]) == sorted(whole["warnings"])
    assert 0 < result["lost"][key] == 2000000 - sum(row["count"] for row in result["tally"])


def test_a_warning_of_ranks_says_whose_figures_it_has():
    for rank, depth in enumerate([1, 1, 2]):
        program = [MARKER, *["push", "open"] * depth]
        execute("env", f"PMI_RANK={rank}", GPUPROF, "run", "-o", "job.%r.gpuprof", *program)
    assert job_report(Path().glob("job.*.gpuprof"), *SUMMARIES)["warnings"] == [
        "in each of 2 captures: ranges left open, and ended with their process: 1",
        "in the capture of rank 2: ranges left open, and ended with their process: 2",
    ]


def test_a_plugin_that_one_rank_lacked_leaves_no_partial_table():
    captures = make_job()
    gpuprof("pack", *captures)
    if "operators" not in job_report(captures):
        pytest.skip("built without stacks")
    gpuprof("-s", "core.analysers=none", "pack", captures[2])
    assert "other analysers" in gpuprof("report", *SUMMARIES, *captures).stderr


def test_a_device_that_ranks_share_gets_bounds_on_its_busy_time():
    captures = summarised_job(ranks=3, devices=2, late_rank=2, steps=10)
    result, whole = (job_report(captures, *way) for way in (SUMMARIES, EVENTS))
    (shared, alone), (truth, truly_alone) = result["devices"], whole["devices"]
    assert alone == truly_alone and warned(result, "share a device")
    assert shared["busy_low_ns"] == alone["busy_ns"] <= truth["busy_ns"] < shared["busy_high_ns"]
    assert shared["busy_ns"] == shared["busy_high_ns"] == 10 * (3020 + 1020) * US
    assert shared["busy_ns"] + shared["idle_ns"] == result["run"]["window_ns"]
    assert shared == shared | {key: truth[key] for key in ("commands", "ranks", "waiting_ns")}
    assert shared["estimate"] and shared["peak_concurrency"] is None
    assert [row["host_ns"] is None for row in result["idle"]] == [True, False]
    assert findings(result, "straggler") == findings(whole, "straggler") != []


def test_a_large_job_reads_no_events_until_something_needs_them():
    captures = summarised_job(ranks=33, steps=200, kernels=1, late_rank=32, jitter=30 * US)
    assert job_report(captures, "--rank", "3")["run"]["leading_rank"] is None
    before = job_report(captures)
    with open(captures[5], "r+b") as capture:
        capture.seek(1000)
        capture.write(bytes(200))
    assert warned(job_report(captures, *EVENTS), "is damaged")
    assert job_report(captures) == before and before["run"]["leading_rank"] == 0
    assert "that of rank 0" in gpuprof("report", *captures).stdout


def test_sinks_that_need_records_get_them():
    captures = summarised_job(**SKEWED)
    for words in (["-f", "csv", "--table", "events"], ["-f", "chrome"]):
        said = [gpuprof("report", *way, *words, *captures).stdout for way in (SUMMARIES, EVENTS)]
        assert said[0] == said[1] and said[0].count("ring_allreduce") >= 8 * 40


@pytest.mark.parametrize("harm", ["none stored", "cut", "flipped", "twice"])
def test_without_sound_summaries_the_events_are_read(harm):
    captures = make_job()
    size = os.path.getsize(captures[1])
    gpuprof("pack", *(captures[1:] if harm == "none stored" else captures))
    stored = bytearray(Path(captures[1]).read_bytes())
    if harm == "cut":
        Path(captures[1]).write_bytes(stored[:-10])
    elif harm == "flipped":
        stored[size + 300] ^= 1
        Path(captures[1]).write_bytes(stored)
    elif harm == "twice":
        os.rename(captures[1], "other.gpuprof")
        captures = [*summarised_job(), "other.gpuprof"]
    said = gpuprof("report", *SUMMARIES, *captures)
    assert "all events are read" in said.stderr and "AllReduce" in said.stdout
    if harm != "twice":
        gpuprof("pack", *captures)
        assert same_both_ways(captures)["run"]["complete"]


def test_packing_again_changes_nothing_and_a_whole_job_needs_no_summary():
    [capture, _] = summarised_job(ranks=2)
    before = Path(capture).read_bytes()
    gpuprof("pack", capture)
    assert Path(capture).read_bytes() == before
    [capture, _] = make_job(ranks=1)
    before = Path(capture).read_bytes()
    gpuprof("pack", capture)
    assert Path(capture).read_bytes() == before


@pytest.mark.parametrize("make", [make_job, summarised_job])
def test_collectives_align_hosts_to_within_the_stated_error(make):
    captures = make(**SKEWED, late_rank=3)
    result = job_report(captures)
    error_ns = result["run"]["alignment_ns"]
    assert 0 < error_ns < 10 * US and warned(result, "aligned by the ends of their collectives")
    # Every rank truly starts its first kernel at the same moment, unless it is late.
    events = table("events", "--match", "embed", *captures[1:], capture=captures[0])
    firsts = {event["rank"]: event for event in reversed(events) if event["rank"] != 3}
    starts = [event["start_ns"] for event in firsts.values()]
    assert len(starts) == 7 and max(starts) - min(starts) <= error_ns


def test_hosts_that_share_no_collective_keep_their_wall_clocks():
    result = job_report(make_job(**SKEWED, group=4))
    assert result["run"]["alignment_ns"] is None and warned(result, "by their wall clocks")


def test_a_jobs_shares_do_not_grow_with_its_ranks():
    def kernel_share(ranks):
        text = gpuprof("report", *make_job(ranks=ranks, per_host=1)).stdout
        return float(re.search(r"^Kernel .*? ([\d.]+)%", text, re.MULTILINE)[1])

    assert kernel_share(8) == pytest.approx(kernel_share(2), rel=0.1)
