"""The printf backend on real runtimes.

GPUPROF_TEST_ICD=libnvidia-opencl.so.1 runs all of this on that runtime's first device instead.
"""

import json
import os
import re
import shutil
import subprocess
import threading
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILD, CAPTURE, GPUPROF, SOURCE, counts, execute, gpuprof, report, table, warned

PRINTER = BUILD / "tests/printf/printer"
FILES = SOURCE / "tests/printf"
KERNELS = [PRINTER, "file", FILES / "kernels.cl", ""]
TABLE = re.findall(r"kernel void (\w+)", (FILES / "formats.cl").read_text())
CONSTRUCTS = ["file", FILES / "constructs.cl", f"-I {FILES} -DLEVEL=2 -DSAY=printf"]
CHOSEN = os.environ.get("GPUPROF_TEST_ICD")
RUNTIMES = [CHOSEN] if CHOSEN else ["libpocl.so.2", "libRusticlOpenCL.so.1"]
RUN = ["run", "-b", "opencl,printf", "-o", CAPTURE, "-f", "json=report.json"]

pytestmark = pytest.mark.skipif(not PRINTER.exists(), reason="the printf backend is not built")
on_each_runtime = pytest.mark.parametrize("runtime", RUNTIMES, indirect=True)
# It builds programs sooner than PoCL does.
on_rusticl = pytest.mark.parametrize("runtime", RUNTIMES[-1:], indirect=True)


@pytest.fixture(autouse=True)
def runtime(request, clean_room, monkeypatch):
    library = getattr(request, "param", RUNTIMES[0])
    monkeypatch.setenv("OCL_ICD_VENDORS", library)
    if CHOSEN:
        monkeypatch.setenv("OCL_ICD_FILENAMES", library)
    for setting in ("RUSTICL_ENABLE=llvmpipe", "LP_CL=1", "LP_DEBUG=cl"):
        monkeypatch.setenv(*setting.split("="))


def capture(*words, **settings):
    """The JSON report, with the program's "stdout" and "stderr"."""
    result = gpuprof(*(f"-sprintf.{key}={value}" for key, value in settings.items()), *RUN, *words)
    tables = json.loads(Path("report.json").read_text())
    print(re.search("device: .*", result.stderr)[0], *tables["warnings"], sep="\n")
    return tables | {"stdout": result.stdout, "stderr": result.stderr}


def texts(result):
    return [message["text"] for message in result["messages"]]


def oclgrind(*words):
    if not shutil.which("oclgrind"):
        pytest.skip("Oclgrind is not installed")
    return execute("oclgrind", PRINTER, *words).stdout


def test_the_expected_texts_are_what_oclgrind_prints():
    formats = oclgrind("file", FILES / "formats.cl", "-DHALVES_AS_FLOATS", *TABLE)
    assert formats == (FILES / "formats.txt").read_text()
    # Oclgrind leaves the value of a printf call unset. The specification says that it is 0.
    constructs = re.sub(r"result -?\d+", "result 0", oclgrind(*CONSTRUCTS, "constructs", "called"))
    assert constructs == (FILES / "constructs.txt").read_text()


@on_each_runtime
def test_format_table():
    result = capture(PRINTER, "file", FILES / "formats.cl", "", *TABLE)
    expected = (FILES / "formats.txt").read_text().splitlines()
    if "doubles: no" in result["stderr"]:
        assert expected.pop().startswith("scalar double")
    assert result["stdout"].splitlines() == texts(result) == expected


@pytest.mark.parametrize("version", ["1.2", "3.0"])
def test_a_null_string_is_printed_and_so_is_what_follows(version):
    Path("k.cl").write_text(
        r"""kernel void nulls(void) {
            printf("[%s] [%s] [%8s]\n", (constant char *)0, (void *)0, NULL);
            printf("[%s] %d\n", get_global_id(0) ? "set" : (constant char *)0, 7);
            printf("after\n");
        }"""
    )
    result = capture(PRINTER, "file", "k.cl", f"-cl-std=CL{version}", "nulls")
    assert texts(result) == ["[(null)] [(null)] [  (null)]", "[(null)] 7", "after"]


def test_constructs():
    result = capture(PRINTER, *CONSTRUCTS, "constructs", "called")
    assert result["stdout"] == (FILES / "constructs.txt").read_text()
    places = {row["text"]: (row["kernel"], row["file"], row["line"]) for row in result["messages"]}
    assert places["line 66"] == ("constructs", None, 66)
    assert places["[67] wrapped 1"] == ("constructs", None, 67)
    assert places["header 5"] == ("constructs", f"{FILES}/constructs.h", 5)
    assert places["renumbered 500"] == ("constructs", "generated.cl", 500)
    assert places["a kernel, called or launched"] == ("called", None, 53)


@on_each_runtime
def test_every_line_has_its_launch_and_work_item():
    result = capture(PRINTER, "storm")
    calls = [row for row in table("events") if row["name"] == "clEnqueueNDRangeKernel"]
    expected = {
        (call["correlation"], str(item), f"launch {launch} item {item} value {item / 8:f}")
        for launch, call in enumerate(calls[1:])
        for item in range(1024)
    }
    found = [(row["launch"], row["work_item"], row["text"]) for row in result["messages"]]
    assert len(found) == 102_400 and set(found) == expected
    assert Counter(result["stdout"].splitlines()) == Counter(texts(result))
    assert [(row["site"], row["count"]) for row in result["sites"]] == [("k, line 5", 102_400)]
    assert counts(result, "h2d") == {"clEnqueueWriteBuffer": 1}
    assert counts(result, "d2h") == {"clEnqueueReadBuffer": 1}
    assert counts(result, "api")["clCreateBuffer"] == 1


@pytest.mark.parametrize("size, each", [(4096, 83), (72 + 48 * 10, 10)])
def test_kept_and_lost_add_up_to_the_calls(size, each):
    result = capture(PRINTER, "storm", buffer_size=size)
    lost = 102_400 - 100 * each
    assert len(result["messages"]) == len(result["stdout"].splitlines()) == 100 * each
    assert result["lost"]["messages"] == lost and f"refused: {lost}\n" in result["stderr"]
    assert warned(result, f"a launch of k filled its buffer of {size} bytes")


@on_rusticl
def test_filters_work_on_the_device():
    result = capture(
        *KERNELS, "sparse,1000,1000", "pieces", kernels="s*", work_items="777, 5-6", buffer_size=256
    )
    assert sorted((row["work_item"], row["text"]) for row in result["messages"]) == [
        ("777,5", "at 777 5"),
        ("777,6", "at 777 6"),
    ]
    assert len(result["stdout"].splitlines()) == 2 and result["lost"]["messages"] == 0
    assert counts(result, "kernel") == {"sparse": 1, "pieces": 1}


def test_cuts_and_summaries():
    result = capture(*KERNELS, "grid,2,3", "odd", echo="no")
    assert result["stdout"] == "" and len(result["messages"]) == 7
    odd = "=1+1 \033[31m %n %s \ufffd []\nsecond line"
    [second] = [row for row in table("events") if row["category"] == "kernel"][1:]
    [call] = [row for row in table("events") if row["name"] == "clFinish"][:1]
    between = f"{call['start_ns'] + call['duration_ns']}ns"
    for cut in (["--match", "o*"], ["--range", "odd"], ["--from", between]):
        assert texts(report(*cut)) == [odd]
    assert [row["count"] for row in report("--to", between)["sites"]] == [6]
    assert result["messages"][-1]["launch"] == second["correlation"]
    assert table("messages")[-1]["line"] == 23
    text = gpuprof("report", CAPTURE).stdout
    assert re.search(r"^at \d \d +grid, line 3 +6$", text, re.MULTILINE) and "\033" not in text


@pytest.mark.skipif(bool(CHOSEN), reason="a GPU's work-items take turns within a work-group")
def test_lines_made_of_several_calls_stay_whole():
    numbers = " ".join(map(str, range(20)))
    lines = capture(*KERNELS, "pieces,1031")["stdout"].splitlines()
    assert sorted(lines) == sorted(f"{item}: {numbers}." for item in range(1031))


@on_rusticl
def test_work_groups_that_took_turns_are_put_in_order():
    """No runtime can be made to interleave its groups, so one work-item writes their numbers."""
    Path("k.cl").write_text(
        """#include <gpuprof/printf-device.h>
        kernel void turns(gpuprof_printf_buffer out) {
            for (uint i = 0; i < 4; i++) {
                gpuprof_printf_cursor at = gpuprof_printf_begin(out, 1 + i / 2, 4);
                at[-7] = 1 - i % 2;
                gpuprof_put_uint(at, i);
            }
        }
        kernel void last_group(gpuprof_printf_buffer out) {
            if (get_global_id(0) == 4098) {
                gpuprof_printf_cursor at = gpuprof_printf_begin(out, 2, 4);
                gpuprof_put_uint(at, at[-7]);
            }
        }"""
    )
    Path("formats").write_text('kernel *\n1 4 "%d "\n2 4 "%d\\n"\n')
    words = [PRINTER, "file", "k.cl", f"-I {SOURCE}/plugins/printf/include", "turns"]
    # A prime above the largest work-group makes each work-item a group of its own.
    result = capture(*words, "last_group,4099", formats="formats")
    assert result["stdout"] == "1 3\n0 2\n4098\n"


@on_each_runtime
def test_text_is_out_when_each_wait_returns():
    command = [GPUPROF, *RUN, PRINTER, "waits"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        watchdog = threading.Timer(120, process.terminate)
        watchdog.start()
        lines = [process.stdout.readline().decode().strip() for _ in range(117)]
        watchdog.cancel()
    waits = ["finish", "event", "read", "map", "poll", "callback", "gate"]
    assert lines == [
        "buffered",
        *(line for number, wait in enumerate(waits, 1) for line in (f"kernel {number}", wait)),
        *(f"kernel {number}" for number in (*range(100, 200), 8, 9)),
    ]
    # The eighth was launched in a pause, and the program ended with _exit.
    assert texts(report()) == [line for line in lines if re.match("kernel (?!8)", line)]


def test_threads_share_a_kernel():
    launches = Counter(row["launch"] for row in capture(PRINTER, "threads")["messages"])
    assert len(launches) == 401 and set(launches.values()) == {1}


@on_each_runtime
def test_the_program_sees_its_own_objects():
    def answers(text):
        return [line for line in text.splitlines() if not line.startswith("k ")]

    if CHOSEN:  # a build that comes from a cache may have another log
        execute(PRINTER, "objects")
    result = capture(PRINTER, "objects")
    assert answers(result["stdout"]) == answers(execute(PRINTER, "objects").stdout)
    assert "source as given" in result["stdout"] and "arguments 2," in result["stdout"]
    clone = ["k 2 1"] if "out 2" in result["stdout"] else []
    assert texts(result) == ["k 1 1", "k 2 1", "k 3 1", *clone, "k 4 1", "k 5 1", "k 6 2"]
    assert not warned(result, "printf")


@pytest.mark.skipif("nvidia" in RUNTIMES[0], reason="driver 580 crashes on it without gpuprof too")
@on_each_runtime
def test_units_that_are_linked():
    result = capture(PRINTER, "link")
    assert (result["stdout"], texts(result)) == ("linked 7\nout 7\n", ["linked 7"])


@on_rusticl
def test_a_binary_is_the_original_and_prints_natively():
    result = capture(PRINTER, "binary", FILES / "kernels.cl", "", "grid")
    assert (result["stdout"], result["messages"]) == ("at 0 0\n", [])
    assert warned(result, "grid") and warned(result, "it was made from a binary")


@pytest.mark.parametrize(
    "body, reason",
    [
        ('printf("native %d\\n", 1);\nif (get_global_id(0)) printf("%d");', "line 4: printf has"),
        (
            'printf("native %d\\n", 1);\nif (get_global_id(0)) printf("%v2hld", 1);',
            "once rewritten: .*[: ]4:",
        ),
    ],
    ids=["not-followed", "does-not-build"],
)
@on_rusticl
def test_what_cannot_be_rewritten_keeps_native_printf(body, reason):
    Path("k.cl").write_text(f"#if 1\nkernel void plain(void) {{\n{body}\n}}\n#endif")
    result = capture(PRINTER, "file", "k.cl", "", "plain")
    assert (result["stdout"], result["messages"]) == ("native 1\n", [])
    assert warned(result, "printf is left to the runtime in the program of plain: ")
    assert re.search(reason, "\n".join(result["warnings"]))


@on_rusticl
def test_the_device_header_works_in_a_binary():
    Path("k.cl").write_text(
        """#include <gpuprof/printf-device.h>
        kernel void own(gpuprof_printf_buffer out) {
            gpuprof_printf_cursor at = gpuprof_printf_begin(out, 9, 4 + 8 + 8);
            if (at)
                gpuprof_put_uint2(gpuprof_put_real(gpuprof_put_uint(at, get_global_id(0)), 0.5f),
                                  (uint2)(1, 2));
        }"""
    )
    Path("formats").write_text('kernel own\n9 4,8,8 "item %d: %.1f %v2hld\\n" at 5\n')
    words = [PRINTER, "binary", "k.cl", f"-I {SOURCE}/plugins/printf/include", "own,2"]
    result = capture(*words, formats="formats")
    assert sorted(texts(result)) == ["item 0: 0.5 1,2", "item 1: 0.5 1,2"]
    assert not warned(result, "printf") and execute(*words).stdout == ""


def test_auto_leaves_it_out():
    result = gpuprof("run", "-o", CAPTURE, *KERNELS, "grid")
    assert result.stdout == "at 0 0\n" and table("messages") == []
