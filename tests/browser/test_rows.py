"""Rows fold, pin, sort and filter, and each still shows its own spans."""

import pytest

from browser.page import wait_until
from browser.shop import shop
from browser.traces import story
from tracegen import READ, Trace

CPUS = ["CPU 0", "CPU 1", "CPU 2"]


@pytest.fixture
def page(open_trace):
    return open_trace(story())


def filter_by(page, text):
    page.press("r", "Backspace")
    page.type(text)
    page.press("Enter")


def shifts():
    """Three threads of "web" run in turn, for 1, 2 and 3 us, and then "cron" for 4 us."""
    trace = Trace(cpus=1, end=10_000)
    trace.thread(10, "web", cpu=0, pid=10)
    for tid, name, pid, start in ((11, "io", 10, 1000), (12, "gc", 10, 3000), (5, "cron", 5, 6000)):
        trace.thread(tid, name, pid=pid)
        trace.cpu(0).wakeup(start - 20, tid).schedule(
            start - 10, start, start + 10, tid, blocked=True
        )
    return trace


def test_threads_come_under_their_process(open_trace):
    page = open_trace(shifts())
    assert page.row_names() == ["CPU 0", "web", "gc", "io", "web", "cron"]
    assert page.texts(".group .busy") == ["60%"]
    assert [page.kind_at("io", ns) == "User" for ns in (500, 2000, 4000)] == [False, True, False]

    page.click_on(".group .face")
    assert page.row_names() == ["CPU 0", "web", "cron"]
    working = ["User" in page.kinds_in_column("web", ns) for ns in (500, 2000, 4000, 8000)]
    assert working == [True, True, True, False]

    page.choose("#group", "Single threads")
    assert page.row_names() == ["CPU 0", "cron", "gc", "io", "web"]


def test_sorts(page):
    page.choose("#sort", "By name")
    assert page.row_names() == [*CPUS, "client", "kworker", "server"]
    assert page.kind_at("kworker", 8300) == "Other kernel"
    page.choose("#sort", "By number")
    assert page.texts(".tid") == ["20", "40", "4000001"]


def test_the_busiest_cpu_can_come_first(open_trace):
    trace = Trace(cpus=3, end=1000)
    trace.thread(1, "spin", cpu=2)
    page = open_trace(trace)
    page.choose("#sort", "Busiest overall")
    assert page.row_names() == ["CPU 2", "CPU 0", "CPU 1", "spin"]


def test_threads_can_be_sorted_by_their_work_in_view(open_trace):
    page = open_trace(shifts())
    page.choose("#sort", "Busiest in view")
    for view, tids in (
        ((0, 1500), ["10", "11", "12", "5"]),
        ((5500, 9000), ["5", "12", "11", "10"]),
    ):
        page.show(*view)
        wait_until(lambda tids=tids: page.texts(".tid") == tids)


def test_filters(page):
    for text, names in {
        "SERV": ["server"],
        "cpu 1, 40": ["CPU 1", "kworker"],
        "sleep": ["sleeper"],
        ".*(": [],
        ",": [*CPUS, "client", "server", "kworker"],
    }.items():
        filter_by(page, text)
        assert page.row_names() == names
        assert page.script("return document.getElementById('no-rows').hidden") == bool(names)
    filter_by(page, "server")
    assert page.hover(page.place("server", 7200))["title"] == "read"


def test_a_filter_keeps_a_whole_process_or_the_threads_that_match(open_trace):
    page = open_trace(shifts())
    filter_by(page, "web")
    assert page.row_names() == ["web", "gc", "io", "web"]
    filter_by(page, "gc")
    assert page.row_names() == ["web", "gc"]


@pytest.mark.parametrize(("size", "height"), [("Compact rows", 13), ("Tiny rows", 3)])
def test_lower_rows_show_the_same_spans(page, size, height):
    page.choose("#size", size)
    top, fault = page.box(".row", "CPU 0")["top"], page.swatches("#legend")["Fault"]
    column = page.pixels(page.x_of(3550), top - 1, height=height + 2)
    assert [color == fault for color in column] == [False, *[True] * height, False]
    assert page.hover((page.x_of(3550), top + 1))["Duration"] == "500 ns"


def test_requests_queues_locks_and_counters_have_their_places(open_trace):
    page = open_trace(shop())
    sections = ["Requests", "CPUs (2)", "Queues (1)", "Locks (1)", "Threads (3)"]
    assert page.texts(".section")[:5] == sections
    assert page.row_names()[:3] == ["Requests", "CPU 0", "Frequency"]
    page.click_on_label("Fold or unfold CPU 0")
    assert page.row_names()[:5] == ["Requests", "CPU 0", "CPU 1", "jobs", "table"]
    filter_by(page, "table")
    assert page.row_names() == ["table"]
    assert page.hover(page.place("table", 3000))["Duration"] == "6.000 µs"
    filter_by(page, "shop.service")
    assert page.texts(".tid") == ["12", "11"]


def crowd():
    """Of 10,000 threads in 100 processes, "t5000" alone runs, on the last of 256 CPUs."""
    trace = Trace(cpus=256, end=1000)
    for tid in range(1, 10_001):
        trace.thread(tid, f"t{tid}", cpu=255 if tid == 5000 else None, pid=tid - (tid - 1) % 100)
    trace.cpu(255).call(400, READ).ret(600)
    return trace


def test_256_cpus_and_10000_threads(open_trace):
    page = open_trace(crowd())
    assert page.row_names() == [*(f"CPUs {n}–{n + 15}" for n in range(0, 256, 16)), "t5000"]
    assert "System call" in page.kinds_in_column("CPUs 240", 500)
    assert "System call" not in page.kinds_in_column("CPUs 224", 500)
    # A stretched copy of the band as it was would not tell these apart.
    page.show(395, 405)
    assert ["User" in page.kinds_in_column("CPUs 240", ns) for ns in (399.9, 400.1)] == [
        True,
        False,
    ]
    page.press("0")

    page.click_on(".group .face", shift=True)
    assert page.row_names()[:3] == ["CPUs 0–15", "CPU 0", "CPU 1"]
    page.wheel(page.place("CPU 3", 500), dy=10**5, shift=True)
    assert page.row_names()[-2:] == ["CPU 255", "t5000"]
    assert page.kind_at("CPU 255", 500) == "System call"

    page.choose("#group", "Single threads")
    page.click_on(".section", "Threads that never ran (9,999)")
    page.press("]", "]")
    page.press("PageDown")
    page.wheel((600, 400), dy=10**6, shift=True)
    assert page.hover(page.place("t10000", 500))["Thread"] == "t10000 (10000)"
    assert len(page.row_names()) < 40 and page.tiles_read() < 500

    filter_by(page, "t777,cpu 25")
    assert page.row_names()[:3] == ["CPUs 16–31", "CPU 25", "t777"]


def test_a_large_process_draws_the_threads_that_work_in_view(open_trace):
    trace = Trace(cpus=1, end=50_000)
    for tid in range(1, 51):
        trace.thread(tid, "pool", cpu=0 if tid == 1 else None, pid=1)
    for tid in range(2, 51):
        start = 1000 * (tid - 1) + 600 * (tid == 50)
        trace.cpu(0).wakeup(start - 20, tid).schedule(
            start - 9, start, start + 9, tid, blocked=True
        )
    trace.cpu(0).call(49_700, READ).ret(49_900)
    page = open_trace(trace)
    assert page.texts(".group .aside") == ["· 32 of 50"]
    page.show(49_000, 50_000)
    wait_until(lambda: "System call" in page.kinds_in_column("pool", 49_800))


def test_a_pinned_row_stays_while_the_rest_scroll(open_trace):
    trace = Trace(cpus=60, end=1000)
    trace.thread(1, "spin", cpu=3)
    trace.cpu(3).call(400, READ).ret(600)
    page = open_trace(trace)
    page.click_on_label("Pin CPU 3 to the top")
    assert page.row_names()[:5] == ["CPU 3", "CPU 0", "CPU 1", "CPU 2", "CPU 4"]
    top = page.band_top("CPU 3")

    for distance in (333, 10**4):
        page.wheel((600, 400), dy=distance, shift=True)
        first, second, *_ = page.row_names()
        assert (first, page.band_top("CPU 3")) == ("CPU 3", top) and second != "CPU 0"
        assert page.kind_at("CPU 3", 590) == "System call"
        assert page.hover(page.place("CPU 3", 500))["title"] == "read"
        assert page.hover(page.place(second, 500))["CPU"] == second.split()[1]
    assert page.row_names()[-1] == "spin"

    page.click_on_label("Pin CPU 3 to the top")
    assert "CPU 3" not in page.row_names()
