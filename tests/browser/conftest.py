"""One headless Chromium for all the tests of the page."""

import shutil
from pathlib import Path

import pytest

from browser.page import Page, chromium_flags
from tools import run


@pytest.fixture(scope="session")
def chromium():
    return shutil.which("chromium") or pytest.skip("chromium is not on PATH")


@pytest.fixture(scope="session")
def driver(chromium):
    webdriver = pytest.importorskip("selenium.webdriver")
    path = shutil.which("chromedriver") or pytest.skip("chromedriver is not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in chromium_flags():
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    session = webdriver.Chrome(service=webdriver.chrome.service.Service(path), options=options)
    yield session
    session.quit()


@pytest.fixture
def open_trace(driver, tmp_path):
    """Opens the page of a trace, a path or a file's bytes. Any console error fails the test."""
    pages = []

    def open_page(trace, *options, status=0):
        path = tmp_path / f"run{len(pages)}.trace"
        if isinstance(trace, Path):
            trace = trace.read_bytes()
        path.write_bytes(trace if isinstance(trace, bytes) else trace.encode())
        run("kutrace", "html", path, *options, status=status)
        pages.append(Page(driver, path.with_suffix(".html")))
        pages[-1].wait_for_message()
        return pages[-1]

    yield open_page
    for page in pages:
        assert page.messages() == ["kutrace: ready"]
