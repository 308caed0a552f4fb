"""The lines that Python programs get, on each version of the interpreter."""

import collections
import os
from pathlib import Path

import pytest
from harness import compile_c, conda, execute, profile, report, start, warned
from planted import PROGRAMS, RIG, launches, needs_stacks, place_of, total, tried_twice

pytestmark = needs_stacks
SCRIPT = PROGRAMS / "planted.py"
IN_STRETCHES = ["--budget", "0.6%"]


@pytest.fixture(params=["system", "3.10", "3.11", "3.12", "3.13", "3.14"])
def python(request):
    if request.param == "system":
        return "/usr/bin/python3"
    return conda(f"python-{request.param}") / "bin/python3"


def at(mark):
    return place_of("planted.py", mark)


@tried_twice
def test_planted_launches_and_host_work_get_their_lines(python):
    result = profile(python, SCRIPT, "planted")
    computed, slept = (float(word) * 1e9 for word in result["stdout"].split())
    assert launches(result) == {at("plain"): 20, at("inlined"): 40}
    assert total(result["code"], at("wait"), "wait_ns") > 0
    assert total(result["code"], at("build"), "build_ns") > 0
    assert 0.9 * slept < total(result["code"], at("sleeping"), "idle_ns") < 1.5 * slept
    assert 0.9 * computed < total(result["code"], at("computing"), "idle_ns") < 1.5 * computed
    assert not warned(result, "stacks")


def test_one_step_of_a_paused_run_gets_its_lines():
    """Each nap takes 3 ms. Other tests' load can keep the sampler off its core for as long."""

    def holds():
        code = profile("--paused", "/usr/bin/python3", SCRIPT, "one_step")["code"]
        return all(1e6 < total(code, at(f"nap{number}"), "idle_ns") < 6e6 for number in range(5))

    assert any(holds() for _ in range(8))


@tried_twice
def test_under_a_budget_the_sampler_slows_down_in_a_stall_until_the_next_stack():
    result = profile("--budget", "100%", "/usr/bin/python3", SCRIPT, "stalls")
    assert 0 < float(result["stdout"]) < 200
    expected_ms = {"long": 1000, "early": 1600, "late": 800, "after0": 40, "after1": 40}
    for mark, ms in expected_ms.items():
        assert 0.6 * ms < total(result["code"], at(mark), "idle_ns") / 1e6 < 2 * ms, mark


@tried_twice
def test_the_sampler_rests_in_a_budgets_gaps_and_samples_its_stretches():
    result = profile(*IN_STRETCHES, "/usr/bin/python3", SCRIPT, "in_gaps")
    traced = result["run"]["traced_ns"] / result["run"]["wall_ns"]
    assert len(result["unrecorded"]) >= 2 and traced < 0.5
    assert 300 * traced < float(result["stdout"]) < 50 + 1000 * traced
    slept = total(result["blame"], at("between_storms"), "idle_ns", "sleeping")
    assert slept > 0.7 * 2e6 * result["iterations"]["traced_count"] > 0


@tried_twice
def test_the_gaps_of_one_process_take_no_samples_from_another():
    result = profile(*IN_STRETCHES, "/usr/bin/python3", SCRIPT, "beside_gaps")
    assert len({row["pid"] for row in result["unrecorded"]}) == 1
    assert float(result["stdout"]) > 400
    assert total(result["blame"], at("beside"), "idle_ns", "sleeping") > 0


def test_py_spy_agrees_on_the_top_function(python):
    spy = conda("py-spy") / "bin/py-spy"
    process = start(python, SCRIPT, "until_stopped")
    try:
        pid = process.stdout.readline().strip()
        execute(spy, *"record -f raw -o spy.txt -d 1 --nonblocking -p".split(), pid)
    finally:
        Path("stop").touch()
        process.wait(60)
    seen = collections.Counter()
    for line in Path("spy.txt").read_text().splitlines():
        seen[line.split(";")[-1].split()[0]] += int(line.split()[-1])
    assert report()["blame"][0]["function"] == seen.most_common(1)[0][0] == "compute"


def test_each_state_of_a_thread_is_told_apart_and_a_worker_is_named(python):
    result = profile(python, SCRIPT, "states")
    states = {
        "input": "waiting for input",
        "garbage": "collecting garbage",
        "reading": "reading a file",
        "lock": "waiting for a lock",
        "gil": "waiting for the GIL",
    }
    for mark, state in states.items():
        assert total(result["blame"], at(mark), "idle_ns", state) > 0, state
    assert not total(result["blame"], at("reading"), "idle_ns", "collecting garbage")
    work = next(row for row in result["workers"] if row["waiter"] == at("input"))
    assert (work["function"], work["place"]) == ("slow_augment", at("augment"))


def test_recursion_generators_asyncio_threads_and_fork(python):
    result = profile(python, SCRIPT, "awkward")
    counts = {"deep": 1, "generator": 3, "task": 5, "thread": 300, "unicode": 1}
    assert result["stdout"] == "7\n"
    assert launches(result) == {at(mark): count for mark, count in counts.items()} | {
        f"made.py:{line}": 1 for line in range(1, 21)
    }
    assert "größe" in [row["function"] for row in result["code"]]


def test_time_during_a_pause_is_not_charged_to_the_lines_that_were_sampled():
    Path("main.py").write_text(
        rig_for_ctypes() + "import os, signal, time\n"
        "def toggle(): os.kill(os.getppid(), signal.SIGUSR2)\n"
        "for round in range(11):\n"
        "    launch()\n"
        "    slept = time.monotonic() if round == 0 else slept\n"
        "    time.sleep(0.02)\n"
        "    if round == 9: print(time.monotonic() - slept); toggle(); time.sleep(1); toggle()\n"
        "    if round == 9: time.sleep(0.05)\n"
    )
    result = profile("-s", "core.pause_signal=USR2", "/usr/bin/python3", "main.py")
    slept_ns = float(result["stdout"]) * 1e9
    assert 0.5 * slept_ns < total(result["code"], "main.py:7", "idle_ns") < 1.5 * slept_ns


def test_native_leaves_python_out():
    result = profile("-s", "core.stacks=native", "/usr/bin/python3", SCRIPT, "planted")
    assert sum(launches(result).values()) == 60
    assert all(row["module"] for row in result["code"])


def rig_for_ctypes():
    """Python that defines launch(), with no package."""
    source = """
        #include "rig.c"
        static struct rig rig;
        void launch(void)
        {
            rig = rig.queue ? rig : rig_open(0);
            rig_launch(rig.queue, rig.tick, 0, 0);
            clFinish(rig.queue);
        }"""
    Path("site-packages").mkdir()
    words = ["-x", "c", "-", f"-I{RIG.parent}", "-shared", "-fPIC", "-lOpenCL"]
    execute(*os.environ.get("CC", "cc").split(), *words, "-o", "site-packages/rig.so", input=source)
    return "import ctypes; launch = ctypes.CDLL('site-packages/rig.so').launch\n"


def test_an_unknown_interpreter_gets_native_stacks_and_a_note():
    Path("old.py").write_text(rig_for_ctypes() + "launch()\n")
    result = profile(conda("python-3.9") / "bin/python3", "old.py")
    assert warned(result, "stacks have native frames only: this Python (3.9")
    assert launches(result) == {"rig_launch (rig.so)": 1}


def test_code_that_is_typed_in_is_the_users_own():
    script = rig_for_ctypes() + "import lib\nlib.go(launch)\n"
    Path("site-packages/lib.py").write_text("def go(f): f()\n")
    options = {"env": os.environ | {"PYTHONPATH": "site-packages"}}
    assert launches(profile("/usr/bin/python3", "-c", script, **options)) == {"<string>:3": 1}
    assert launches(profile("/usr/bin/python3", input=script, **options)) == {"<stdin>:3": 1}
    Path(".local/bin").mkdir(parents=True)
    Path(".local/bin/tool").write_text(script)
    assert launches(profile("/usr/bin/python3", ".local/bin/tool", **options)) == {"lib.py:1": 1}


def test_a_module_that_a_package_generates_is_not_the_users_own():
    made = Path("tmp/package.nn.conv_propagate_x1.py").absolute()
    made.write_text("def go(f): f()\n")
    calls = f"import runpy\nrunpy.run_path('{made}')['go'](launch)\n"
    result = profile("/usr/bin/python3", "-c", rig_for_ctypes() + calls)
    assert launches(result) == {"<string>:3": 1}


def test_files_with_one_name_get_different_places():
    for package in ("a/same", "b/same", "other"):
        Path(package).mkdir(parents=True)
        Path(package, "__init__.py").write_text("def go(f): f(); [f() for _ in 'x']\n")
    calls = "import a.same, b.same, other\nfor p in a.same, b.same, other: p.go(launch)\n"
    Path("main.py").write_text(rig_for_ctypes() + calls)
    rows = [row for row in profile("/usr/bin/python3", "main.py")["code"] if row["launches"]]
    assert sorted((row["place"], row["function"], row["launches"]) for row in rows) == [
        (f"{package}/__init__.py:1", "go", 2) for package in ("a/same", "b/same", "other")
    ]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_workers_time_is_not_that_of_the_line_which_started_it(method):
    head = rig_for_ctypes()
    Path("site-packages/lib.py").write_text("def crunch(): sum(range(2_000_000))\n")
    Path("main.py").write_text(
        head + "import lib, multiprocessing\n"
        "if __name__ == '__main__':\n"
        f"    pool = multiprocessing.get_context('{method}').Pool(1)\n"
        "    pool.apply(lib.crunch)\n"
        "    for _ in range(10): launch(); pool.apply(lib.crunch)\n"
    )
    # The test's own TMPDIR is too long for a socket's path.
    python = ["env", "TMPDIR=/tmp", "PYTHONPATH=site-packages", "/usr/bin/python3"]
    result = profile(*python, "main.py")
    work = next(row for row in result["workers"] if row["waiter"] == "main.py:6")
    assert work["function"] == "crunch"


def engine_that(work):
    """C whose run(launch) does the work on a thread of its own."""
    return """
        #include <pthread.h>
        #include <unistd.h>
        static void *work(void *function)
        {
            void (*launch)(void) = function;
            WORK
            return 0;
        }
        void run(void *launch)
        {
            pthread_t thread;
            pthread_create(&thread, 0, work, launch);
            pthread_join(thread, 0);
        }""".replace(
        "WORK", work
    )


def test_a_native_thread_of_a_python_program_is_sampled():
    work = "for (int i = 0; i < 20; i++) launch(), usleep(10000);"
    compile_c("engine.so", engine_that(work), "-shared", "-fPIC")
    Path("main.py").write_text(rig_for_ctypes() + "ctypes.CDLL('./engine.so').run(launch)\n")
    rows = profile("/usr/bin/python3", "main.py")["blame"]
    assert ("work", "sleeping") in [(row["function"], row["state"]) for row in rows]


def test_work_of_autograds_thread_belongs_to_the_line_that_waits_for_it(python):
    head = rig_for_ctypes()
    package = Path("site-packages/torch/autograd")
    package.mkdir(parents=True)
    (package / "graph.py").write_text(
        "import ctypes\n"
        "engine = ctypes.CDLL('site-packages/engine.so')\n"
        "def _engine_run_backward(launch):\n"
        "    engine.run(launch)\n"
    )
    work = 'pthread_setname_np(pthread_self(), "pt_autograd_0"); launch();'
    compile_c("site-packages/engine.so", engine_that(work), "-shared", "-fPIC", "-D_GNU_SOURCE")
    Path("train.py").write_text(
        head + "from torch.autograd.graph import _engine_run_backward as backward\n"
        "launch()\n"
        "backward(launch)\n"
        "backward(launch); backward(launch)\n"
    )
    result = profile(python, "train.py", env=os.environ | {"PYTHONPATH": "site-packages"})
    assert launches(result) == {"train.py:3": 1, "train.py:4": 1, "train.py:5": 2}


def test_the_line_outside_a_deep_stack_of_a_librarys_is_found():
    head = rig_for_ctypes()
    Path("site-packages/deep.py").write_text("def dive(n, f): return dive(n - 1, f) if n else f()")
    lines = "from deep import dive\ndive(600, launch)\n"
    Path("app.py").write_text(head + lines)
    result = profile("/usr/bin/python3", "app.py", env=os.environ | {"PYTHONPATH": "site-packages"})
    assert launches(result) == {"app.py:3": 1}
