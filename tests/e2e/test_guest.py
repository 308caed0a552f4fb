"""The program behaves as it does alone; docs/guarantees.md lists the promises."""

import ctypes
import ctypes.util
import json
import os
import pty
import re
import select
import signal
import stat
import subprocess
from pathlib import Path

import pytest
from harness import (
    CAPTURE,
    GPUPROF,
    MARKER,
    SOURCE,
    STRANGER,
    WORKLOAD,
    compile_c,
    counts,
    execute,
    gpuprof,
    named,
    profile,
    report,
    start,
    wait_until,
    warned,
)

needs_opencl = pytest.mark.skipif(not WORKLOAD.exists(), reason="built without OpenCL")


def same(*command, flags=(), **options):
    result = profile(*flags, *command, **options)
    assert result["stdout"] == execute(*command, **options).stdout
    return result


def status_of(pid):
    """Its state and its parent."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rsplit(b") ", 1)[1].decode().split()[:2]
    except (FileNotFoundError, ProcessLookupError):
        return ["Z", "0"]


def state_of(pid):
    return status_of(pid)[0]


def children_of(pid):
    return [
        name for name in os.listdir("/proc") if name.isdigit() and status_of(name)[1] == str(pid)
    ]


def step(process, last=False):
    """Lets a marker go on from one `await` to the next."""
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.wait(60) == 0 if last else process.stdout.readline() == "ready\n"


@needs_opencl
@pytest.mark.parametrize(
    "way, number, fills",
    [
        ("keeps-errno", 40000, 0),
        ("closes-all", 3000, 3000),
        ("short-threads", 2000, 2000),
        ("chains", 300, 300),
        ("works-at-exit", 3, 8),
        ("misuses", 0, 1),
    ],
)
def test_awkward_programs(loader, way, number, fills):
    if (way, loader) == ("misuses", "plain"):
        pytest.skip("the plain loader does not check handles")
    result = same(WORKLOAD, "awkward", way, number)
    assert sum(row["timed"] for row in result["tally"] if row["category"] == "fill") == fills
    assert result["run"]["complete"] and not result["warnings"]


@needs_opencl
def test_invalid_arguments_under_a_budget():
    same(WORKLOAD, "awkward", "misuses", 0, flags=["--budget", "1"])


@needs_opencl
def test_queues_released_with_gated_and_failing_work_neither_block_nor_leak():
    command = [WORKLOAD, "awkward", "drops-queues", 4000]
    bare, profiled = (
        [int(word) for word in re.search(r"(\d+) references, (\d+) KiB", result.stderr).groups()]
        for result in (execute(*command), gpuprof("run", "-o", CAPTURE, *command))
    )
    # The runtime's own thread may not have let go of the last few.
    assert abs(profiled[0] - bare[0]) < 10 and profiled[1] - bare[1] < 8 << 10
    fill = named(report()["tally"], "clEnqueueFillBuffer", "fill")
    assert (fill["count"], fill["timed"]) == (4000, 2000)


@needs_opencl
def test_the_users_layer_still_gets_its_calls(monkeypatch):
    compile_c(
        "layer.so",
        """
        #define CL_TARGET_OPENCL_VERSION 300
        #include <CL/cl_layer.h>
        #include <stdio.h>
        static cl_icd_dispatch own;
        static const cl_icd_dispatch *below;
        static cl_int finish(cl_command_queue q) { puts("layer"); return below->clFinish(q); }
        cl_int clGetLayerInfo(cl_layer_info what, size_t size, void *value, size_t *size_ret) {
            *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
            return 0;
        }
        cl_int clInitLayer(cl_uint n, const cl_icd_dispatch *next, cl_uint *n_ret,
                           const cl_icd_dispatch **table) {
            below = next, own.clFinish = finish, *table = &own, *n_ret = n;
            return 0;
        }""",
        "-shared",
        "-fPIC",
    )
    monkeypatch.setenv("OPENCL_LAYERS", os.path.abspath("layer.so"))
    result = same(WORKLOAD, "awkward", "works-at-exit", 1)
    assert result["stdout"].count("layer") == counts(result, "api")["clFinish"] == 2


def without_randomisation():
    """Older sanitizers fail at random under wide address randomisation. Containers may refuse."""
    return ["setarch", "-R"] * (execute("setarch", "-R", "true", status=None).returncode == 0)


@needs_opencl
@pytest.mark.parametrize("sanitizer", ["address,undefined", "thread"])
def test_programs_built_with_a_sanitizer(sanitizer, monkeypatch):
    # The runtime's own leaks and races are not the subject.
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    monkeypatch.setenv("TSAN_OPTIONS", "ignore_noninstrumented_modules=1")
    source = f"""
        #include "{SOURCE}/tests/programs/rig.c"
        int main(void) {{
            struct rig rig = rig_open_bare(rig_device(), 0);
            int value = 0;
            printf("%d", clEnqueueWriteBuffer(rig.queue, rig.buffer, 1, 0, 4, &value, 0, 0, 0));
            return clFinish(rig.queue);
        }}"""
    compile_c("./checked", source, f"-fsanitize={sanitizer}", "-lOpenCL")
    fixed = without_randomisation()
    if execute(*fixed, "./checked", status=None).returncode:
        pytest.skip("the runtime fails under this sanitizer")
    assert counts(same(*fixed, "./checked"), "h2d") == {"clEnqueueWriteBuffer": 1}


@pytest.mark.parametrize("own_defaults", [False, True])
def test_asan_starts_whoever_sets_its_options(own_defaults):
    source = 'int puts(const char *); int main(void) { puts("ran"); }'
    source += 'const char *__asan_default_options(void) { return "detect_leaks=0"; }' * own_defaults
    compile_c("./checked", source, "-fsanitize=address")
    script = [] if own_defaults else ["env", "ASAN_OPTIONS=detect_leaks=0"]
    assert same(*without_randomisation(), *script, "./checked")["stdout"] == "ran\n"


def test_a_daemon_is_recorded_while_the_program_lasts():
    script = f"{MARKER} push before pop daemon close ranges 5000 | cat"
    result = same("sh", "-c", script)
    assert counts(result, "host") == {"before": 1, "a": 5000, "b": 5000}


def test_pipes_end_when_the_program_closes_them():
    reader, writer = os.pipe()
    script = f"import os; print('ready', flush=True); os.close(1); os.close({writer}); input()"
    process = start(
        "/usr/bin/python3", "-c", script + "; os._exit(0)", stdin=subprocess.PIPE, pass_fds=[writer]
    )
    os.close(writer)
    for end in (reader, process.stdout.fileno()):
        assert select.select([end], [], [], 20)[0] and os.read(end, 1) == b""
    step(process, last=True)


def test_a_signal_to_its_own_group_reaches_the_program_once():
    script = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
os.kill(os.getppid(), signal.SIGUSR1)
os.killpg(0, signal.SIGUSR1)
print(signal.sigwaitinfo([signal.SIGUSR1]).si_pid == os.getpid())
print(signal.sigtimedwait([signal.SIGUSR1], 0.2))"""
    assert (
        profile("/usr/bin/python3", "-c", script, start_new_session=True)["stdout"]
        == "True\nNone\n"
    )


class Terminal:
    """An interactive shell."""

    def __init__(self):
        self.fd, follower = pty.openpty()
        self.shell = subprocess.Popen(
            [
                "setsid",
                "-c",
                "env",
                "--default-signal",
                "PS1=prompt>",
                "bash",
                "--norc",
                "+o",
                "history",
            ],
            stdin=follower,
            stdout=follower,
            stderr=follower,
        )
        os.close(follower)
        self.unread = b""

    def type(self, keys, *answers):
        os.write(self.fd, keys.encode())
        for answer in map(str.encode, answers):
            while answer not in self.unread:
                assert select.select([self.fd], [], [], 20)[0], self.unread
                self.unread += os.read(self.fd, 4096)
            self.unread = self.unread.split(answer, 1)[1]


def test_terminal_and_job_control():
    terminal = Terminal()
    run = f"{GPUPROF} run -o {CAPTURE} -s core.sinks=none"
    try:
        terminal.type("", "prompt>")
        terminal.type(f"{run} sh -c 'test -t 0 -a -t 1 -a -t 2'; echo is $?\n", "is 0", "prompt>")
        terminal.type(f"{run} env --ignore-signal=TSTP {MARKER} await; echo is $?\n", "ready")
        terminal.type("\x1a", "^Z")
        terminal.type("\n", "is 0", "prompt>")
        terminal.type(f"{run} {MARKER} push a await stop pop await hang\n", "ready")
        terminal.type("\x1a", "Stopped", "prompt>")
        terminal.type("fg\n", "await hang")
        terminal.type("\n", "Stopped", "prompt>")
        terminal.type("fg\n", "ready")
        terminal.type("\n", "ready")
        terminal.type("\x03", "prompt>")
        terminal.type("echo is $?\n", "is 130")
    finally:
        os.close(terminal.fd)
        terminal.shell.wait(20)
    result = report()
    assert counts(result, "host") == {"a": 1} and result["run"]["signal"] == signal.SIGINT


@pytest.mark.parametrize(
    "line, number", [("{}", signal.SIGSTOP), ("sh -c '{}; exit $?'", signal.SIGTSTP)]
)
def test_a_program_that_is_stopped_and_continued_by_its_pid(line, number):
    Path("script").write_text(f"echo $$ >pid; exec {MARKER} await")
    terminal = Terminal()
    try:
        terminal.type("", "prompt>")
        command = line.format(f"{GPUPROF} run -s core.sinks=none sh script")
        terminal.type(f"{command}; echo is $?\n", "ready")
        pid = int(Path("pid").read_text())
        parent = status_of(pid)[1]
        os.kill(pid, number)
        wait_until(lambda: state_of(pid) == "T" and state_of(parent) in "ST")
        os.kill(pid, signal.SIGCONT)
        terminal.type("\n", "is 0")
    finally:
        os.close(terminal.fd)
        terminal.shell.wait(20)


@pytest.mark.parametrize("flags", [[], ["--paused"]])
def test_the_pause_signal(flags):
    script = "push first pop await push second pop await push third pop await".split()
    process = start(
        "-s", "core.pause_signal=sigusr2", *flags, MARKER, *script, stdin=subprocess.PIPE
    )
    for last in (False, False, True):
        process.send_signal(signal.SIGUSR2)
        status = Path(f"/proc/{process.pid}/status")
        wait_until(lambda: re.search(r"State:\s+S.*ShdPnd:\s+0+\n", status.read_text(), re.DOTALL))
        step(process, last)
    result = report()
    assert set(counts(result, "host")) == ({"second"} if flags else {"first", "third"})
    assert warned(result, "paused for") and result["run"]["exit_code"] == 0


def test_a_signal_that_cannot_pause():
    result = gpuprof("-s", "core.pause_signal=KILL", "run", "true", status=125)
    assert "use USR1, USR2" in result.stderr


@pytest.mark.parametrize(
    "damage, words",
    [
        ("export GPUPROF_SPOOL=/dev/null", "Not a directory"),
        ("mkdir fake; echo junk >fake/session; export GPUPROF_SPOOL=$PWD/fake", "Bad message"),
    ],
)
def test_a_fault_in_our_set_up_only_turns_recording_off(damage, words):
    program = f"{WORKLOAD} awkward works-at-exit 1" if WORKLOAD.exists() else "echo at exit"
    result = gpuprof("run", "sh", "-c", f"{damage}; {program}")
    assert result.stdout == "at exit\n" and "is not recorded" in result.stderr
    assert words in result.stderr


def test_our_warning_cannot_kill_the_program():
    reader, writer = os.pipe()
    os.close(reader)
    script = f"GPUPROF_SPOOL=/dev/null {MARKER} ranges 1 2>&{writer} && echo alive"
    command = ["bash", "-c", script]
    assert profile(*command, pass_fds=[writer])["stdout"] == "alive\n"


def test_a_process_without_a_spool_counts_its_loss_in_silence():
    result = profile("sh", "-c", f"ulimit -f 0; {MARKER} ranges 10 2>errors && echo alive")
    assert (result["stdout"], Path("errors").read_text()) == ("alive\n", "")
    assert warned(result, "want of a spool: 1 (File too large)")
    assert result["lost"]["no_spool"] == 40


def run_on_a_small_disk(capture, script):
    """Returns the script's output and the report. The disk is mounted on TMPDIR."""
    if execute("unshare", "-rm", "mount", "-t", "tmpfs", "none", "tmp", status=None).returncode:
        pytest.skip("no small file system can be mounted here")
    result = execute(
        *"unshare -rm sh -c".split(),
        f"mount -t tmpfs -o size=600k none tmp; {GPUPROF} run -o {capture} sh -c '{script}';"
        f"TMPDIR=. {GPUPROF} report -f json=report.json {capture}",
    )
    return result.stdout, json.loads(Path("report.json").read_text())


@pytest.mark.parametrize(
    "capture, first, cause",
    [(CAPTURE, "cat /dev/zero >tmp/filler", "no_spool"), (f"tmp/{CAPTURE}", "true", "spool_full")],
)
def test_a_full_disk(capture, first, cause):
    output, found = run_on_a_small_disk(capture, f"{first}; {MARKER} ranges 100000 && echo alive")
    lost = found["lost"][cause]
    assert output == "alive\n" and lost > 0
    # A range is two records, and either is enough to count it.
    ranges = sum(counts(found, "host").values())
    assert ranges <= 400000 - lost <= 2 * ranges


def test_a_pause_on_a_full_disk_keeps_its_times():
    pause = f"{GPUPROF} ctl $$ pause; sleep 0.1; {GPUPROF} ctl $$ resume"
    _, found = run_on_a_small_disk(CAPTURE, f"cat /dev/zero >tmp/filler; {pause}")
    [gap] = found["unrecorded"]
    assert gap["cause"] == "paused" and 100e6 <= gap["duration_ns"] < found["run"]["wall_ns"]


def test_a_backlog_is_not_the_programs_memory():
    process = start(MARKER, *"await ranges 300000 peak".split(), stdin=subprocess.PIPE)
    process.send_signal(signal.SIGSTOP)
    process.stdin.write("\n\n")
    process.stdin.close()
    wait_until(lambda: "Z" in map(state_of, children_of(process.pid)))
    spool_kib = sum(path.stat().st_size for path in Path("tmp").glob("*/*.spool")) >> 10
    process.send_signal(signal.SIGCONT)
    assert int(process.stdout.readline()) < spool_kib / 2 and process.wait(60) == 0
    assert counts(report(), "host") == {"a": 300000, "b": 300000}


def test_a_sampler_that_closes_its_channel_and_hangs():
    result = profile(
        *STRANGER, "-s", "stranger.mode=hides", MARKER, "push", "a", "sleep", 100, "pop"
    )
    assert counts(result, "host") == {"a": 1} and warned(result, "did not stop")


def test_a_hung_sampler_does_not_outlive_a_killed_gpuprof():
    process = start(
        *STRANGER, "-s", "stranger.mode=hangs", MARKER, "sleep", 100, "await", stdin=subprocess.PIPE
    )
    children = children_of(process.pid)
    process.kill()
    process.stdin.close()
    assert len(children) >= 2
    wait_until(lambda: all(state_of(child) == "Z" for child in children))


def test_the_spool_is_private_and_removed_once_packed():
    script = f"{MARKER} ranges 1; {MARKER} ranges 1 await"
    process = start("sh", "-c", script, stdin=subprocess.PIPE, umask=0)
    [folder] = Path("tmp").iterdir()
    wait_until(lambda: [path.name for path in folder.glob("*.spool")] == ["2.spool"])
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE((folder / name).stat().st_mode) for name in ("session", "2.spool")} == {
        0o600
    }
    step(process, last=True)
    assert os.listdir("tmp") == []


def test_a_capture_holds_no_environment_variable(monkeypatch):
    monkeypatch.setenv("SECRET_TOKEN", "hunter2")
    profile(*STRANGER, "sh", "-c", f"{MARKER} push visible pop")
    zstd = ctypes.CDLL(ctypes.util.find_library("zstd"))
    data, room = Path(CAPTURE).read_bytes(), ctypes.create_string_buffer(1 << 20)
    contents = data
    for frame in re.findall(b"(?s)(?=(" + re.escape(b"\x28\xb5\x2f\xfd") + b".*))", data):
        length = zstd.ZSTD_findFrameCompressedSize(frame, ctypes.c_size_t(len(frame)))
        size = zstd.ZSTD_decompress(room, ctypes.c_size_t(1 << 20), frame, ctypes.c_size_t(length))
        contents += room.raw[: max(size, 0)]
    assert b"argument=visible" in contents
    assert not re.search(b"SECRET_TOKEN|hunter2|PATH=|LD_PRELOAD", contents)
