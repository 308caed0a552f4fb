"""The page: what it holds, and what it does in Chromium."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from harness import gpuprof, report, table, wait_until
from scenes import COUNTER, ESTIMATE, LOSS, MARKUP, MENDED, MESSAGE, UNTIMED, Scene, awkward

browser = pytest.importorskip("browser")
from selenium.webdriver import ActionChains, Keys  # noqa: E402
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin  # noqa: E402


def loop(steps=300, gemm_ns=400_000, slow=200):
    """A step waits for each of its three kernels, and one step is slow."""
    scene, now = Scene(), 1_000_000
    for step in range(1, steps + 1):
        for name, ns in (("load", 10_000), ("gemm", gemm_ns + step % 7), ("store", 20_000)):
            ns *= 10 if (step, name) == (slow, "gemm") else 1
            scene.launch(name, now, now + 60_000, ns)
            scene.add("clFinish", "api", now + 4000, ns + 100_000)
            now += ns + 300_000
        scene.add("loss", "counter", now, 0, kind=COUNTER, value=1 / step, flags=ESTIMATE)
    scene.add("gemm", "message", 5_000_000, 0, kind=MESSAGE, text="the needle")
    return scene


def timeline_of(path):
    """The page's timeline, with its events as (lane, start, duration, label)."""
    [run] = json.loads(re.search('application/json">(.*?)</script>', Path(path).read_text())[1])
    timeline, start = run["timeline"], 0
    numbers, timeline["events"] = iter(timeline["events"]), []
    for lane, since, duration, label, _, _ in zip(*[numbers] * 6):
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


def test_the_size_does_not_grow_with_the_names():
    scene = Scene()
    for i in range(4000):
        scene.add(f"{i} " + "long name " * 150, "kernel", 1000 * i, 1 + i % 900, "queue")
    gpuprof("report", "-f", "a.html", scene.write())
    assert Path("a.html").stat().st_size < 3_500_000
    assert sum(spans_of(timeline_of("a.html")).values()) == 4000


@pytest.fixture(scope="module")
def chromium():
    if not browser.available():
        pytest.skip("Chromium is not installed")
    with browser.start() as driver:
        yield driver


class Page:
    def __init__(self, driver):
        self.driver, self.opened = driver, []

    def open(self, *words):
        path = Path(f"{len(self.opened)}.html").resolve()
        gpuprof(*words, "-f", path)
        self.opened.append(path.as_uri())
        browser.load(self.driver, path)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def one(self, selector):
        [found] = self.all(selector)
        return found

    def texts(self, selector):
        script = (
            "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)"
        )
        return self.driver.execute_script(script, selector)

    def click(self, selector, text=None):
        index = self.texts(selector).index(text) if text else 0
        self.all(selector)[index].click()
        browser.settle(self.driver)

    def press(self, *keys):
        ActionChains(self.driver, duration=0).send_keys(*keys).perform()
        browser.settle(self.driver)

    def view(self, index=0):
        status = self.all(".status")[index]
        return [float(status.get_attribute(f"data-{edge}")) for edge in ("from", "to")]

    def length(self, index=0):
        start, end = self.view(index)
        return end - start

    def shows(self, start, duration):
        low, high = self.view()
        return low <= start and start + duration <= high < low + 1.5 * duration

    def picture(self):
        return self.driver.execute_script("return document.querySelector('.lanes').toDataURL()")


@pytest.fixture
def page(chromium):
    """Whatever a test does, the page logs nothing and asks for nothing."""
    browser.requests(chromium)
    page = Page(chromium)
    yield page
    assert chromium.get_log("browser") == []
    assert [url for url in browser.requests(chromium) if url != "data:,"] == page.opened


def test_the_page_zooms_searches_sorts_and_follows_a_finding(page):
    page.open("report", loop().write())
    result, iterations = report(), table("iterations_list")
    assert "runs 300 times, at 1.33 ms" in page.one(".headline").text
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
    ActionChains(page.driver, duration=0).drag_and_drop_by_offset(lanes, -200, 0).perform()
    assert page.view()[0] > before
    page.click(".toolbar button", "Whole run")
    assert page.view() == [0, result["run"]["wall_ns"]]

    finding = result["findings"][0]
    assert finding["text"] in page.texts(".findings li")[0]
    page.click(".findings button")
    assert page.shows(finding["start_ns"], finding["duration_ns"])
    page.click(".notable button", "#200")
    assert page.shows(iterations[199]["start_ns"], iterations[199]["duration_ns"])

    page.press("/", "GEM")
    assert page.one(".matches").text == "301 matches"
    page.press(Keys.ENTER)
    assert page.one(".matches").text == "201 of 301 matches"
    assert page.texts(".chosen .sheet-title") == ["gemm"] and "4.00 ms" in page.texts(".chosen dd")
    page.click(".chosen button", "Call: launch")
    assert page.texts(".chosen button") == ["Command: gemm"]
    page.press(Keys.ENTER, Keys.ARROW_RIGHT, "f")
    assert page.texts(".chosen .sheet-title") == ["store"] and page.length() < 30_000
    page.press(Keys.ESCAPE, "/", "needle", Keys.ENTER)
    assert "the needle" in page.texts(".chosen dd")

    names = ".tally td.name"
    assert page.texts(names) == [row["name"] for row in result["tally"]]
    page.click(".tally th button", "Name")
    assert page.texts(names) == ["clFinish", "gemm", "launch", "load", "store"]
    page.click(".tally th button", "Min")
    assert page.texts(names) == ["gemm", "clFinish", "store", "load", "launch"]
    page.click(".kinds button", "kernel")
    assert page.texts(names) == ["gemm", "store", "load"] and len(page.all(".histogram")) == 3


def test_names_stay_text_and_losses_show_in_either_theme(page):
    page.open("report", awkward().write())
    assert LOSS in page.texts(".notice") and page.driver.title == f"gpuprof: {MARKUP}"
    page.click(".tally .note button")
    assert {MARKUP, MENDED} <= set(page.texts(".tally td.name"))
    page.click(".tally td.name button", MARKUP)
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
    page.click(".timeline .links button", "slow iteration #200")
    assert page.one(".status").text.endswith("every event")
    page.press("s" * 9)
    assert page.one(".status").text.endswith("summary")


def test_hovering_tells_of_an_event_and_of_an_estimate(page):
    scene = Scene()
    scene.add("copy", "h2d", 0, 10**6, "queue", bytes=2**20, host_memory="pinned")
    scene.add("guess", "counter", 0, 10**6, "queue", kind=COUNTER, flags=ESTIMATE, value=7)
    page.open("report", scene.write())
    lanes, said = page.one(".lanes"), []
    for above_bottom in (50, 18):
        down = lanes.size["height"] // 2 - above_bottom
        ActionChains(page.driver, duration=0).move_to_element_with_offset(lanes, 0, down).perform()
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
    launch, tick, _ = page.texts(".tally tbody tr")
    assert "≈" not in launch and "≈ 878 µs" in tick
    [histogram] = [
        label["histogram"] for label in timeline_of("0.html")["labels"] if label["name"] == "tick"
    ]
    assert sum(histogram) == 400


def test_a_cut_by_name_is_not_the_whole_run(page):
    page.open("report", "--match", "gemm", loop(20).write())
    share = report("--match", "gemm")["devices"][0]["busy_ns"] / report()["run"]["wall_ns"]
    assert f"busy for {share:.0%} of" in page.texts(".headline")[0] and share < 0.5
    assert "not looked for" in page.texts("#verdict")[0]


def test_the_page_owns_up_to_what_did_not_fit(page):
    scene = Scene()
    for i in range(40):
        scene.add("k", "message", i, 0, kind=MESSAGE, text=f"text {i} " + "x" * 30_000)
    scene.add("copy", "h2d", 100, 900, "queue", status="CL_FAILED")
    for i in range(4):
        scene.add("y" * 3000 + str(i % 2), "api", 1000 * i, 10**i)
    page.open("-s", "html.events=1000", "report", scene.write())
    assert len(page.all(".histogram")) == 1
    page.one(".search input").send_keys("text 39")
    assert page.texts(".matches") == ["0 matches; the page lacks the text of 13 messages"]
    page.click(".tally td.name button", "copy")
    assert "CL_FAILED" in page.texts(".chosen dd")


def test_a_run_with_nothing_in_it_opens(page):
    page.open("report", Scene().write())
    assert page.one(".headline").text.startswith("No work on a device was timed")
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


def test_lines_of_code_show_as_text_in_the_verdict_the_tables_and_a_diff(page):
    def run(path, ns):
        scene = Scene()
        stack = scene.stack(("step", "/src/train.py", 38, MARKUP))
        for at in range(0, 400 * (ns + 300_000), ns + 300_000):
            scene.launch("gemm", at, at + 60_000, ns, stack=stack)
            scene.add("clFinish", "api", at + 4000, ns + 100_000, stack=stack)
        return scene.write(path)

    page.open("report", run("old.gpuprof", 10_000))
    assert page.texts(".lines li")[-1] == f"4.00 ms100%train.py:38{MARKUP}400 kernels"
    assert page.texts(".findings .source")[0] == f"At train.py:38 {MARKUP}"
    page.click("summary", "Time by line of code1")
    assert page.texts("details td")[:4] == ["train.py:38", MARKUP, "step", "400"]
    page.open("diff", "old.gpuprof", run("new.gpuprof", 500_000))
    assert page.texts("#changes td.brief")[:3] == ["train.py:38", MARKUP, "kept"]
