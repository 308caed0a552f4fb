"""Fixtures of all end-to-end tests, and the list of those that were skipped."""

import os
import signal
from collections import Counter

import pytest
from harness import BUILD, PLAIN_LOADER

SKIPPED = BUILD / "skipped.txt"  # scripts/skipped shows it


def pytest_sessionstart():
    SKIPPED.unlink(missing_ok=True)
    # A shell's background job ignores Ctrl-C, and the tests' programs would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_terminal_summary(terminalreporter, exitstatus, config):
    ran_to_the_end = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
    if hasattr(config, "workerinput") or not ran_to_the_end:
        return
    causes = Counter(
        (os.path.basename(skip.fspath), skip.longrepr[2].removeprefix("Skipped: "), skip.when)
        for skip in terminalreporter.stats.get("skipped", [])
    )
    SKIPPED.write_text(
        "".join(
            f"  {'all' if when == 'collect' else count:>3} of {file}: {reason}\n"
            for (file, reason, when), count in sorted(causes.items())
        )
    )


@pytest.fixture(autouse=True)
def clean_room(tmp_path, monkeypatch):
    """A folder of its own, PoCL alone, and none of the user's settings."""
    for name in list(os.environ):
        if name.startswith(("OCL_ICD", "OPENCL_", "POCL_", "SLURM_", "OMPI_", "PMI", "NO_COLOR")):
            monkeypatch.delenv(name)
    (tmp_path / "tmp").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "xdg"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(BUILD / "tests/cache"))
    monkeypatch.setenv("OCL_ICD_VENDORS", "libpocl.so.2")


@pytest.fixture(scope="session")
def chromium():
    browser = pytest.importorskip("browser")
    if not browser.available():
        pytest.skip("Chromium is not installed")
    with browser.start() as driver:
        yield driver


@pytest.fixture
def page(chromium):
    """Whatever a test does, the page logs nothing and asks for nothing."""
    browser = pytest.importorskip("browser")
    browser.requests(chromium)
    page = browser.Page(chromium)
    yield page
    chromium.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert chromium.get_log("browser") == []
    asked = [url for url in browser.requests(chromium) if url not in ("data:,", "about:blank")]
    assert asked == page.opened


@pytest.fixture(params=["ocl-icd", "plain"])
def loader(request, monkeypatch):
    """Each entrance in turn: the system's loader takes layers, and the plain one does not."""
    if request.param == "plain":
        monkeypatch.setenv("LD_LIBRARY_PATH", str(PLAIN_LOADER))
    return request.param
