"""Measuring, and the breakdown of what was measured."""

import random
from collections import Counter
from urllib.parse import parse_qsl

import pytest
from pytest import approx

import gpugen
from browser.page import nanoseconds, wait_until
from browser.traces import story
from spans import Dump
from tracegen import READ, WRITE, Trace

PIXEL_NS = 10
TAB = "#tab-selection"


@pytest.fixture
def page(open_trace):
    return open_trace(story())


def finish(page):
    wait_until(lambda: page.script(f"return document.querySelector('{TAB}').ariaBusy") == "false")


def measured(page):
    start, end, *_ = dict(parse_qsl(page.link()))["measure"].split(",")
    return int(start), int(end)


def times(page, table, column=0):
    finish(page)
    return {
        name: nanoseconds(cells[column]) for name, cells in page.table(f"{TAB} {table}").items()
    }


def test_a_drag_with_shift_measures_its_rows(page):
    page.drag(page.place("CPU 0", 800), page.place("CPU 0", 3800), shift=True)
    start, end = measured(page)
    assert (start, end) == approx((800, 3800), abs=PIXEL_NS)
    assert page.view() == (0, 10_000)
    assert times(page, ".kinds") == {"User": end - start - 1500, "System call": 1000, "Fault": 500}
    assert page.texts(f"{TAB} h3") == ["CPU 0"]
    (length,) = page.texts(f"{TAB} h2")
    assert nanoseconds(length) == end - start and length in page.captions()

    page.click_on(f"{TAB} .names button", "1.000")
    wait_until(lambda: page.view() == (500, 2500))
    page.click_on(f"{TAB} button", "Zoom to it")
    assert page.view() == (start, end)
    page.click_on(f"{TAB} button", "Clear")
    assert page.texts(f"{TAB} table") == [] and length not in page.captions()


def test_a_drag_on_the_axis_measures_all_cpus(page):
    y = page.box("#plot")["top"] + 10
    page.drag((page.x_of(6000), y), (page.x_of(2000), y))
    start, end = measured(page)
    kinds = times(page, ".kinds")
    assert page.texts(f"{TAB} h3") == ["3 CPUs"]
    assert sum(kinds.values()) == 3 * kinds["Offline"] == 3 * (end - start)

    page.click_on(".section", "Threads")
    page.click_on(f"{TAB} .threads button", "server")
    assert "server" in page.row_names()
    page.press("r")
    page.type("cpu 0")
    page.click_on(f"{TAB} .threads button", "client")
    assert page.row_names() == ["CPU 0", "client"]


def test_cpus_and_threads_are_added_up_apart(page):
    page.click_on("#drag-measures")
    page.drag(page.place("CPU 2", 100), page.place("server", 900))
    finish(page)
    assert page.texts(f"{TAB} h3") == ["CPU 2", "2 threads"]


def test_a_row_s_name_breaks_down_its_time_on_show(page):
    page.show(2000, 7000)
    page.click_on(".face", "server")
    kinds = times(page, ".kinds")
    assert (kinds["Runnable"], kinds["System call"], kinds["User"]) == (700, 500, 3600)


def test_a_stream_s_breakdown_has_its_kernels(open_trace, tmp_path):
    process = gpugen.Process()
    process.device()
    for i, name in enumerate(["gemm", "relu", "gemm"]):
        start = 10_000 * i
        process.kernel(name, start + 100, start + 500, start + 1000, start + 3000 + 1000 * i)
    page = open_trace(gpugen.write(tmp_path / "gpu", [process], end=30_000))
    page.click_on(".face", "GPU 0 stream")
    names = times(page, ".names", 1)
    assert (names["gemm"], names["relu"]) == (6000, 3000)


NAMES = {1: "one", 2: "two", 3: "three", 4: "four"}


def shuffle(turns):
    """On each of two CPUs, two threads take turns of some random calls. It fills many tiles."""
    dice = random.Random(6)
    trace = Trace(cpus=2, end=turns * 10_000)
    for number in range(2):
        tids = (2 * number + 1, 2 * number + 2)
        trace.thread(tids[0], NAMES[tids[0]], cpu=number, call=READ)
        trace.thread(tids[1], NAMES[tids[1]], call=READ)
        for turn in range(turns):
            start, other = turn * 10_000, tids[1 - turn % 2]
            cpu = trace.cpu(number).ret(start + 50)
            moments = sorted(dice.sample(range(start + 100, start + 9000), 2 * dice.randrange(30)))
            for enter, leave in zip(moments[::2], moments[1::2], strict=True):
                cpu.call(enter, dice.choice([READ, WRITE])).ret(leave)
            cpu.call(start + 9100, READ).wakeup(start + 9200, other)
            cpu.schedule(start + 9800, start + 9900, start + 10_000, other, blocked=True)
    return trace


def test_the_breakdown_equals_the_trace_s_spans(open_trace, tmp_path):
    page = open_trace(shuffle(3000))
    start, end = 1_234_567, 28_765_432
    cut = [
        (span, min(span.end, end) - max(span.start, start))
        for span in Dump(tmp_path / "run0.trace").spans
        if span.end > start and span.start < end
    ]

    def check_calls(spans):
        finish(page)
        shown = page.table(f"{TAB} .names")
        for name in ("read", "write"):
            lengths = [ns for span, ns in spans if span.label == name and span.cpu >= 0]
            count, time, _, longest = shown[name]
            assert int(count.replace(",", "")) == len(lengths) > 1000
            assert (nanoseconds(time), nanoseconds(longest)) == (sum(lengths), max(lengths))
        total = sum(ns for _, ns in spans)
        assert (
            sum(times(page, ".kinds").values()) == sum(times(page, ".names", 1).values()) == total
        )

    page.show(start, end)
    page.press("b")
    on_cpus = [(span, ns) for span, ns in cut if span.cpu >= 0]
    check_calls(on_cpus)
    by_thread = Counter()
    for span, ns in on_cpus:
        by_thread[f"{NAMES[span.tid]} ({span.tid})"] += ns
    assert times(page, ".threads") == by_thread

    page.click_on(".face", "three")
    check_calls([(span, ns) for span, ns in cut if span.tid == 3])


def test_the_axis_stays_readable_inside_a_measured_stretch(page):
    plot = page.box("#plot")
    times_on_axis = (plot["left"] + 5, plot["top"] + 5, 300, 13)
    before = page.pixels(*times_on_axis)
    page.press("b")
    assert measured(page) == (0, 10_000)
    assert len(set(before)) > 1 and page.pixels(*times_on_axis) == before
