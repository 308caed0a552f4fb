"""Collectives across ranks, and the findings about them."""

import json
import os
from pathlib import Path

import pytest
from harness import SOURCE, gpuprof
from jobs import EXTRA, MIB, MS, REDUCE, SLEEP, US, findings, job_report, make_job


@pytest.mark.parametrize("hosts", [{}, {"per_host": 1, "skew": 50 * MS}])
def test_time_is_split_into_waiting_and_moving_data(hosts):
    captures = make_job(late_rank=2, **hosts)
    job = job_report(captures)
    [row] = job["collectives"]
    wait_ns = 40 * 2 * MS
    assert row == row | {
        "operation": "AllReduce",
        "count": 40,
        "bytes": 40 * MIB,
        "transfer_ns": 40 * 20 * US,
        "wait_ns": wait_ns * 3 // 4,
        "exposed_ns": 40 * 20 * US + wait_ns * 3 // 4,
        "late_rank": 2,
        "late_ns": wait_ns,
        "bus_bytes_per_s": pytest.approx(MIB * 1.5 / 20e-6),
        "communicator": "group-0",
        "ranks": 4,
        "algorithm": "RING",
        "estimate": False,
    }
    waiting = {device["ranks"]: device["waiting_ns"] for device in job["devices"]}
    assert waiting == {"0": wait_ns, "1": wait_ns, "2": 0, "3": wait_ns}
    assert not findings(job, "rank-imbalance")
    text = gpuprof("report", *captures).stdout
    assert "Of it waiting" in text and "Late rank" in text
    assert "Model GPU of rank 2 idle: " in text


@pytest.mark.parametrize(
    "settings, words, line",
    [
        ({}, "2.00 ms more than the others sleeping.", SLEEP),
        ({"on_device": 1}, "worked for 2.00 ms longer each time, most of all in extra", EXTRA),
        ({"names_only": 1}, "sleeping", SLEEP),
        ({"ranks": 2}, "sleeping", SLEEP),
    ],
)
def test_a_straggler_is_named_with_its_line(settings, words, line):
    job = job_report(make_job(late_rank=1, **settings))
    [found] = findings(job, "straggler")
    assert found["text"].startswith("Rank 1 came 2.00 ms late to AllReduce in 40 of 40 steps")
    assert words in found["text"] and (found["file"], found["line"]) == ("train.py", line)
    assert found["step_cost_ns"] == 2 * MS
    assert found["predicted_period_ns"] == pytest.approx(1120 * US, rel=0.01)


@pytest.mark.parametrize("every", [1, 4])
def test_a_straggler_explains_the_pause_of_its_own_host(every):
    captures = make_job(late_rank=0, every=every, steps=80)
    assert findings(job_report(captures[:1]), "host-bound")
    assert [found["id"] for found in job_report(captures)["findings"]] == ["straggler"]


def test_no_gain_is_offered_for_a_faster_collective():
    gains = {
        row["category"]: row["gain_if_halved_ns"]
        for row in job_report(make_job(late_rank=1))["critical_path"]
    }
    assert gains["collective"] is None and gains["kernel"] is not None


def test_a_straggler_in_some_steps_has_no_cost_in_a_typical_one():
    job = job_report(make_job(late_rank=3, every=4, steps=80, late=200 * US))
    late_ns = job["collectives"][0]["late_ns"]
    [found] = findings(job, "straggler")
    assert f"Rank 3 came 200 us late to AllReduce in {late_ns // (200 * US)} of 80" in found["text"]
    assert found["cost_ns"] == late_ns and found["step_cost_ns"] is None


def test_a_straggler_is_named_when_most_rounds_of_the_loop_have_no_collective():
    job = job_report(make_job(late_rank=1, late=200 * US, kernels=200), "--loop", "embed")
    assert job["iterations"]["count"] > 1000
    [found] = findings(job, "straggler")
    assert found["text"].startswith("Rank 1 came 200 us late to AllReduce in 40 of 40 collectives")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"jitter": 90 * US},
        {"late_rank": -2},
        {"late_rank": -2, "ranks": 2},
        {"late_rank": 1, "late": 30 * US},
    ],
)
def test_chance_and_turns_make_no_straggler(settings):
    assert not findings(job_report(make_job(**settings)), "straggler")


def test_communicators_are_matched_apart():
    job = job_report(make_job(ranks=6, group=3, late_rank=4))
    assert {row["communicator"]: row["late_rank"] for row in job["collectives"]} == {
        "group-0": None,
        "group-1": 4,
    }


def test_what_is_not_known_is_absent():
    captures = make_job(late_rank=1, names_only=1)
    [row] = job_report(captures)["collectives"]
    assert row["bytes"] is row["bus_bytes_per_s"] is row["communicator"] is None
    [alone] = job_report(captures, "--rank", "0")["collectives"]
    assert alone["wait_ns"] is alone["transfer_ns"] is alone["late_rank"] is None
    assert (alone["count"], alone["total_ns"]) == (40, 40 * 2020 * US)


def test_counting_does_not_match_ranks_that_have_different_numbers():
    make_job(names_only=1, ranks=2, steps=30)
    os.rename("job.1.gpuprof", "short.gpuprof")
    make_job(names_only=1, ranks=2)
    [row] = job_report(["job.0.gpuprof", "short.gpuprof"])["collectives"]
    assert row["wait_ns"] is None and row["matched"] == 0


@pytest.mark.parametrize("transfer, gain", [(400 * US, 400 * US), (3 * MS, MS)])
def test_overlap_gains_the_shorter_of_communication_and_computation(transfer, gain):
    [found] = findings(job_report(make_job(transfer=transfer)), "exposed-communication")
    assert found["step_cost_ns"] == pytest.approx(gain, rel=0.03) and found["line"] == REDUCE
    assert found["predicted_period_ns"] == pytest.approx(1100 * US + transfer - gain, rel=0.03)


def test_one_rank_alone_shows_exposed_communication_but_predicts_nothing():
    [found] = findings(job_report(make_job(transfer=400 * US)[:1]), "exposed-communication")
    assert found["step_cost_ns"] == pytest.approx(400 * US, rel=0.03) and found["line"] == REDUCE
    assert found["predicted_period_ns"] is None and "may be waiting" in found["text"]


def test_waiting_for_a_rank_that_is_left_out_is_not_called_moving_data():
    job = job_report(make_job(late_rank=3), "--rank", "0-2")
    [found] = findings(job, "exposed-communication")
    assert found["predicted_period_ns"] is None and "moved data" not in found["text"]


def test_overlap_is_not_advised_when_the_step_waits_only_for_the_host():
    def trace(step_us):
        """The host launches a kernel and a collective of 3 ms each, and never waits."""
        events = []
        for index in range(40):
            step, name = index // 2, ["gemm", "ncclDevKernel_AllReduce_Sum_f32"][index % 2]
            at = max(step_us, 6000) * step + 3000 * (index % 2) + 50
            call = {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 9, "tid": 9}
            call |= {"ts": step_us * step + 10 * (index % 2), "dur": 5}
            kernel = {"cat": "kernel", "name": name, "pid": 0, "tid": 7, "ts": at, "dur": 3000}
            arguments = {"correlation": index + 1, "device": 0, "stream": 7}
            events += [event | {"ph": "X", "args": arguments} for event in (call, kernel)]
        Path("trace.json").write_text(json.dumps({"schemaVersion": 1, "traceEvents": events}))
        return job_report(["trace.json"])

    assert findings(trace(1000), "exposed-communication")
    assert not findings(trace(20000), "exposed-communication")


def test_without_samples_a_straggler_is_put_down_to_its_host():
    result = job_report([SOURCE / "tests/analysis/ddp.gpuprof"])
    [found] = result["findings"]
    assert found["text"].startswith("Rank 1 came 22.1 ms late to AllReduce in 29 of 30 steps")
    assert "its host held it up" in found["text"] and "--rank" in found["advice"]
    # Each of 30 steps reduces the gradients of four 512 by 512 layers, in 32 bits.
    assert result["collectives"][0]["bytes"] == 30 * 4 * 513 * 512 * 4


def test_hidden_or_short_communication_is_healthy():
    hidden = job_report(make_job(transfer=400 * US, overlap=1))
    assert hidden["collectives"][0]["exposed_ns"] == 40 * US
    assert not findings(hidden, "exposed-communication")
    assert not findings(job_report(make_job()), "exposed-communication")


@pytest.mark.parametrize("names_only", [0, 1])
def test_a_hang_names_the_rank_that_never_entered(names_only):
    captures = make_job(absent_rank=2, names_only=names_only)
    [found] = findings(job_report(captures), "hang")
    assert found["text"] == (
        "AllReduce #39 had been running for at least 5.00 s on rank 0, and 2 more had entered it. "
        "Rank 2 never entered it: it was sleeping at train.py:11."
    )
    assert found["line"] == SLEEP
    Path(captures.pop(2)).unlink()
    assert "no records of rank 2" in findings(job_report(captures), "hang")[0]["text"]


@pytest.mark.parametrize(
    "lasts, words, line",
    [
        (MS, "it had ended at 146 ms.", REDUCE),
        (3000 * MS, "it was sleeping at train.py:11 when it ended, at 3.14 s.", SLEEP),
    ],
)
def test_a_rank_that_is_killed_during_a_hang_is_still_placed(lasts, words, line):
    [found] = findings(job_report(make_job(absent_rank=2, absent_for=lasts)), "hang")
    assert found["text"].endswith(f"Rank 2 never entered it: {words}") and found["line"] == line


def test_a_rank_may_hang_the_first_collective():
    [found] = findings(job_report(make_job(absent_rank=0, steps=1)), "hang")
    assert "Rank 0 never entered it: it was sleeping" in found["text"]


def test_a_long_job_is_split_from_a_sample():
    captures = make_job(ranks=2, steps=70000, kernels=1, late_rank=1, jitter=50 * US)
    job = job_report(captures)
    [row] = job["collectives"]
    assert (row["count"], row["bytes"], row["estimate"]) == (70000, 70000 * MIB, True)
    assert row["matched"] < 70000 and row["wait_ns"] == pytest.approx(70000 * MS, rel=0.01)
    assert findings(job, "straggler")[0]["cost_ns"] == pytest.approx(140000 * MS, rel=0.02)


def test_a_large_communicator_bounds_the_sample_whatever_the_launcher_says():
    [row] = job_report(make_job(ranks=2, group=2048, steps=2000, kernels=1))["collectives"]
    assert row["count"] == 2000 and 100 < row["matched"] <= (1 << 20) // 2048
