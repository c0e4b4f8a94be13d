"""KUtrace's raw files and span JSON, generated so that the truth is known."""

import csv
import json
import random

import pytest

import foreign
import rawgen as rg
from foreign import busy_cpus, by_tid, checked_summary, document, point, span, user
from rawgen import CLONE, FUTEX, PAGE_FAULT, READ, SCHED, SOFTIRQ, TIMER, WRITE, RawTrace
from reports import RECORDING, refusal, report, row_named, text
from tools import run, thread_named

US = 1000
EXIT = 0x8E7


def start(**options):
    """At this rate a tick is 10 ns, so times are exact. Thread 7 runs on CPU 0."""
    trace = RawTrace(ticks_per_us=100, **options)
    cpu = trace.cpu(0, pid=7, name="cat")
    trace.standard_names()
    cpu.give_name(trace.at(0), rg.CALL_NAME, EXIT & 0x1FF, "exit_group")
    return trace, cpu, trace.at


def turn(cpu, ticks, pid, name=None):
    """A switch that takes no time."""
    cpu.call(ticks, SCHED)
    cpu.switch(ticks, pid, name)
    cpu.ret(ticks, SCHED)


def mark(cpu, ticks, label):
    cpu.entry(ticks, rg.MARK_A, rg.base40(label))


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / f"input{len(list(tmp_path.iterdir()))}"
        if isinstance(content, list):
            content = document(content)
        if isinstance(content, dict):
            content = json.dumps(content).encode()
        path.write_bytes(content if isinstance(content, bytes) else content.pack())
        return path

    return write


def microseconds(row):
    return {kind: round(ns / US) for kind, ns in row["time_ns"].items() if round(ns / US)}


def sleeper(**options):
    """cat sleeps in read, is woken by the timer, is preempted by dog, and wakes nobody."""
    trace, cpu, at = start(**options)
    mark(cpu, at(0), "go")
    cpu.call(at(10), WRITE, fold=200, value=5)
    cpu.call(at(20), READ, arg=3)
    turn(cpu, at(30), 0)
    cpu.call(at(100), TIMER)
    cpu.entry(at(101), rg.WAKEUP, 7)
    cpu.entry(at(101), rg.WAKEUP, 8)
    cpu.ret(at(102), TIMER)
    turn(cpu, at(110), 7)
    cpu.ret(at(115), READ, -9)
    cpu.call(at(120), PAGE_FAULT, fold=100)
    turn(cpu, at(130), 8, "dog")
    cpu.ret(at(133), FUTEX)
    turn(cpu, at(150), 7)
    mark(cpu, at(160), "/go")
    return trace


@pytest.mark.parametrize("options", [{}, {"flags": rg.IPC}, {"block_entries": 9}])
def test_a_raw_file_s_times_counts_and_switches(save, options):
    summary = checked_summary(save(sleeper(**options)))
    cat, dog = thread_named(summary, "cat"), thread_named(summary, "dog")
    assert microseconds(cat) == {"user": 42, "kernel": 18, "blocked": 71, "runnable": 29}
    assert (cat["voluntary_switches"], cat["involuntary_switches"]) == (1, 1)
    assert (cat["syscalls"], cat["page_faults"]) == ({"read": 1, "write": 1}, 1)
    # Its futex began before the trace, and nothing shows why it left.
    assert microseconds(dog) == {
        "blocked": 101,
        "runnable": 29,
        "kernel": 3,
        "user": 17,
        "unknown": 10,
    }
    assert (dog["syscalls"], dog["unexplained_switches"]) == ({}, 1)
    assert (summary["events"], summary["imported"]["events"]) == (25, 23)
    assert (summary["host"], summary["kernel"]) == ("box", "6.6.36 #1 SMP")
    assert summary["start_unix_ns"] == (rg.MINUTE_US + 10**6) * US
    assert summary["major_faults"] is summary["memory"] is cat["reclaim_ns"] is None


def test_why_and_selectors_work_without_process_ids(save):
    path = save(sleeper())
    causes = report("why", path, "--mark", "go")["causes"]
    assert (causes[0]["kind"], round(causes[0]["ns"] / US)) == ("sleep", 71)
    assert any(cause["by"] == "dog" for cause in causes)
    folded = run("kutrace", "offcpu", path, "-p", 7, "--folded").stdout.decode().splitlines()
    assert sum(int(line.split()[-1]) for line in folded) == 100
    assert all(line.startswith("cat") for line in folded)


def test_an_interrupt_that_never_returns_ends_at_the_next_entry(save):
    trace, cpu, at = start()
    cpu.call(at(0), 0x5FD)
    cpu.call(at(1), SOFTIRQ, fold=200)
    mark(cpu, at(50), "end")
    assert microseconds(checked_summary(save(trace))["cpus"][0]) == {"kernel": 3, "user": 47}


def test_an_old_file_does_not_say_who_ran_first(save):
    trace = sleeper(version=2, tsdelta=False)
    turn(trace.cpu(1), trace.at(100), 0)
    summary = checked_summary(save(trace))
    stranger = next(thread for thread in summary["threads"] if thread["tid"] > 0xFFFF)
    assert (stranger["name"], stranger["syscalls"]) == (None, {"read": 1, "write": 1})
    assert microseconds(summary["cpus"][1]) == {"unknown": 100, "idle": 60}


def test_a_wrapped_file_is_what_all_cpus_cover(save):
    trace, busy, at = start(flags=rg.WRAP, ring=7, block_entries=100)
    slow = trace.cpu(1, pid=9, name="slow")
    for us in range(1000):
        busy.call(at(us), READ, fold=50)
        if us % 3 == 0:
            slow.call(at(us), WRITE, fold=50)
    firsts = [min(b.ticks for b in trace.blocks[1:] if b.cpu == cpu) for cpu in (0, 1)]
    begin_us = (max(firsts) - at(0)) // 100
    summary = checked_summary(save(trace))
    assert firsts[0] != firsts[1] and round(summary["duration_ns"] / US) == 1000 - begin_us
    assert summary["syscalls"] == {
        "read": 1000 - begin_us,
        "write": sum(us % 3 == 0 for us in range(begin_us, 1000)),
    }
    assert summary["events"] == 2 * sum(summary["syscalls"].values())
    assert not any(cpu["time_ns"]["unknown"] for cpu in summary["cpus"])
    assert any("wrapped" in note for note in summary["notes"])


def test_a_thread_lives_from_its_clone_to_its_exit_and_its_tid_may_come_again(save):
    trace, cpu, at = start()
    for base in (0, 100):
        cpu.call(at(base + 10), CLONE)
        cpu.ret(at(base + 20), CLONE, 50)
        cpu.call(at(base + 25), SCHED)
        cpu.switch(at(base + 25), 50, f"child{base}")
        cpu.call(at(base + 40), EXIT)
        turn(cpu, at(base + 45), 7)
    mark(cpu, at(200), "end")
    summary = checked_summary(save(trace))
    for name in ("child0", "child100"):
        child = thread_named(summary, name)
        assert microseconds(child) == {"runnable": 5, "user": 15, "kernel": 5}


@pytest.mark.parametrize(
    ("flags", "nibble", "ipc", "misses"),
    [(rg.IPC, 10, 1.5, None), (rg.LLC, 3, None, 16), (rg.IPC | rg.LLC, 0b1110, 2, 64)],
)
def test_the_four_bits_are_lower_bounds(save, flags, nibble, ipc, misses):
    trace, cpu, at = start(flags=flags)
    cpu.call(at(0), READ)
    cpu.ret(at(10), READ, side=nibble)
    cpu.call(at(20), READ, side=nibble)
    counters = checked_summary(save(trace))["cpus"][0]["counters"]
    assert counters["ipc"] == ipc
    assert counters["llc_misses"] == (misses and misses * counters["llc_counted_ns"] // (10 * US))
    assert counters["instructions"] is counters["cycles"] is None


def test_an_export_has_no_process_ids_and_no_cycles(save):
    table = run("kutrace", "export", save(sleeper(flags=rg.IPC)), "--format", "csv").stdout
    rows = [row for row in csv.DictReader(table.decode().splitlines()) if row["tid"] == "7"]
    assert {(row["pid"], row["cycles"], row["instructions"]) for row in rows} == {("", "", "")}


def test_requests_queues_locks_samples_and_frequency(save):
    trace, cpu, at = start()
    worker = trace.cpu(1, pid=8, name="worker")
    for kind, number, name in [(rg.METHOD_NAME, 5, "get"), (rg.QUEUE_NAME, 2, "disk")]:
        cpu.give_name(at(0), kind, number, name)
    for us, event, arg in [(10, rg.REQUEST, 5), (12, rg.ENQUEUE, 2), (14, rg.REQUEST, 0)]:
        cpu.entry(at(us), event, arg)
    steps = [(20, rg.DEQUEUE, 2), (24, rg.REQUEST, 5), (30, 0x210, 77), (37, 0x211, 77)]
    for us, event, arg in [*steps, (40, 0x212, 77), (50, rg.REQUEST, 0)]:
        worker.entry(at(us), event, arg)
    worker.give_name(at(60), rg.LOCK_NAME, 77, "table")
    for us, mhz in [(1000, 800), (5000, 1000), (9000, 3000)]:
        cpu.sample(at(us), 0x401000, mhz)
    mark(cpu, at(9000), "end")
    path = save(trace)

    latency = report("latency", path)
    for group, name, us in [("requests", "get", 40), ("queues", "disk", 10), ("locks", "table", 7)]:
        assert round(row_named(latency[group], name)["total_ns"] / US) == us
    assert "0x401000" in text("profile", path)
    mhz = checked_summary(path)["cpus"][0]["frequency_mhz"]
    assert mhz == {"min": 1000, "mean": 2000, "max": 3000}


def test_a_damaged_block_s_time_is_unknown(save):
    trace, cpu, at = start(block_entries=100)
    for us in range(500):
        cpu.call(at(us), READ, fold=50)
    data = bytearray(trace.pack())
    data[2 * rg.BLOCK_BYTES : 2 * rg.BLOCK_BYTES + 16] = b"\xff" * 16
    path = save(bytes(data))
    summary = checked_summary(path, status=1)
    assert summary["syscalls"] == {"read": 400}
    assert summary["cpus"][0]["time_ns"]["unknown"] == pytest.approx(100 * US, abs=US)
    assert b"block 2" in run("kutrace", "summary", path, status=1).stderr


def test_a_long_file_has_slices_that_read_alone(save, tmp_path):
    """It is also longer than what the sort and the draft keep in memory."""
    trace, cpu, at = start(flags=rg.LLC)
    cpu.call(at(0), FUTEX)
    turn(cpu, at(1), 8, "dog")
    for us in range(2, 120_000):
        cpu.call(at(us), READ, fold=50)
    cpu.entry(at(120_000), rg.WAKEUP, 7)
    turn(cpu, at(120_010), 7)
    path = save(trace)
    summary = report("summary", path)
    assert report("check", path)["slices"] > 1
    assert summary["syscalls"] == {"futex": 1, "read": 119_998}
    assert microseconds(thread_named(summary, "cat"))["blocked"] == 119_999
    run("kutrace", "cut", path, "--from", "119ms", "-o", tmp_path / "end.trace")
    cat = thread_named(checked_summary(tmp_path / "end.trace"), "cat")
    assert microseconds(cat) == {"blocked": 1000, "runnable": 10}


@pytest.mark.parametrize("seed", range(8))
def test_any_entries_give_a_sound_trace(save, seed):
    rng = random.Random(seed)
    trace, _, at = start(flags=rg.IPC, version=3 - seed % 2, block_entries=200)
    frames = [READ, CLONE, EXIT, SCHED, SCHED, PAGE_FAULT, TIMER, SOFTIRQ]
    points = [rg.SWITCH, rg.SWITCH, rg.WAKEUP, rg.MWAIT, rg.REQUEST, rg.ENQUEUE, rg.DEQUEUE]
    for step in range(1500):
        cpu, ticks = trace.cpu(rng.randrange(3)), at(step)
        event, arg = rng.choice(frames * 2 + points), rng.randrange(12)
        if event == rg.SWITCH:
            cpu.switch(ticks, arg)
        elif event in points:
            cpu.entry(ticks, event, arg)
        elif rng.random() < 0.5:
            cpu.ret(ticks, event, arg)
        else:
            cpu.call(ticks, event, fold=rng.choice([0, 0, 250]))
    checked_summary(save(trace))


NESTED = [
    user(0, 10),
    span(10, 2, READ, "read", arg=3),
    span(12, 1, TIMER, "local_timer_vector"),
    span(13, 1, SOFTIRQ, "BH:rx", arg=3),
    span(14, 2, READ, "read"),
    span(16, 1, SCHED, "-sched-"),
    user(17, 8, pid=0),
    point(20, rg.WAKEUP, "runnable.7", pid=0, arg=7),
    span(25, 1, SCHED, "-sched-", pid=0),
    span(26, 4, READ, "read", value=65527),
    user(30, 5),
    point(35, rg.MARK_A, "mark_a=go"),
    user(35.01, 4.99),
]


def test_the_pieces_of_a_call_are_one_call(save):
    path = save(NESTED)
    summary = checked_summary(path)
    cat = thread_named(summary, "cat")
    assert microseconds(cat) == {"user": 20, "kernel": 11, "blocked": 3, "runnable": 6}
    assert summary["cpus"][0]["interrupts"] == {"local_timer_vector": 1, "softirq rx": 1}
    read = row_named(report("latency", path)["calls"], "read")
    assert (read["count"], read["total_ns"]) == (1, 20 * US)


def test_order_and_decorations_change_nothing(save):
    edited = [*NESTED, span(-5, 90, -4, "a callout", cpu=5), span(3, 9, -1, "bracket", cpu=-1)]
    random.Random(1).shuffle(edited)
    expected, got = (report("summary", save(spans)) for spans in (NESTED, edited))
    assert (got["cpus"], got["threads"]) == (expected["cpus"], expected["threads"])


def random_spans(rng):
    """Rows with gaps and ties, on which a thread may run twice at once."""
    frames = [(READ, "read"), (CLONE, "clone"), (EXIT, "exit_group"), (SCHED, "-sched-")]
    frames += [(PAGE_FAULT, "page_fault"), (TIMER, "timer"), (SOFTIRQ, "BH:rx"), (0xDFE, "-exit-")]
    spans = []
    for cpu in range(3):
        time, pid = rng.randrange(5), 0
        while time < 200:
            pid = rng.randrange(8) if rng.random() < 0.3 else pid
            length, place = rng.randrange(1, 4), {"cpu": cpu, "pid": pid}
            numbers = {"arg": rng.randrange(2), "value": rng.randrange(8)}
            if rng.random() < 0.3:
                spans.append(user(time, length, **place))
            else:
                spans.append(span(time, length, *rng.choice(frames), **place, **numbers))
            if rng.random() < 0.2:
                spans.append(point(time + 0.5, rg.WAKEUP, "", arg=rng.randrange(8), **place))
            time += length + (rng.random() < 0.05)
    return spans


@pytest.mark.parametrize("seed", range(8))
def test_any_rows_keep_their_times(save, seed):
    """A thread that moves between CPUs within one tick starts a tick late."""
    path = save(random_spans(random.Random(seed)))
    cpus, threads = foreign.times_of(foreign.spans_of(path))
    summary = checked_summary(path)
    got = by_tid(summary, "time_ns", ("user", "kernel"))
    for expected, rows in [(cpus, busy_cpus(summary)), (threads, got)]:
        for key, times in expected.items():
            assert all(abs(rows[key][kind] - ns) < 200 for kind, ns in times.items())


def test_time_that_no_span_covers_is_unknown(save):
    path = save([*NESTED[:2], *NESTED[9:], user(5, 10, pid=8, name="dog", cpu=2)])
    summary = checked_summary(path)
    foreign.assert_times_equal_the_spans(path, summary)
    assert [microseconds(cpu)["unknown"] for cpu in summary["cpus"]] == [14, 40, 30]
    assert microseconds(thread_named(summary, "cat"))["unknown"] == 14


def test_a_file_that_was_trimmed_to_a_mark_keeps_both_its_ends(save):
    marks = [point(0, rg.MARK_A, "mark_a=go"), point(10, rg.MARK_A, "mark_a=/go")]
    why = report("why", save([marks[0], user(0.01, 9.99), marks[1]]), "--mark", "go")
    assert why["duration_ns"] == 9990


def test_with_no_wakeups_a_wait_is_unknown(save):
    spans = [user(0, 10), user(10, 10, pid=8, name="dog"), user(20, 10)]
    cat = thread_named(checked_summary(save(spans)), "cat")
    assert microseconds(cat) == {"user": 20, "unknown": 10}
    assert (cat["voluntary_switches"], cat["involuntary_switches"]) == (0, 0)


def test_a_thread_on_two_cpus_at_once_loses_no_time(save):
    path = save([user(0, 10), user(10, 5, pid=0), user(0, 4, pid=0, cpu=1), user(4, 11, cpu=1)])
    foreign.assert_times_equal_the_spans(path, checked_summary(path))


def test_a_profile_s_renumbered_rows_get_their_cpus_back(save):
    def row(number, label, us):
        place = {"cpu": 0x10000 + number, "pid": -1, "rpc": -1}
        spans = [(0, 0, 0x20E, label), (0, us, 0x10007, "cat.7"), (us, 5, READ, "read")]
        return [span(start - 1e7, *rest, **place) for start, *rest in spans]

    path = save(document(row(0, "2 ", 30) + row(1, "0 ", 20) + row(2, "CPU_AVG", 25), presorted=1))
    summary = checked_summary(path)
    assert busy_cpus(summary) == {
        0: {"user": 20 * US, "kernel": 5 * US},
        2: {"user": 30 * US, "kernel": 5 * US},
    }
    assert by_tid(summary, "time_ns", ["user"]) == {7: {"user": 50 * US}}
    assert summary["syscalls"] is None


def test_a_figure_with_no_cpu_rows_opens(save):
    path = save([user(0, 10, cpu=-1), user(5, 10, pid=8, name="dog", cpu=-1)])
    assert microseconds(thread_named(checked_summary(path), "dog"))["user"] == 10
    assert b"no rows of CPUs" in run("kutrace", "summary", path).stderr
    only_notes = checked_summary(save([span(0, 10, -4, "a callout")]))
    assert microseconds(only_notes["cpus"][0]) == {"unknown": 10}


def test_our_own_json_comes_back_with_the_same_times(tmp_path):
    path = foreign.json_of_raw(RECORDING, tmp_path / "own.json")
    summary, native = checked_summary(path), report("summary", RECORDING)
    foreign.assert_times_equal_the_spans(path, summary)
    assert summary["page_faults"] == native["page_faults"]
    assert summary["syscalls"] == native["syscalls"]


def test_the_date_comes_from_tracebase_or_is_unknown(save):
    dated = report("summary", save(NESTED), env={"TZ": "UTC"})
    assert dated["start_unix_ns"] == 1_612_601_410 * 10**9
    assert report("summary", save(document(NESTED, tracebase="")))["start_unix_ns"] is None


def test_a_file_past_the_limit_on_threads_is_refused(save):
    rows = (f'[1,0,0,{tid},0,2048,0,0,0,""]' for tid in range(1, 2**18 + 2))
    path = save(f'{{"events":[{",".join(rows)}]}}'.encode())
    assert "limit of 262,144 threads" in refusal("summary", path)


def test_a_json_with_a_damaged_start_yields_what_is_whole(save):
    data = save([user(0, 10), user(10, 10)]).read_bytes()
    done = run("kutrace", "summary", "--json", save(bytes(8) + data[8:]), status=1)
    assert json.loads(done.stdout)["imported"]["spans"] == 2
    assert b"damaged at byte 0" in done.stderr


def test_a_cut_json_yields_what_is_whole(save):
    whole = json.dumps(document(NESTED)).encode()
    path = save(whole[: whole.index(b"-sched-")])
    assert checked_summary(path, status=1)["duration_ns"] == 16 * US
    assert b"cut" in run("kutrace", "summary", path, status=1).stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([], "has no spans"),
        (b'{"title": "x", "events": [[1.0, ', "no span could be read"),
        (b"<!DOCTYPE html><p>Hello</p>", "page"),
    ],
)
def test_a_file_with_nothing_to_read_says_why(save, content, message):
    assert message in refusal("summary", save(content))


@pytest.mark.parametrize("command", [["merge"], ["cut", "--from", "0s"], ["html"]])
def test_the_file_is_never_overwritten(save, command):
    path = save(NESTED)
    before = path.read_bytes()
    assert run("kutrace", *command, path, "-o", path, status=None).returncode
    assert path.read_bytes() == before
