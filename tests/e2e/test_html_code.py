"""The page's way from the verdict to the line: findings, the flame graph, stacks and source."""

import json
import re
from pathlib import Path

import pytest
from harness import BUILD, SOURCE, execute, gpuprof, table
from scenes import MARKUP, SAMPLE, Scene

MS = 10**6
SECRET = 'TOKEN = "secret"'
LINES = [SECRET, *[""] * 6, "def step():", "    batch = load()", f"    {MARKUP}", "    sync()"]
LINES += ["", "# the main loop", "step()"]
SLOW = SOURCE / "tests/analysis/tutorial/slow.gpuprof"
BOXES = ".flame button"


def training(gemm_ns=2 * MS, file="train.py"):
    """Each step loads for 5 ms, launches a kernel, and waits for it."""
    scene, path = Scene(), str(Path(file).resolve())
    Path(file).write_text("\n".join(LINES) + "\n")

    def stack(line, *inner):
        own = [("<module>", path, 14, "step()"), ("step", path, line, LINES[line - 1].strip())]
        return scene.stack(*own, *inner)

    library = [("at::_ops::linear::call", "/lib/ops.cpp", 7, ""), (MARKUP, "/lib/ops.cpp", 9, "")]
    load, launch, wait = stack(9), stack(10, *library), stack(11)
    for at in range(0, 40 * (gemm_ns + 5_100_000), gemm_ns + 5_100_000):
        scene.add("computing", "sample", at, 5 * MS, kind=SAMPLE, stack=load, value=5 * MS)
        scene.launch("gemm", at + 5 * MS, at + 5_010_000, gemm_ns, stack=launch)
        scene.add("clFinish", "api", at + 5_004_000, gemm_ns + 96_000, stack=wait)
    return scene


def nanoseconds(text):
    number, unit = (text or "0 ns").split()
    return float(number) * 1000 ** ["ns", "µs", "ms", "s"].index(unit)


def stacks_of(*words):
    text = gpuprof(*words, "-f", "html").stdout
    return json.loads(re.search('application/json">(.*?)</script>', text)[1])[-1]["timeline"][
        "stacks"
    ]


def test_the_verdict_says_why_and_where_and_leads_to_the_source(page):
    page.open("report", SLOW)
    assert page.texts(".headline") == [
        "The GPU idles for 64% of a 265 ms step, waiting for its input at classify.py:12."
    ]
    assert page.texts(".quoted code")[:2] == [
        "for pictures, labels in loader:",
        "print(loss.item())",
    ]
    assert page.texts(".gain b")[:2] == ["97.7 ms", "202 ms"]
    assert page.texts(".critical li")[0] == "167 ms63%Waiting for inputclassify.py:12"
    page.click(".findings button", "Show on the timeline")
    assert page.texts(".chosen .sheet-title")[0].startswith("The GPU is idle for")
    assert "computing at classify.py:12" in page.facts().values()
    assert "classify.py:12" in page.texts(".flame .own span")[-1]
    page.click(".chosen .close")
    page.click("#code .switcher button", "GPU time")
    page.click(".quoted button", "classify.py:18")
    assert page.texts(".marked code") == ["print(loss.item())"]
    assert 0 < page.box(".marked")["top"] < page.run("return innerHeight")
    assert "addmm, backward1.41 s" in page.texts(BOXES)
    cut = """const [i, box] = [n, n.parentNode].map((one) => one.getBoundingClientRect());
        return i.right > box.right && i.top < box.bottom - 1"""
    figures = f"[...document.querySelectorAll('{BOXES} i')]"
    assert not page.run(f"return {figures}.some((n) => {{{cut}}})")

    page.click("#code .switcher button", "GPU idle")
    assert page.texts(".flame .own i")[0] == "6.44 s"
    page.click(".notable button", "#15")
    page.press("m")
    [share] = [share for share, why in page.facts(".causes").items() if why.endswith("py:12")]
    assert int(share[:-1]) > 90

    # With the whole run selected, the page's own split of idle time agrees with the analysis.
    page.visit(f"{page.opened[0]}#stretch=0,{10**12}")
    shown = {int(row[-2]): row[:3] for row in page.cells(".listing tbody tr")}
    for row in [row for row in table("code", capture=SLOW) if row["own"] == "true"]:
        expected = [row["kernel_ns"] + row["transfer_ns"], row["wait_ns"], row["idle_ns"]]
        assert [*map(nanoseconds, shown[row["line"]])] == pytest.approx(expected, rel=0.03, abs=1e7)


def test_the_flame_graph_switches_zooms_and_follows_the_selection(page):
    def flames():
        return list(zip(page.texts(f"{BOXES} span"), page.texts(f"{BOXES} i")))

    page.open("report", training().write())
    path = ["all", "<module> (train.py:14)", "step (train.py:10)", "linear, forward", "gemm"]
    assert flames() == [(title, "80.0 ms") for title in path]
    page.click("#code .switcher button", "Every frame")
    assert flames()[-2] == (f"{MARKUP} (ops.cpp:9)", "80.0 ms")
    page.click("#code .switcher button", "Waiting")
    assert flames()[-1] == ("step (train.py:11)", "83.8 ms")
    page.click("#code .switcher button", "GPU idle")
    assert ("step (train.py:9)", "195 ms") in flames() and len(flames()) > 3
    page.click(f"{BOXES} span", "step (train.py:9)")
    assert len(flames()) == 3 and page.texts(".marked th") == ["9"]

    page.visit(page.remembered("flame=idle", "frame=", "line="))
    assert len(flames()) == 3 and page.texts(".marked th") == ["9"]

    # The second half of one step's kernel, and 3 ms of the next step's loading.
    page.visit(f"{page.opened[0]}#flame=idle&stretch=13110000,17200000")
    assert ("step (train.py:9)", "3.00 ms") in flames()
    page.click("#code .switcher button", "GPU time")
    assert flames()[-1] == ("gemm", "1.00 ms")
    rows = {row[-2]: row[:-2] for row in page.cells(".listing tbody tr")}
    assert rows["10"] == ["1.00 ms", "", ""] and rows["11"] == ["", "1.09 ms", "90.0 µs"]
    assert rows["14"] == ["(1.00 ms)", "(1.09 ms)", "(3.09 ms)"]

    page.click(".tally .plain", "gemm")
    assert flames()[0] == ("all", "80.0 ms") and page.texts(".flame .lit span")[-1] == "gemm"
    assert page.facts()["operator"] == "linear, forward" and page.facts()["from"] == "train.py:10"
    page.click(".frames summary", "2 frames in libraries")
    assert page.texts(".frames .place")[::2] == [f"{MARKUP} (ops.cpp:9)", "step (train.py:10)"]
    assert f"    {MARKUP}" in page.texts(".listing code") and not page.all("img")


def test_source_is_quoted_only_around_costly_lines_of_a_file_that_has_not_changed():
    capture = training().write()
    [source] = stacks_of("report", capture)["sources"]
    assert source["lines"] == [[number, LINES[number - 1]] for number in range(6, 15)]
    assert not stacks_of("-s", "html.source=lines", "report", capture)["sources"]

    Path("train.py").write_text("\n".join(["# new", *LINES]))
    assert [(one["state"], one["lines"]) for one in stacks_of("report", capture)["sources"]] == [
        ("changed", [])
    ]
    Path("train.py").unlink()
    stacks = stacks_of("report", capture)
    assert stacks["sources"][0]["state"] == "missing"
    assert "batch = load()" in [place[4] for place in stacks["places"]]
    assert stacks_of("report", training(file="notes.txt").write())["sources"][0]["lines"] == []


def test_a_link_named_like_source_does_not_lead_to_another_kind_of_file():
    capture = training().write()
    for target, quoted in (("key.pem", False), ("moved.py", True)):
        Path(target).write_text("\n".join(LINES))
        Path("train.py").unlink()
        Path("train.py").symlink_to(target)
        assert ("the main loop" in gpuprof("report", "-f", "html", capture).stdout) == quoted


def test_a_blank_line_does_not_vouch_for_a_file():
    scene, path = Scene(), Path("settings.py").resolve()
    path.write_text(f"{SECRET}\n\n")
    scene.launch("k", 0, 4000, 1000, stack=scene.stack(("f", str(path), 2, "?")))
    scene.stacks[scene.stacks.index(("text", "?"))] = ("text", "")
    assert "TOKEN" not in gpuprof("report", "-f", "html", scene.write()).stdout


@pytest.mark.parametrize("words", [["report"], ["diff", "old.gpuprof"]])
def test_source_can_be_left_out(words):
    training(MS).write("old.gpuprof")
    for setting in ("lines", "no"):
        text = gpuprof(
            "-s", f"html.source={setting}", *words, "-f", "html", training().write()
        ).stdout
        assert ("batch = load()" in text) == (setting == "lines") and "the main loop" not in text


def test_frames_that_do_not_fit_count_towards_their_callers():
    scene = Scene()
    for i in range(1500):
        stack = scene.stack(("main", "/a.py", 1, "go()"), (f"{i}" + "x" * 1900, "/a.py", 2, "f()"))
        scene.launch("k", i * 10_000, i * 10_000 + 4000, 1 + i, stack=stack)
    stacks = stacks_of("report", scene.write())
    assert stacks["leftOut"] and len(json.dumps(stacks)) < 2_300_000
    assert sum(stacks["frames"][3::8]) == sum(range(1, 1501))


def test_a_summarised_run_has_the_stacks_of_all_its_events():
    execute(BUILD / "bench/generate", "-s", "-n", "2e4", "run.gpuprof")
    stacks = stacks_of("-s", "html.events=1000", "report", "run.gpuprof")
    lines = table("code")
    assert sum(stacks["frames"][3::8]) == sum(
        row["kernel_ns"] + row["transfer_ns"] for row in lines
    )
    assert sum(stacks["frames"][4::8]) == sum(row["wait_ns"] for row in lines) > 0


def test_a_diff_shows_the_lines_that_changed(page):
    page.open("diff", training().write("old.gpuprof"), training(4 * MS).write("new.gpuprof"))
    assert page.texts(".headline")[0] == "A step went from 7.10 ms to 9.10 ms."
    assert page.texts(".changed-lines li") == [f"train.py:10{MARKUP}+80.0 mson the GPU"]
    page.click(".changed-lines button")
    assert page.texts(".marked td")[0] == "160 ms" and not page.all("img")
