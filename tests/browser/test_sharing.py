"""Notes, saved views, the address, copies of the page, pictures and themes."""

import base64
import json
from urllib.parse import urlencode
from xml.etree import ElementTree

import pytest

from browser.page import BAND_HEIGHT, Page, wait_until
from browser.shop import shop
from browser.traces import story
from serving import View
from tracegen import Trace

HOSTILE = '</script><img src=x onerror="alert(1)"> & é漢, 100%'
TITLE_HEIGHT = 28


@pytest.fixture
def page(open_trace):
    return open_trace(story())


def write(page, key, text):
    page.press(key)
    page.type(text)
    page.press("Enter", "Escape")


def notes(page):
    return page.texts("#list-notes .name")


def looks(page):
    page.mouse("mouseMoved", (5, 5))
    shown = page.texts(".row, .section, [aria-selected=true], .tab:not([hidden]) h2")
    return page.view(), shown, page.script("return plot.toDataURL()")


def test_the_address_holds_the_whole_view(page):
    page.press("l")
    page.choose("#sort", "By name")
    page.click_on(".section", "Threads that never ran")
    page.click_on_label("Pin server (4000001) to the top")
    page.show(3000, 8000)
    write(page, "r", "cpu, server, sleeper")
    page.click(page.place("CPU 0", 3300))
    page.drag(page.place("CPU 0", 4000), page.place("CPU 1", 5000), shift=True)
    page.choose("#size", "Compact rows")
    before = looks(page)
    address = page.address("theme", "sort", "unfold", "pin", "sel", "measure", "filter", "size")
    page.reopen(urlencode(address))
    assert looks(page) == before
    assert page.row_names() == ["server", "CPU 0", "CPU 1", "CPU 2", "sleeper"]


def test_the_address_holds_how_far_the_rows_are_scrolled(open_trace):
    page = open_trace(Trace(cpus=60, end=1000))
    page.press("PageDown")
    names = page.row_names()
    page.reopen(page.link())
    assert page.row_names() == names and "CPU 0" not in names


def test_a_note_travels_by_link_and_leads_to_its_span(page):
    page.click(page.place("CPU 0", 3300))
    write(page, "e", HOSTILE)
    page.press("Escape")
    write(page, "e", "on the whole")
    page.reopen(page.link())
    assert notes(page) == [HOSTILE, "on the whole"]
    assert "on the whole" in page.captions()
    assert page.script("return document.images.length") == 0
    page.click_on("#list-notes .name")
    assert page.view() == (2850, 3850)

    page.click_on_label('Delete "on the whole"')
    page.reopen(page.link())
    assert notes(page) == [HOSTILE]


def test_following_a_link_keeps_one_s_own_notes(page):
    write(page, "e", "mine")
    theirs = {"from": 100, "to": 900, "notes": json.dumps([["100,200", "theirs"]])}
    page.script("location.hash = arguments[0]", urlencode(theirs))
    wait_until(lambda: page.view() == (100, 900))
    assert notes(page) == ["mine", "theirs"]


def test_a_saved_view_brings_back_time_and_rows(page):
    page.show(3000, 4000)
    page.click_on(".section", "CPUs")
    write(page, "v", "the fault")
    page.click_on(".section", "CPUs")
    page.press("0")
    page.reopen(page.link())
    assert page.row_names()[0] == "CPU 0"
    page.click_on("#list-views .name", "the fault")
    assert (page.view(), page.row_names()[0]) == ((3000, 4000), "client")
    assert page.kind_at("client", 3550) == "Fault"


def test_a_copy_of_the_page_opens_with_its_view_and_notes(page, tmp_path):
    page.show(3000, 4000)
    for generation, text in enumerate([HOSTILE, "from the copy"]):
        write(page, "e", text)
        before = looks(page)
        page.reopen(path=page.download("Save a copy", tmp_path / f"copy{generation}"))
        assert looks(page) == before
    assert notes(page) == [HOSTILE, "from the copy"]
    assert page.requests() == [page.path.as_uri()]
    page.reopen("from=0&to=500")
    assert (page.view(), len(notes(page))) == ((0, 500), 2)


def test_the_link_is_copied(page):
    rights = {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}
    page.driver.execute_cdp_cmd("Browser.grantPermissions", rights)
    page.show(3000, 4000)
    page.press("x")
    page.click_on("#copy-link")
    wait_until(lambda: page.texts("#share-outcome") != [""])
    copied = page.script("return navigator.clipboard.readText()")
    assert copied == f"{page.path.as_uri()}#from=3000&to=4000"


def test_a_served_page_gives_pictures_but_no_copy_of_itself(driver, tmp_path):
    with View(story().write(tmp_path / "run.trace")) as view:
        page = Page(driver, view)
        page.wait_for_message()
        assert page.download("Save as PNG", tmp_path / "saved").read_bytes().startswith(b"\x89PNG")
        assert page.script("return document.getElementById('save-page').disabled")
        assert "kutrace html" in page.texts("#about-copy")[0]


def colors_in_picture(page, path, places):
    """At places in the window. The picture is drawn as wide as the page's rows."""
    kind = {".png": "png", ".svg": "svg+xml"}[path.suffix]
    plot = page.box("#plot")
    return page.driver.execute_async_script(
        """const [source, width, places, done] = arguments, image = new Image();
        image.onerror = () => done("it is no picture");
        image.onload = () => {
            const copy = new OffscreenCanvas(image.width, image.height)
                .getContext("2d", {willReadFrequently: true});
            const scale = image.width / width;
            copy.drawImage(image, 0, 0);
            done(places.map(([x, y]) => copy.getImageData(x * scale, y * scale, 1, 1).data)
                .map(data => `rgb(${data.slice(0, 3).join(", ")})`));
        };
        image.src = source;""",
        f"data:image/{kind};base64,{base64.b64encode(path.read_bytes()).decode()}",
        plot["right"] + 12,
        [(x, round(y - plot["top"]) + TITLE_HEIGHT) for x, y in places],
    )


def svg_texts(path):
    return [text.text for text in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize("kind", ["PNG", "SVG"])
def test_a_picture_has_the_spans_in_their_colours(page, tmp_path, kind):
    write(page, "e", "<b>&\ufffe")
    path = page.download(f"Save as {kind}", tmp_path / "saved")
    assert path.name == f"run0.{kind.lower()}"
    spans = {
        ("CPU 0", 3550): "Fault",
        ("CPU 0", 4600): "System call",
        ("CPU 1", 500): "Idle",
        ("server", 5000): "User",
        ("kworker", 7000): "Runnable",
    }
    places = [(page.x_of(ns), page.band_top(row) + BAND_HEIGHT - 2) for row, ns in spans]
    legend = page.swatches("#legend")
    assert colors_in_picture(page, path, places) == [legend[name] for name in spans.values()]
    if kind == "SVG":
        assert {"CPU 0", "client 20", "half way", "write", "Fault", "<b>&\ufffd"} < set(
            svg_texts(path)
        )
        assert b"<image" not in path.read_bytes()


def test_a_picture_has_arrows_and_the_critical_path(open_trace, tmp_path):
    page = open_trace(shop())
    page.reopen("path=0&q=read&measure=1000,9000,c0")
    path = page.download("Save as SVG", tmp_path / "saved")
    assert set(page.captions()) - {""} <= set(svg_texts(path))
    plot = page.box("#plot")
    left, top = int(plot["left"]), int(plot["top"])
    places = [(x, top + y) for x in range(left + 7, left + 1100, 23) for y in range(70, 400, 11)]
    shown = page.pixels(left, top, 1100, 400)
    drawn = colors_in_picture(page, path, places)
    same = [
        shown[(y - top) * 1100 + x - left] == color
        for (x, y), color in zip(places, drawn, strict=True)
    ]
    # Text, slanted lines and shades may round otherwise.
    assert sum(same) > 0.9 * len(same)


def test_the_theme_follows_the_system_until_it_is_switched(page):
    def system(scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        page.settle()

    def is_dark():
        (paper,) = page.pixels(page.x_of(150), page.box("#plot")["bottom"] - 5)
        assert paper == page.script("return getComputedStyle(document.body).backgroundColor")
        assert page.kind_at("CPU 1", 500) == "Idle" and page.kind_at("CPU 0", 3550) == "Fault"
        return int(paper[4:].split(",")[0]) < 128

    try:
        assert not is_dark()
        system("dark")
        wait_until(lambda: page.texts("#switch-theme") == ["Light"])
        page.settle()
        assert is_dark()
        page.click_on("#switch-theme")
        assert not is_dark()
        page.reopen(page.link())
        assert not is_dark()
    finally:
        system("")
