"""gpuprof top, in a real terminal (tmux) and in a pipe."""

import contextlib
import re
import shlex
import shutil
import subprocess
import unicodedata

import pytest
from harness import (
    BUILD,
    CAPTURE,
    GPUPROF,
    LATE,
    MARKER,
    SERVICE,
    SOURCE,
    execute,
    gpuprof,
    report,
    start,
    wait_until,
)

if not (BUILD / "plugins/.libs/top.so").exists():
    pytest.skip("top is not built", allow_module_level=True)

WIDE = "核" * 70
HOSTILE = ["\x1b]2;owned\x07\x1b[2Jx", "a\u202eb\x9b\udcff\nc%s%n", WIDE]


def width(line):
    return sum(2 if unicodedata.east_asian_width(each) == "W" else 1 for each in line)


class Terminal:
    """A tmux server of its own, whose socket is in the test's folder."""

    def tmux(self, *words):
        return execute("tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket", *words).stdout

    def top(self, *words, variables="LC_ALL=C.UTF-8"):
        command = shlex.join([str(GPUPROF), "top", "--every", "100ms", *map(str, words)])
        script = f"trap : INT; {variables} {command}; echo status $?; stty -a >modes; exec cat"
        self.tmux("new-session", "-d", "-x", 80, "-y", 24, "sh", "-c", script)

    def wait_for(self, pattern):
        def matches():
            self.text = self.tmux("capture-pane", "-p")
            return re.search(pattern, self.text, re.M)

        try:
            wait_until(matches)
        except AssertionError:
            pytest.fail(f"the screen does not match {pattern!r}:\n{self.text}")
        return self.text.splitlines()

    def is_restored(self):
        wait_until(lambda: "icanon" in execute("cat", "modes", status=None).stdout)
        modes = set(execute("cat", "modes").stdout.split())
        state = self.tmux("display", "-p", "#{alternate_on} #{cursor_flag}")
        return {"icanon", "echo"} <= modes and state == "0 1\n"


@pytest.fixture
def terminal():
    if not shutil.which("tmux"):
        pytest.skip("no tmux")
    made = Terminal()
    yield made
    with contextlib.suppress(AssertionError):
        made.tmux("kill-server")


@pytest.mark.skipif(not SERVICE.exists(), reason="the OpenCL programs are not built")
def test_it_follows_a_real_program_through_resizes_a_pause_and_its_end(terminal):
    with start(SERVICE, 100, 2, stdin=subprocess.PIPE) as run:
        terminal.top("--last", "1h", run.pid)
        terminal.wait_for(r" 100 .* tock$")
        print(file=run.stdin, flush=True)
        lines = terminal.wait_for(r" 200 .* tock$")
        assert re.search(r"recording, last .* of [\d.]+ m?s$", lines[0]) and len(lines[0]) == 80
        assert re.match(r"Step +[\d.]+ [mu]s.*, the GPU works for \d+%; \d+ steps", lines[1])
        assert re.match(r"Busy +[\d.]+% +\[[| ]{20}\]  \S", lines[2])
        terminal.wait_for(r" 800 .* tick$")
        terminal.wait_for(r"GPU time by line\n(.* service\.c:.*\n)?.* 1,000 .* rig\.c:\d+")

        for columns, rows in (132, 43), (40, 8), (3, 2), (80, 24):
            terminal.tmux("resize-window", "-x", columns, "-y", rows)
            if columns > 3:
                lines = terminal.wait_for(rf"\A(?=.*recording).{{{columns}}}\nStep[\s\S]* tick$")
                assert len(lines) == rows and ("Mean" in terminal.text) == (columns > 40)

        gpuprof("ctl", run.pid, "pause")
        terminal.wait_for("paused.*\nRecording is paused")
        run.communicate()
    terminal.wait_for(r"exited with 0[\s\S]* 800 .* tick$[\s\S]*^status 0$")
    assert terminal.is_restored()


@pytest.mark.parametrize("locale, key, status", [("C.UTF-8", "q", 0), ("C", "C-c", 1)])
def test_hostile_names_stay_text_and_a_key_restores_the_terminal(terminal, locale, key, status):
    with start(LATE, 20, 0, *HOSTILE, stdin=subprocess.PIPE) as run:
        terminal.top("--last", "1h", run.pid, variables=f"LC_ALL={locale}")
        lines = terminal.wait_for(r" 20 +3.00 ms  \?\]2;owned\?\?\[2Jx$")
        assert "a?b?? c%s%n" in terminal.text
        assert "owned" not in terminal.tmux("display", "-p", "#{pane_title}")
        cut = r"核{5,}\.\.\.核{3,}" if locale != "C" else r"\?{9,}\.\.\.\?{5,}"
        [line] = [line for line in lines if re.search(f"3.00 ms  {cut}$", line)]
        assert 78 <= width(line) <= 80
        terminal.tmux("send-keys", key)
        terminal.wait_for(f"status {status}$")
        assert terminal.is_restored() and run.poll() is None
        run.communicate("\n")


def test_a_pipe_gets_plain_text_once_or_until_its_reader_leaves():
    with start(LATE, 100, 0, "k", *HOSTILE, stdin=subprocess.PIPE) as run:
        words = ["top", "--last", "1h", str(run.pid)]
        wait_until(lambda: re.search(r" 300 ms +100 +3.00 ms  k$", gpuprof(*words).stdout, re.M))
        text = gpuprof(*words).stdout
        assert text.count("recording, last") == 1 and "核核..." in text
        assert text.replace("\n", "").isprintable() and max(map(width, text.split("\n"))) == 100
        assert "核" not in gpuprof(*words, "--match", "k").stdout.split("\n", 1)[1]
        wait_until(lambda: "No command ran" in gpuprof("top", "--last", "200ms", run.pid).stdout)

        script = '"$@" --every 100ms | grep -m 3 -c "recording, last"'
        assert execute("sh", "-c", script, "sh", GPUPROF, *words).stdout == "3\n"
        run.communicate("\n")


def test_it_looks_further_back_under_a_budget():
    def seconds(run):
        found = re.search(r"recording, last ([\d.]+) s", gpuprof("top", run.pid).stdout)
        return float(found[1]) if found else 0

    with (
        start(MARKER, "await", stdin=subprocess.PIPE) as plain,
        start("--budget", "2%", "-o", "b.gpuprof", MARKER, "await", stdin=subprocess.PIPE) as run,
    ):
        wait_until(lambda: seconds(run) > 5)
        assert seconds(plain) == 5


def test_a_call_in_progress_is_not_taken_for_an_idle_device(monkeypatch):
    monkeypatch.setenv("BLOCKS", "1")
    with start(LATE, 1, 0, "k", stdin=subprocess.PIPE) as run:
        words = ["top", "--last", "100ms", run.pid]
        wait_until(lambda: "in progress: copy" in gpuprof(*words).stdout)
        run.stdin.close()


def test_it_ends_when_gpuprof_is_killed():
    with start(MARKER, "await", stdin=subprocess.PIPE) as run:
        words = [GPUPROF, "top", "--every", "100ms", str(run.pid)]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as top:
            assert "recording" in top.stdout.readline()
            run.kill()
            assert re.search(r"  ended(,|$)", top.stdout.read(), re.M)
        assert top.returncode == 0


# Other tests have runs too, so this one needs processes of its own to look at.
ALONE = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]
CHOOSING = """
"$0" top; echo status $?
mkfifo in1 in2 out
"$0" run -o one.gpuprof -f text=one "$1" await push first <in1 >out &
exec 3>in1; read ready <out
"$0" top | head -1
"$0" run -o two.gpuprof -f text=two "$1" await push second <in2 >out 3>&- &
exec 4>in2; read ready <out
"$0" top; echo status $?
"""


def test_without_a_pid_it_takes_the_only_run_or_lists_them():
    if execute(*ALONE, "true", status=None).returncode:
        pytest.skip("no user namespaces")
    result = execute(*ALONE, "sh", "-c", CHOOSING, GPUPROF, MARKER)
    listing = r" +PID +COMMAND\n +\d+ .* first\n +\d+ .* second\n"
    assert re.fullmatch(rf"status 1\n.*first +recording.*\n{listing}status 2\n", result.stdout)
    assert "you have no run going" in result.stderr and "you have 2 runs" in result.stderr


def test_as_a_format_it_shows_findings_and_marks_estimates():
    capture = SOURCE / "tests/analysis/tutorial/slow.gpuprof"
    text, finding = gpuprof("report", "-f", "top", capture).stdout, report(capture=capture)
    first = finding["findings"][0]
    assert re.search(rf"^1\. {first['id']} \(.* a step\) -> about .*{first['place']}$", text, re.M)
    capture = SOURCE / "tests/frozen/format-1-budget/budget.gpuprof"
    text = gpuprof("report", "-f", "top", capture).stdout
    assert re.search(r"~[\d.]+% +~[\d.]+ [mu]?s ", text) and text.endswith("~ marks an estimate\n")


def test_wrong_usage():
    assert "100ms at most" in gpuprof("top", "--every", "1ms", status=2).stderr
    assert "one run" in gpuprof("top", 1, 2, status=2).stderr
    assert "--from is not an option" in gpuprof("top", "--from", "1s", status=2).stderr
    assert CAPTURE in gpuprof("top", CAPTURE, status=1).stderr
