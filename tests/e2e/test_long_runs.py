"""max_size, keep_last, the stored index of ranges, and `gpuprof pack`."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import forge
import pytest
from harness import (
    BUILD,
    CAPTURE,
    GPUPROF,
    MARKER,
    STRANGER,
    compile_c,
    counts,
    execute,
    gpuprof,
    named,
    profile,
    report,
    start,
    table,
    wait_until,
    warned,
)

CALLER = BUILD / "tests/capture/caller"
GENERATE = BUILD / "bench/generate"
ALONE = ["-b", "none"]


def size():
    return os.path.getsize(CAPTURE)


def calls(result):
    return sum(counts(result, "api").values())


@pytest.mark.parametrize("limit", [5000, 400000])
def test_max_size_stops_and_counts_the_rest(limit):
    result = profile(*ALONE, "-s", f"core.max_size={limit}", CALLER, "progress", 2, 1000000)
    assert size() <= limit and warned(result, "reached max_size")
    assert calls(result) + result["lost"]["max_size"] == 2000000
    assert result["run"]["window_ns"] < result["run"]["wall_ns"]
    assert calls(result) or limit == 5000
    # What is kept is the start of each thread's calls, with no gap.
    for row in result["tally"]:
        assert row["bytes"] == 4 * (row["count"] // 8) * (row["count"] // 8 + 1)


def test_max_size_keeps_what_slow_writers_had_and_ends_open_ranges():
    slow = [*STRANGER, "-s", "core.max_size=300K"]
    result = profile(*slow, MARKER, "push", "all", "ranges", 400000, "pop")
    assert counts(result, "early") == {"set-up": 1} and result["lost"]["max_size"]
    assert 0 < named(result["ranges"], "all")["host_ns"] <= result["run"]["window_ns"]
    assert not warned(result, "left open")


def test_max_size_counts_on_what_slow_threads_have_yet_to_hand_over():
    source = """
        #include <gpuprof/mark.h>
        #include <pthread.h>
        #include <unistd.h>
        static void *count(void *data) {
            for (int i = 0; i < 4000; i++) {
                gpuprof_counter("noise", (double)rand() / 7);
                if (i % 20 == 0)
                    usleep(1000);
            }
            return data;
        }
        int main(void) {
            pthread_t threads[32];
            for (int i = 0; i < 32; i++)
                pthread_create(&threads[i], NULL, count, NULL);
            for (int i = 0; i < 32; i++)
                pthread_join(threads[i], NULL);
        }"""
    compile_c("./slow", source, "-pthread")
    result = profile(*ALONE, "-s", "core.max_size=500K", "./slow")
    samples = sum(row["samples"] for row in result["counters"])
    assert size() <= 500 << 10 and samples + result["lost"]["max_size"] == 128000
    assert samples * 30 > size()


def test_limits_that_are_not_reached_change_nothing():
    for setting in ("max_size=1G", "keep_last=10m"):
        result = profile(*ALONE, "-s", f"core.{setting}", MARKER, "ranges", 20000)
        assert counts(result, "host") == {"a": 20000, "b": 20000} and not result["warnings"]


def test_keep_last_keeps_the_end_whole():
    result = profile(*ALONE, "-s", "core.keep_last=5ms", CALLER, "progress", 1, 2000000)
    [row] = result["tally"]
    dropped = result["lost"]["keep_last"]
    assert row["count"] + dropped == 2000000 and dropped > row["count"] > 0
    assert row["bytes"] == sum(range(2000000, dropped, -8))
    assert 5e6 <= result["run"]["window_ns"] < result["run"]["wall_ns"]
    assert warned(result, "keep_last left out") and result["run"]["complete"]
    assert sorted(os.listdir()) == ["progress", "report.json", CAPTURE, "tmp"]


@pytest.mark.parametrize("limits", [["keep_last=2ms"], ["keep_last=10m", "max_size=600K"]])
def test_keep_last_stays_small_as_the_run_goes(limits):
    """Without a limit, these calls take over 2 MB."""
    settings = [word for limit in limits for word in ("-s", f"core.{limit}")]
    process = subprocess.Popen(
        [GPUPROF, *settings, "run", *ALONE, "-o", CAPTURE, CALLER, "progress", "1", "5000000"],
        stderr=subprocess.DEVNULL,
    )
    wait_until(lambda: os.path.exists(CAPTURE))
    sizes = []
    wait_until(lambda: sizes.append(size()) or process.poll() is not None)
    result = report()
    assert max(sizes) <= 600 << 10 and calls(result) + result["lost"]["keep_last"] == 5000000


def test_keep_last_drops_a_burst_although_little_follows_it():
    script = f"{CALLER} words 1 3000000; sleep 1.3; {MARKER} push a pop; {MARKER} await"
    limit = ["-s", "core.keep_last=1s"]
    with start(*ALONE, *limit, "sh", "-c", script, stdin=subprocess.PIPE) as process:
        wait_until(lambda: size() < 256 << 10)
        process.stdin.close()
    result = report()
    assert result["lost"]["keep_last"] >= 3000000 and not calls(result)


def test_keep_last_remembers_ranges_that_began_before_and_survives_a_kill():
    script = "push job push phase ranges 600000 push last hang".split()
    process = start(*ALONE, "-s", "core.keep_last=2ms", MARKER, *script, start_new_session=True)
    try:
        wait_until(lambda: warned(report(), "keep_last left out"))
        assert warned(report(), "still being written")
        assert "another gpuprof" in gpuprof("run", "-o", CAPTURE, "true", status=125).stderr
    finally:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    wait_until(lambda: warned(report(), "ended abruptly"))
    kept = counts(report("--range", "job"), "host")
    assert kept["job"] == kept["phase"] == kept["last"] == 1 and 0 < kept["b"] < 600000
    assert kept == counts(report(), "host") and not warned(report(), "damaged")


def test_keep_last_forgets_processes_that_are_long_over():
    script = f"{MARKER} ranges 5; {MARKER} pop; sleep 0.3; exec {MARKER} push late pop"
    result = profile(*ALONE, "-s", "core.keep_last=50ms", "sh", "-c", script)
    assert counts(result, "host") == {"late": 1} and warned(result, "had none open")
    assert [process["command"][1] for process in result["processes"]] == ["pop", "push"]


def test_keep_last_bounds_what_short_lived_children_leave():
    """These end without exit handlers, and each has a warning, which is worth keeping."""
    source = """
        #include <gpuprof/mark.h>
        #include <stdio.h>
        #include <sys/wait.h>
        #include <unistd.h>
        static void child(int troubled) {
            if (fork() == 0) {
                troubled ? gpuprof_range_pop() : gpuprof_counter("child", 1);
                _exit(0);
            }
            wait(NULL);
        }
        int main(void) {
            for (int i = 0; i < 200; i++)
                child(i % 2);
            puts("ready");
            fflush(stdout);
            getchar();
            usleep(200000);
            child(0);
        }"""
    compile_c("./forks", source)
    process = start(*ALONE, "-s", "core.keep_last=50ms", "./forks", stdin=subprocess.PIPE)
    wait_until(lambda: not list(Path("tmp").glob("*/*.spool")))
    wait_until(lambda: not any(map(os.path.islink, Path("tmp").glob("*/*"))))
    process.stdin.close()
    assert process.wait() == 0
    result = report()
    assert len(result["processes"]) == 64 + 1 and warned(result, "had none open")


def test_a_stored_index_of_ranges_gives_what_a_first_pass_gives():
    execute(GENERATE, "-n", "2.1e5", "-t", 3, "-m", CAPTURE)
    whole = Path(CAPTURE).read_bytes()
    index = [place for kind, place, _ in forge.blocks(CAPTURE) if kind >= forge.RANGE_SPANS]
    window = ["--from", "400ms", "--to", "402ms"]

    def figures():
        results = report(), report(*window)
        tables = [result[name] for result in results for name in ("tally", "ranges", "warnings")]
        return table("events", *window, "--range", "forward"), tables

    expected = figures()
    assert len(expected[0]) > 50
    for length in (index[0], index[-1]):
        Path(CAPTURE).write_bytes(whole[:length])
        assert figures() == expected
    gpuprof("pack", CAPTURE)
    assert Path(CAPTURE).read_bytes() == whole


def test_a_window_reads_no_block_outside_it():
    result = profile(
        *ALONE, MARKER, "push", "all", "ranges", 60000, "sleep", 20, "ranges", 3, "pop"
    )
    late = ["--from", f"{table('events', '--match', 'a')[-3]['start_ns']}ns"]
    damaged = bytearray(Path(CAPTURE).read_bytes())
    early = [place for kind, place, _ in forge.blocks(CAPTURE) if kind == forge.RECORDS][:-2]
    for place in early:
        damaged[place + 100] ^= 1
    Path(CAPTURE).write_bytes(damaged)
    assert len(early) > 10 and not result["warnings"] and warned(report(), "damaged")
    result = report(*late, "--range", "all")
    assert counts(result, "host") == {"all": 1, "a": 3, "b": 3} and not result["warnings"]


def test_damage_to_the_index_is_never_silent():
    execute(GENERATE, "-n", "2.1e5", "-m", CAPTURE)
    whole = Path(CAPTURE).read_bytes()
    places = {
        kind: place + length - 6 for kind, place, length in reversed([*forge.blocks(CAPTURE)])
    }
    for kind in (forge.RANGE_SPANS, forge.RANGE_SCOPES, forge.SCOPE_NAMES):
        damaged = bytearray(whole)
        damaged[places[kind]] ^= 1
        Path(CAPTURE).write_bytes(damaged)
        assert warned(report(), "damaged")


def test_pack_waits_for_the_run_and_then_removes_the_spool():
    process = start(*ALONE, MARKER, "ranges", 30000, "hang", start_new_session=True)
    try:
        assert "still being written" in gpuprof("pack", CAPTURE, status=1).stderr
        process.kill()
        process.wait()
        assert "still recording" in gpuprof("pack", CAPTURE, status=1).stderr
    finally:
        os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: warned(report(), "ended abruptly"))
    assert warned(report(), "`gpuprof pack`")
    shutil.copy(CAPTURE, "twin")
    gpuprof("pack", CAPTURE)
    result = report()
    assert counts(result, "host") == {"a": 30000, "b": 30000} and os.listdir("tmp") == []
    assert not result["run"]["complete"] and warned(result, "packed later")
    assert "is gone" in gpuprof("pack", "twin", status=1).stderr


def test_pack_removes_no_folder_but_the_runs_own_spool():
    os.mkdir("gpuprof-mine")
    Path("gpuprof-mine/session").write_bytes(bytes(4096))
    forge.write("forged", id=0, spool=Path("gpuprof-mine").resolve())
    gpuprof("pack", "forged")
    assert os.listdir("gpuprof-mine") == ["session"]


def test_a_copy_of_a_live_capture_cannot_take_its_spool():
    script = f"echo ready; read go; {MARKER} ranges 30000; echo done; read go"
    process = start(*ALONE, "bash", "-c", script, stdin=subprocess.PIPE, start_new_session=True)
    try:
        wait_until(lambda: list(Path("tmp").glob("*/ledger")))
        shutil.copy(CAPTURE, "copy")
        assert "still going on" in gpuprof("pack", "copy", status=1).stderr
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "done\n"
        wait_until(lambda: not list(Path("tmp").glob("*/*.spool")))
    finally:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert warned(report(capture="copy"), "earlier copy")
    assert "earlier copy" in gpuprof("pack", "copy", status=1).stderr
    gpuprof("pack", CAPTURE)
    assert counts(report(), "host") == {"a": 30000, "b": 30000}


def test_a_spool_that_is_cleaned_away_is_not_a_silent_loss():
    wait = 'until [ -e "$GPUPROF_SPOOL/ledger" ] || [ $SECONDS = 20 ]; do sleep 0.01; done'
    result = profile(*ALONE, "bash", "-c", f'{wait}; rm -r "$GPUPROF_SPOOL"; {MARKER} ranges 1')
    assert warned(result, "spool was removed") and not result["run"]["complete"]
