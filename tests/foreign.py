"""Writes KUtrace's span JSON, and computes from its spans what an import must report."""

import json
from collections import Counter, defaultdict, namedtuple

from reports import report
from tools import run

USER, C_EXIT, SCHEDULERS = 0x10000, 0x20000, (0x9FF, 0xDFF)
Span = namedtuple("Span", "start end cpu pid rpc event arg value ipc name")


def span(start_us, length_us, event, name, cpu=0, pid=7, rpc=0, arg=0, value=0, ipc=0):
    times = [round(10 + start_us / 1e6, 8), round(length_us / 1e6, 8)]
    return [*times, cpu, pid, rpc, event, arg, value, ipc, name]


def user(start_us, length_us, pid=7, name="cat", **fields):
    label = f"{name}.{pid}" if pid else "-idle-"
    return span(start_us, length_us, USER + pid, label, pid=pid, **fields)


def point(time_us, event, name, **fields):
    return span(time_us, 0.01, event, name, **fields)


def document(events, **keys):
    marker = [999.0, 0.0, 0, 0, 0, 0, 0, 0, 0, ""]
    head = {"flags": 3, "title": "made up", "tracebase": "2021-02-06_08:50:00", "version": 3}
    return {**head, **keys, "events": [*events, marker]}


def page(text):
    script = "var myString = '" + text.replace("\n", " ") + "';"
    marks = [f"<!-- selfcontained{i} -->" for i in range(3)]
    lines = ["<!DOCTYPE html>", marks[0], "<script>'d3'</script>", marks[1], "<script>", script]
    return "\n".join([*lines, "</script>", marks[2], ""])


def ns_of(seconds):
    return round(seconds * 1e8) * 10


def spans_of(path):
    """With times in nanoseconds, in time order."""
    rows = [row for row in json.loads(path.read_text())["events"] if row[0] != 999]
    spans = [Span(ns_of(row[0]), ns_of(row[0]) + ns_of(row[1]), *row[2:]) for row in rows]
    return sorted(spans, key=lambda span: span[:2])


def execution(spans):
    return [span for span in spans if span.event >= 0x400 and span.cpu >= 0]


def kind_of(span):
    return "kernel" if span.event < USER else "idle" if span.event in (USER, C_EXIT) else "user"


def times_of(spans):
    """By CPU and by thread. The 10 ns of a point go to the span before it."""
    cpus, threads, latest = defaultdict(Counter), defaultdict(Counter), {}

    def add(span, ns):
        cpus[span.cpu][kind_of(span)] += ns
        tid = span.event - USER if kind_of(span) == "user" else span.pid
        if tid > 0 and kind_of(span) != "idle":
            threads[tid][kind_of(span)] += ns

    for span in execution(spans):
        before = latest.get(span.cpu)
        if before and 0 < span.start - before.end <= 20:
            add(before, span.start - before.end)
        add(span, span.end - span.start)
        latest[span.cpu] = span
    return cpus, threads


def calls_of(spans):
    """By thread. Pieces with no user span between them are one call."""
    calls, inside, begun = defaultdict(Counter), {}, set()
    for span in execution(spans):
        if kind_of(span) == "user":
            inside.pop(span.pid, None)
            if span.end > span.start:
                begun.add(span.pid)
        elif 0x800 <= span.event < USER and span.event not in SCHEDULERS:
            # The rest of a call that began before the trace has no argument.
            if inside.get(span.pid) != span.event and (span.pid in begun or span.arg):
                calls[span.pid][span.name] += 1
            inside[span.pid] = span.event
            begun.add(span.pid)
    return calls


def by_tid(summary, key, fields=None):
    """Adds up the rows that share a tid."""
    totals = defaultdict(Counter)
    for thread in summary["threads"]:
        totals[thread["tid"]].update({k: v for k, v in thread[key].items() if k in (fields or [k])})
    return {tid: +total for tid, total in totals.items() if +total}


def busy_cpus(summary):
    kinds = ("user", "kernel", "idle")
    rows = {cpu["cpu"]: +Counter({k: cpu["time_ns"][k] for k in kinds}) for cpu in summary["cpus"]}
    return {cpu: times for cpu, times in rows.items() if times}


def checked_summary(path, status=0):
    """Once the fixed invariants are seen to hold."""
    summary, check = report("summary", path, status=status), report("check", path, status=status)
    findings = ["gaps_and_overlaps", "backward_times", "unmatched_returns", "missing_returns"]
    assert not {key: check[key] for key in [*findings, "double_runs"] if check[key]}
    for cpu in summary["cpus"]:
        assert sum(cpu["time_ns"].values()) == summary["duration_ns"]
    for thread in summary["threads"]:
        assert sum(thread["time_ns"].values()) <= summary["duration_ns"]
        assert thread["pid"] is None
    assert summary["lost"] is None
    return summary


def assert_times_equal_the_spans(path, summary):
    cpus, threads = times_of(spans_of(path))
    assert busy_cpus(summary) == {cpu: +times for cpu, times in cpus.items() if +times}
    expected = {tid: +times for tid, times in threads.items() if +times}
    assert by_tid(summary, "time_ns", ("user", "kernel")) == expected


def json_of_raw(raw, path):
    events = run("rawtoevent", raw).stdout
    path.write_bytes(run("eventtospan", "a title", input=events).stdout)
    return path
