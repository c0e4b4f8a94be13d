"""Where a page with no trigger opens."""

from pytest import approx

from tracegen import BEGIN, END_REQUEST, GETPID, READ, RUNNABLE, TRACEPOINTS, Trace

MS = 10**6


def burst(start, end):
    """In 100 ms, one thread works from `start` to `end`, making 2,000 calls."""
    trace = Trace(cpus=1, end=100 * MS)
    trace.thread(7, "worker", state=RUNNABLE, call=READ)
    cpu = trace.cpu(0).schedule(start, start + 10, start + 20, 7).ret(start + 30)
    for time_ns in range(start + 1000, end, (end - start) // 2000):
        cpu.folded(time_ns, GETPID, 200)
    cpu.call(end, READ).schedule(end + 10, end + 20, end + 30, 0, blocked=True)
    return trace


def test_a_page_opens_on_its_busy_part(open_trace):
    page = open_trace(burst(60 * MS, 70 * MS))
    assert page.texts("#trigger-title") == ["The busy part"]
    assert page.view() == approx((60 * MS, 70 * MS), abs=MS)
    opening = page.view()
    page.press("0", "t")
    assert page.view() == opening
    page.reopen("from=0&to=1000")
    assert page.view() == (0, 1000)


def test_a_trace_that_is_mostly_busy_opens_whole(open_trace):
    page = open_trace(burst(10 * MS, 80 * MS))
    assert (page.view(), page.box("#trigger")["height"]) == ((0, 100 * MS), 0)


def test_a_page_opens_on_its_slowest_request(open_trace):
    trace = Trace(cpus=1, end=100 * MS)
    trace.thread(7, "server", cpu=0)
    for number in range(1, 20):
        start = number * 5 * MS
        trace.cpu(0).request(start, BEGIN, number, "get")
        trace.cpu(0).request(start + (4 * MS if number == 8 else MS // 10), END_REQUEST, number)
    page = open_trace(trace)
    assert page.view() == (39 * MS, 45 * MS)
    assert "4.00 ms" in page.texts("#trigger-text")[0]
    assert page.texts(".triggered .name") == ["server"]
    page.click_on("#trigger-text button")
    assert page.texts("[aria-selected=true]")[0].startswith("Findings")
    assert page.texts(".causes h2") == ["Why get 8 took 4.00 ms"]
    page.press("c", "Escape", "0", "y")
    assert page.texts(".causes h2") == ["Why get 8 took 4.00 ms"]
    assert page.view() == (38 * MS, 46 * MS)


def test_a_page_opens_on_its_only_interval(open_trace):
    trace = Trace(cpus=1, end=100 * MS)
    trace.thread(7, "server", cpu=0)
    trace.cpu(0).mark(40 * MS, "load").mark(44 * MS, "/load")
    page = open_trace(trace)
    assert page.view() == (39 * MS, 45 * MS)
    assert page.texts("#trigger-text") == ["load took 4.00 ms See why"]
    page.click_on("#see-why")
    assert page.texts(".causes h2") == ["Why load took 4.00 ms"]


def test_a_trace_from_tracepoints_says_what_it_cannot_see(open_trace):
    trace = burst(MS, 2 * MS)
    assert "tracepoints" not in " ".join(open_trace(trace).texts("#facts, #notes"))
    trace.flags |= TRACEPOINTS
    page = open_trace(trace)
    assert "tracepoints" in page.texts("#facts")[0]
    assert "cannot see CPU throttling (reads as runnable)" in page.texts("#notes li")[0]
