"""Pan, zoom, scroll and select, by pointer and by keys."""

from urllib.parse import parse_qsl

import pytest
from pytest import approx

from browser.page import BAND_HEIGHT, wait_until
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


def test_a_held_key_moves_in_small_steps(page):
    page.press(*"w" * 5, autoRepeat=True)
    assert page.view() == approx((2500, 7500))


def test_a_touchpad_s_pinch_zooms(page):
    page.wheel(page.place("CPU 0", 5000), dy=-200 / 3, control=True)
    assert page.view() == approx((2500, 7500), abs=PIXEL_NS)


def test_two_fingers_zoom(page):
    def touch(kind, *places):
        points = [{"x": x, "y": y, "id": i} for i, (x, y) in enumerate(places)]
        event = {"type": kind, "touchPoints": points}
        page.driver.execute_cdp_cmd("Input.dispatchTouchEvent", event)
        page.settle()

    still, start, end = (page.place("CPU 0", ns) for ns in (2000, 4000, 6000))
    touch("touchStart", still, start)
    touch("touchMove", still, end)
    touch("touchEnd")
    assert page.view() == approx((1000, 6000), abs=3 * PIXEL_NS)


def on_minimap(page, time_ns):
    box = page.box("#minimap")
    return box["left"] + box["width"] * time_ns / WHOLE[1], box["top"] + 15


def test_the_minimap_picks_and_moves_the_view(page):
    page.drag(on_minimap(page, 2000), on_minimap(page, 3000))
    assert page.view() == approx((2000, 3000), abs=PIXEL_NS)
    page.drag(on_minimap(page, 2500), on_minimap(page, 3500))
    assert page.view() == approx((3000, 4000), abs=2 * PIXEL_NS)
    assert page.kind_at("CPU 0", 3300) == "Fault"
    page.click(on_minimap(page, 8000))
    assert page.view() == approx((7500, 8500), abs=2 * PIXEL_NS)


def test_the_minimap_shows_how_many_cpus_work(page):
    def height(time_ns):
        return page.script(
            """const x = minimap.width * arguments[0];
            const {data} = minimap.getContext("2d").getImageData(x, 0, 1, minimap.height - 2);
            const column = [...new Uint32Array(data.buffer)].reverse();
            return 2 + column.findIndex(pixel => pixel !== column[0]);""",
            time_ns / WHOLE[1],
        )

    one, two, one_again = height(1200), height(5000), height(9500)
    assert two > 20 and one == one_again == approx(two / 2, abs=1)


def selected(page):
    start, end, _ = dict(parse_qsl(page.link()))["sel"].split(",")
    return int(start), int(end)


def test_a_click_selects_and_keys_step_through_the_spans(page):
    below = (page.x_of(3300), page.band_top("CPU 0") + BAND_HEIGHT + 2)
    before = page.pixels(*below)
    page.click(page.place("CPU 0", 3300))
    assert selected(page) == (3100, 3600)
    assert page.pixels(*below) != before
    page.press(".")
    assert selected(page) == (3600, 4100)
    page.press(",")
    page.press(",")
    assert selected(page) == (2000, 3100)
    page.press("f")
    assert page.view() == approx((1450, 3650))
    page.press("Escape", "0")
    assert "sel=" not in page.link()
    page.mouse("mouseMoved", (5, 5))
    assert page.pixels(*below) == before


def test_a_drag_selects_nothing(page):
    page.drag(page.place("CPU 0", 4500), page.place("CPU 0", 5500))
    assert "sel=" not in page.link()


def test_help_lists_the_keys_and_holds_them_back(page):
    page.press("?")
    assert page.facts("#keys")["W+="] == "Zoom in"
    page.press("w")
    assert page.view() == WHOLE
    page.press("?")
    assert not page.script("return help.open")
    page.press("w")
    assert page.view() != WHOLE


def test_the_panel_opens_resizes_and_closes(page):
    full = page.box("#plot")["height"]
    page.click_on("#show-notes")
    opened = page.box("#plot")["height"]
    grip = page.box("#grip")
    middle = grip["top"] + grip["height"] / 2
    page.drag((300, middle), (300, middle - 50))
    assert page.box("#plot")["height"] == approx(opened - 50, abs=1) and opened < full
    page.press("ArrowDown")
    assert page.box("#plot")["height"] == approx(opened - 20, abs=1)
    page.click_on_label("Close the panel")
    assert page.box("#plot")["height"] == full


def test_every_control_has_a_name_and_the_tab_key_reaches_them(page):
    page.click_on("#show-notes")
    tree = page.driver.execute_cdp_cmd("Accessibility.getFullAXTree", {})["nodes"]
    roles = {"button", "combobox", "searchbox", "textbox", "tab", "separator", "application"}
    controls = [node for node in tree if node.get("role", {}).get("value") in roles]
    assert len(controls) > 25 and all(node["name"]["value"] for node in controls)

    page.script(
        """window.reached = [];
        addEventListener("focusin", event => reached.push(event.target.id));
        document.getElementById("show-share").focus();"""
    )
    page.press(*["Tab"] * 45)
    wanted = {"filter", "sort", "zoom-in", "plot", "fold-cpus", "row-c0", "pin-c0", "grip"}
    assert wanted <= set(page.script("return reached"))

    page.script("document.getElementById('fold-cpus').focus()")
    for names in (["client", "server"], ["CPU 0", "CPU 1"]):
        page.press("Enter")
        assert page.row_names()[:2] == names
