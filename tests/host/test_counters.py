"""Hardware counters in generated traces: from the records to spans, reports and event text."""

import json
import struct

import pytest

import tracegen as gen
from tools import run, summary, thread_named

BOTH = gen.COUNTS_IPC | gen.COUNTS_LLC
FIELDS = ("cycles", "instructions", "llc_misses", "ipc_counted_ns", "llc_counted_ns")


def started(flags=BOTH, begin=0):
    """Thread "one" enters a call at 100 ns, where counting begins."""
    trace = gen.Trace(cpus=2, begin=begin, end=2000, flags=flags)
    trace.thread(7, "one", cpu=0)
    trace.thread(8, "two", call=gen.READ, state=gen.RUNNABLE)
    return trace, trace.cpu(0).counts(100).call(100, gen.WRITE)


def totals(owner):
    return owner["counters"] and tuple(owner["counters"][field] for field in FIELDS)


def of_thread(path, name="one"):
    return totals(thread_named(summary(path), name))


@pytest.fixture
def two_threads(tmp_path):
    trace, cpu = started()
    cpu.counts(200, 100, 50, 1).wakeup(200, 8).counts(300, 200, 250, 2).ret(300)
    cpu.counts(500, 400, 1200, 0).word(500, 0xDFF).counts(600, 100, 100, 30).word(600, 0x200, 8)
    cpu.counts(700, 100, 10, 0).word(700, 0xFFF).counts(900, 2**33, 2**34, 70000).ret(900)
    return trace.write(tmp_path / "t.trace")


def test_counts_add_up_by_thread_and_by_cpu(two_threads):
    report = summary(two_threads)
    assert totals(thread_named(report, "one")) == (800, 1600, 33, 500, 500)
    assert totals(thread_named(report, "two")) == (2**33 + 100, 2**34 + 10, 70000, 300, 300)
    assert [totals(cpu) for cpu in report["cpus"]] == [
        (2**33 + 900, 2**34 + 1610, 70033, 800, 800),
        None,
    ]
    assert thread_named(report, "one")["counters"]["ipc"] == 2 and report["events"] == 7
    rows = [row.split() for row in run("kutrace", "summary", two_threads).stdout.splitlines()]
    assert b"7 one 1,600 800 2.00 83.3% 33 83.3%".split() in rows
    assert b"1 unknown unknown unknown - unknown -".split() in rows
    run("kutrace", "check", two_threads)


def test_short_forms_mean_what_the_record_does(tmp_path):
    trace, cpu = started()
    cpu.word(200, 0x230, 3 << 26 | 20 << 13 | 10).ret(200)
    cpu.word(300, 0x22E, 60000 << 16 | 50000).call(300, gen.READ)
    cpu.word(700, 0x22F, 2**32 - 1).ret(700)
    assert of_thread(trace.write(tmp_path / "t")) == (50010, 60020, 2**32 + 2, 200, 500)


def test_a_span_that_was_counted_in_part_is_unknown(tmp_path):
    trace, cpu = started()
    cpu.counts(200, 10, 10, 1).ret(200)
    # Perf takes the counters away after the wakeup, and gives them back before the second.
    cpu.counts(300, 500, 500, 5).wakeup(300, 8).call(400, gen.READ).counts(500).wakeup(500, 8)
    cpu.counts(600, 700, 700, 7).ret(600).counts(900, 20, 30).call(900, gen.READ)
    assert of_thread(trace.write(tmp_path / "t")) == (30, 40, 1, 400, 100)


def test_a_counter_that_was_never_on_is_null(tmp_path):
    trace, cpu = started(gen.COUNTS_LLC)
    cpu.counts(200, misses=0).ret(200)
    counters = thread_named(summary(trace.write(tmp_path / "t")), "one")["counters"]
    assert totals({"counters": counters}) == (None, None, 0, 0, 100) and counters["ipc"] is None


def test_an_nmi_counts_towards_the_span_that_it_returns_to(tmp_path):
    trace, cpu = started()
    trace.nmi(0).trap(200, gen.NMI, user=False).trap_exit(300, gen.NMI, user=False)
    cpu.counts(400, 300, 600, 3).ret(400)
    assert of_thread(trace.write(tmp_path / "t")) == (300, 600, 3, 100, 100)


def test_a_cut_keeps_the_spans_that_are_whole(two_threads, tmp_path):
    run("kutrace", "cut", two_threads, "--from", "250ns", "--to", "800ns", "-o", tmp_path / "cut")
    assert of_thread(tmp_path / "cut") == (500, 1300, 30, 300, 300)
    assert of_thread(tmp_path / "cut", "two") == (100, 10, 0, 100, 100)


def test_a_record_that_is_too_short_is_damage(tmp_path):
    trace, cpu = started()
    cpu.record(200, 0x34F, 3, struct.pack("<Q", 5)).ret(200)
    assert totals(summary(trace.write(tmp_path / "t"), status=1)["cpus"][0]) is None


def through_the_filters(trace):
    """The flags, and the nibbles of the thread's spans."""
    text = run("rawtoevent", input=trace.encode()).stdout
    document = json.loads(run("eventtospan", input=text).stdout)
    spans = [span for span in document["events"] if span[3] == 7 and span[5] >= 0x800]
    return document["flags"], [span[8] for span in spans]


@pytest.mark.parametrize(
    "flags, classic, cases",
    [
        (
            gen.COUNTS_IPC,
            0x83,
            {(124, 0): 0, (125, 0): 1, (999, 0): 7, (1000, 0): 8, (1249, 0): 8, (1750, 0): 11}
            | {(2499, 0): 12, (3000, 0): 14, (9000, 0): 15},
        ),
        (
            gen.COUNTS_LLC,
            0x23,
            {(0, 0): 0, (0, 7): 1, (0, 8): 2, (0, 15): 2, (0, 16): 3, (0, 65535): 14}
            | {(0, 65536): 15},
        ),
        (BOTH, 0xA3, {(499, 7): 0, (500, 8): 5, (1000, 511): 10, (2000, 512): 15}),
        (0, 3, {(2000, 512): 0}),
    ],
)
def test_kutrace_s_four_bits(flags, classic, cases):
    """Each case is the instructions in 1,000 cycles, and the misses."""
    trace, cpu = started(flags)
    for index, gain in enumerate(cases):
        time = 200 + 100 * index
        cpu.counts(time, 1000, *gain)
        cpu.call(time, gen.READ) if index % 2 else cpu.ret(time)
    assert through_the_filters(trace) == (classic, [0, *cases.values(), 0])


def test_a_switch_carries_the_counts_of_the_span_before_it():
    trace, cpu = started(gen.COUNTS_IPC)
    cpu.counts(200, 8, 1).word(200, 0xDFF).counts(300, 8, 2).word(300, 0x200, 8)
    cpu.counts(400, 8, 32).word(400, 0xFFF)
    assert through_the_filters(trace)[1] == [0, 1, 2]
