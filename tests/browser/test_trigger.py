"""Pages of snapshots, and of parts of a trace."""

import pytest

from browser import traces
from browser.page import wait_until
from tools import run, summary

MS = 10**6


def small():
    return traces.stall(cpus=40, milliseconds=20, stall_ms=4, calls_per_ms=2)


def test_a_page_opens_on_its_trigger_and_goes_back_to_it(open_trace):
    page = open_trace(small())
    (banner,) = page.texts("#trigger-text")
    assert banner.startswith("redis-server (99) waited 4 ms for a CPU")
    assert page.texts("#notes li") == []
    for go_back in (lambda: page.click_on("#zoom-trigger"), lambda: page.press("t"), None):
        assert page.view() == (9 * MS, 15 * MS)
        assert page.texts(".triggered .name") == ["redis-server"]
        assert page.row_names()[:3] == ["redis-server", "CPU 39", "CPU 0"]
        if go_back:
            page.press("0")
            page.script("scroller.scrollTop = 2000")
            wait_until(lambda: "redis-server" not in page.row_names())
            go_back()


def test_only_the_trigger_s_interval_is_shaded(open_trace):
    page = open_trace(small())
    axis = page.box("#plot")["top"] + 1
    before, inside, after = (page.pixels(page.x_of(ms * MS), axis) for ms in (9.5, 12.3, 14.5))
    assert before == after == ["rgb(255, 255, 255)"] != inside
    assert page.hover(page.place("redis-server", 12 * MS))["title"] == "runnable"


def test_an_instant_shows_even_a_thread_that_never_ran(open_trace):
    trace = traces.story()
    trace.cpu(0).oom_kill(9000, traces.SLEEPER)
    trace.trigger = (9000, 9000, traces.SLEEPER, b"</script><b>\xff\n")
    page = open_trace(trace)
    assert page.texts("#trigger-text")[0].startswith("</script><b>\\xff\\x0a")
    assert page.view() == (8500, 9500)
    assert page.row_names()[:2] == ["sleeper", "CPU 0"]
    assert page.hover_on_mark(9000)["title"].endswith("OOM kill of sleeper, thread 30")


def test_a_page_without_a_trigger_has_no_banner(open_trace):
    page = open_trace(traces.story())
    page.press("t")
    assert page.box("#trigger")["height"] == 0
    assert page.view() == (0, 10_000)


def test_from_and_to_show_a_part(open_trace, tmp_path):
    page = open_trace(small(), "--from=11ms", "--to=-4ms")
    assert page.facts("#facts")["Duration"] == "5.00 ms"
    (note,) = page.texts("#notes li")
    assert "is a cut" in note and str(tmp_path / "run0.trace") in note
    assert "its first 1.00 ms came before this page" in page.texts("#trigger-text")[0]


def test_a_small_snapshot_is_shown_whole(open_trace):
    page = open_trace(small(), "--around-trigger")
    assert (page.facts("#facts")["Duration"], page.texts("#notes li")) == ("20.0 ms", [])


def test_128_busy_cpus_are_cut_to_the_budget(open_trace, tmp_path):
    trace = traces.stall(cpus=128, milliseconds=30, stall_ms=4, calls_per_ms=500)
    page = open_trace(trace, "--around-trigger")
    events = int(page.facts("#facts")["Events"].replace(",", ""))
    assert 2_800_000 < events < 3_200_000 < summary(tmp_path / "run0.trace")["events"]
    assert page.path.stat().st_size < 16 << 20
    assert "is a cut" in page.texts("#notes li")[0]
    assert "this page" not in page.texts("#trigger-text")[0]
    begin, end = page.view()
    assert end - begin == 6 * MS
    wait = page.hover(page.place("redis-server", (begin + end) / 2))
    assert wait["title"] == "runnable" and wait["Duration"].startswith("4.000")


@pytest.mark.parametrize(
    ("options", "status", "says"),
    [([], 1, b"has no trigger"), (["--from=1us"], 2, b"chooses its own")],
)
def test_around_trigger_says_what_is_wrong(tmp_path, options, status, says):
    path = traces.story().write(tmp_path / "run.trace")
    assert says in run("kutrace", "html", "--around-trigger", path, *options, status=status).stderr
    assert not path.with_suffix(".html").exists()
