"""One workload, counted by us, by itself, by getrusage, by /proc and by ftrace."""

import json
import re
from collections import Counter
from types import SimpleNamespace

import pytest

from machine import Guest
from spans import INFERRED, LAST, Dump

# The workers are born after both tracers start and sleep for good before either stops, so
# their counts cannot differ by the window. A device likewise interrupts only inside it.
SCRIPT = r"""
t=/sys/kernel/tracing
echo 8192 >$t/buffer_size_kb
echo 'raw_syscalls:sys_enter sched:sched_switch sched:sched_waking sched:sched_wakeup_new
      irq:irq_handler_entry irq:softirq_entry' $own_events >$t/set_event
cp /proc/interrupts /tmp/before
kutrace_control go
cp /proc/interrupts /tmp/first
# Linux 7.3 first writes to rseq's area with faults disabled: a trap that /proc leaves out.
GLIBC_TUNABLES=glibc.pthread.rseq=0 counted 4 >workers
use_device
for i in 1 2 3; do echo l >/proc/sysrq-trigger; done
cp /proc/interrupts /tmp/last
kutrace_control stop --no-html t
cp /proc/interrupts /tmp/after
echo 0 >$t/tracing_on
cat $t/trace >/tmp/ftrace
for tid in $(pgrep -x worker); do cat /proc/$tid/status /proc/$tid/stat >proc.$tid; done
cp /tmp/before /tmp/first /tmp/last /tmp/after /tmp/ftrace .
"""

# Each pair of patterns finds one interrupt in /proc/interrupts and among our names.
X86 = SimpleNamespace(
    setup=r"""own_events='exceptions:* irq_vectors:local_timer_entry irq_vectors:reschedule_entry
        irq_vectors:call_function_single_entry'
        use_device() { head -c 2000 /dev/zero | tr '\0' . >/dev/ttyS0; }""",
    device=(" 4:", "irq 4( ttyS0)?"),
    timer=("LOC:", "local_timer_vector"),
    reschedule=("RES:", "reschedule_ipi"),
    call=("CAL:", "call_function(_single)?"),
    ftrace_names={
        "page_fault": "page_fault",
        "local_timer_entry": "local_timer_vector",
        "reschedule_entry": "reschedule_ipi",
        "call_function_single_entry": "call_function_single",
    },
)
# Its serial port never interrupts to send, and it has no tracepoint for faults.
ARM64 = SimpleNamespace(
    setup="""own_events=ipi:ipi_entry
        use_device() { dd if=/dev/vda of=/dev/null iflag=direct count=50 status=none; }""",
    device=(r"virtio\d-req\.", r"irq \d+ virtio\d-req\.\d"),
    timer=("arch_timer", r"irq \d+ arch_timer"),
    reschedule=("IPI0:", r"irq \d+ reschedule_ipi"),
    call=("IPI1:", r"irq \d+ call_function"),
    ftrace_names={
        "(Rescheduling interrupts)": r"irq \d+ reschedule_ipi",
        "(Function call interrupts)": r"irq \d+ call_function",
    },
)

FTRACE_LINE = re.compile(r"-(\d+) +\[\d+\].*?\d\.\d+: (\w+): (.*)")


@pytest.fixture(scope="module", params=[1, 2, 4])
def run(request, tmp_path_factory):
    guest = Guest(request.config.getoption("--kernel"), tmp_path_factory.mktemp("truth"))
    arch, options = ARM64 if guest.is_arm64 else X86, ["--cpus", request.param]
    has_nmis = not guest.is_arm64 or request.param == 4
    if guest.is_arm64:
        options += ["--drive", "if=virtio,driver=null-co,read-zeroes=on"]
        options += ["--append", f"irqchip.gicv3_pseudo_nmi={has_nmis:d}"]
    guest(arch.setup + SCRIPT, *options)
    report = guest.summary()
    threads = {thread["tid"]: thread for thread in report["threads"]}
    workers = [json.loads(line) for line in guest.text("workers").splitlines()]
    assert len(workers) == 4 and len(report["cpus"]) == request.param and report["lost"] == 0
    return SimpleNamespace(
        guest=guest,
        arch=arch,
        has_nmis=has_nmis,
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


def total(counts, pattern):
    return sum(count for name, count in counts.items() if re.fullmatch(pattern, name))


def test_each_worker_s_events_equal_ftrace_s(run):
    text = run.guest.text("ftrace")
    assert re.search(r"entries-written: (\d+)/\1 ", text), "ftrace lost events"
    theirs, woken = Counter(), Counter()
    for tid, event, fields in FTRACE_LINE.findall(text):
        name = fields if event == "ipi_entry" else re.sub("_(user|kernel)$", "", event)
        theirs[int(tid), name] += 1
        if event in ("sched_waking", "sched_wakeup_new"):
            woken[int(re.search(r" pid=(\d+)", fields)[1])] += 1

    wakeups = Counter(event.id for event in run.dump.events if event.type == "wakeup")
    for own, ours in run.workers:
        entries = run.dump.entries(own["tid"])
        expected = {
            "sys_enter": sum(ours["syscalls"].values()),
            "sched_switch": ours["voluntary_switches"] + ours["involuntary_switches"],
            "softirq_entry": total(entries, "softirq.*"),
            "irq_handler_entry": total(entries, "irq .*"),
        } | {event: total(entries, name) for event, name in run.arch.ftrace_names.items()}
        assert entries["page_fault"] == ours["page_faults"]
        assert {event: theirs[own["tid"], event] for event in expected} == expected
        assert wakeups[own["tid"]] == woken[own["tid"]] > 0


def interrupts_between(run, earlier, later, pattern, cpu):
    def count(name):
        lines = [line for line in run.guest.text(name).splitlines() if re.search(pattern, line)]
        assert lines
        return sum(int(line.split()[1 + cpu]) for line in lines)

    return count(later) - count(earlier)


def test_a_device_s_interrupts_equal_proc(run):
    line, name = run.arch.device
    ours = {cpu["cpu"]: total(cpu["interrupts"], name) for cpu in run.report["cpus"]}
    assert ours == {cpu: interrupts_between(run, "before", "after", line, cpu) for cpu in ours}
    assert any(ours.values())


def test_each_backtrace_is_an_nmi_on_every_other_cpu(run):
    cpus = run.report["cpus"]
    nmis = {cpu["cpu"]: cpu["traps"].get("nmi", 0) for cpu in cpus}
    expected = 3 * (len(cpus) - 1)
    if run.guest.is_arm64:
        assert sum(total(cpu["interrupts"], ".* backtrace_ipi") for cpu in cpus) == expected
        # No tracepoint tells a pseudo-NMI from an interrupt.
        expected *= run.has_nmis and not run.guest.is_stock
    else:
        assert nmis == {n: interrupts_between(run, "before", "after", "NMI:", n) for n in nmis}
    assert sum(nmis.values()) == expected


@pytest.mark.parametrize("kind", ["timer", "reschedule", "call"])
def test_ceaseless_interrupts_lie_between_readings_of_proc(run, kind):
    """/proc cannot be read at the very instant that the window opens or closes."""
    line, name = getattr(run.arch, kind)
    for cpu in run.report["cpus"]:
        ours = total(cpu["interrupts"], name)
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
