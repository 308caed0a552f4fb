"""<gpuprof/mark.h>, and the recorder behind it."""

import os
from collections import Counter
from pathlib import Path

import pytest
from harness import (
    BUILD,
    MARKER,
    SOURCE,
    WORKLOAD,
    compile_c,
    counts,
    end_of,
    execute,
    named,
    profile,
    report,
    start,
    table,
    warned,
)


def test_marks_work_from_cxx_and_do_nothing_alone():
    execute(
        *os.environ.get("CXX", "c++").split(),
        "-x",
        "c++",
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Werror",
        f"-I{SOURCE}/include",
        SOURCE / "tests/programs/marker.c",
        "-o",
        "marker",
    )
    words = ["push", "a", "counter", "c", "1", "pause", "resume", "pop"]
    alone = execute("./marker", *words)
    assert (alone.stdout, alone.stderr, os.listdir("tmp")) == ("", "", [])
    assert counts(profile("./marker", *words), "host") == {"a": 1}


def test_ranges_nest_and_take_real_time():
    result = profile(MARKER, *"push a sleep 20 push a sleep 30 pop pop pop".split())
    outer, inner = table("events")
    assert outer["start_ns"] + 20e6 <= inner["start_ns"] and end_of(inner) <= end_of(outer)
    assert 30e6 <= inner["duration_ns"] < outer["duration_ns"] < result["run"]["wall_ns"]
    assert result["warnings"] == ["a range was popped on a thread that had none open"]


def test_counters():
    result = profile(
        MARKER, *"counter c 1 counter c 4.5 counter c nan counter c -1 counter d inf".split()
    )
    assert [
        [row[key] for key in ("name", "samples", "min", "mean", "max")]
        for row in result["counters"]
    ] == [["c", 4, -1, 1.5, 4.5], ["d", 1, None, None, None]]


def test_a_range_pushed_in_a_pause_begins_at_the_resume():
    words = "push hidden pop push outer sleep 50 resume push inner pop pause counter c 1 pop"
    result = profile("--paused", MARKER, *words.split())
    assert counts(result, "host") == {"outer": 1, "inner": 1} and result["counters"] == []
    assert named(table("events"), "outer")["start_ns"] >= 50e6


@pytest.mark.parametrize("fork", ["fork", "_Fork", "clone"])
def test_a_forked_child_records_on_its_own(fork):
    result = profile(MARKER, *f"ranges 2 push around {fork} ranges 300 pop".split())
    assert counts(result, "host") == {"a": 602, "b": 602, "around": 2}
    assert len(result["processes"]) == 2 and not result["warnings"]


def test_a_child_without_fork_handlers_may_first_record_on_a_new_thread():
    result = profile(MARKER, *"ranges 2 _Fork threads 3 ranges 5".split())
    assert counts(result, "host") == {"a": 12, "b": 12, "thread": 6} and not result["warnings"]


def test_the_exit_of_such_a_child_is_not_its_parents():
    source = """
        #include <gpuprof/mark.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(void) {
            gpuprof_counter("c", 1);
            if (_Fork() && wait(NULL))
                kill(getpid(), SIGKILL);
        }"""
    compile_c("./parent", source, "-D_GNU_SOURCE")
    assert warned(profile("./parent", status=None), "ended abruptly")


def test_closing_descriptors_and_changing_folder():
    result = profile(MARKER, "ranges", 1, "close", "ranges", 100000)
    assert counts(result, "host") == {"a": 100001, "b": 100001} and result["lost"]["records"] == 0


def test_short_threads_share_a_chunk():
    process = start(MARKER, "threads", 3000, "hang")
    [spool] = Path("tmp").glob("*/*.spool")
    size = spool.stat().st_size
    process.terminate()
    process.wait(20)
    assert size <= 2 << 20 and len(table("events")) == 3000


def test_many_names():
    assert len(counts(profile(MARKER, "names", 50000), "host")) == 50000


def test_memory_is_flat_in_a_program_whose_range_names_never_repeat():
    def peak_kib(count):
        return int(profile("--match", "name 7*", MARKER, "names", count, "peak")["stdout"])

    few, many = peak_kib(10), peak_kib(500000)
    # Up to 8 MiB of it are chunks that wait for the packer.
    assert many - few < 12 << 10
    assert counts(report("--match", "name 499999"), "host") == {"name 499999": 1}
    assert not report("--match", "name 1")["warnings"]


def test_names_past_the_dictionarys_room_survive_pauses_and_forks():
    words = "names 20000 pause push late resume fork counter later 1 pop".split()
    result = profile("--match", "late*", MARKER, *words)
    assert counts(result, "host") == {"late": 2} and result["counters"][0]["samples"] == 2


def test_labels_past_the_dictionarys_room_are_counted_together():
    source = """
        #include <gpuprof/recorder.h>
        #include <stdio.h>
        int main(void) {
            const struct gpuprof_recorder *recorder = gpuprof_recorder_attach();
            for (int i = 0; i < 20000; i++) {
                struct gpuprof_call call;
                char name[1000];
                snprintf(name, sizeof(name), "%0999d", i);
                if (recorder->call_begin(&call))
                    recorder->call_end(&call, recorder->label("x", "api", name), 0);
            }
        }"""
    compile_c("./flood", source)
    result = profile("./flood")
    calls = counts(result, "api")
    assert sum(calls.values()) == 20000 and 10000 < calls["(others)"] < 15000
    assert warned(result, "too many distinct names") and not result["lost"]["records"]


def test_a_range_left_open_lasts_until_its_process_is_killed():
    process = start(MARKER, "push", "stuck", "sleep", 200, "hang")
    process.terminate()
    process.wait(20)
    assert 200e6 <= named(report()["ranges"], "stuck")["host_ns"] < report()["run"]["wall_ns"]


def test_a_name_that_encloses_itself_counts_its_time_once():
    result = profile(MARKER, *"push f push f push f sleep 5 pop pop pop".split())
    assert [result["ranges"][0][key] for key in ("count", "host_ns")] == [
        3,
        result["tally"][0]["max_ns"],
    ]


def test_a_forgotten_pop_is_pointed_out():
    result = profile(MARKER, *["push", "f"] * 20000)
    assert counts(result, "host") == {"f": 20000} and warned(result, "is a pop missing")


def test_names_too_long_for_one_block():
    compile_c(
        "./long",
        """
        #include <gpuprof/mark.h>
        #include <stdio.h>
        int main(void) {
            static char name[16001];
            for (int i = 0; i < 2200; i++) {
                snprintf(name, sizeof(name), "n%015999d", i);
                gpuprof_range_push(name);
                gpuprof_range_pop();
            }
        }""",
    )
    assert profile("--match", "*2199", "./long")["tally"][0]["count"] == 1
    assert len(table("events")) == 2200


def test_a_range_around_a_resume_and_a_pause_is_kept():
    result = profile("--paused", MARKER, *"push around resume pause pop".split())
    assert counts(result, "host") == {"around": 1}


def test_range_numbers_go_past_32_bits():
    late = ["env", f"GPUPROF_RECORDER={BUILD}/tests/programs/.libs/late-recorder.so"]
    result = profile(*late, MARKER, *"push outer ranges 5000 counter c 1 pop".split())
    assert counts(result, "host") == {"outer": 1, "a": 5000, "b": 5000} and not result["warnings"]
    assert report("--range", "outer")["tally"] == result["tally"]
    assert counts(report("--range", "a"), "host") == {"a": 5000, "b": 5000}

    def by_range(*before):
        profile(*before, WORKLOAD, "marks")
        return Counter((row["name"], row["category"], row["range"]) for row in table("events"))

    assert by_range(*late) == by_range()
