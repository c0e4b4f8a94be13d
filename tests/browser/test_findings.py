"""The slowest intervals with their causes, and the spans that are rare for their length."""

import json

import gpugen
import tracegen as t
from browser import tabs
from browser.gpu_traces import launcher
from browser.page import BAND_HEIGHT
from browser.shop import REQUEST, shop
from tools import run

MS = 10**6


def test_causes_are_those_of_why_and_a_click_draws_the_path(open_trace):
    page = open_trace(shop())
    tabs.open_tab(page, "findings")
    listed = [line[:2] for line in tabs.table(page, "#tab-findings .lists")]
    assert listed == [["serve", "17.6 µs"], [f"GET {REQUEST}", "14.9 µs"]]

    tabs.press(page, "findings", "serve")
    why = run("kutrace", "why", page.path.with_suffix(".trace"), "--mark", "serve", "--json")
    causes = json.loads(why.stdout)["causes"][:12]
    shown = tabs.table(page, "#tab-findings .causes")
    assert [line[0] for line in shown] == [cause["kind"] for cause in causes]
    assert shown[0][1:3] == ["5.50 µs", "31%"]
    assert page.texts(".section")[0].startswith("Critical path")

    def on_path(time_ns):
        def edge(row):
            return page.pixels(page.x_of(time_ns), page.band_top(row) + BAND_HEIGHT)[0]

        return [row for row in ("front", "worker", "hog") if edge(row) == "rgb(143, 0, 96)"]

    path = [on_path(ns) for ns in (1000, 3300, 6000, 12_000, 17_500, 18_500)]
    assert path == [["front"], ["worker"], ["hog"], ["worker"], ["front"], []]

    tabs.press(page, "findings", "runnable")
    tabs.open_tab(page, "details")
    assert tabs.details(page)["Held by"] == "hog (30)"
    page.press("c")
    assert not page.texts(".section")[0].startswith("Critical path")


def test_the_slowest_of_each_name_are_kept(open_trace):
    trace = t.Trace(cpus=1, end=100_000)
    trace.thread(7, "app", cpu=0)
    for i in range(50):
        start = 2000 * i
        trace.cpu(0).mark(start, "<i>big").mark(start + (1800 if i == 30 else 500 + i), "/<i>big")
        trace.cpu(0).mark(start + 1900, "small").mark(start + 1910 + i, "/small")
    page = open_trace(trace)
    tabs.open_tab(page, "findings")
    lines = tabs.table(page, "#tab-findings .lists")
    assert [line[0] for line in lines] == ["<i>big"] * 10 + ["small"] * 10
    assert [line[1] for line in lines[:3]] == ["1.80 µs", "549 ns", "548 ns"]
    assert lines[0][2:] == ["549 ns", "50", "running 100%"]
    start, end = page.view()
    assert start <= 60_000 and end >= 61_800 and end - start < 5000


def ticking():
    """In 100 s of user code and 60 us interrupts, one takes 400 us."""
    trace = t.Trace(cpus=1, end=100_000 * MS)
    trace.thread(7, "app", cpu=0)
    for time in range(MS, trace.end, 10 * MS):
        length = 400_000 if time == 70_001 * MS else 60_000
        trace.cpu(0).irq(time, user=True).irq_exit(time + length, user=True)
    return trace


def test_a_rare_long_interrupt_stays_visible(open_trace):
    page = open_trace(ticking())
    page.show(0, 100_000 * MS)
    for row in ("CPU 0", "app"):
        assert page.kinds_in_column(row, 70_001 * MS).count("Interrupt") > BAND_HEIGHT / 2
        assert "Interrupt" not in page.kinds_in_column(row, 60_001 * MS)
        assert page.hover(page.place(row, 70_001 * MS))["Duration"] == "400.000 µs"
    tabs.open_tab(page, "findings")
    assert "no intervals" in page.texts("#tab-findings .hint")[0]
    (line,) = tabs.table(page, "#tab-findings .lists")
    assert line == ["local_timer_vector", "400 µs", "70.0 s", "app (7) on CPU 0"]
    tabs.press(page, "findings", "local_timer")
    assert page.view()[0] <= 70_001 * MS < page.view()[1] < 70_003 * MS


def test_brief_lost_time_stays_visible(open_trace, tmp_path):
    def part(begin, end):
        trace = t.Trace(cpus=1, begin=begin, end=end)
        trace.thread(7, "app", cpu=0)
        return trace

    first, second = part(0, 500 * MS), part(500 * MS + 1000, 1000 * MS)
    page = open_trace(t.assemble(first.head(), [first.slice(1), second.slice(2)]), status=None)
    assert set(page.kinds_in_column("CPU 0", 400 * MS)) == {"User"}
    near = [page.kinds_in_column("CPU 0", 500 * MS + ns) for ns in (-MS // 2, 500, MS // 2)]
    assert any("Unknown or lost" in column for column in near)


def test_a_trace_of_the_gpu_alone_points_to_its_own_report(open_trace, tmp_path):
    page = open_trace(gpugen.write(tmp_path / "gpu", [launcher(3)]))
    tabs.open_tab(page, "findings")
    assert '"kutrace gpu"' in page.texts("#tab-findings .hint")[0]
