"""`run` as a wrapper: the program's streams, status and signals, and the capture's name."""

import os
import re
import resource
import signal
import socket
from pathlib import Path

import pytest
from harness import (
    CAPTURE,
    GPUPROF,
    MARKER,
    STRANGER,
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


def test_streams_arguments_and_status_pass_through():
    script = 'cat; printf "<%s>" "$@"; echo oops >&2; exit 3'
    result = gpuprof("run", "--", "sh", "-c", script, "sh", "-f", "a b", "", input="in", status=3)
    assert result.stdout == "in<-f><a b><>"
    assert result.stderr.startswith("oops\ngpuprof: sh -c") and "exit status 3" in result.stderr
    assert os.listdir("tmp") == []


def test_the_program_inherits_nothing_of_ours():
    def prepare():
        signal.signal(signal.SIGUSR2, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.close(0)

    for command in (["grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        assert (
            profile(*command, preexec_fn=prepare)["stdout"]
            == execute(*command, preexec_fn=prepare).stdout
        )


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2])
def test_signals_are_passed_on_and_died_of(number):
    process = start(
        MARKER, "push", "open", "hang", preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    )
    process.send_signal(number)
    assert process.wait(20) == -number
    result = report()
    assert (result["run"]["signal"], result["run"]["exit_code"]) == (number, None)
    assert counts(result, "host") == {"open": 1} and warned(result, "left open")


def test_a_program_that_cannot_run_leaves_the_old_capture():
    Path(CAPTURE).write_text("precious")
    Path("plain").write_text("")
    Path("script").write_text("#!/no/such/interpreter\n")
    os.chmod("script", 0o755)
    for program, status in (("no-such-program", 127), ("./plain", 126), ("./script", 127)):
        assert (
            f"cannot run {program}" in gpuprof("run", "-o", CAPTURE, program, status=status).stderr
        )
        assert Path(CAPTURE).read_text() == "precious" and os.listdir("tmp") == []


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["-f", "jsno"], "did you mean 'json'"),
        (["-f", "csv=missing/out.csv"], "No such file"),
        (["-f", "csv=x", "-f", "json=./x"], "two reports"),
        (["-o", "x", "-f", "csv=x"], "would overwrite the capture"),
        (["-o", "tmp"], "not a regular file"),
        (["-o", "a%z"], "may hold %p"),
        (["-b", "cuda"], "no backend named 'cuda'"),
        (["--table", "event"], "did you mean 'events'"),
        (["--from", "2s", "--to", "1s"], "not after its start"),
        (["--frm", "1s"], "did you mean --from"),
        (["-s", "core.spool_dir=missing"], "cannot create a spool in missing"),
    ],
)
def test_mistakes_stop_it_before_the_program_starts(flags, cause):
    result = gpuprof("run", *flags, "echo", "ran", status=125)
    assert cause in result.stderr and result.stdout == ""
    assert os.listdir() == ["tmp"] and os.listdir("tmp") == []


def test_capture_names(monkeypatch):
    gpuprof("run", "true")
    gpuprof("run", "true")
    assert len(list(Path().glob("true-*.gpuprof"))) == 2
    monkeypatch.setenv("OMPI_COMM_WORLD_RANK", "3")
    gpuprof("run", "-o", "job.%h.%r.%p.%t.%%", MARKER, "ranges", 1)
    [job] = Path().glob("job.*")
    assert re.fullmatch(
        rf"job\.{re.escape(socket.gethostname())}\.3\.\d+\.\d{{8}}-\d{{6}}\.%", job.name
    )
    assert report(capture=job)["processes"][0]["rank"] == 3


def test_an_earlier_capture_is_kept_as_old():
    profile(MARKER, "push", "first", "pop")
    profile(MARKER, "push", "second", "pop")
    assert counts(report(capture=CAPTURE + ".old"), "host") == {"first": 1}
    profile("true")
    assert counts(report(capture=CAPTURE + ".old"), "host") == {"second": 1}
    assert len(list(Path().glob(CAPTURE + "*"))) == 2


@pytest.mark.parametrize(
    "words", [("record", "-p", "2000000000"), ("record", "-b", "stranger"), ("run", "./junk")]
)
def test_a_run_that_never_starts_leaves_both_earlier_captures(words):
    earlier = {CAPTURE: "last", CAPTURE + ".old": "before"}
    for name, text in earlier.items():
        Path(name).write_text(text)
    Path("junk").write_text("#!/no/such/shell\n")
    Path("junk").chmod(0o755)
    failing = [*STRANGER, "-s", "stranger.mode=fails", "-o", CAPTURE]
    gpuprof(words[0], *failing, *words[1:], status=1 if words[0] == "record" else 127)
    assert {path.name: path.read_text() for path in Path().glob(CAPTURE + "*")} == earlier


@pytest.mark.parametrize("mode", [0o600, 0o660])
@pytest.mark.parametrize("script", ["true", f"rm {CAPTURE}"])
def test_a_capture_has_the_mode_of_the_one_it_replaces(mode, script):
    profile("true")
    os.chmod(CAPTURE, mode)
    profile("sh", "-c", script, umask=0o022)
    assert os.stat(CAPTURE).st_mode & 0o777 == mode


def test_it_returns_with_the_program_and_warns_of_descendants():
    os.mkfifo("gate")
    late = f"cat gate; {MARKER} ranges 9 && echo >done"
    script = f"({MARKER} push early pop; echo >begun; {late}) >log 2>&1 &"
    result = profile("sh", "-c", script + " until [ -e begun ]; do sleep 0.01; done")
    Path("gate").write_text("")
    wait_until(Path("done").exists)
    assert warned(result, "descendants") and counts(result, "host") == {"early": 1}
    assert Path("log").read_text() == "" and os.listdir("tmp") == []


def test_silence_is_explained():
    compile_c("./static", "int main(void) { return 0; }", "-static")
    assert warned(profile("./static"), "nothing was recorded: ./static is linked statically")
    assert warned(profile("--paused", MARKER, "ranges", 1), "started paused")
    assert warned(profile("-b", "none", "true"), "no backend was in use")
    assert (
        "nothing was recorded"
        in gpuprof("run", "-f", "csv", "env", "-i", MARKER, "ranges", 1).stderr
    )


def test_a_program_built_with_asan_runs():
    compile_c(
        "./asan",
        """
        #include <gpuprof/mark.h>
        int main(void) { gpuprof_range_push("asan"); gpuprof_range_pop(); }""",
        "-fsanitize=address",
    )
    # Older sanitizers fail at random under wide address randomisation. Containers may refuse this.
    fixed = (
        ["setarch", "-R"] if execute("setarch", "-R", "true", status=None).returncode == 0 else []
    )
    assert counts(profile(*fixed, "./asan"), "host") == {"asan": 1}


def test_a_file_size_limit_costs_records_and_not_the_program():
    result = profile("sh", "-c", f"ulimit -f 800; {MARKER} ranges 10 && echo alive")
    assert (
        result["stdout"] == "alive\n"
        and result["lost"]["spool_full"] == result["lost"]["records"] == 40
    )
    result = profile("sh", "-c", f"ulimit -f 1; {MARKER} ranges 10 && echo alive")
    assert result["stdout"] == "alive\n" and not result["run"]["complete"]


def test_a_capture_that_cannot_be_written_keeps_its_spool():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))

    result = execute(
        GPUPROF,
        "run",
        "-o",
        CAPTURE,
        "sh",
        "-c",
        f"ulimit -f unlimited; {MARKER} ranges 50000",
        preexec_fn=limit,
        status=125,
    )
    assert "the rest of the run is kept in" in result.stderr
    assert counts(report(), "host") == {"a": 50000, "b": 50000}


def test_usage():
    assert re.fullmatch(r"gpuprof \d+\.\d+\.\d+\n", gpuprof("--version").stdout)
    assert "Examples:" in gpuprof("--help").stdout == gpuprof("run", "--help").stdout
    assert "did you mean 'report'" in gpuprof("reprot", status=2).stderr
    assert "did you mean 'devices'" in gpuprof("list", "device", status=2).stderr
    for words in (
        [],
        ["report"],
        ["report", "--from"],
        ["report", "--paused", "x"],
        ["-s", "x", "list"],
    ):
        assert gpuprof(*words, status=2).stderr.startswith("gpuprof: error: ")


def test_a_capture_that_is_being_written_is_left_alone():
    process = start(MARKER, "push", "first", "hang")
    refused = gpuprof("run", "-o", CAPTURE, "true", status=None)
    process.terminate()
    process.wait(20)
    assert refused.returncode == 125 and "another gpuprof is writing" in refused.stderr
    assert counts(report(), "host") == {"first": 1}


def test_a_capture_that_the_program_removes_is_put_back():
    assert counts(profile("sh", "-c", f"{MARKER} ranges 1; rm {CAPTURE}"), "host") == {
        "a": 1,
        "b": 1,
    }


def test_spool_dir_serves_every_temporary_file(monkeypatch):
    monkeypatch.setenv("TMPDIR", "missing")
    monkeypatch.setenv("HOME", os.getcwd())
    assert counts(profile("-s", "core.spool_dir=~/tmp", MARKER, "push", "a", "pop"), "host") == {
        "a": 1
    }


@pytest.mark.parametrize(
    "flags", [[], ["-f", "json=out"], ["-f", "csv=out"], ["-s", "core.sinks=none"]]
)
def test_descendants_are_mentioned_once_whatever_is_written(flags):
    assert gpuprof("run", *flags, "sh", "-c", "sleep 1 >&- 2>&- &").stderr.count("descendants") == 1


def test_samplers_alone_are_not_silence():
    result = profile(*STRANGER, "-b", "stranger", "true")
    assert counts(result, "warp") == {"jump": 3} and not warned(result, "nothing was recorded")
