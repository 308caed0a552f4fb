"""The page: what it holds, and its tables and its basics in Chromium and Firefox."""

import json
import random
import re
import shlex
import shutil
from collections import Counter
from pathlib import Path

import pytest
from harness import SOURCE, conda, gpuprof, report, table, wait_until
from scenes import COUNTER, ESTIMATE, LOSS, MARKUP, MENDED, MESSAGE, UNTIMED, Scene, awkward, loop

browser = pytest.importorskip("browser")
from selenium.webdriver import ActionChains, Keys  # noqa: E402
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin  # noqa: E402

REAL = SOURCE / "tests/analysis/real"


def timeline_of(path):
    """The page's timeline, with its events as (lane, start, duration, label)."""
    [run] = json.loads(re.search('application/json">(.*?)</script>', Path(path).read_text())[1])
    timeline, start = run["timeline"], 0
    numbers, timeline["events"] = iter(timeline["events"]), []
    for lane, since, duration, label, _, _, _ in zip(*[numbers] * 7):
        start += since
        timeline["events"].append((lane, start, duration, label))
    return timeline


def spans_of(timeline):
    lanes = {lane["number"]: lane["family"] for lane in timeline["lanes"]}
    return Counter(
        (start, duration, timeline["labels"][label]["name"])
        for lane, start, duration, label in timeline["events"]
        if lanes[lane] not in ("counter", "messages")
    )


def spans_in_capture(*cut):
    return Counter(
        (row["start_ns"], row["duration_ns"], row["name"]) for row in table("events", *cut)
    )


def test_a_small_run_is_there_whole():
    cut = ["--iteration", "3-9"]
    gpuprof("report", "-f", "a.html", *cut, loop().write())
    timeline = timeline_of("a.html")
    assert spans_of(timeline) == spans_in_capture(*cut) and len(timeline["events"]) > 60
    counts = {
        (label["name"], label["category"]): sum(label["histogram"]) for label in timeline["labels"]
    }
    assert all(
        counts[row["name"], row["category"]] == row["timed"] for row in report(*cut)["tally"]
    )


def test_a_large_run_has_every_event_where_it_says_so_and_a_true_summary():
    gpuprof("-s", "html.events=1000", "report", "-f", "a.html", loop(3000).write())
    timeline, whole = timeline_of("a.html"), spans_in_capture()
    held, windows = spans_of(timeline), timeline["windows"]
    assert {"representative", "slow", "finding", "start"} == {item["reason"] for item in windows}
    assert [item["iteration"] for item in windows if item["reason"] == "slow"] == [200]
    assert not held - whole and sum(held.values()) < sum(whole.values()) / 2
    for window in windows:
        inside = [
            span for span in whole if window["from"] <= span[0] + span[1] and span[0] < window["to"]
        ]
        assert inside and all(span in held for span in inside)
        assert window["reason"] == "start" or window["to"] >= window["end"]
    [queue] = [lane for lane in timeline["lanes"] if lane["device"]]
    long = [
        duration
        for lane, _, duration, _ in timeline["events"]
        if lane == queue["number"] and duration >= 8 * queue["binNs"]
    ]
    assert sum(queue["bins"][1::4]) + len(long) == 9000
    busy_ns = sum(queue["bins"][3::4]) / 100 * queue["binNs"] + sum(long)
    assert busy_ns == pytest.approx(report()["devices"][0]["busy_ns"], rel=0.01)


def test_a_summary_has_the_colour_of_the_kind_that_fills_it():
    scene = Scene()
    for i in range(10_000):
        name, category = (f"k{i % 10}", "kernel") if i % 10 else ("copy", "h2d")
        scene.add(name, category, i * 1000, 900 if i % 10 else 999, "queue")
    scene.add("last", "kernel", 10**9, 1, "queue")
    gpuprof("-s", "html.events=1000", "report", "-f", "a.html", scene.write())
    timeline = timeline_of("a.html")
    labels = timeline["lanes"][0]["bins"][2::4]
    assert {timeline["labels"][label]["category"] for label in labels} == {"kernel"}


def test_the_size_does_not_grow_with_the_names():
    scene = Scene()
    for i in range(4000):
        scene.add(f"{i} " + "long name " * 150, "kernel", 1000 * i, 1 + i % 900, "queue")
    gpuprof("report", "-f", "a.html", scene.write())
    assert Path("a.html").stat().st_size < 3_500_000
    assert sum(spans_of(timeline_of("a.html")).values()) == 4000


def test_the_page_zooms_searches_sorts_and_follows_a_finding(page):
    page.open("report", loop().write())
    result, iterations = report(), table("iterations_list")
    assert "runs 300 times, at 1.33 ms" in page.one(".context").text
    [usual] = [row for row in iterations if row["representative"] == "true"]
    assert page.shows(usual["start_ns"], usual["duration_ns"])

    length, picture = page.length(), page.picture()
    page.click("[aria-label='Zoom in']")
    assert page.length() == pytest.approx(length / 2) and page.picture() != picture
    lanes = page.one(".lanes")
    ActionChains(page.driver).key_down(Keys.CONTROL).scroll_from_origin(
        ScrollOrigin.from_element(lanes), 0, 100
    ).key_up(Keys.CONTROL).perform()
    wait_until(lambda: page.length() > length * 0.6)
    before = page.view()[0]
    shifted = ActionChains(page.driver, duration=0).key_down(Keys.SHIFT)
    page.act(shifted.drag_and_drop_by_offset(lanes, -200, 0).key_up(Keys.SHIFT))
    assert page.view()[0] > before
    page.click(".toolbar button", "Whole run")
    assert page.view() == [0, result["run"]["wall_ns"]]

    finding = result["findings"][0]
    assert finding["text"] in page.texts(".findings li")[0]
    page.click(".findings button", "Show on the timeline")
    assert page.shows(finding["start_ns"], finding["duration_ns"])
    page.click(".notable button", "#200")
    assert page.shows(iterations[199]["start_ns"], iterations[199]["duration_ns"])

    page.press("/", "GEM")
    assert page.one(".matches").text == "301 matches"
    page.press(Keys.ENTER)
    assert page.one(".matches").text == "201 of 301 matches"
    assert page.texts(".chosen .sheet-title") == ["gemm"] and "4.00 ms" in page.texts(".chosen dd")
    page.click(".chosen .link", "Call: launch")
    assert page.texts(".chosen .link") == ["Command: gemm"]
    page.press(Keys.ENTER, Keys.ARROW_RIGHT, "f")
    assert page.texts(".chosen .sheet-title") == ["store"] and page.length() < 30_000
    page.press(Keys.ESCAPE, "/", "needle", Keys.ENTER)
    assert "the needle" in page.texts(".chosen dd")

    names = ".tally td.name"
    assert page.texts(names) == ["gemm", "store", "load"]
    page.click(".tally .switcher button", "All")
    assert page.texts(names) == [row["name"] for row in result["tally"]]
    page.click(".tally th button", "Name")
    assert page.texts(names) == ["clFinish", "gemm", "launch", "load", "store"]
    page.click(".tally th button", "Min")
    assert page.texts(names) == ["gemm", "clFinish", "store", "load", "launch"]
    page.click(".tally th button", "Min")
    page.click(".tally .switcher button", "kernel")
    assert page.texts(names) == ["load", "store", "gemm"] and len(page.all(".histogram")) == 3
    page.one(".tally input").send_keys("O")
    assert page.texts(names) == ["load", "store"]
    page.one(".tally input").send_keys(Keys.BACKSPACE, "e")
    assert page.texts(names) == ["store", "gemm"], "the e of their kind is not in their names"


def test_names_stay_text_and_losses_show_in_either_theme(page):
    page.open("report", awkward().write())
    assert LOSS in page.texts(".notice p") and page.driver.title == f"gpuprof: {MARKUP}"
    assert {MARKUP, MENDED} <= set(page.texts(".tally td.name"))
    page.click(".tally .plain", MARKUP)
    page.press("f")
    assert page.texts(".chosen .sheet-title") == [MARKUP]
    ActionChains(page.driver, duration=0).move_to_element(page.one(".lanes")).perform()
    for summary in page.all("summary"):
        page.driver.execute_script("arguments[0].click()", summary)
    picture = page.picture()
    page.click("header button")
    assert page.picture() != picture
    assert {"CL_OUT_OF_RESOURCES", MARKUP + MENDED} <= set(page.texts("details td"))
    assert not page.all("img")


def test_the_page_says_what_is_a_summary(page):
    page.open("-s", "html.events=1000", "report", loop(3000).write())
    assert page.one(".status").text.endswith("every event")
    page.click(".toolbar button", "Whole run")
    assert page.one(".status").text.endswith("summary")
    page.click(".timeline .links button", "slow step #200")
    assert page.one(".status").text.endswith("every event")
    page.press("s" * 9)
    assert page.one(".status").text.endswith("summary")

    start = table("iterations_list")[1500]["start_ns"]
    page.visit(f"{page.opened[0]}#view={start},{start + 4_000_000}")
    [command] = page.texts(".way code")
    gpuprof(*shlex.split(command)[1:])
    part = spans_of(timeline_of("part.html"))
    assert part == spans_in_capture("--from", f"{start}ns", "--to", f"{start + 4_000_000}ns")
    page.drag("queue 0", start + 1_000_000, start + 2_000_000)
    assert "--from" in page.texts(".chosen code")[0] and "GPU idle" not in page.facts()


def test_hovering_tells_of_an_event_and_of_an_estimate(page):
    scene = Scene()
    scene.add("copy", "h2d", 0, 10**6, "queue 0", bytes=2**20, host_memory="pinned")
    scene.add("guess", "counter", 0, 10**6, "queue", kind=COUNTER, flags=ESTIMATE, value=7)
    page.open("report", scene.write())
    said = []
    for row in ("queue 0", "guess (estimate)"):
        page.act(page.point(row, 500_000))
        said += page.texts(".tooltip dd")
    assert {"1.00 ms", "1.00 MiB", "1.05 GB/s", "pinned", "7 (estimate)"} <= set(said)


def test_what_a_budget_estimates_is_marked(page):
    scene = Scene()
    for i in range(400):
        sample = {"flags": ESTIMATE | UNTIMED} if i % 10 else {"flags": ESTIMATE, "value": 10}
        scene.launch("tick", i * 10_000, i * 10_000 + 4000, 0 if i % 10 else 2000 + i, **sample)
    scene.add("tock", "kernel", 5000, 1000, "queue", device="Other")
    page.open("report", scene.write())
    assert len(page.all(".split")) == 2
    assert "not looked for" in page.texts("#verdict")[0]
    assert "about" in page.one(".headline").text and "only a sample" in page.one(".timeline").text
    page.click(".tally .switcher button", "All")
    launch, tick, _ = page.texts(".tally tbody tr")
    assert "≈" not in launch and "≈ 878 µs" in tick
    [histogram] = [
        label["histogram"] for label in timeline_of("0.html")["labels"] if label["name"] == "tick"
    ]
    assert sum(histogram) == 400


def test_the_headline_speaks_of_the_mean_step_and_not_of_one(page):
    scene, now, chance = Scene(), 0, random.Random(1)
    for _ in range(60):
        now += 20_000 + int(900_000 * chance.random() ** 3)
        for name in ("load", "gemm", "store"):
            scene.launch(name, now, now + 5000, 400_000)
            now += 405_000
    page.open("report", scene.write())
    mean = report()["iterations"]
    idle = 1 - mean["busy_ns"] / mean["period_ns"]
    [usual] = mean["idle"]
    assert usual["busy_ns"] / mean["p50_ns"] > 1.05 - idle
    assert idle > 0.15 and f"idles for {idle:.0%} of" in page.texts(".headline")[0]
    assert page.texts(".split-title span")[1].startswith("The mean step")
    assert page.all(".split")[1].text.split() == [f"{1 - idle:.0%}", f"{idle:.0%}"]


def test_a_cut_by_name_is_not_the_whole_run(page):
    page.open("report", "--match", "gemm", loop(20).write())
    share = report("--match", "gemm")["devices"][0]["busy_ns"] / report()["run"]["wall_ns"]
    assert f"busy for {share:.0%}" in page.texts(".lead")[0] and share < 0.5
    assert "not looked for" in page.texts("#verdict")[0]


def test_the_page_owns_up_to_what_did_not_fit(page):
    scene = Scene()
    for i in range(40):
        scene.add("k", "message", i, 0, kind=MESSAGE, text=f"text {i} " + "x" * 30_000)
    scene.add("copy", "h2d", 100, 900, "queue", status="CL_FAILED")
    for i in range(4):
        scene.add("y" * 3000 + str(i % 2), "api", 1000 * i, 10**i)
    page.open("-s", "html.events=1000", "report", scene.write())
    page.click(".tally .switcher button", "All")
    assert len(page.all(".histogram")) == 1
    page.one(".search input").send_keys("text 39")
    assert page.texts(".matches") == ["0 matches; the page lacks the text of 13 messages"]
    page.click(".tally .plain", "copy")
    assert "CL_FAILED" in page.texts(".chosen dd")


def test_a_run_with_nothing_in_it_opens(page):
    page.open("report", Scene().write())
    assert page.one(".headline").text.startswith("No work on a GPU was timed")
    page.one(".scroller").send_keys("wsadf0", Keys.ARROW_DOWN, Keys.ENTER)


def test_a_diff_shows_two_runs_side_by_side(page):
    runs = loop(slow=0).write("old.gpuprof"), loop(gemm_ns=800_000, slow=0).write("new.gpuprof")
    page.open("diff", *runs)
    left, right = (timeline.rect for timeline in page.all(".timeline"))
    assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
    assert page.length(0) == pytest.approx(page.length(1))
    assert page.texts(".changes tbody tr:first-child td")[:6] == [
        *("gemm", "kernel", "slower"),
        *("400 µs", "800 µs", "+100%"),
    ]
    assert "html shows two" in gpuprof("diff", "-f", "t.pftrace", *runs, status=1).stderr


def test_a_diff_tells_long_names_apart_and_marks_only_what_changed(page):
    page.resize(1366, 650)
    page.open("diff", REAL / "torch-logged.gpuprof", REAL / "torch-logged-fixed.gpuprof")
    ends = "[...document.querySelectorAll('.changes .ends')]"
    assert page.run(f"return {ends}.every((node) => node.scrollWidth <= node.clientWidth)")
    assert page.run(f"return {ends}.slice(1, 3).map((node) => node.lastChild.data)") == [
        "pA_NTT",
        "as_TNT",
    ]
    assert "0.0%" not in page.texts(".changes b") and "n/a" not in page.cells(".changes tr")[1]
    assert page.texts(".changes td .note") == ["passes: its growth is under 5% of all device time"]
    assert page.box(".critical .place")["width"] > 0
    assert page.box(".listing .text")["width"] > page.box(".listing")["width"] / 2


def test_a_diff_whose_new_run_failed_leads_with_that(page):
    crashed = loop(30, gemm_ns=100_000, slow=0)
    page.open("diff", loop(slow=0).write("old.gpuprof"), crashed.write("new.gpuprof"))
    assert page.texts(".headline")[0].startswith("The new run ended early")
    assert not page.all("#changes .tile, #changes td")
    page.click("#changes summary")
    assert "faster" in page.texts("#changes td")


def test_other_tables_are_named_and_measured_as_people_read_them(page):
    scene = loop(20)
    scene.mark("step", 1_000_000, 1_100_000)
    scene.add("memory_used", "counter", 0, 1000, "sensors", kind=COUNTER, unit="B", value=3 << 30)
    page.open("report", scene.write())
    titles = page.texts("#tables summary")
    assert not [title for title in titles if title.startswith(("Lost", "Cost of recording"))]
    page.run("for (const fold of document.querySelectorAll('#tables details')) fold.open = true")
    wait_until(lambda: len(page.all("#tables table")) == len(titles))
    assert {"(outside any range)", "3.00 GiB"} <= set(page.texts("#tables td"))
    assert all(len(set(heads)) == len(heads) for heads in page.cells("#tables thead tr"))


def test_a_phone_shows_a_name_with_its_figures_and_all_of_a_reason(page):
    page.resize(390, 800)
    page.open("report", REAL / "ddp.gpuprof")
    assert page.run("return document.documentElement.scrollWidth <= innerWidth")
    assert page.box(".tally td:nth-child(3)")["right"] < page.box(".tally .sideways")["right"]
    name = page.box(".tally td.name")
    page.run("document.querySelector('.tally .sideways').scrollLeft = 200")
    assert page.box(".tally td.name") == name
    assert 0 < page.box(".critical .place")["left"] < page.box(".critical .place")["right"] < 390
    fits = "(node) => node.scrollWidth <= node.clientWidth"
    assert page.run(f"return [...document.querySelectorAll('.notable span')].every({fits})")


def test_the_basics_work_in_firefox(tmp_path):
    if not shutil.which("firefox-esr"):
        pytest.skip("Firefox is not installed")
    log = tmp_path / "firefox.log"
    with browser.start_firefox(conda("geckodriver") / "bin/geckodriver", log) as driver:
        page = browser.Page(driver)
        page.open("report", REAL / "ddp.gpuprof")
        assert "zoo.py:60" in page.one(".headline").text and len(page.all(".strip")) == 2
        (start, end), picture = page.view(), page.picture()
        page.drag("stream 16", start + 10**7, start + 2 * 10**7)
        assert re.fullmatch(r"(10.0|9.9.) ms selected", page.texts(".chosen .sheet-title")[0])
        assert page.picture() != picture and "selected" in page.one(".scope").text
        page.remembered("stretch=")
        page.press("f", "/", "nccl", Keys.ENTER)
        title, view = page.texts(".chosen .sheet-title"), page.view()
        assert title[0].lower().startswith("nccl") and view[1] - view[0] < end - start
        page.visit(page.remembered("event="))
        assert page.texts(".chosen .sheet-title") == title
        assert page.view() == pytest.approx(view, abs=1)
        page.click(".toolbar button", "Whole run")
        page.remembered("view=0,")
        driver.back()
        wait_until(lambda: page.view() == pytest.approx(view, abs=1))
        assert page.run("return performance.getEntriesByType('resource').length") == 0
        # The log is known to be whole once it has an error that was made on purpose.
        page.run("const s = document.createElement('script'); s.text = 'planted()';"
                 "document.body.append(s)")  # fmt: skip
        wait_until(lambda: "planted" in log.read_text())
    [error] = [line for line in log.read_text().splitlines() if "0.html" in line]
    assert "planted" in error
