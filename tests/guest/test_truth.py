"""One workload, counted by us, by itself, by getrusage, by /proc and by ftrace."""

import json
import re
from collections import Counter
from types import SimpleNamespace

import pytest

from machine import Guest
from spans import INFERRED, LAST, Dump

# The workers are born after both tracers start and sleep for good before either stops, so
# their counts cannot differ by the window. Serial output likewise happens only inside it.
SCRIPT = r"""
t=/sys/kernel/tracing
echo 8192 >$t/buffer_size_kb
echo 'raw_syscalls:sys_enter sched:sched_switch sched:sched_waking sched:sched_wakeup_new
      exceptions:* irq:irq_handler_entry irq:softirq_entry irq_vectors:local_timer_entry
      irq_vectors:reschedule_entry irq_vectors:call_function_single_entry' >$t/set_event
cp /proc/interrupts /tmp/before
kutrace_control go
cp /proc/interrupts /tmp/first
counted 4 >workers
head -c 2000 /dev/zero | tr '\0' . >/dev/ttyS0
for i in 1 2 3; do echo l >/proc/sysrq-trigger; done
cp /proc/interrupts /tmp/last
kutrace_control stop --no-html t
cp /proc/interrupts /tmp/after
echo 0 >$t/tracing_on
cat $t/trace >/tmp/ftrace
for tid in $(pgrep -x worker); do cat /proc/$tid/status /proc/$tid/stat >proc.$tid; done
cp /tmp/before /tmp/first /tmp/last /tmp/after /tmp/ftrace .
"""

FTRACE_LINE = re.compile(r"-(\d+) +\[\d+\].*?\d\.\d+: (\w+): (.*)")


@pytest.fixture(scope="module", params=[1, 2, 4])
def run(request, tmp_path_factory):
    guest = Guest(request.config.getoption("--kernel"), tmp_path_factory.mktemp("truth"))
    guest(SCRIPT, "--cpus", request.param)
    report = guest.summary()
    threads = {thread["tid"]: thread for thread in report["threads"]}
    workers = [json.loads(line) for line in guest.text("workers").splitlines()]
    assert len(workers) == 4 and len(report["cpus"]) == request.param and report["lost"] == 0
    return SimpleNamespace(
        guest=guest,
        report=report,
        dump=Dump(guest.folder / "t.trace"),
        workers=[(own, threads[own["tid"]]) for own in workers],
    )


def test_calls_equal_the_workload_s_own_counts(run):
    for own, ours in run.workers:
        assert ours["syscalls"] == own["syscalls"]
        assert ours["name"] == "worker" and own["syscalls"]["getpid"] == 6000


def test_faults_and_switches_equal_proc(run):
    for own, ours in run.workers:
        proc = run.guest.text(f"proc.{own['tid']}")
        voluntary, involuntary = map(int, re.findall(r"voluntary_ctxt_switches:\s+(\d+)", proc))
        stat = proc.splitlines()[-1].split()
        assert ours["voluntary_switches"] == voluntary
        assert ours["involuntary_switches"] == involuntary
        assert ours["page_faults"] == int(stat[9]) + int(stat[11]) >= own["touched"]


def test_faults_and_switches_agree_with_getrusage(run):
    """A worker reads getrusage before its last sleep, and may be preempted in between."""
    for own, ours in run.workers:
        assert ours["page_faults"] == own["faults"]
        assert ours["voluntary_switches"] == own["voluntary"] + 1
        spans = run.dump.of(own["tid"])
        last = max(i for i, span in enumerate(spans) if span.label == "getpid")
        late = sum(span.label == "runnable" for span in spans[last:])
        assert 0 <= ours["involuntary_switches"] - own["involuntary"] <= late


def test_each_worker_s_events_equal_ftrace_s(run):
    text = run.guest.text("ftrace")
    assert re.search(r"entries-written: (\d+)/\1 ", text), "ftrace lost events"
    theirs, woken = Counter(), Counter()
    for tid, event, fields in FTRACE_LINE.findall(text):
        theirs[int(tid), event.removesuffix("_user").removesuffix("_kernel")] += 1
        if event in ("sched_waking", "sched_wakeup_new"):
            woken[int(re.search(r" pid=(\d+)", fields)[1])] += 1

    wakeups = Counter(event.id for event in run.dump.events if event.type == "wakeup")
    for own, ours in run.workers:
        entries = run.dump.entries(own["tid"])
        expected = {
            "sys_enter": sum(ours["syscalls"].values()),
            "sched_switch": ours["voluntary_switches"] + ours["involuntary_switches"],
            "page_fault": ours["page_faults"],
            "local_timer_entry": entries["local_timer_vector"],
            "reschedule_entry": entries["reschedule_ipi"],
            "call_function_single_entry": entries["call_function_single"],
            "softirq_entry": sum(n for name, n in entries.items() if name.startswith("softirq")),
            "irq_handler_entry": sum(n for name, n in entries.items() if name.startswith("irq ")),
        }
        assert {event: theirs[own["tid"], event] for event in expected} == expected
        assert wakeups[own["tid"]] == woken[own["tid"]] > 0


def interrupts_between(run, earlier, later, line, cpu):
    def count(name):
        return int(re.search(rf"^ *{line}:(.*)", run.guest.text(name), re.M)[1].split()[cpu])

    return count(later) - count(earlier)


def test_interrupts_inside_the_window_equal_proc(run):
    serial = nmis = 0
    for cpu in run.report["cpus"]:
        ours = cpu["interrupts"].get("irq 4 ttyS0", 0) + cpu["interrupts"].get("irq 4", 0)
        assert ours == interrupts_between(run, "before", "after", "4", cpu["cpu"])
        assert cpu["traps"].get("nmi", 0) == interrupts_between(
            run, "before", "after", "NMI", cpu["cpu"]
        )
        serial += ours
        nmis += cpu["traps"].get("nmi", 0)
    assert serial > 0 and nmis == 3 * (len(run.report["cpus"]) - 1)


@pytest.mark.parametrize(
    "line, names",
    [
        ("LOC", ["local_timer_vector"]),
        ("RES", ["reschedule_ipi"]),
        ("CAL", ["call_function", "call_function_single"]),
    ],
)
def test_ceaseless_interrupts_lie_between_readings_of_proc(run, line, names):
    """/proc cannot be read at the very instant that the window opens or closes."""
    for cpu in run.report["cpus"]:
        ours = sum(cpu["interrupts"].get(name, 0) for name in names)
        assert interrupts_between(run, "first", "last", line, cpu["cpu"]) <= ours
        assert ours <= interrupts_between(run, "before", "after", line, cpu["cpu"])


def test_the_file_declares_its_source(run):
    assert run.report["from_tracepoints"] is run.guest.is_stock is ("traps" in run.report["unseen"])


def test_each_worker_s_faults_end_and_nothing_about_it_is_inferred(run):
    for own, ours in run.workers:
        spans = run.dump.of(own["tid"])
        ends = sum(span.label == "page_fault" and bool(span.flags & LAST) for span in spans)
        assert ends == ours["page_faults"] and not any(span.flags & INFERRED for span in spans)


def test_spans_tile_every_cpu_and_thread(run):
    run.dump.assert_tiled(run.report)
    assert all(row["time_ns"]["unknown"] == 0 for row in run.report["cpus"] + run.report["threads"])
    assert all(thread["name"] for thread in run.report["threads"])
