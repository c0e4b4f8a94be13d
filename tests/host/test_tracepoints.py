"""The spans and the declaration of a trace from a kernel without the patch."""

import json

import pytest

import tracegen as gen
from gpugen import Process, write
from spans import FIRST, INFERRED, LAST, MAJOR, Dump
from tools import run, summary, thread_named
from tracegen import Trace

UNSEEN = ["throttling", "swap_in", "exit_work", "scheduler", "traps", "interrupt_entry"]
NOTE = "on a kernel without the kutrace patch. It cannot see CPU throttling (reads as runnable)"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.trace"


def worker_trace(flags=gen.TRACEPOINTS):
    trace = Trace(cpus=1, end=1000, flags=flags)
    trace.thread(7, "worker", cpu=0)
    return trace


def passes(path):
    return json.loads(run("kutrace", "check", "--json", path, status=None).stdout)["passed"]


def spans(trace, path):
    """The worker's, from a trace that must be sound."""
    dump = Dump(trace.write(path))
    dump.assert_tiled(summary(path))
    assert passes(path)
    return [(span.start, span.label, span.flags & INFERRED) for span in dump.of(7)]


def test_a_fault_that_fails_in_a_call_leaves_the_call_its_time_and_result(path):
    trace = worker_trace()
    trace.cpu(0).call(100, gen.READ).trap(200, user=False).trap(300, user=False).ret(400, -14)
    assert spans(trace, path) == [
        (0, "user", 0),
        (100, "read", 0),
        (200, "read", INFERRED),
        (300, "read", INFERRED),
        (400, "user", 0),
    ]
    last = Dump(path).of(7)[3]
    assert last.flags & LAST and last.value == -14 and summary(path)["page_faults"] == 2


def test_a_fault_with_no_end_is_over_by_the_next_sign_of_user_mode(path):
    trace = worker_trace()
    trace.cpu(0).trap(100).irq(500, user=True).irq_exit(600)
    assert spans(trace, path) == [
        (0, "user", 0),
        (100, "user", INFERRED),
        (500, "local_timer_vector", 0),
        (600, "user", 0),
    ]


def test_a_fault_lasts_through_interrupts_and_sleep(path):
    trace = worker_trace()
    cpu = trace.cpu(0).trap(100).handler(200, 250, 4).schedule(300, 301, 302, 0, blocked=True)
    cpu.wakeup(600, 7).schedule(700, 701, 702, 7).trap_exit(800, major=True)
    faults = [(start, flags) for start, label, flags in spans(trace, path) if label == "page_fault"]
    assert faults == [(100, 0), (250, 0), (702, 0)]
    flags = [span.flags for span in Dump(path).of(7) if span.label == "page_fault"]
    assert flags == [FIRST, 0, LAST | MAJOR]


@pytest.mark.parametrize("flags, is_sound", [(gen.TRACEPOINTS, True), (0, False)])
@pytest.mark.parametrize("lone", ["trap", "trap_exit"])
def test_only_tracepoints_excuse_half_a_fault(path, flags, is_sound, lone):
    trace = worker_trace(flags)
    getattr(trace.cpu(0).folded(50, gen.GETPID, 10), lone)(100).folded(200, gen.GETPID, 10)
    assert passes(trace.write(path)) is is_sound


def test_tracepoints_excuse_no_lone_return(path):
    trace = worker_trace()
    trace.cpu(0).folded(50, gen.GETPID, 10).ret(100)
    assert not passes(trace.write(path))


def test_a_refused_call_counts_once_and_so_does_one_that_was_let_through(path):
    trace = worker_trace()
    cpu = trace.cpu(0).call(100, gen.READ).call_ends(200, gen.READ).ret(210, 5)
    cpu.call_ends(300, gen.WRITE).ret(310, -1).call_ends(400, 20, compat=True).ret(410, -1)
    assert [span for span in spans(trace, path) if span[1] != "user"] == [
        (100, "read", 0),
        (300, "write", INFERRED),
        (400, "getpid", INFERRED),
    ]
    assert thread_named(summary(path), "worker")["syscalls"] == {"read": 1, "write": 1, "getpid": 1}


def test_an_nmi_reaches_back_by_its_age_but_not_into_an_earlier_span(path):
    trace = worker_trace()
    trace.cpu(0).call(600, gen.READ).ret(800)
    for time in 300, 700:
        trace.nmi(0).word(time, 0x400 + gen.NMI, 150 << 2).trap_exit(time + 1, gen.NMI, user=False)
    assert [span[:2] for span in spans(trace, path)] == [
        (0, "user"),
        (150, "nmi"),
        (301, "user"),
        (600, "nmi"),
        (701, "read"),
        (800, "user"),
    ]


def test_a_killed_thread_s_exit_is_kernel_time(path):
    trace = worker_trace()
    trace.cpu(0).task(100, gen.EXIT, 7, "worker").schedule(500, 501, 502, 0, dead=True)
    assert [span[:2] for span in spans(trace, path)][:2] == [(0, "user"), (100, "kernel")]


@pytest.mark.parametrize("report", [["summary"], ["check"], ["offcpu"], ["why", "--mark", "job"]])
def test_reports_say_what_is_unseen(path, report):
    for flags in gen.TRACEPOINTS, 0:
        trace = worker_trace(flags)
        trace.cpu(0).mark(100, "job").mark(900, "/job")
        command = ["kutrace", report[0], trace.write(path), *report[1:]]
        assert (NOTE in run(*command).stdout.decode()) is bool(flags)
        whole = json.loads(run(*command, "--json").stdout)
        heading = whole.get("trace", whole)
        assert heading["from_tracepoints"] is bool(flags)
        assert heading["unseen"] == (UNSEEN if flags else [])


@pytest.mark.parametrize("flags, others", [(gen.TRACEPOINTS, UNSEEN), (0, [])])
def test_a_kernel_that_hides_the_senders_of_ipis_says_so(path, flags, others):
    report = summary(worker_trace(flags | gen.NO_IPI_SENDS).write(path))
    assert report["unseen"] == [*others, "ipi_sends"] and "not who sent it" in report["notes"][-1]


def test_a_cut_and_a_merge_keep_the_declaration_and_its_meaning(path, tmp_path):
    trace = worker_trace()
    trace.cpu(0).folded(50, gen.GETPID, 10).trap(100).folded(200, gen.GETPID, 10)
    trace.cpu(0).trap(600).folded(700, gen.GETPID, 10)
    cut, merged = tmp_path / "cut.trace", tmp_path / "merged.trace"
    run("kutrace", "cut", trace.write(path), "--from", "500ns", "-o", cut)
    process = Process(pid=7)
    process.kernel("k", 510, 520, 530, 540)
    run("kutrace", "merge", cut, write(tmp_path / "gpu.trace", [process]), "-o", merged)
    for made in cut, merged:
        assert summary(made)["unseen"] == UNSEEN and passes(made)


@pytest.mark.parametrize("returns, user_from", [(True, 400), (False, 320)])
def test_a_new_thread_reaches_user_mode_with_or_without_a_return(path, returns, user_from):
    trace = worker_trace(gen.TRACEPOINTS | (0 if returns else gen.NO_FORK_RETURNS))
    cpu = trace.cpu(0).task(100, gen.BIRTH, 8, "child").wakeup(110, 8).schedule(300, 310, 320, 8)
    if returns:
        cpu.ret(400)
    cpu.trap(900).trap_exit(950)
    child = thread_named(summary(trace.write(path)), "child")
    assert passes(path) and child["time_ns"]["user"] == 1000 - user_from - 50
