"""The flame graph of `kutrace offcpu --svg`, in a browser."""

import pytest

from host.test_offcpu import HOSTILE, hostile_trace
from tools import run

ESCAPE = "\ue00c"


def test_zoom_and_search(driver, tmp_path):
    def box(name):
        texts = "[...document.querySelectorAll('.box text')]"
        find = f"return {texts}.find(text => text.textContent === arguments[0]).parentNode"
        return driver.execute_script(find, name)

    def percent(name):
        return float(box(name).get_dom_attribute("width").rstrip("%"))

    trace = hostile_trace().write(tmp_path / "t.trace")
    run("kutrace", "offcpu", trace, "-o", tmp_path / "t.svg")
    driver.get((tmp_path / "t.svg").as_uri())
    # Each thread but the last is off the CPU for 900 of 4,100 microseconds.
    assert percent(HOSTILE[0]) == pytest.approx(100 * 900 / 4100, abs=0.01)

    box(HOSTILE[0]).find_element("css selector", "text").click()
    assert percent(HOSTILE[0]) == 100
    assert box(HOSTILE[3]).value_of_css_property("display") == "none"

    search = driver.find_element("id", "search")
    search.click()
    search.send_keys("runnable|a;b", ESCAPE)
    assert percent(HOSTILE[0]) == pytest.approx(100 * 900 / 4100, abs=0.01)
    assert "hit" in box(HOSTILE[3]).get_dom_attribute("class")
    # Runnable for 1,500 microseconds in all; "a;b 1" is blocked for 500 more.
    assert driver.find_element("id", "found").text == f"{100 * 2000 / 4100:.1f}% matches"
    assert not driver.get_log("browser")
