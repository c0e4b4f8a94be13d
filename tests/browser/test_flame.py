"""Flame graphs add up to the trace's spans."""

import tracegen as t
from browser import tabs
from browser.shop import shop
from browser.traces import ping_pong
from stackgen import Stacks

MS = 10**6


def test_without_stacks_time_goes_by_span_and_by_reason(open_trace):
    page = open_trace(shop())
    tabs.open_tab(page, "flame")
    assert page.texts("#tab-flame .heading button") == ["On CPU", "Off CPU"]
    on = tabs.flames(page)
    assert on["shop;front;user"] == "5.10 µs"
    assert on["shop;worker;direct reclaim"] == "500 ns"
    tabs.press(page, "flame", "Off CPU")
    off = tabs.flames(page)
    assert off["shop;front;blocked in read (pipe)"] == "13.3 µs"
    assert off["shop;worker;runnable (throttled)"] == "1.60 µs"
    assert "shop;blocked in futex" not in off
    assert "--stacks" in page.texts("#tab-flame .hint")[0]

    tabs.press(page, "flame", "worker", ".graph button")
    assert not [path for path in tabs.flames(page) if ";front" in path]
    page.show(0, 3000)
    assert tabs.flames(page)["shop;front;blocked in read (pipe)"] == "300 ns"


def test_a_selection_takes_its_rows_and_its_time_through_many_tiles(open_trace):
    page = open_trace(ping_pong(20_000))
    tabs.open_tab(page, "flame")
    assert tabs.flames(page)[""] == "20.0 ms"
    page.press("m")
    page.drag(page.place("caller", 5 * MS), page.place("caller", 15 * MS))
    tabs.open_tab(page, "flame")
    graph = tabs.flames(page)
    assert not [path for path in graph if path.startswith("user")]
    assert abs(float(graph["caller"].removesuffix(" ms")) - 5) <= 0.02


def test_with_stacks(open_trace):
    trace = t.Trace(cpus=1, end=40 * MS)
    trace.thread(7, "app", cpu=0)
    stacks = Stacks(trace, hz=250)
    for tick, stack in enumerate(["main;hash", "main;hash", "main;parse"], 1):
        stacks.sample(0, 4 * MS * tick, stack)
    trace.cpu(0).call(14 * MS, t.FUTEX)
    stacks.schedule(0, 15 * MS - 1, 15 * MS, 15 * MS + 1, 0, "main;lock", "schedule", blocked=True)
    page = open_trace(trace)
    tabs.open_tab(page, "flame")
    on = tabs.flames(page)
    assert [on[f"app;{path}"] for path in ("main", "main;hash", "main;parse")] == [
        "12.0 ms",
        "8.00 ms",
        "4.00 ms",
    ]
    tabs.press(page, "flame", "Off CPU")
    assert tabs.flames(page)["app;blocked in futex;main;lock;schedule"] == "25.0 ms"
    page.show(0, MS)
    assert tabs.flames(page) == {}
    assert page.texts("#tab-flame .hint")[0].startswith("No wait starts")


def test_a_pool_of_numbered_threads_is_one_frame(open_trace):
    trace = t.Trace(cpus=22, end=MS)
    for cpu in range(22):
        name = f"worker-{cpu}" if cpu < 20 else f"io-{cpu}"
        trace.thread(100 + cpu, name, cpu=cpu)
    page = open_trace(trace)
    tabs.open_tab(page, "flame")
    graph = tabs.flames(page)
    assert [graph[name] for name in ("worker-#", "io-20", "io-21")] == ["20.0 ms"] + ["1.00 ms"] * 2


def test_measured_cpus_do_not_claim_to_narrow_the_waits(open_trace):
    page = open_trace(shop())
    page.press("b")
    tabs.open_tab(page, "flame")
    assert "selected rows" in page.texts("#tab-flame .hint")[0]
    tabs.press(page, "flame", "Off CPU")
    assert "on all rows" in page.texts("#tab-flame .hint")[0]
    assert tabs.flames(page)["shop;front;blocked in read (pipe)"] == "13.3 µs"
