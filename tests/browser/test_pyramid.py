"""Traces large enough for several levels of tiles."""

import random
from collections import Counter

import pytest
from pytest import approx

from browser.page import BAND_HEIGHT, nanoseconds
from browser.traces import PERIOD_NS, calls, ping_pong
from spans import Dump
from tracegen import READ, Trace

CALLS = 200_000  # about 100 tiles of spans, under two more levels
TURNS = 150_000


@pytest.fixture(scope="module")
def many_calls():
    return calls(CALLS).encode()


@pytest.fixture(scope="module")
def many_turns():
    return ping_pong(TURNS).encode()


def shares(page, row, time_ns):
    kinds = Counter(page.kinds_in_column(row, time_ns))
    return {kind: pixels / BAND_HEIGHT for kind, pixels in kinds.items()}


@pytest.mark.parametrize("row", ["CPU 0", "caller"])
def test_every_level_keeps_the_shares(open_trace, many_calls, row):
    page = open_trace(many_calls)
    middle = CALLS * PERIOD_NS // 2
    assert page.tiles_read() < 10
    for reach in (middle, middle // 10, middle // 40):
        page.show(middle - reach, middle + reach)
        for offset, call_share in ((-reach // 50, 0.25), (reach // 50, 0.75)):
            expected = {"System call": call_share, "User": 1 - call_share}
            assert shares(page, row, middle + offset) == approx(expected, abs=0.051)


def test_the_finest_level_is_exact_and_loads_only_what_it_needs(open_trace, many_calls):
    page = open_trace(many_calls)
    # A tile ends after 2048 calls.
    for call in (1, 2047, 2048, 123_456, CALLS - 2):
        start, tiles_before = call * PERIOD_NS, page.tiles_read()
        page.show(start - 50, start + 150)
        assert page.tiles_read() - tiles_before <= 3
        hover = page.hover(page.place("caller", start + 10))
        assert hover["Returns"] == str(call)
        assert hover["Argument"].startswith(f"{call % 1000} ")
        assert hover["Duration"] == ("25 ns" if call < CALLS / 2 else "75 ns")
        assert [page.kind_at("CPU 0", start + ns) for ns in (-1, 1)] == ["User", "System call"]


def test_hover_on_a_crowded_pixel_gives_its_shares(open_trace, many_calls):
    page = open_trace(many_calls)
    hover = page.hover(page.place("CPU 0", CALLS * PERIOD_NS // 5))
    assert hover["title"].startswith("Several spans in ")
    assert hover["User"].endswith("(75%)") and hover["System call"].endswith("(25%)")


def test_a_thread_has_its_own_shares_and_not_its_cpus(open_trace, many_turns):
    page = open_trace(many_turns)
    middle = TURNS * 500
    for reach in (middle, middle // 20):
        page.show(middle - reach, middle + reach)
        for row, expected in {
            "CPU 0": {"User": 0.5, "System call": 0.5},
            "user": {"User": 0.5, "Blocked": 0.5},
            "caller": {"System call": 0.5, "Blocked": 0.5},
        }.items():
            found = shares(page, row, middle + reach // 3)
            assert {kind: found.get(kind) for kind in expected} == approx(expected, abs=0.101)


def test_arrows_wait_until_they_can_be_read(open_trace, many_turns):
    page = open_trace(many_turns)
    assert page.texts("#arrows-status") == ["Zoom in to see wakeup arrows"]
    # The wakeups on show lie in two tiles.
    page.show(4090_000, 4100_000)
    assert page.texts("#arrows-status")[0].endswith(": 10 in view")


def test_a_burst_of_arrows_is_thinned_and_counted(open_trace):
    trace = ping_pong(20)
    trace.end = 10**7
    page = open_trace(trace)
    assert page.texts("#arrows-status") == ["2 wakeup arrows; zoom in for 18 more"]


def test_brief_work_shows_on_a_quiet_row(open_trace):
    trace = ping_pong(0)
    trace.end = 10**9
    trace.cpu(0).schedule(0, 1, 2, 0, blocked=True).irq(500_400_000).irq_exit(500_400_100)
    page = open_trace(trace)
    assert page.kinds_in_column("CPU 0", 500_400_000)[-1] == "Interrupt"
    assert set(page.kinds_in_column("CPU 0", 498_000_000)) == {"Idle"}


def test_times_stored_in_ticks_come_back_exact(open_trace):
    """Random calls, on a clock whose tick is no whole number of nanoseconds."""
    choose, time = random.Random(1), 0
    trace = Trace(cpus=1, end=0)
    trace.tick_ns = 12.3077
    trace.thread(7, "caller", cpu=0)
    for _ in range(6000):
        time += int(2 ** choose.uniform(1, 18))
        trace.cpu(0).call(time, READ)
        time += int(2 ** choose.uniform(1, 12))
        trace.cpu(0).ret(time)
    trace.end = time + 10
    page = open_trace(trace)
    spans = Dump(page.path.with_suffix(".trace")).spans
    for span in [*choose.sample(spans, 6), *spans[4095:4097], spans[-1]]:
        page.show(span.start, span.end)
        hover = page.hover(page.place("caller", (span.start + span.end) / 2))
        shown = [nanoseconds(hover[term]) for term in ("Start", "Duration")]
        assert [hover["title"], *shown] == [span.label, span.start, span.end - span.start]


def test_a_folded_process_shows_the_sum_of_its_threads(open_trace):
    trace = Trace(cpus=2, end=1000)
    trace.thread(1, "pool", cpu=0)
    trace.thread(2, "second", cpu=1, pid=1)
    trace.cpu(1).schedule(498, 500, 502, 0, blocked=True)
    page = open_trace(trace)
    page.click_on_label("Fold or unfold pool (1)")
    assert "second" not in page.row_names()
    assert shares(page, "pool", 250) == {"User": 1}
    assert shares(page, "pool", 750)["User"] == 0.5
