"""One request, found by its id, as a row of its own."""

import pytest

import tracegen as t
from browser import tabs
from browser.page import wait_until
from browser.shop import REQUEST, shop_page  # noqa: F401

COUNT, REUSED = 3000, 5


def start_of(number):
    return 1000 * number


@pytest.fixture
def busy(open_trace):
    """Two lanes of several tiles. Each request takes 1.5 us, and the last reuses an id."""
    trace = t.Trace(cpus=1, end=start_of(COUNT + 3))
    trace.thread(7, "app", cpu=0)
    ids = [*range(1, COUNT), REUSED]
    cpu = trace.cpu(0).mark(100, "step#9999")
    for number, (before, own) in enumerate(zip([None, *ids], [*ids, None], strict=True), 1):
        if own:
            cpu.request(start_of(number), t.BEGIN, own, "GET")
        if before:
            cpu.request(start_of(number) + 500, t.END_REQUEST, before)
    return open_trace(trace)


def wait_for_requests(page, *ids):
    names = [f"Request #{each}" for each in ids]
    wait_until(lambda: [name for name in page.row_names() if "#" in name] == names)
    page.settle()


def search(page, text):
    page.press("Escape", "/")
    page.type(text)
    page.press("Enter")
    tabs.settle(page, "search")
    return page.texts("#search-summary")[0]


def test_the_filter_shows_a_request_alone(busy):
    busy.press("r")
    busy.type("#2500")
    wait_for_requests(busy, 2500)
    assert busy.row_names() == ["Request #2500"]
    start = start_of(2500)
    assert busy.view() == (start - 750, start + 2250)
    busy.show(start - 3000, start + 4000)
    hovers = [busy.hover(busy.place("Request #", start + ns)) for ns in (-1000, 700, 2700)]
    assert [hover and hover["Request"] for hover in hovers] == [None, "GET 2500", None]
    drawn = [busy.kind_at("Request #", start + ns) for ns in (-1000, 700, 2700)]
    assert [kind == "Work on a request" for kind in drawn] == [False, True, False]

    busy.press("r")
    busy.type("#77777")
    wait_until(lambda: not busy.script("return document.getElementById('no-rows').hidden"))
    wait_for_requests(busy)


def test_search_steps_through_the_requests_with_an_id(busy):
    assert search(busy, f"#{REUSED}") == "2 requests, 3.000 µs in all"
    for number in (REUSED, COUNT, REUSED):
        assert busy.view() == (start_of(number) - 750, start_of(number) + 2250)
        wait_for_requests(busy, REUSED)
        tabs.press(busy, "search", "Next")
    assert search(busy, "#9999").startswith("1 hit")
    assert "no request with that id" in search(busy, "#77777")


def test_a_pinned_request_stays_and_is_in_the_link(busy):
    search(busy, "#11")
    busy.click_on_label("Pin Request #11 to the top")
    search(busy, "#12")
    search(busy, "#13")
    wait_for_requests(busy, 11, 13)
    busy.reopen(busy.link())
    wait_for_requests(busy, 11, 13)
    assert busy.texts(".row:has(.pin[aria-pressed=true]) .name") == ["Request #11"]
    busy.reopen("requests=r.1.99.0.5,r.1.0.5.5,r.x,r.1.0.0.99999999999999999999")
    wait_for_requests(busy)


@pytest.mark.parametrize("tab", ["details", "findings"])
def test_a_tab_pins_its_request(page, tab):
    if tab == "details":
        tabs.details_at(page, "queued", 4000)
    else:
        tabs.open_tab(page, tab)
        tabs.press(page, tab, "GET")
    tabs.press(page, tab, "Pin this request")
    wait_for_requests(page, REQUEST)
    assert page.texts(".row:has(.pin[aria-pressed=true])") == [f"Request #{REQUEST}14.9 µs"]
    assert page.hover(page.place("Request #", 3000))["Kind"] == "Queued"
