"""--budget, on a model runtime that knows the true time of every launch."""

import statistics

import pytest
from harness import (
    BUILD,
    HOOK,
    MARKER,
    NO_STRETCH,
    WORKLOAD,
    counts,
    execute,
    gpuprof,
    named,
    profile,
    report,
    table,
    warned,
)

PACER = BUILD / "tests/programs/pacer"
pytestmark = pytest.mark.skipif(not PACER.exists(), reason="built without OpenCL")


def paced(*words, flags=("--budget", "0.01%")):
    result = profile(*flags, PACER, *words)
    truth = {key: int(value) for key, value in map(str.split, result["stdout"].splitlines())}
    return result, truth, [row for row in result["tally"] if row["category"] == "kernel"]


def holds(row, truth, stem="total", slack=1):
    """With a slack of 3, an honest interval fails less than once in a million."""
    middle = row[f"{stem}_ns"]
    low, high = (middle + slack * (row[f"{stem}_{end}_ns"] - middle) for end in ("low", "high"))
    return low <= truth <= high


@pytest.mark.parametrize("shape", ["steady", "skewed", "spikes", "loop", "drift"])
def test_intervals_are_honest(shape):
    result, truth, rows = paced(shape, 300, 1200)
    assert len(rows) == 300 and all(row["count"] == 1200 and row["estimate"] for row in rows)
    assert sum(row["timed"] for row in rows) == truth["events_made"] < 300 * 1200 / 5
    assert truth["events_left"] == 0
    assert sum(holds(row, truth[row["name"]]) for row in rows) >= 0.9 * 300
    # Nor are they wider than twice what the errors call for, and the errors have no bias.
    errors = [row["total_ns"] - truth[row["name"]] for row in rows]
    widths = [row["total_high_ns"] - row["total_low_ns"] for row in rows]
    assert statistics.median(widths) < 2 * 3.92 * statistics.pstdev(errors)
    everything = sum(truth[row["name"]] for row in rows)
    assert abs(sum(errors)) < 0.05 * everything
    total = named([row | {"name": row["category"]} for row in result["totals"]], "kernel")
    assert total["estimate"] and abs(total["total_ns"] - everything - sum(errors)) <= 300


def test_percentiles_and_means_are_weighted():
    _, truth, [row] = paced("drift", 1, 200000)
    assert abs(row["p50_ns"] - 6000) < 1000 and abs(row["mean_ns"] - truth["k0"] / 200000) < 600


def test_first_launches_and_long_ones_are_all_timed():
    _, _, [row] = paced("steady", 1, 32)
    assert (row["timed"], row["estimate"], row["total_low_ns"]) == (32, False, None)
    _, truth, [row] = paced("long", 1, 5000, flags=["--budget", "2"])
    assert (row["timed"], row["total_ns"], row["estimate"]) == (5000, truth["k0"], False)
    _, _, [row] = paced("sizes", 1, 20000, flags=["--budget", "2"])
    launches = table("events", "--match", "k0")
    assert row["timed"] < 20000 and sum((e["duration_ns"] or 0) > 500000 for e in launches) == 200


def test_a_program_that_can_afford_it_is_timed_in_full():
    _, _, [row] = paced("steady", 1, 1200, "slowly", flags=["--budget", "20%"])
    assert row["timed"] == 1200


def test_ranges_and_devices():
    result, truth, rows = paced("steady", 3, 20000, "ranges")
    everything = sum(truth[row["name"]] for row in rows)
    odd, unmarked = named(result["ranges"], "odd"), named(result["ranges"], "")
    assert holds(odd, truth["odd"], "kernel", 3)
    assert holds(unmarked, everything - truth["odd"], "kernel", 3)
    assert odd["estimate"] and odd["count"] == 10000 and odd["dual_ns"] is None
    assert odd["kernel_high_ns"] < 1.1 * truth["odd"] and odd["h2d_low_ns"] is None
    [device] = result["devices"]
    assert device["estimate"] and holds(device, everything, "busy", 3)
    assert device["peak_concurrency"] is None and device["commands"] == 60000
    assert holds(named(report("--range", "odd")["ranges"], "odd"), truth["odd"], "kernel", 3)


def test_a_device_is_busy_for_no_longer_than_the_run():
    result, _, [row] = paced("long", 1, 200000)
    [device] = result["devices"]
    assert device["busy_low_ns"] == device["busy_ns"] == device["busy_high_ns"]
    assert device["busy_ns"] < row["total_low_ns"]
    assert device["estimate"] and device["idle_ns"] == 0


def test_a_rare_range_is_estimated_from_its_own_picks():
    ranges = names = 0
    for _ in range(10):
        result, truth, [row] = paced("steady", 1, 20000, "rare")
        ranges += holds(named(result["ranges"], "odd"), truth["odd"], "kernel")
        names += holds(row, truth["k0"])
    assert ranges >= 7 and names >= 7


def test_a_window_is_estimated_from_what_ran_in_it():
    _, truth, _ = paced("steady", 1, 200000)
    picks = [e for e in table("events", "--match", "k0") if e["duration_ns"]]
    middle = picks[len(picks) // 2]["start_ns"]
    early, late = report("--to", f"{middle}ns"), report("--from", f"{middle}ns")
    rows = [named(part["tally"], "k0") for part in (early, late)]
    assert all(row["estimate"] for row in rows) and warned(late, "not where they ran")
    assert all(0.2 < row["total_ns"] / truth["k0"] < 0.8 for row in rows)
    assert late["devices"][0]["estimate"] and late["devices"][0]["peak_concurrency"] is None


def test_busy_time_is_unknown_where_commands_may_overlap():
    [device] = paced("steady", 1, 5000, "queues")[0]["devices"]
    assert (device["busy_ns"], device["idle_ns"], device["busy_low_ns"]) == (None, None, None)


def test_the_cost_is_estimated_and_the_option_suggested():
    result, truth, [row] = paced("steady", 1, 5000, flags=["-s", "opencl.event_cost=1ms"])
    assert (row["total_ns"], row["estimate"]) == (truth["k0"], False)
    assert 5e9 < result["overhead"]["estimated_ns"] < 5.1e9
    assert "--budget" in result["overhead"]["advice"]
    assert profile(MARKER, "ranges", 1)["overhead"]["advice"] is None
    overhead = paced("steady", 1, 5000)[0]["overhead"]
    assert overhead["budget_percent"] == 0.01 and "exceed the budget" in overhead["advice"]


def test_a_real_runtime(loader):
    # At this cost, no launch counts as long on a busy machine.
    flags = ["--budget", "0.01", "-s", "opencl.event_cost=1s"]
    tick = named(profile(*flags, WORKLOAD, "polls", 3000)["tally"], "tick")
    assert 32 <= tick["timed"] < 1000 and tick["count"] == 3000
    result = profile(*flags, WORKLOAD, "launches", 3000)
    assert result["stdout"] == "result 3000\n" and counts(result, "kernel") == {"tick": 3000}
    assert counts(result, "d2h") == {"clEnqueueReadBuffer": 1}
    # On a busy machine all may be asked for before the first has run, and so be timed.
    all_timed = named(result["tally"], "tick")["timed"] == 3000
    assert result["warnings"] == ([] if all_timed else [NO_STRETCH])
    assert (
        profile("--budget", "1", WORKLOAD, "unseen")["stdout"] == execute(WORKLOAD, "unseen").stdout
    )
    result = profile("--budget", "0.01", WORKLOAD, "threads")
    assert counts(result, "kernel") == {"tick": 2000, "tock": 2000}


def test_a_backend_that_cannot_keep_to_it_says_so():
    result = profile(*HOOK, "-b", "hook", "--budget", "2", WORKLOAD, "launches", 2)
    assert warned(result, "the hook backend cannot keep to a budget")
    assert not warned(result, "opencl backend") and result["overhead"]["estimated_ns"] is None


@pytest.mark.parametrize("text", ["0", "101", "-1", "2ms", "nan", "2,5"])
def test_a_bad_percentage(text):
    assert "is not a percentage" in gpuprof("run", f"--budget={text}", "true", status=125).stderr


def test_stretches_give_the_step_and_its_lines():
    # At this cost no launch counts as long, and a busy machine cannot afford them all.
    flags = ["--budget", "20%", "-s", "opencl.event_cost=100us"]
    result, truth, rows = paced("steady", 12, 6000, "slowly", flags=flags)
    assert all(row["count"] == 6000 and row["estimate"] and not row["count_low"] for row in rows)
    assert sum(holds(row, truth[row["name"]], slack=3) for row in rows) == 12
    loop = result["iterations"]
    assert loop["commands"] == 12 and 5 <= loop["traced_count"] < 3000
    assert abs(loop["count"] - 6000) < 200 and abs(loop["busy_ns"] / 60000 - 1) < 0.1
    assert result["critical_path"] and result["idle"][0]["busy_ns"] and result["unrecorded"]
    [line] = [row for row in result["code"] if row["launches"]]
    assert "clEnqueueNDRangeKernel" in line["text"]
    assert abs(line["kernel_ns"] / line["launches"] - 5000) < 500

    gap = max(result["unrecorded"], key=lambda row: row["duration_ns"])
    inside = ["--from", f"{gap['start_ns']}ns", "--to", f"{gap['start_ns'] + gap['duration_ns']}ns"]
    assert report(*inside)["iterations"]["commands"] == 12


def test_a_sweep_is_in_doubt_where_the_step_is_longer_than_a_stretch():
    loop = paced("steady", 2, 30, "sweeps", flags=[])[0]["iterations"]
    assert (loop["commands"], loop["doubt"]) == (1201, None)
    flags = ["--budget", "20%", "-s", "opencl.event_cost=20us"]
    loop = paced("steady", 2, 100, "sweeps", flags=flags)[0]["iterations"]
    assert loop["commands"] == 1 and "a budget's stretches would miss" in loop["doubt"]


def test_a_run_without_a_stretch_says_why_it_has_no_idle_times():
    result, _, _ = paced("steady", 1, 5000)
    assert result["idle"][0]["busy_ns"] is None and warned(result, NO_STRETCH)


def test_no_command_is_untimed_before_the_first_gap():
    """A batch of records might end between the two, and the analysis would drop its stretches."""
    for _ in range(12):
        flags = ["--budget", "20%", "-s", "opencl.event_cost=100us"]
        result, _, _ = paced("steady", 4, 1000, "slowly", flags=flags)
        events = table("events", "--match", "k*")
        untimed_ns = min(event["start_ns"] for event in events if not event["duration_ns"])
        assert untimed_ns > result["unrecorded"][0]["start_ns"]
