"""What a program that is stuck, killed or not, had in progress."""

import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import (
    CAPTURE,
    WORKLOAD,
    compile_c,
    counts,
    end_of,
    gpuprof,
    named,
    profile,
    report,
    start,
    table,
    wait_until,
)

# A backend that knows only the recorder. Its argument says how it ends.
PROBE = r"""
#include <gpuprof/recorder.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const struct gpuprof_recorder *r;
static const char *how;
static uint32_t line;

static int is(const char *word) { return strcmp(how, word) == 0; }

static uint32_t take(const void **principal)
{
    const struct gpuprof_location here = {sizeof(here), .flags = GPUPROF_LOCATION_SCRIPT,
                                          .function = "step", .file = "/work.py", .line = line};
    const uint32_t id = r->location(&here);

    return r->stack(&id, 1);
}

static uint32_t enter(struct gpuprof_call *call, const char *name, uint32_t role, uint32_t at)
{
    const uint32_t label = r->call_label("t", "api", name, role);

    line = at;
    r->call_begin(call);
    r->call_stack();
    if (!is("silent"))
        r->announce_call(call, label);
    return label;
}

static uint64_t launch(const char *name, uint16_t flags, struct gpuprof_entry *command)
{
    struct gpuprof_call call;
    struct timespec now;
    const uint32_t label = enter(&call, "launch", GPUPROF_ROLE_CALL, 11);

    clock_gettime(CLOCK_MONOTONIC, &now);
    *command = (struct gpuprof_entry){
        sizeof(*command), GPUPROF_SPAN, flags, r->label("t", "kernel", name),
        r->track(r->device("key", "card"), "queue"), .correlation = r->current_call(),
        .start_ns = now.tv_sec * 1000000000LL + now.tv_nsec, .stack = r->call_stack()};
    r->call_end(&call, label, 0);
    return is("silent") ? 0 : r->announce_command(command);
}

static void *leave_inside(void *unused)
{
    struct gpuprof_call call;

    enter(&call, "left", GPUPROF_ROLE_WAIT, 1);
    return NULL;
}

int main(int argc, char **argv)
{
    struct gpuprof_entry command;
    struct gpuprof_call outer, inner;
    pthread_t thread;

    how = argv[1];
    r = gpuprof_recorder_attach();
    r->provide_stacks(take);
    for (int i = 0; i < 5000; i++) {
        r->withdraw_command(launch("quick", GPUPROF_UNTIMED, &command));
        command.flags = 0;
        r->write(&command);
    }
    pthread_create(&thread, NULL, leave_inside, NULL);
    pthread_join(thread, NULL);
    if (is("well") || is("silent"))
        return 0;
    if (is("slow")) {
        const uint32_t label = enter(&outer, "sync", GPUPROF_ROLE_WAIT, 22);

        usleep(1000000);
        r->call_end(&outer, label, 0);
    }

    const uint64_t ticket = is("slow") ? 0 : launch("endless", 0, &command);

    for (int i = 0; is("flood") && i < 5000; i++)
        launch("behind", GPUPROF_UNTIMED, &command);
    enter(&outer, "sync", GPUPROF_ROLE_WAIT, 22);
    r->call_end(&inner, enter(&inner, "nested", GPUPROF_ROLE_CALL, 33), 0);
    if (!fork()) {
        r->withdraw_command(ticket);
        r->call_end(&outer, r->label("t", "api", "in the child"), 0);
        exit(0);
    }
    wait(NULL);
    usleep(is("soon") ? 0 : 550000);
    raise(SIGKILL);
}
"""


def probed(how, *words):
    if not Path("probe").exists():
        compile_c("./probe", PROBE, "-pthread")
    status = 0 if how in ("well", "silent") else -signal.SIGKILL
    return profile(*words, "-b", "none", "./probe", how, status=status)


def hang_of(result):
    return next((row for row in result["findings"] if row["id"] == "hang"), None)


def test_any_backend_gets_the_table_and_the_finding():
    result = probed("hangs")
    kernel, call = result["unfinished"]
    assert list(call)[:6] == ["name", "category", "pid", "start_ns", "file", "line"]
    assert [(row["name"], row["category"], row["file"], row["line"]) for row in (kernel, call)] == [
        ("endless", "kernel", "/work.py", 11),
        ("sync", "api", "/work.py", 22),
    ]
    assert call["pid"] == call["tid"] == kernel["tid"] and call["waits_for"] == "endless"
    assert end_of(call) == end_of(kernel) == result["run"]["wall_ns"]
    hang = hang_of(result)
    assert hang["text"].startswith(
        f"Thread {call['tid']} of process {call['pid']} had been in sync"
    )
    assert "waiting for the kernel endless, which had been running" in hang["text"]
    assert hang["cost_ns"] == call["duration_ns"] >= 550e6
    assert (hang["name"], hang["device"]) == ("endless", "card")
    assert (hang["file"], hang["line"]) == ("/work.py", 22)
    assert counts(result, "kernel") == {"quick": 5000, "endless": 1}


def test_a_run_that_ends_well_keeps_nothing_of_it():
    events = {}
    for how in ("silent", "well"):
        assert not probed(how)["unfinished"]
        events[how] = [(row["name"], row["category"]) for row in table("events")]
    assert sorted(events["well"]) == sorted(events["silent"])


def test_a_wait_that_was_not_unusual_is_listed_and_is_no_hang():
    for how, least_ns in (("soon", 0), ("slow", 550e6)):
        result = probed(how)
        length_ns = named(result["unfinished"], "sync")["duration_ns"]
        usual_ns = named(result["tally"], "sync")["max_ns"] if how == "slow" else 0
        assert length_ns >= least_ns
        # A busy machine may make it a long one after all.
        assert not hang_of(result) or length_ns > max(2 * usual_ns, 490e6)


def test_a_flood_of_commands_keeps_the_oldest():
    result = probed("flood")
    assert result["unfinished"][0]["name"] == "endless" and len(result["unfinished"]) == 2049
    assert "at least 2,047 more commands" in hang_of(result)["text"]


def test_keep_last_keeps_what_led_up_to_a_hang():
    result = probed("hangs", "-s", "core.keep_last=500ms")
    assert hang_of(result) and counts(result, "kernel")["quick"]


@contextmanager
def stuck(how, *words):
    """Yields its gpuprof."""
    if not WORKLOAD.exists():
        pytest.skip("built without OpenCL")
    process = start(*words, WORKLOAD, "stuck", how, start_new_session=True, stdin=subprocess.PIPE)
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate(timeout=60)


def live_report(*words):
    """Of the running program, once its finding has all these words."""
    results = []

    def found():
        results.append(report())
        return all(word in (hang_of(results[-1]) or {"text": ""})["text"] for word in words)

    wait_until(found)
    return results[-1]


def names(result):
    return sorted(row["name"] for row in result["unfinished"])


RUNNING = "kernel spin, which had been running"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_kernel_that_never_ends(ending):
    with stuck("finish", "-b", "opencl") as process:
        live = live_report("in clFinish", RUNNING, "1 more command")
        # A gpuprof that is killed last saw the program a little earlier.
        wait_until(lambda: hang_of(report())["cost_ns"] > 1e9)
        os.killpg(process.pid, ending)
        process.wait(60)
    wait_until(lambda: gpuprof("pack", CAPTURE, status=None).returncode == 0)
    for result in (live, report()):
        assert names(result) == ["clFinish", "spin", "tock"]
        call, spin = (named(result["unfinished"], name) for name in ("clFinish", "spin"))
        assert named(result["unfinished"], "tock")["duration_ns"] is None
        assert counts(result, "kernel") == {"tick": 5, "spin": 1, "tock": 1}
        assert "clFinish(" in Path(call["file"]).read_text().splitlines()[call["line"] - 1]
        assert spin["function"] == "rig_launch" and hang_of(result)["line"] == call["line"]
        [idle] = result["idle"]
        assert idle["busy_ns"] >= spin["duration_ns"] > 0
        assert idle["host_ns"] <= call["start_ns"]
    text = " ".join(gpuprof("report", CAPTURE).stdout.split())
    assert "hang" in text and RUNNING in text


@pytest.mark.parametrize(
    "how, words, calls",
    [
        ("read", ["in clEnqueueReadBuffer", RUNNING], ["clEnqueueReadBuffer"]),
        ("gate", ["in clFinish", "kernel spin, which was not seen to start"], ["clFinish"]),
        ("poll", ["had not seen the end of", RUNNING], []),
    ],
)
def test_other_ways_to_be_stuck(how, words, calls):
    with stuck(how, "-b", "opencl"):
        result = live_report(*words)
    assert names(result) == [*calls, "spin", "tock"]


def test_each_thread_waits_for_its_own_kernel(monkeypatch):
    monkeypatch.setenv("POCL_MAX_PTHREAD_COUNT", "4")

    def awaited():
        return {row["name"]: row["waits_for"] for row in report()["unfinished"] if row["waits_for"]}

    with stuck("threads", "-b", "opencl"):
        live_report("1 more thread was stuck")
        wait_until(lambda: awaited() == {"clFinish": "spin", "clWaitForEvents": "whirl"})


def test_a_running_kernels_text_comes_early_and_only_once():
    def texts():
        return [row["text"] for row in table("messages")]

    with stuck("input", "-b", "opencl,printf") as process:
        assert process.stdout.readline() == "entered 7\n"
        assert texts() == ["entered 7"] and "entered 7" in gpuprof("report", CAPTURE).stdout
        print(file=process.stdin, flush=True)
        assert process.stdout.read() == "left\n" and process.wait(60) == 0
    assert texts() == ["entered 7", "left"] and not report()["unfinished"]
