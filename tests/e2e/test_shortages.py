"""When the system refuses something, nothing is lost in silence, and the right cause is given."""

import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import forge
import pytest
from harness import (
    CAPTURE,
    GPUPROF,
    MARKER,
    WORKLOAD,
    compile_c,
    counts,
    execute,
    gpuprof,
    profile,
    report,
    start,
    wait_until,
    warned,
)

ALONE = ["-b", "none"]
needs_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")

# crowd THREADS [WORD]: each thread has a chunk of the spool at the same time.
CROWD = r"""
#include <gpuprof/mark.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static pthread_barrier_t barrier;

static void *mark(void *unused)
{
    gpuprof_range_push("thread");
    gpuprof_range_pop();
    pthread_barrier_wait(&barrier);
    return NULL;
}

int main(int argc, char **argv)
{
    const int count = atoi(argv[1]);
    pthread_t threads[count];
    pthread_attr_t small;

    gpuprof_counter("first", 1);
    puts("ready");
    fflush(stdout);
    getchar();
    if (argc > 2 && strcmp(argv[2], "setuid") == 0 && setuid(65534))
        return 1;
    if (argc > 2 && strcmp(argv[2], "descriptors") == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3});
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 18);
    pthread_barrier_init(&barrier, NULL, count);
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], &small, mark, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}
"""


def start_talking(*words):
    return start(*ALONE, *words, stdin=subprocess.PIPE, stderr=subprocess.PIPE)


def limit(process, what, soft):
    resource.prlimit(process.pid, what, (soft, resource.getrlimit(what)[1]))


def test_spools_larger_than_gpuprofs_address_space():
    compile_c("./crowd", CROWD, "-pthread")
    process = start_talking("./crowd", 400)
    kib = int(re.search(r"VmSize:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])
    # The spool takes 100 MiB.
    limit(process, resource.RLIMIT_AS, (kib << 10) + (60 << 20))
    errors = process.communicate("\n", timeout=60)[1]
    result = report()
    assert process.returncode == 0, errors
    assert counts(result, "host") == {"thread": 400} and result["run"]["complete"]


def test_threads_that_record_get_no_heap_of_their_own():
    if os.environ.get("GPUPROF_SANITIZED"):
        pytest.skip("the sanitizer has an allocator of its own")
    at_exit = "#include <malloc.h>\n__attribute__((destructor)) void end(void) { malloc_stats(); }"
    compile_c("./crowd", CROWD + at_exit, "-pthread")
    errors = start_talking("./crowd", 8).communicate("\n", timeout=60)[1]
    assert errors.count("Arena ") == 1 and counts(report(), "host") == {"thread": 8}


LATE_WORK = f"echo ready; read go; {MARKER} ranges 30000; echo ready; read go"


def test_a_spool_that_gpuprof_cannot_open_for_a_while():
    process = start_talking("bash", "-c", LATE_WORK)
    wait_until(lambda: list(Path("tmp").glob("*/ledger")))
    limit(process, resource.RLIMIT_NOFILE, 3)
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() == "ready\n"
    limit(process, resource.RLIMIT_NOFILE, 256)
    wait_until(lambda: not list(Path("tmp").glob("*/*.spool")))
    process.communicate("\n", timeout=60)
    result = report()
    assert counts(result, "host") == {"a": 30000, "b": 30000} and result["run"]["complete"]


def test_a_spool_that_gpuprof_cannot_open_at_all_is_kept():
    process = start_talking("bash", "-c", LATE_WORK)
    limit(process, resource.RLIMIT_NOFILE, 3)
    errors = process.communicate("\n\n", timeout=60)[1]
    assert "cannot read all of the spool: Too many open files" in errors
    assert process.returncode == 125
    gpuprof("pack", CAPTURE)
    assert counts(report(), "host") == {"a": 30000, "b": 30000} and os.listdir("tmp") == []


@pytest.mark.parametrize("option", ["-n 4", "-n 5", "-n 6", "-n 7", "-f 0", "-f 1"])
def test_a_tight_limit_gives_its_cause_and_leaves_no_spool_beyond_reach(option):
    run = f"{GPUPROF} run -b none -o {CAPTURE} {MARKER} ranges 3"
    outcome = execute("sh", "-c", f"ulimit {option}; exec {run}", status=None)
    if outcome.returncode == 0 and option != "-f 1":
        assert counts(report(), "host") == {"a": 3, "b": 3}
    else:
        assert ("Too many open files" if "-n" in option else "File too large") in outcome.stderr
    gpuprof("pack", CAPTURE, status=None)
    assert os.listdir("tmp") == []


@pytest.mark.parametrize("left", [None, [], ["session"]])
def test_pack_removes_what_a_kill_left_of_a_spool_in_the_making(left):
    folder = Path("tmp/gpuprof-0123").resolve()
    if left is not None:
        folder.mkdir()
        for name in left:
            (folder / name).touch()
    run = forge.facts(forge.RUN, id=1, spool=folder, starting=1, start_ns=1)
    Path(CAPTURE).write_bytes(forge.PREAMBLE + run)
    assert warned(report(), "before it had started the program")
    gpuprof("pack", CAPTURE)
    assert os.listdir("tmp") == [] and not report()["run"]["complete"]


def test_a_plugins_files_are_ignored_and_go_with_the_spool():
    script = f"cd $GPUPROF_SPOOL; seq 99999 | tee notes .spool >+7.spool; {MARKER} ranges 2"
    result = profile(*ALONE, "sh", "-c", script)
    assert counts(result, "host") == {"a": 2, "b": 2} and not result["warnings"]
    assert os.listdir("tmp") == []
    gpuprof("run", *ALONE, "-o", CAPTURE, "sh", "-c", f"{script}; kill -9 $PPID", status=-9)
    wait_until(lambda: gpuprof("pack", CAPTURE, status=None).returncode == 0)
    assert counts(report(), "host") == {"a": 2, "b": 2} and os.listdir("tmp") == []


@pytest.mark.parametrize("damage", ["rm -r out", "rm out/c; echo theirs >out/c"])
def test_a_capture_whose_place_is_gone_is_saved_elsewhere(damage):
    os.mkdir("out")
    script = f"{damage}; {MARKER} ranges 5"
    errors = gpuprof("run", *ALONE, "-o", "out/c", "sh", "-c", script).stderr
    [saved] = Path("tmp").resolve().iterdir()
    assert f"the capture is in {saved}\n" in errors and errors.endswith(f"Capture: {saved}\n")
    assert counts(report(capture=saved), "host") == {"a": 5, "b": 5}
    assert saved.stat().st_mode & 0o077 == 0
    assert "theirs" not in damage or Path("out/c").read_text() == "theirs\n"


def test_a_capture_with_nowhere_to_go_is_not_named_as_if_it_were_there():
    os.mkdir("out")
    # gpuprof may add a file to its spool while rm empties it.
    script = "until rm -rf out tmp; do :; done"
    outcome = gpuprof("run", *ALONE, "-o", "out/c", "sh", "-c", script, status=125)
    assert "the capture is lost" in outcome.stderr.splitlines()[-1]


def test_silence_for_want_of_room_says_so():
    result = profile("sh", "-c", f"ulimit -f 200; {MARKER} ranges 10")
    assert warned(result, "could not grow: File too large") and not warned(result, "made no call")


@needs_root
def test_silence_of_another_users_program_says_so():
    result = profile("setpriv", "--reuid=65534", "true")
    assert warned(result, "ran as another user (uid 65534)") and not warned(result, "made no call")


@pytest.mark.parametrize(
    "way, cause",
    [pytest.param("setuid", "spool_denied", marks=needs_root), ("descriptors", "no_descriptor")],
)
def test_a_loss_has_the_cause_that_kept_the_spool_from_growing(way, cause):
    compile_c("./crowd", CROWD, "-pthread")
    lost = profile(*ALONE, "./crowd", 5, way, input="\n")["lost"]
    assert lost == {"records": 10, "messages": 0, cause: 10}


def test_a_thread_without_memory_counts_its_losses():
    refusal = """#include <sys/syscall.h>
        void *mmap(void *at, size_t size, int access, int flags, int fd, off_t offset) {
            static _Atomic int blocks;
            if (fd < 0 && size == 65536 && blocks++)
                return (void *)-1;
            return (void *)syscall(SYS_mmap, at, size, access, flags, fd, offset);
        }"""
    compile_c("./crowd", CROWD + refusal, "-pthread", "-rdynamic")
    result = profile(*ALONE, "./crowd", 200, input="\n")
    lost = result["lost"]["no_memory"]
    assert 0 < lost == result["lost"]["records"] == 2 * (200 - counts(result, "host")["thread"])


def test_a_static_program_that_returns_is_complete():
    source = '#include <gpuprof/mark.h>\nint main(void) { gpuprof_counter("c", 1); }'
    compile_c("./static", source, "-static")
    result = profile(*ALONE, "./static")
    assert result["counters"] and result["run"]["complete"] and not result["warnings"]


@pytest.mark.parametrize(
    "worker, complete",
    [
        ([MARKER, "ranges", 1, "hang"], True),
        ([WORKLOAD, "crash", "finish", "sleep"], True),
        ([WORKLOAD, "stuck", "gate"], False),
    ],
)
def test_a_worker_that_its_parent_ends_is_complete_unless_it_was_at_work(worker, complete):
    if not worker[0].exists():
        pytest.skip("built without OpenCL")
    parent = f"""
import subprocess, sys
worker = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
worker.stdout.readline()
worker.send_signal({int(signal.SIGTERM)})
worker.wait()"""
    result = profile("/usr/bin/python3", "-c", parent, *worker)
    assert result["tally"] and result["run"]["complete"] == complete
    assert warned(result, "ended abruptly") != complete
