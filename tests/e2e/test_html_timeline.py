"""The page's timeline in Chromium: its address, measuring, rows, keys and ranks."""

import re

import pytest
from harness import SOURCE, named, table, wait_until
from scenes import COUNTER, MARKUP, START_NS, Scene, loop

pytest.importorskip("browser")
from selenium.webdriver import Keys  # noqa: E402

DDP = SOURCE / "tests/analysis/real/ddp.gpuprof"
MS = 10**6
GAP = 5
ROWS = ".row.lane .clipped"
TITLE = ".chosen .sheet-title"


def with_a_gap():
    """The GPU works from 1 to 3 ms and from 8 to 10. The host allocates for 2 ms in between."""
    scene = Scene()
    scene.launch("first", 900_000, 1 * MS, 2 * MS)
    scene.add("allocate", "api", 3 * MS, 2 * MS)
    scene.launch("second", 7_500_000, 8 * MS, 2 * MS)
    return scene


def test_the_view_survives_a_reload_and_a_link_and_back_undoes_a_move(page):
    def shown():
        chosen = [page.texts(part) for part in (TITLE, ".matches", ROWS, ".tally td.name")]
        return [round(edge) for edge in page.view()], chosen, page.facts()

    page.open("report", loop(20).write())
    first = shown()
    page.click(".tally .switcher button", "api")
    page.click(".row.heading .fold", "scene (pid 100)")
    page.click("[aria-label='Pin queue 0']")
    page.press("w", "/", "store", Keys.ENTER)
    address, second = page.remembered("view=", "event=", "fold=", "pin=", "kind="), shown()
    assert second[1][0] == ["store"] and second[1][2][1] == "queue 0"
    assert "thread 100" in first[1][2] and "thread 100" not in second[1][2]

    page.click(".toolbar button", "Whole run")
    page.remembered("view=0,")
    page.driver.back()
    wait_until(lambda: shown() == second)
    while "#" in page.driver.current_url:
        page.driver.back()
    wait_until(lambda: shown() == first)
    page.visit(address)
    assert shown() == second and 0 < page.box(".lanes")["top"] < page.run("return innerHeight")
    page.driver.refresh()
    page.opened.append(page.opened[0])
    wait_until(lambda: shown() == second)

    page.visit(page.opened[0] + "#view=9,x&event=1,1e9&stretch=5,1&pin=,no&sort=x&kind=%&at=<")
    assert shown() == first


def test_a_link_pasted_into_the_open_page_goes_to_its_section(page):
    page.resize(1366, 650)
    page.open("report", loop(20).write())
    page.run("location.hash = 'at=tally&kind=.api'")
    wait_until(lambda: page.texts(".tally td.name") == ["clFinish", "launch"])
    assert 0 < page.box(".tally")["top"] < 650
    page.driver.back()
    wait_until(lambda: page.run("return scrollY") == 0 and "gemm" in page.texts(".tally td.name"))


def test_a_drag_measures_a_stretch_and_a_gap_has_its_length_and_cause(page):
    page.open("report", with_a_gap().write())
    page.act(page.point("queue 0", 6 * MS))
    assert page.texts(".tooltip .sheet-title") == ["The GPU is idle for 5.00 ms"]
    assert page.facts(".tooltip") == {
        "50%": "in the program's own code",
        "40%": "in allocate",
        "10%": "launch latency",
        "ended by": "second",
    }
    page.act(page.point("thread 100", 6 * MS))
    assert page.texts(".tooltip .sheet-title") == ["Nothing on this row for 2.50 ms"]

    page.drag("queue 0", 2 * MS, 8_500_000)
    start, end = map(int, page.remembered("stretch=").split("stretch=")[1].split(","))
    assert [start, end] == pytest.approx([2 * MS, 8_500_000], abs=20_000)
    assert page.texts(TITLE)[0] == f"{(end - start) / MS:.2f} ms selected"
    page.visit(f"{page.opened[0]}#stretch={2 * MS},8500000")
    assert page.facts()["GPU idle"] == "5.00 ms, 77%"
    assert page.cells(".chosen tbody tr") == [
        ["first", "kernel", "1.00 ms", "1"],
        ["second", "kernel", "500 µs", "1"],
        ["allocate", "api", "2.00 ms", "1"],
        ["launch", "api", "3.00 µs", "1"],
    ]


def test_a_gap_has_its_whole_length_or_no_label(page):
    scene, now = Scene(), 0
    for gap in range(100_000, 400_000, 30_000):
        scene.add(f"k{gap}", "kernel", now, 1000, "queue 0")
        now += 1000 + gap
    scene.add("last", "kernel", now, 4 * MS, "queue 0")
    page.open("report", scene.write())
    page.run(
        "said = []; CanvasRenderingContext2D.prototype.fillText = (text) => said.push(text);"
        "dispatchEvent(new Event('themechange'))"
    )
    said = [text for text in page.run("return said") if re.match(r"[1-3]\d", text)]
    assert "370 µs" in said and not [text for text in said if "…" in text]


def test_a_pause_is_not_idle_time(page):
    scene = with_a_gap()
    scene.add("paused", "gap", 5 * MS, 2 * MS, kind=GAP)
    page.open("report", scene.write())
    assert "of the 8.00 ms that were recorded" in page.texts(".headline")[0]
    page.act(page.point("queue 0", 6 * MS))
    assert page.texts(".tooltip .sheet-title") == ["Not recorded for 2.00 ms"]
    page.act(page.point("queue 0", 4 * MS))
    assert page.texts(".tooltip .sheet-title") == ["The GPU is idle for at least 2.00 ms"]
    page.visit(f"{page.opened[0]}#stretch={3 * MS},{8 * MS}")
    assert page.facts()["not recorded"] == "2.00 ms, 40%"
    assert page.facts()["GPU idle"] == "3.00 ms, 60%"


def test_a_pause_before_the_first_process_is_not_idle_time(page):
    scene = Scene()
    scene.run.append(("pause", f"{START_NS} {START_NS + 4 * MS}"))
    scene.process += [("start_ns", START_NS + 5 * MS), ("gaps", 1)]
    scene.launch("only", 6 * MS, 7 * MS, 3 * MS)
    page.open("report", scene.write())
    assert [gap["pid"] for gap in table("unrecorded")] == [""]
    page.act(page.point("queue 0", 2 * MS))
    assert page.texts(".tooltip .sheet-title") == ["Not recorded for 4.00 ms"]
    page.act(page.point("queue 0", 5 * MS))
    assert page.texts(".tooltip .sheet-title") == ["The GPU is idle for at least 3.00 ms"]


def test_a_run_that_was_paused_throughout_says_so_and_is_not_called_faultless(page):
    scene = Scene()
    scene.add("power", "counter", 0, MS, "sensors", kind=COUNTER, unit="W", value=70)
    scene.add("paused", "gap", 0, 2 * MS, kind=GAP)
    scene.end_ns = MS
    page.open("report", scene.write())
    assert page.texts(".headline") == ["Recording was paused for all of the run."]
    assert "No findings" not in page.texts("#verdict")[0]


def test_the_gpu_comes_first_and_empty_rows_are_collapsed(page):
    scene = loop(20)
    for tid in range(1, 81):
        scene.add("compile", "api", 0, 1000, tid=tid)
    page.open("report", scene.write())
    assert page.texts(ROWS)[:4] == ["Steps", "queue 0", "GPU idle", "thread 100"]
    page.click(".row.empty button", "Show 80 empty rows")
    assert "thread 1" in page.texts(ROWS)
    page.click("[aria-label='Pin queue 0']")
    top = page.box("[aria-label='Pin queue 0']")["top"]
    page.run("document.querySelector('.scroller').scrollTop = 1e5")
    wait_until(lambda: "thread 100" in page.texts(ROWS))
    assert page.box("[aria-label='Pin queue 0']")["top"] == top
    assert "thread 1" not in page.texts(ROWS)


def test_a_slight_overlap_stays_on_its_row_and_a_real_one_is_named(page):
    scene = Scene()
    for i in range(10):
        scene.add(f"chained {i}", "kernel", i * 4872, 5000, "slight")
    scene.add("long", "kernel", 0, 40_000, "real")
    scene.add("within", "kernel", 10_000, 5000, "real")
    page.open("report", scene.write())
    assert page.texts(ROWS) == ["real", "↳ real, overlapping", "slight", "GPU idle"]
    page.click(".row.lane .fold")
    assert page.texts(ROWS) == ["real", "slight", "GPU idle"]


def test_keys_keep_the_moment_and_the_view_and_work_after_a_click_on_a_button(page):
    scene = Scene()
    scene.launch("early", 0, 10_000, 1000, "queue 1")
    scene.launch("busy", 400 * MS, 500 * MS, MS)
    scene.launch("busy", 600 * MS, 900 * MS, MS)
    for at, value in ((0, 0), (499 * MS, 3e12), (502 * MS, 0)):
        scene.add("dram", "counter", at, 0, "sensors", kind=COUNTER, unit="B/s", value=value)
    page.open("report", scene.write())
    page.visit(f"{page.opened[0]}#view={499 * MS},{502 * MS}")
    page.act(page.point("queue 0", 500_500_000).click())
    view = page.view()
    page.press(Keys.ARROW_DOWN)
    assert page.facts()["value"] == "3.00 TB/s" and page.view() == view
    page.press(Keys.ARROW_UP)
    assert page.texts(TITLE) == ["busy"] and page.view() == view

    written = "CanvasRenderingContext2D.prototype.fillText = (text) => (window.said += text)"
    page.run(written)
    page.click("[aria-label='Zoom in']")
    assert "← call 100 ms earlier" in page.run("return window.said")
    page.press("s")
    assert page.length() == pytest.approx(2.25 * MS)

    page.press("/", "busy", Keys.ENTER)
    assert page.texts(".matches") == ["2 of 2 matches"]
    page.visit(re.sub("view=[^&]*", f"view={MS},{2 * MS}", page.remembered("search=busy")))
    page.click("[aria-label='Next match']")
    assert page.texts(".matches") == ["1 of 2 matches"]


def test_a_click_in_the_tally_finds_that_name_of_that_kind(page):
    scene = with_a_gap()
    for i, (name, category) in enumerate([("copy", "h2d"), ("copy", "d2h"), ("copy 2", "h2d")] * 2):
        scene.add(name, category, i * MS, 1000 if i % 3 else 5000, "queue 1")
    page.open("report", scene.write())
    page.click(".tally .plain", "copy")
    assert page.texts(".matches") == ["1 of 2 matches of this name in h2d"]


def test_full_names_can_be_read_and_a_merged_row_unfolds(page):
    capture = SOURCE / "tests/analysis/lines.gpuprof"
    kernels = table("kernel_names", capture=capture)
    shared = [row for row in kernels if row["name"] == kernels[0]["name"]]
    page.open("report", capture)
    page.one(".tally input").send_keys(shared[0]["name"])
    assert page.texts(".tally td.name .pill") == [f"{len(shared)} kernels"]
    page.click(".tally .fold")
    assert page.texts(".namesake code") == [row["full_name"] for row in shared]
    page.click(".namesake:nth-child(2) .link")
    assert f"of {shared[1]['count']:,} match" in page.texts(".matches")[0]
    assert page.texts(".full-name code") == [shared[1]["full_name"]]
    page.click(".full-name button")
    assert page.run("return String(getSelection())") == shared[1]["full_name"]


def test_a_symbol_is_demangled_or_else_stays_text(page):
    scene = Scene()
    scene.add("add", "kernel", 0, 2000, "queue 0", symbol="_ZN5maths3addEPf")
    scene.add("odd", "kernel", 3000, 1000, "queue 0", symbol=MARKUP)
    page.open("report", scene.write())
    for fold in page.all(".tally .fold"):
        fold.click()
    assert page.texts(".unfolded code") == ["maths::add(float*)", MARKUP]


def test_ranks_stand_side_by_side_and_details_fit_a_small_window(page):
    page.resize(1366, 650)
    page.open("report", DDP)
    assert page.texts(".headline") == [
        "Ranks wait for a late one for 22.3 ms of a 31.9 ms step. It is held up at zoo.py:60."
    ]
    assert page.texts(".ranks li") == ["rank 0waits 22.3 ms", "rank 1comes last"]
    assert "sleeping at zoo.py:60" in page.one(".ranks").text
    assert page.texts(ROWS).count("stream 16") == 2
    assert "GPU idle, all processes" in page.texts(ROWS)
    page.click(".ranks button", "Show on the timeline")
    assert page.texts(".row.fixed .clipped")[1:] == ["rank 0: stream 16", "rank 1: stream 16"]
    kernel = named(table("kernels", capture=DDP), page.texts(TITLE)[0])
    occupancy = f"{float(kernel['occupancy']):.0%}, limited by {kernel['limited_by']}"
    assert page.facts()["occupancy"] == occupancy and page.facts()["bound"].startswith("n/a")
    assert page.box(".lanes")["bottom"] < page.box(".chosen")["top"]
    assert page.box(".lanes")["top"] > 0 and page.box(".chosen")["bottom"] <= 650
    page.click("[aria-label='Next collective']")
    assert "22.3 ms" not in page.texts(".ranks li")[0]
