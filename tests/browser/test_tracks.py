"""The rows of intervals, requests, queues and locks, and those that go with a CPU."""

import pytest

import tracegen as t
from browser import tabs
from browser.page import BAND_HEIGHT
from browser.shop import REQUEST, shop_page  # noqa: F401


def height(page, row, time_ns):
    """Of a gauge, in pixels."""
    column = page.pixels(page.x_of(time_ns), page.band_top(row), height=BAND_HEIGHT)
    blank = [int(part) > 240 for part in column[-1][4:-1].split(",")]
    return 0 if all(blank) else column.count(column[-1])


def test_a_request_shows_its_phases(page):
    assert f"#{REQUEST} worker (12): work on GET" in page.captions()
    kinds = [page.kind_at("Requests", ns) for ns in (1000, 3000, 9000)]
    assert kinds == ["Work on a request", "Queued", "Work on a request"]
    assert page.hover(page.place("Requests", 9000)) == {
        "title": "work on GET",
        "Kind": "Work on a request",
        "Thread": "worker (12)",
        "Start": "4.500 µs",
        "Duration": "11.000 µs",
        "Request": f"GET {REQUEST}",
        "Its start": "600 ns",
        "Its duration": "14.900 µs",
    }
    assert page.hover(page.place("Requests", 19_000)) is None


def test_a_marked_interval_lies_under_its_thread(page):
    x, y = page.place("front", 9000)
    assert page.hover((x, y + BAND_HEIGHT)) == {
        "title": "serve",
        "Kind": "Marked",
        "Thread": "front (11)",
        "Start": "400 ns",
        "Duration": "17.600 µs",
    }


def test_a_queue_shows_its_depth_and_who_lay_in_it(page):
    assert [height(page, "jobs", ns) for ns in (1000, 4000, 5000)] == [0, BAND_HEIGHT, 0]
    assert page.hover(page.place("jobs", 4000))["title"] == "1"
    hover = page.hover(page.place("queued", 4000))
    assert [hover[term] for term in ("Request", "Duration", "Put by", "Taken by")] == [
        str(REQUEST),
        "3.000 µs",
        "front (11)",
        "worker (12)",
    ]


def test_a_lock_shows_its_holder_and_who_waited(page):
    holders = [page.hover(page.place("table", ns))["Thread"] for ns in (3000, 9000)]
    assert holders == ["hog (30)", "worker (12)"]
    assert [page.kind_at(row, 6000) for row in ("table", "waiting")] == ["Lock held", "Lock wanted"]
    assert "tablewaited 2.70 µs" in page.texts(".row")
    wait = tabs.details_at(page, "waiting", 6000)
    assert [wait[term] for term in ("Thread", "Held by", "Lock", "Duration")] == [
        "worker (12)",
        "hog (30)",
        "0x7f0012345678",
        "2.700 µs",
    ]
    assert tabs.follow(page, "Go to its holder")["Thread"] == "hog (30)"


def test_a_cpus_frequency_idle_states_steal_and_counters(page):
    ipc = "Instructions per cycle"
    assert [height(page, "Frequency", ns) for ns in (50, 5000, 15_000)] == [0, 5, 20]
    assert [height(page, ipc, ns) for ns in (1200, 1800, 2450)] == [0, 7, 20]
    expected = {
        ("Frequency", 5000): ("1,000 MHz", "100 ns", "9.900 µs"),
        ("Idle state", 5000): ("C6", "3.000 µs", "7.900 µs"),
        ("Idle state", 12_000): ("state 1", "11.500 µs", "4.800 µs"),
        ("Steal", 19_000): ("steal", "18.500 µs", "1.000 µs"),
        (ipc, 2200): ("1.5", "2.000 µs", "500 ns"),
        (ipc, 1800): ("0.5", "1.600 µs", "400 ns"),
        ("Cache misses", 1800): ("10 per µs", "1.600 µs", "400 ns"),
    }
    hovers = {place: page.hover(page.place(*place)) for place in expected}
    assert {at: (h["title"], h["Start"], h["Duration"]) for at, h in hovers.items()} == expected
    assert [page.kind_at("Idle state", ns) for ns in (5000, 12_000)] == ["Deep idle", "Light idle"]
    assert page.hover(page.place(ipc, 5000)) is None
    assert page.hover(page.place("Cache misses", 2200)) is None
    assert tabs.details_at(page, "CPU 0", 1900)[ipc] == "0.5"


def test_nothing_is_said_of_a_cpu_once_its_events_are_off(open_trace):
    trace = t.Trace(cpus=2, end=1000)
    trace.cpu(0).frequency(100, 0, 2000).idle(200, 1)
    trace.cpu(1).classes(600, t.IDLE)
    page = open_trace(trace)
    for row, duration in (("Frequency", "500 ns"), ("Idle state", "400 ns")):
        assert page.hover(page.place(row, 400))["Duration"] == duration
        assert page.hover(page.place(row, 800)) is None


def test_zoomed_out_a_frequency_shows_its_mean_and_a_queue_its_peak(open_trace):
    trace = t.Trace(cpus=1, end=4_000_000)
    trace.thread(7, "app", cpu=0)
    cpu = trace.cpu(0)
    for number, time in enumerate(range(0, trace.end, 200), 1):
        cpu.frequency(time, 0, 4000).request(time + 10, t.ENQUEUE, number, "q")
        if time == 3_000_000:
            cpu.request(time + 12, t.ENQUEUE, 10**6, "q").request(time + 14, t.DEQUEUE, 10**6, "q")
        cpu.request(time + 20, t.DEQUEUE, number, "q").request(time + 30, t.END_REQUEST, number)
        cpu.frequency(time + 50, 0, 1000)
    page = open_trace(trace)
    page.show(0, trace.end)
    assert height(page, "Frequency", 1_000_000) == pytest.approx(BAND_HEIGHT * 1750 / 4000, abs=1)
    mean = page.hover(page.place("Frequency", 1_000_000))["title"]
    assert int(mean.removesuffix(" MHz").replace(",", "")) == pytest.approx(1750, abs=60)
    assert [height(page, "q", ns) for ns in (1_000_000, 3_000_013)] == [10, 20]


def test_overlapping_requests_get_lanes_and_the_rest_are_counted(open_trace):
    trace = t.Trace(cpus=1, end=10_000)
    trace.thread(7, "app", cpu=0)
    for number in range(1, 261):
        trace.cpu(0).request(1000 + number, t.BEGIN, number, "GET")
    for number in range(1, 261):
        trace.cpu(0).request(8000 + number, t.END_REQUEST, number)
    page = open_trace(trace)
    page.show(0, trace.end)
    hover = page.hover(page.place("Requests", 5000))
    assert (hover["Kind"], hover["Request"]) == ("Request unattended", "GET 1")
    assert hover["Its duration"] == "7.000 µs"
    assert page.texts("#notes li")[0].startswith("4 intervals, requests")


def test_a_lock_with_no_name_goes_by_its_address(open_trace):
    trace = t.Trace(cpus=1, end=10_000)
    trace.thread(7, "app", cpu=0)
    trace.cpu(0).lock(1000, t.WAIT, 0xABC).lock(5000, t.ACQUIRE, 0xABC).lock(9000, t.RELEASE, 0xABC)
    captions = set(open_trace(trace).captions())
    assert {"app (7): wait for lock 0xabc", "app (7): holding lock 0xabc"} < captions
