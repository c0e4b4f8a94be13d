"""What the page shows at a place equals the trace's spans there."""

import struct

import pytest

from browser.page import BAND_HEIGHT
from browser.traces import HOSTILE, story
from tracegen import BIRTH, FILLED, NAME_TABLE, READ, Trace


@pytest.fixture
def page(open_trace):
    return open_trace(story())


def test_asks_for_nothing_but_itself(page):
    assert [url for url in page.requests() if not url.startswith("data:")] == [page.path.as_uri()]
    (policy,) = page.script("return [...document.querySelectorAll('meta[http-equiv]')]")
    assert policy.get_attribute("content").startswith("default-src 'none';")


def test_header(page):
    assert page.facts("#facts") == {
        "Host": "testhost",
        "Kernel": "6.12.0",
        "Started": "2023-11-14 22:13:20 UTC",
        "Duration": "10.0 µs",
        "Events": "26",
        "Lost": "0",
    }
    assert page.texts("#notes li") == []


def test_header_shows_losses(open_trace):
    trace = story()
    trace.flags, trace.lost = FILLED, (1200, 0, 34)
    page = open_trace(trace)
    assert page.facts("#facts")["Lost"] == "1,234"
    filled, marks = page.texts("#notes li")
    assert "buffer filled" in filled and "34 marks" in marks


def test_legend_has_a_colour_for_each_kind(page):
    legend = page.swatches("#legend")
    assert {"User", "System call", "Interrupt", "Fault", "Scheduler", "Idle"} < set(legend)
    assert len(set(legend.values())) == len(legend)


def test_rows_put_the_busiest_first_and_fold_those_that_never_ran(page):
    assert page.row_names() == ["CPU 0", "CPU 1", "CPU 2", "client", "server", "kworker"]
    assert page.texts(".tid") == ["20", "4000001", "40"]
    page.click_on(".section", "Threads that never ran (1)")
    assert page.row_names()[-1] == "sleeper"
    assert page.hover(page.place("sleeper", 5000))["title"] == "blocked in read"
    page.click_on(".section", "CPUs")
    assert page.row_names() == ["client", "server", "kworker", "sleeper"]


def test_colours(page):
    expected = {
        ("CPU 0", 500): "User",
        ("CPU 0", 1200): "System call",
        ("CPU 0", 3300): "Fault",
        ("CPU 0", 6200): "Interrupt",
        ("CPU 0", 6800): "Softirq",
        ("CPU 1", 1000): "Idle",
        ("CPU 1", 2850): "Scheduler",
        ("CPU 1", 8300): "Other kernel",
        ("client", 3300): "Fault",
        ("server", 1000): "Blocked",
        ("server", 1600): "Runnable",
        ("server", 3200): "System call",
        ("server", 5000): "User",
        ("server", 8300): "Blocked",
        ("kworker", 8300): "Other kernel",
    }
    assert {place: page.kind_at(*place) for place in expected} == expected
    assert "Offline" in page.kinds_in_column("CPU 2", 9000)


def test_a_gpu_driver_has_its_own_colour_and_names(open_trace, monkeypatch):
    names = {
        (0, 16): "ioctl",
        (6, 1): "nvidia",
        (6, 2): "RM_FREE",
        (7, 9): "UVM deferred release queue",
    }
    for key, name in names.items():
        monkeypatch.setitem(NAME_TABLE, key, name)
    trace = Trace(cpus=1, end=1000)
    trace.thread(7, "worker", cpu=0)
    trace.thread(9, "UVM deferred re", kthread=True)
    cpu = trace.cpu(0).call(100, 16).record(110, 0x348, 0, struct.pack("<4I", 0, 0, 1 << 16 | 2, 0))
    cpu.schedule(280, 300, 320, 9, blocked=True).wakeup(550, 7)
    cpu.schedule(580, 600, 620, 7, blocked=True).ret(800, -5)
    cpu.record(850, 0x34B, 0, struct.pack("<I20s200s", 79, b"0000:3b:00.0", b"fell off"))

    page = open_trace(trace)
    assert page.row_names() == ["CPU 0", "worker", "UVM deferred release queue"]
    assert page.kind_at("worker", 200) == "GPU driver"
    assert page.hover(page.place("worker", 400))["title"] == "blocked in nvidia RM_FREE (gpu)"
    assert page.hover(page.place("worker", 700))["Returns"] == "-5 EIO"
    assert page.hover_on_mark(850)["title"] == "Xid 79 on 0000:3b:00.0: fell off"


def test_lost_time_reads_unknown(open_trace):
    trace = Trace(cpus=2, end=1000)
    trace.missing.add(1)
    page = open_trace(trace)
    assert "Unknown or lost" in page.kinds_in_column("CPU 1", 500)
    assert page.hover(page.place("CPU 1", 500))["title"] == "unknown"


def test_a_cpu_shows_which_thread_runs(page):
    colors = page.swatches(".row")

    def strip_at(time_ns):
        return page.pixels(page.x_of(time_ns), page.band_top("CPU 1") - 3)[0]

    assert len(set(colors.values())) == 3
    assert strip_at(5000) == colors["server"]
    assert strip_at(8850) == colors["kworker"]
    assert strip_at(1000) not in colors.values()


def test_names_are_drawn_where_they_fit(page):
    captions = page.captions()
    assert {"write", "server (4000001)", "blocked in read", "half way", "2 µs"} < set(captions)
    assert "getpid" not in captions
    page.show(8095, 8105)
    assert {"getpid", "8.100 µs"} < set(page.captions())


@pytest.mark.parametrize("row", ["CPU 0", "client"])
def test_hover_on_a_call(page, row):
    assert page.hover(page.place(row, 1200)) == {
        "title": "write",
        "Kind": "System call",
        "Thread": "client (20)",
        "CPU": "0",
        "Start": "1.000 µs",
        "Duration": "1.000 µs",
        "Argument": "5 (0x5, low 16 bits)",
        "Returns": "100000",
    }
    assert page.hover(page.place(row, 4400))["Returns"] == "-9 EBADF"


def test_hover_invents_nothing(page):
    entered_earlier = page.hover(page.place("server", 3200))
    assert (entered_earlier["Argument"], entered_earlier["Returns"]) == ("unknown", "64")
    still_open = page.hover(page.place("server", 7250))
    assert still_open["Argument"].startswith("3 ")
    assert still_open["Returns"] == "after this part of the call"


def test_hover_on_a_wait(page):
    assert page.hover(page.place("server", 2000)) == {
        "title": "runnable",
        "Kind": "Runnable",
        "Thread": "server (4000001)",
        "Start": "1.500 µs",
        "Duration": "1.200 µs",
        "Reason": "waiting for a CPU",
        "Waited for": "CPU 1",
        "Held by": "no thread",
    }
    assert page.hover((5, 5)) is None


def test_times_count_from_the_window_and_stay_exact(open_trace):
    begin, late = 7 * 10**9, 5000 * 10**9
    trace = Trace(cpus=1, begin=begin, end=begin + late + 1000)
    trace.thread(7, "late", cpu=0)
    trace.cpu(0).call(begin + late + 1, READ).ret(begin + late + 4, -(2**31))
    page = open_trace(trace)
    page.show(late - 5, late + 15)
    hover = page.hover(page.place("late", late + 2))
    assert hover["Start"] == "5000.000\u202f000\u202f001 s"
    assert (hover["Duration"], hover["Returns"]) == ("3 ns", "-2147483648")


def test_a_thread_is_drawn_on_each_cpu_and_only_while_it_lives(open_trace):
    trace = Trace(cpus=2, end=1000)
    trace.thread(1, "parent", cpu=0)
    trace.cpu(0).task(200, BIRTH, 2, "child").wakeup(210, 2)
    trace.cpu(1).schedule(280, 300, 320, 2).ret(330).schedule(480, 500, 520, 0)
    trace.cpu(0).schedule(580, 600, 620, 2).schedule(780, 800, 820, 1, dead=True)
    page = open_trace(trace)
    hovers = [page.hover(page.place("child", time)) for time in (100, 400, 700, 900)]
    assert [hover and hover["CPU"] for hover in hovers] == [None, "1", "0", None]
    assert [text for text in page.captions() if text in ("not started", "exited")] == [
        "not started",
        "exited",
    ]


def has_arrow_at(page, x, y):
    """Looks for dark ink; the places tried are pale without it."""
    colors = page.pixels(x - 2, y - 2, 5, 5)
    return any(max(map(int, color[4:-1].split(","))) < 150 for color in colors)


def test_arrows_lead_from_a_wakeup_to_the_start(page):
    def has_arrow(start, end):
        (x0, y0), (x1, y1) = page.place(*start), page.place(*end)
        y = page.band_top(start[0]) + BAND_HEIGHT + 1
        return has_arrow_at(page, int(x0 + (x1 - x0) * (y - y0) / (y1 - y0)), y)

    assert has_arrow(("CPU 0", 1500), ("CPU 1", 2700))
    assert has_arrow(("client", 1500), ("server", 2700))
    assert has_arrow(("CPU 0", 6300), ("CPU 1", 7700))
    # The timer woke it, not the thread that the timer interrupted.
    assert not has_arrow(("client", 6300), ("kworker", 7700))
    assert page.texts("#arrows-status")[0].endswith(": 2 in view")


@pytest.mark.parametrize("blocks", [True, False])
def test_a_wakeup_of_a_running_thread_counts_only_if_it_then_blocks(open_trace, blocks):
    trace = Trace(cpus=2, end=1000)
    trace.thread(1, "waker", cpu=0)
    trace.thread(2, "woken", cpu=1)
    trace.cpu(0).wakeup(290, 2)
    trace.cpu(1).schedule(280, 300, 320, 0, blocked=blocks).schedule(680, 700, 720, 2)
    (status,) = open_trace(trace).texts("#arrows-status")
    assert status.endswith(": 1 in view" if blocks else "No wakeups in view")


def test_the_arrow_starts_at_the_wakeup_that_ended_the_wait(open_trace):
    trace = Trace(cpus=2, end=1000)
    trace.thread(1, "waker", cpu=0)
    trace.thread(2, "woken", cpu=1)
    trace.cpu(0).wakeup(100, 2).wakeup(500, 2).wakeup(600, 2)
    trace.cpu(1).schedule(280, 300, 320, 0, blocked=True).schedule(680, 700, 720, 2)
    page = open_trace(trace)
    for time_ns, status in ((100, "No wakeups"), (500, "Arrows"), (600, "No wakeups")):
        page.show(time_ns - 10, time_ns + 10)
        assert page.texts("#arrows-status")[0].startswith(status)


def test_no_arrow_crosses_time_in_which_the_thread_may_have_run(open_trace):
    trace = story()
    trace.offline, trace.missing = set(), {2}
    assert open_trace(trace).texts("#arrows-status") == ["No wakeups in view"]


def test_mark(page):
    assert page.hover_on_mark(5250) == {
        "title": "half way",
        "Kind": "Mark",
        "Thread": "client (20)",
        "CPU": "0",
        "Time": "5.250 µs",
    }
    assert page.hover_on_mark(5000) is None


@pytest.mark.parametrize(
    ("count", "caption"), [(3, "mark 0 +2"), (120_000, "About 120,000 marks: zoom in to read")]
)
def test_crowded_marks_are_counted_until_there_is_room(open_trace, count, caption):
    trace = Trace(cpus=1, end=10**7)
    for i in range(count):
        trace.cpu(0).mark(1000 + 10 * i, f"mark {i}")
    page = open_trace(trace)
    assert caption in page.captions()
    last_ns = 1000 + 10 * (count - 1)
    page.show(last_ns - 15, last_ns + 15)
    assert page.hover_on_mark(last_ns)["title"] == f"mark {count - 1}"


def test_names_and_marks_stay_text(open_trace):
    trace = Trace(cpus=len(HOSTILE), end=1000, host=b"<b>\xff")
    for cpu, name in enumerate(HOSTILE):
        trace.thread(cpu + 1, name, cpu=cpu)
        trace.cpu(cpu).mark(100 + 180 * cpu, name)
    page = open_trace(trace)
    assert page.facts("#facts")["Host"] == "<b>\\xff"
    assert page.row_names()[len(HOSTILE) :] == list(HOSTILE.values())
    for cpu, text in enumerate(HOSTILE.values()):
        assert page.hover(page.place(f"CPU {cpu}", 50))["Thread"] == f"{text} ({cpu + 1})"
        assert page.hover_on_mark(100 + 180 * cpu)["title"] == text
        assert page.texts("b") == []
