"""Headless Chromium and Firefox, with no network, and a report's page in either."""

import json
import os
import shutil
from pathlib import Path

from harness import gpuprof, wait_until
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.firefox.service import Service as FirefoxService

FLAGS = """headless disable-gpu disable-quic no-first-run disable-background-networking
    disable-component-update disable-sync disable-dev-shm-usage window-size=1440,1100
    disable-site-isolation-trials"""
# Each of these costs a new process or a new frame for every page that is opened.
UNWANTED = """BackForwardCache ProactivelySwapBrowsingInstance RenderDocument
    SpareRendererForSitePerProcess"""


def available():
    return shutil.which("chromium") and shutil.which("chromedriver")


def start(*more):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in [*FLAGS.split(), *more, *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    options.add_argument(f"--disable-features={','.join(UNWANTED.split())}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


def start_firefox(geckodriver, log):
    """The errors of pages' scripts go to the log."""
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)
    options.set_preference("dom.ipc.processPrelaunch.enabled", False)
    options.set_preference("fission.autostart", False)
    options.set_preference("devtools.console.stdout.content", True)
    service = FirefoxService(str(geckodriver), log_path=str(log))
    driver = webdriver.Firefox(service=service, options=options)
    driver.set_window_size(1440, 1100)
    return driver


def settle(driver):
    """Returns once what is pending has been drawn."""
    driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")


def load(driver, path):
    driver.get(Path(path).resolve().as_uri())
    settle(driver)


def requests(driver):
    """The addresses that pages have asked for since the last call."""
    events = [json.loads(entry["message"])["message"] for entry in driver.get_log("performance")]
    sent = [event for event in events if event["method"] == "Network.requestWillBeSent"]
    return [event["params"]["request"]["url"] for event in sent]


class Page:
    def __init__(self, driver):
        self.driver, self.opened = driver, []

    def open(self, *words):
        path = Path(f"{len(self.opened)}.html").resolve()
        gpuprof(*words, "-f", path)
        self.opened.append(path.as_uri())
        load(self.driver, path)

    def visit(self, address):
        """As someone does who was sent the link."""
        self.driver.get("about:blank")
        self.driver.get(address)
        self.opened.append(address.split("#")[0])
        settle(self.driver)

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def one(self, selector):
        [found] = self.all(selector)
        return found

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((n) => n.textContent)"
        return self.run(script, selector)

    def facts(self, selector=".chosen"):
        return dict(zip(self.texts(f"{selector} dt"), self.texts(f"{selector} dd")))

    def cells(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])]"
        return self.run(script + ".map((r) => [...r.cells].map((c) => c.textContent))", selector)

    def box(self, selector):
        script = "return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()"
        return self.run(script, selector)

    def click(self, selector, text=None):
        script = """const [selector, text] = arguments;
            const all = [...document.querySelectorAll(selector)];
            const node = all.find((one) => !text || one.textContent === text);
            node.scrollIntoView({block: "center"});
            return node"""
        self.run(script, selector, text).click()
        settle(self.driver)

    def act(self, actions):
        actions.perform()
        settle(self.driver)

    def press(self, *keys):
        self.act(ActionChains(self.driver, duration=0).send_keys(*keys))

    def point(self, row, ns, actions=None):
        """Adds a move of the mouse to a moment on the first row of that title."""
        self.run("document.querySelector('.desk').scrollIntoView({block: 'nearest'})")
        title = self.all(".row.lane")[self.texts(".row.lane .clipped").index(row)]
        box = self.run("return arguments[0].getBoundingClientRect().toJSON()", title)
        start, end = self.view()
        x = box["right"] + (self.box(".lanes")["right"] - box["right"]) * (ns - start) / (
            end - start
        )
        actions = actions or ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(round(x), round(box["top"] + 10))
        actions.w3c_actions.key_action.pause()
        return actions

    def drag(self, row, start, end):
        self.act(self.point(row, end, self.point(row, start).click_and_hold()).release())

    def remembered(self, *parts):
        """The address, once it has all of these."""
        wait_until(lambda: all(part in self.driver.current_url for part in parts))
        return self.driver.current_url

    def view(self, index=0):
        script = "return {...document.querySelectorAll('.status')[arguments[0]].dataset}"
        edges = self.run(script, index)
        return [float(edges["from"]), float(edges["to"])]

    def length(self, index=0):
        start, end = self.view(index)
        return end - start

    def shows(self, start, duration):
        low, high = self.view()
        return low <= start and start + duration <= high < low + 1.5 * duration

    def picture(self):
        return self.run("return document.querySelector('.lanes').toDataURL()")
