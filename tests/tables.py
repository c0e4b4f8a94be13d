"""Traces for the tables of CSV, SQLite and Python, and their totals against `kutrace summary`."""

from collections import Counter

import gpugen
import tracegen
from browser.traces import CLIENT, story
from tools import SAMPLES, TOP

RECORDINGS = [TOP / "tests/recordings" / name for name in ("version-1.trace", "arm64.trace")]
KUTRACE_SAMPLES = [SAMPLES / "kutrace" / name for name in ("test.trace", "queue-bad.json")]


def write_everything(path):
    """The story, with a marked step, a request, a lock and a GPU."""
    trace, process = story(), gpugen.Process(pid=CLIENT, rank=3)
    cpu = trace.cpu(0).mark(8200, "step").call(8300, tracegen.WRITE).ret(8400, -1, wide=True)
    cpu.request(8500, tracegen.BEGIN, 77, "GET").lock(8600, tracegen.WAIT, 0xABC, 30, "table")
    cpu.lock(8700, tracegen.GIVE_UP, 0xABC).request(8800, tracegen.END_REQUEST, 77)
    cpu.mark(9000, "/step")
    process.kernel("gemm", 100, 110, 150, 400)
    process.kernel("gemm", 120, 130, 390, 700)
    copy = process.call(gpugen.COPY, "cuMemcpyAsync", 160, 170, "to device", stream=8, detail=4096)
    process.run(copy, 300, 350, "to device", gpugen.COPY, stream=8, detail=4096)
    process.mark("forward", 90, 720)
    return gpugen.write(path, [process], 10_000, trace)


def _totals(frame, keys):
    return frame.groupby(keys, observed=True)["duration_ns"].sum().to_dict()


def assert_totals(report, read):
    """`read` gives a table, by its name, as a pandas frame."""
    spans, calls, events, threads = map(read, ["spans", "calls", "events", "threads"])
    cpus = {(c["cpu"], state): ns for c in report["cpus"] for state, ns in c["time_ns"].items()}
    assert _totals(spans, ["cpu", "state"]) == +Counter(cpus)

    times = Counter()
    for thread in report["threads"]:
        times.update({(thread["tid"], state): ns for state, ns in thread["time_ns"].items()})
    assert _totals(spans[spans.thread.notna()], ["tid", "state"]) == +times
    off_cpu = {key: ns for key, ns in (+times).items() if key[1] not in ("user", "kernel")}
    assert _totals(read("waits"), ["tid", "state"]) == off_cpu
    assert sorted(threads.tid) == sorted(thread["tid"] for thread in report["threads"])

    entered, entries = calls[calls.entered == 1], events[events.type == "enter"]
    for table in entered, entries:
        assert Counter(table.name[table.kind == "syscall"]) == report["syscalls"]
        assert (table.name == "page_fault").sum() == report["page_faults"]
    assert (events.type == "switch").sum() == report["switches"]
    assert len(read("marks")) == (events.type == "mark").sum() == report["marks"]
    trace = read("trace").iloc[0]
    for key in "events", "duration_ns", "start_unix_ns", "damaged":
        assert trace[key] == report[key]
