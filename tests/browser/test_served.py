"""The page of kutrace view is the page of kutrace html, with its tiles fetched as it needs them."""

from browser.page import Page, wait_until
from browser.traces import PERIOD_NS, calls
from serving import View

CALLS = 60_000
NEAR_THE_END = (CALLS - 10) * PERIOD_NS


def look(page):
    """All the pixels of the CPU's row and a tooltip, in the whole trace and among single calls."""
    seen = []
    for from_ns, to_ns in [(0, CALLS * PERIOD_NS), (NEAR_THE_END, NEAR_THE_END + 500)]:
        page.show(from_ns, to_ns)
        x, y = page.place("CPU 0", from_ns + (to_ns - from_ns) * 0.45)
        seen += [page.hover((x, y)), page.pixels(x - 300, y - 8, 600, 4)]
    return seen


def test_it_shows_what_the_file_does_and_asks_only_its_server(open_trace, driver, tmp_path):
    path = calls(CALLS).write(tmp_path / "calls.trace")
    from_file = open_trace(path)
    expected = look(from_file)
    assert expected[2]["title"] == "read"
    assert from_file.messages() == ["kutrace: ready"]
    with View(path) as view:
        page = Page(driver, view)
        page.wait_for_message()
        assert look(page) == expected
        assert page.messages() == ["kutrace: ready"]
        requests = [url for url in page.requests() if not url.startswith("data:")]
        assert len(requests) > 1 and all(url.startswith(view.url) for url in requests)
        assert page.script("return location.href").startswith(view.url)


def test_a_page_whose_server_has_ended_says_so(driver, tmp_path):
    with View(calls(CALLS * 5).write(tmp_path / "calls.trace")) as view:
        page = Page(driver, view)
        page.wait_for_message()
        page.script("location.hash = 'from=0&to=500'")
        page.settle()
        view.stop()
    page.script("location.hash = arguments[0]", f"from={NEAR_THE_END}&to={NEAR_THE_END + 500}")
    wait_until(lambda: not page.script("return message.hidden"))
    assert page.texts("#message")[0].startswith("kutrace view no longer serves this page.")
