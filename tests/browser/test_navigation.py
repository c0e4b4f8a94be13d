"""Pan, zoom and scroll."""

import pytest
from pytest import approx

from browser.page import wait_until
from browser.traces import story
from tracegen import Trace

WHOLE = (0, 10_000)
PIXEL_NS = 10


@pytest.fixture
def page(open_trace):
    return open_trace(story())


def test_wheel_zooms_around_the_pointer(page):
    place = page.place("CPU 0", 3300)
    page.wheel(place, dy=-400)
    from_ns, to_ns = page.view()
    assert to_ns - from_ns == approx(2500)
    assert page.x_of(3300) == approx(place[0], abs=4)
    assert page.kind_at("CPU 0", 3550) == "Fault"
    page.wheel(place, dy=2000)
    assert page.view() == WHOLE


def test_drag_and_sideways_wheel_pan(page):
    page.show(4000, 6000)
    page.drag(page.place("CPU 0", 4500), page.place("CPU 0", 5500))
    assert page.view() == approx((3000, 5000), abs=PIXEL_NS)
    assert page.kind_at("CPU 0", 3300) == "Fault"
    page.wheel(page.place("CPU 0", 4000), dx=10**4)
    assert page.view() == (8000, 10_000)


def test_keys(page):
    page.press("w")
    assert page.view() == approx((2500, 7500))
    page.press("d")
    assert page.view()[0] > 2500
    page.press("ArrowLeft")
    assert page.view() == approx((2500, 7500))
    page.press("-")
    assert page.view() == approx(WHOLE)
    page.press(*"w" * 20)
    assert page.view() == approx((4995, 5005))
    page.press("0")
    assert page.view() == WHOLE


def test_buttons(page):
    for button in ("in", "in", "out"):
        page.click_on(f"#zoom-{button}")
    assert page.view() == approx((2500, 7500))
    page.click_on("#zoom-all")
    assert page.view() == WHOLE


def test_double_click_zooms_to_a_span(page):
    page.click(page.place("CPU 0", 3300), count=2)
    assert page.view() == (2850, 3850)


@pytest.mark.parametrize("address", ["from=x", "from=9&to=3", "to=Infinity"])
def test_a_senseless_address_changes_nothing(page, address):
    page.show(10, 50)
    page.script("location.hash = arguments[0]", address)
    page.settle()
    assert page.view() == (10, 50)


def test_fills_a_larger_window_without_an_animation_frame(open_trace):
    page = open_trace(Trace(cpus=40, end=1000))
    assert "CPU 39" not in page.row_names()
    page.script(
        """window.requestAnimationFrame = () => {};
        app.style.height = "2000px";
        dispatchEvent(new Event("resize"));"""
    )
    wait_until(lambda: page.script("return plot.ariaBusy") == "false")
    assert page.kind_at("CPU 39", 500) == "Idle"


def test_scrolls_through_many_cpus_and_threads(open_trace):
    trace = Trace(cpus=256, end=1000)
    for tid in range(1, 10_001):
        trace.thread(tid, f"t{tid}", cpu=255 if tid == 5000 else None)
    page = open_trace(trace)
    assert page.row_names()[0] == "CPU 0"
    assert page.tiles_read() == len(page.row_names()) < 30

    page.wheel(page.place("CPU 3", 500), dy=10**5, shift=True)
    assert page.row_names()[-2:] == ["CPU 255", "t5000"]
    assert page.kind_at("t5000", 500) == "User"

    page.click_on(".section", "Threads that never ran (9,999)")
    page.press("PageDown")
    assert "t10" in page.row_names()
    page.wheel(page.place("t10", 500), dy=10**6, shift=True)
    assert page.hover(page.place("t10000", 500))["Thread"] == "t10000 (10000)"
