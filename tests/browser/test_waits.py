"""Why each thread waited, and what a click on a span tells and leads to."""

import gpugen
import tracegen as t
from browser import tabs
from browser.gpu_traces import US, kernel_side, trainer
from browser.shop import shop_page  # noqa: F401
from browser.traces import story
from stackgen import Stacks


def test_each_reason_has_its_colour_and_its_words(page):
    expected = {
        ("front", 9000): "Pipe, network or child",
        ("worker", 900): "Blocked",
        ("worker", 3000): "Runnable",
        ("worker", 6000): "Lock or futex",
        ("worker", 8100): "Fault",
        ("worker", 8500): "Memory stall",
        ("worker", 12_000): "Disk or memory",
        ("worker", 14_700): "Memory stall",
        ("worker", 18_500): "Throttled",
        ("worker", 19_200): "Runnable",
    }
    assert {place: page.kind_at(*place) for place in expected} == expected
    titles = [page.hover(page.place("worker", ns))["title"] for ns in (8500, 9000, 14_700)]
    assert titles == ["direct reclaim", "compaction", "major page_fault"]
    assert "blocked in read (pipe)" in page.captions()

    def facts(row, time_ns, *terms):
        hover = page.hover(page.place(row, time_ns))
        return [hover.get(term) for term in terms]

    assert facts("front", 9000, "Reason", "Woken by") == ["a pipe", "worker (12) in write"]
    assert facts("worker", 900, "Reason", "Woken by") == ["unknown", "front (11) in write"]
    assert facts("worker", 3000, "Waited for", "Held by") == ["CPU 1", "hog (30)"]
    assert facts("worker", 12_000, "Woken by") == ["irq 4 ttyS0 on CPU 1"]
    assert facts("worker", 18_500, "Duration", "Held by") == ["1.600 µs", None]
    assert facts("hog", 12_000, "Woken by") == ["not within the trace"]


def test_a_timer_wakes_and_several_threads_hold_the_cpu(open_trace):
    trace = t.Trace(cpus=1, end=10_000)
    trace.thread(1, "brief", cpu=0)
    trace.thread(2, "long", state=t.RUNNABLE)
    trace.thread(3, "sleeper", call=t.READ)
    cpu = trace.cpu(0).irq(1900, user=True).wakeup(2000, 3, level=2, timer=True)
    cpu.irq_exit(2100, user=True).schedule(2900, 3000, 3100, 2).schedule(7900, 8000, 8100, 3)
    page = open_trace(trace)
    asleep = page.hover(page.place("sleeper", 1000))
    assert (asleep["Kind"], asleep["Woken by"]) == ("Sleep or poll", "a timer on CPU 0")
    waiting = page.hover(page.place("sleeper", 2500))
    assert (waiting["Duration"], waiting["Held by"]) == ("6.000 µs", "long (2), among others")


def test_inferred_time_is_hatched_and_measured_time_is_not(open_trace):
    trace = t.Trace(cpus=1, end=1000)
    trace.thread(1, "known", cpu=0)
    trace.cpu(0).schedule(480, 500, 520, 2)
    page = open_trace(trace)
    assert page.hover(page.place("unknown", 400))["Kind"] == "Inferred"

    def colours(row, time_ns):
        return len(set(page.pixels(page.x_of(time_ns), page.band_top(row), width=8)))

    assert [colours("unknown", 200), colours("known", 800)] == [2, 1]


def test_details_of_a_call_that_blocks(page):
    assert tabs.details_at(page, "front", 2550) == {
        "title": "read",
        "Kind": "System call",
        "Thread": "front (11)",
        "CPU": "0",
        "Start": "2.500 µs",
        "Duration": "100 ns",
        "Argument": "3 (0x3, low 16 bits)",
        "Returns": "42 at 17.000 µs",
        "Wall clock": "2023-11-14 22:13:20.000002500 UTC",
        "Process": "10",
        "In its container": "thread 2 of process 1",
        "Cgroup": "/shop.service",
        "Frequency": "1,000 MHz",
    }


def test_jumps_follow_a_chain_of_wakeups_back_and_forth(page):
    def where(details):
        return details["title"], details.get("Thread"), details["Start"]

    assert "worker (12) in write" in tabs.details_at(page, "front", 19_000)["Last woken by"]
    assert where(tabs.follow(page, "Go to its waker")) == ("write", "worker (12)", "15.800 µs")
    assert where(tabs.follow(page, "Go to front (11)"))[1:] == ("front (11)", "16.500 µs")
    tabs.details_at(page, "worker", 12_000)
    assert where(tabs.follow(page, "Go to its waker")) == ("irq 4 ttyS0", None, "13.900 µs")
    tabs.details_at(page, "worker", 3000)
    page.press("g")
    assert where(tabs.details(page)) == ("write", "front (11)", "1.600 µs")


def test_a_thread_that_was_only_preempted_has_no_waker(open_trace):
    page = open_trace(kernel_side())
    assert "Last woken by" not in tabs.details_at(page, "trainer", 80 * US)
    assert page.texts("#tab-details button") == []


def test_jumps_between_a_launch_and_its_run(open_trace, tmp_path):
    page = open_trace(gpugen.write(tmp_path / "gpu", [trainer()], end=100 * US))
    assert tabs.details_at(page, "GPU 0 stream 7", 25 * US)["title"] == "gemm"
    launch = tabs.follow(page, "Go to its launch")
    assert (launch["Kind"], launch["Start"]) == ("Launch", "5.000 µs")
    assert tabs.follow(page, "Go to its run")["title"] == "gemm"
    assert tabs.follow(page, "Go to the call that waited")["title"] == "cuStreamSynchronize"


def test_wall_clock_counts_from_the_window(open_trace):
    trace = t.Trace(cpus=1, begin=61_999_999_900, end=62_000_000_900)
    trace.thread(7, "late", cpu=0)
    trace.cpu(0).call(62_000_000_301, t.READ).ret(62_000_000_700)
    details = tabs.details_at(open_trace(trace), "late", 600)
    assert details["Wall clock"] == "2023-11-14 22:14:22.000000301 UTC"


def test_samples_and_stacks(open_trace):
    trace = t.Trace(cpus=1, end=10_000)
    trace.thread(7, "app", cpu=0)
    stacks = Stacks(trace)
    stacks.sample(0, 2000, ["main", "<b>hash</b>"]).call(4000, t.READ)
    stacks.schedule(0, 4500, 4600, 4700, 0, "main;fetch", "ksys_read;schedule", blocked=True)
    page = open_trace(trace)
    for row in ("CPU 0", "app"):
        x, y = page.x_of(2000), page.band_top(row) + 18
        assert page.pixels(x, y) != page.pixels(x + 20, y) == page.pixels(x - 20, y)
        hover = page.hover((x, y))
        assert (hover["title"], hover["Time"]) == ("<b>hash</b>", "2.000 µs")

    def stack_at(time_ns):
        tabs.details_at(page, "app", time_ns)
        return page.texts("#tab-details li .function")

    assert stack_at(1000) == ["<b>hash</b>", "main"]
    assert stack_at(4200) == []
    assert stack_at(7000) == ["schedule", "ksys_read", "fetch", "main"]
    assert page.texts("#tab-details li .aside") == ["kernel", "kernel", "app", "app"]
    assert page.texts("b") == []


def test_a_stack_is_found_among_thousands(open_trace):
    trace = t.Trace(cpus=1, end=5_000_000)
    trace.thread(7, "app", cpu=0)
    stacks = Stacks(trace)
    for i in range(1, 4500):
        stacks.sample(0, 1000 * i, f"main;f{i}")
    page = open_trace(trace)
    for i in (2048, 2049, 4499):
        page.show(1000 * i - 500, 1000 * i + 500)
        assert page.hover((page.x_of(1000 * i), page.band_top("app") + 18))["title"] == f"f{i}"


def test_details_of_a_mark_and_of_nothing(open_trace):
    page = open_trace(story())
    tabs.open_tab(page, "details")
    assert page.texts("#tab-details .hint")[0].startswith("Click a span")
    title = page.box("#marks-title")
    page.click((page.x_of(5250) + 3, title["top"] + title["height"] / 2))
    assert tabs.details(page)["Wall clock"] == "2023-11-14 22:13:20.000005250 UTC"
