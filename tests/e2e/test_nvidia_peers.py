"""Copies between cards, whose records slow graphs for good if they are switched on again."""

import pytest
from harness import compile_c, counts, end_of, warned
from test_nvidia import on_tape  # noqa: F401
from test_nvidia_switching import kernel_events, pytestmark, run  # noqa: F401

SECOND_CARD = f"card {'ab' * 16} NVIDIA H200"
PAUSE = "gemm 1 pause gemm 1 resume"
OWN_PROFILER = "subscribe profile gemm 1 unprofile finalize"
SIGNS = ["cuIpcOpenMemHandle_v2", "cuMemImportFromShareableHandle", "cuMemcpyPeerAsync"]
SIGNS += ["cuMemPoolImportFromShareableHandle", "cuCtxEnablePeerAccess"]
IMPORT = [f"enter 0 1 900 {SIGNS[0]}"]
LINKED = "int cuMemAlloc_v2(); int allocate(void *at, long n) { return cuMemAlloc_v2(at, n); }"
IMPORTING = """
int cuMemPoolImportFromShareableHandle();
__attribute__((constructor)) static void start(void) { cuMemPoolImportFromShareableHandle(); }
"""
THREADED = """
#include <pthread.h>
int cuMemPoolImportFromShareableHandle();
static void *import(void *unused) { cuMemPoolImportFromShareableHandle(); return 0; }
int allocate(void) { return pthread_create(&(pthread_t){0}, 0, import, 0); }
"""
# A thread loads the importing library, and stops for good just after its walk has found that.
STALLED = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>
static _Thread_local int stalls;
static _Atomic int has_stalled;
int dl_iterate_phdr(void *each, void *context)
{
    int (*real)(void *, void *) = dlsym(RTLD_NEXT, "dl_iterate_phdr");
    const int found = real(each, context);
    while (stalls && found) { has_stalled = 1; pause(); }
    return found;
}
static void *look(void *unused)
{
    void *library = dlopen("./importing.so", RTLD_NOW);
    stalls = 1;
    return dlsym(library, "anything");
}
int allocate(void)
{
    pthread_create(&(pthread_t){0}, 0, look, 0);
    while (!has_stalled) usleep(1000);
    return 0;
}
"""


def copies(result):
    return sum(counts(result, "d2d").values())


@pytest.mark.parametrize(
    "script, flags",
    [
        (f"init graph {PAUSE} replays 9", []),
        (f"init graph call 900 {PAUSE} replays 9", []),
        ("runtime graph replays 5000", ["--budget", "20%"]),
        ("runtime load graph replays 5000", ["--budget", "20%"]),
        ("runtime detached graph replayed replays 500", ["--budget", "2%"]),
        ("runtime gemm 1 wake graph replays 9", ["--paused"]),
        (f"runtime gemm 1 wake load graph {PAUSE} replays 9", ["--paused"]),
        (f"runtime pause detached resume load {OWN_PROFILER} replays 9", ["--duration", "1h"]),
        ("init node 2 pause gemm 1 sleep 300 resume replays 9", []),
    ],
)
def test_a_process_with_one_card_keeps_its_graphs_cheap(script, flags):
    compile_c("./linked.so", LINKED, "-shared", "-fPIC")
    result, truth = run(script, *flags, lines=["enter 0 1 900 cuLaunchHostFunc"])
    resumed_ns = min(map(end_of, result["unrecorded"]))
    assert any(row["start_ns"] > resumed_ns for row in kernel_events())
    assert not truth["slows_graphs"]


def test_they_are_recorded_until_the_first_pause():
    result, truth = run("init across 3 call 900 across 4", lines=IMPORT)
    assert copies(result) == 7 and not truth["slows_graphs"]


def test_a_process_with_two_cards_has_them_after_a_pause():
    result, truth = run("init across 4 pause across 5 resume across 3", lines=[SECOND_CARD])
    assert copies(result) == 7 and truth["slows_graphs"]
    assert truth["records"] == 8  # they go off after the pause's first call


@pytest.mark.parametrize("name", SIGNS)
@pytest.mark.parametrize(
    "script", [f"call 900 {PAUSE}", "pause call 900 resume", f"{PAUSE} call 900"]
)
def test_imported_memory_may_be_another_cards(script, name):
    result, _ = run(f"init {script} across 3", lines=[f"enter 0 1 900 {name}"])
    assert copies(result) == 3


def test_an_import_in_a_pause_does_not_switch_them_on():
    _, truth = run(f"init {PAUSE} pause gemm 1 call 900 across 3", lines=IMPORT)
    assert not truth["slows_graphs"]


def test_a_refusal_of_those_records_is_told_and_kernels_are_still_recorded():
    lines = [*IMPORT, "fail late_peers 999"]
    result, _ = run(f"init {PAUSE} call 900 across 3 gemm 5", lines=lines)
    assert warned(result, "refused to record copies between cards")
    assert copies(result) == 0 and counts(result, "kernel")["gemm"] == 6


def test_a_second_thread_that_imports_waits_for_the_records_too():
    compile_c("./linked.so", THREADED, "-shared", "-fPIC", "-pthread")
    lines = [*IMPORT, "enter 0 1 614 cuMemPoolImportFromShareableHandle", "sluggish 300"]
    result, _ = run(f"init {PAUSE} load allocate sleep 100 call 900 across 3", lines=lines)
    assert copies(result) == 3


def test_an_import_is_heard_after_the_programs_own_profiler_has_gone():
    script = "init subscribe domain profile gemm 1 unprofile finalize call 900 across 3"
    assert copies(run(script, lines=IMPORT)[0]) == 3


@pytest.mark.parametrize("word", ["peer", "pool", "ipc", "load"])
def test_the_entrance_tells_of_a_peer_or_a_bypass_before_cupti_is_attached(word):
    compile_c("./linked.so", LINKED, "-shared", "-fPIC")
    result, _ = run(f"runtime {word} wake across 3", "--paused")
    assert copies(result) == 3


def test_an_import_may_have_gone_unheard_while_cupti_was_detached():
    result, truth = run("init pause detached resume across 3")
    assert truth["detachments"] == 1 and copies(result) == 3


@pytest.mark.parametrize(
    "script, flags",
    [
        ("open wake", ["--paused"]),
        ("pause detached open resume", ["--duration", "1h"]),
        ("pause detached load resume", ["--duration", "1h"]),
    ],
)
def test_a_library_may_import_as_it_loads_while_cupti_is_away(script, flags):
    compile_c("./linked.so", IMPORTING, "-shared", "-fPIC")
    result, _ = run(f"runtime {script} across 3", *flags)
    assert copies(result) == 3


def test_a_bypass_counts_before_the_thread_that_found_it_has_told_of_it(monkeypatch):
    compile_c("./importing.so", IMPORTING, "-shared", "-fPIC")
    compile_c("./linked.so", STALLED, "-shared", "-fPIC", "-pthread")
    monkeypatch.setenv("LD_PRELOAD", "./linked.so")
    result, _ = run("runtime pause detached load allocate resume across 3", "--duration", "1h")
    assert copies(result) == 3
