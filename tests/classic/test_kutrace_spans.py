"""eventtospan on the text of KUtrace's traces, against its description and its own JSON."""

import subprocess
from collections import Counter

import pytest

from eventtext import READ, RETURN, SCHED, USER, line, outline, schedule, spans_in, switch
from tools import SAMPLES, run

HEAD = "# [1] 2024-02-03_04:05:06.000007\n-1 1 34 7 seven\n-1 1 34 8 eight\n"
EXIT, WAKEUP_ARC, IPI_ARC, WAIT_CPU = 0x20000, -3, -7, 0x302


def spans_of(*lines):
    return spans_in(run("eventtospan", input=(HEAD + "".join(lines)).encode()).stdout)


def sample(name):
    path = SAMPLES / "kutrace" / name
    if not path.exists():
        pytest.skip(f"{path} is absent")
    return path


def test_the_scheduler_is_one_span_of_the_thread_that_entered_it():
    spans = spans_of(
        switch(100, 7),
        line(200, READ, "read"),
        schedule(300, 7, 8),
        line(400, 0x801, "write", pid=8),
        line(500, 0x206, "runnable.7", pid=8, arg=7),
        schedule(600, 8, 7),
        line(700, READ | RETURN, "/read"),
    )
    assert [(s[0], s[1], s[3], s[9]) for s in spans if s[5] > 0x300] == [
        (100, 200, 7, "seven.7"),
        (200, 300, 7, "read"),
        (300, 320, 7, "-sched-"),
        (320, 400, 8, "eight.8"),
        (321, 500, 7, "wait_pipe"),
        (400, 600, 8, "write"),
        (501, 620, 7, "wait_cpu"),
        (600, 620, 8, "-sched-"),
        (620, 700, 7, "read"),
    ]


def test_a_thread_moves_on_before_its_old_cpu_leaves_the_scheduler():
    spans = spans_of(
        line(100, READ, "read"),
        line(200, SCHED, "-sched-"),
        switch(210, 0),
        schedule(220, 0, 7, cpu=1),
        line(300, SCHED | RETURN, "/-sched-", pid=0),
        line(400, READ | RETURN, "/read", cpu=1),
    )
    assert outline(spans, 1)[-1] == (240, 400, "read")
    assert [(s[0], s[1], s[3]) for s in spans if s[2] == 0 and s[5] == SCHED] == [
        (200, 240, 7),
        (240, 300, 0),
    ]


def test_a_new_thread_is_woken_by_the_return_of_clone():
    spans = spans_of(
        line(100, 0x838, "clone"),
        line(200, 0xA38, "/clone", retval=8),
        line(250, 0x838, "clone"),
        line(260, 0xA38, "/clone", retval=65536 - 11),
        line(300, SCHED, "-sched-"),
        switch(310, 8),
        line(400, READ, "read", pid=8, dur=10),
    )
    assert [(s[0], s[1], s[6], s[9]) for s in spans if s[5] in (0x206, WAIT_CPU)] == [
        (200, 201, 8, "runnable.8"),
        (201, 310, 0, "wait_cpu"),
    ]
    assert outline(spans)[-3:] == [(300, 310, "-sched-"), (310, 400, "eight.8"), (400, 410, "read")]


def test_a_reschedule_ipi_ends_at_the_next_entry():
    spans = spans_of(
        switch(100, 7),
        line(200, 0x5FD, "reschedule_ipi"),
        schedule(300, 7, 8),
        schedule(400, 8, 7),
        line(500, READ, "read"),
    )
    assert [name for _, _, name in outline(spans)][1:] == [
        *("reschedule_ipi", "-sched-", "eight.8", "-sched-", "seven.7")
    ]


@pytest.mark.parametrize(
    ("hint", "units"),
    [(0, 20), (1, 100), (0x10, 330), (0x21, 1330), (0x33, 1660), (0x40, 3000), (0x50, 6000)]
    + [(0xFE, 20), (0xFF, 1330), (0x60, 8799)],
)
def test_the_exit_from_low_power_is_estimated(hint, units):
    spans = spans_of(
        switch(100, 0),
        line(200, 0x208, "mwait", pid=0, arg=hint),
        line(9000, 0x5EC, "timer", pid=0, dur=100),
        line(9200, 0x208, "mwait", pid=0, arg=hint),
        line(9209, 0x5EC, "timer", pid=0),
    )
    expected = [
        (100, 200, "-idle-"),
        (201, 9000 - units, "-idlelp-"),
        (9000 - units, 9000, "-c-exit-"),
    ]
    expected += [(9000, 9100, "timer"), (9100, 9200, "-idle-"), (9201, 9209, "-idlelp-")]
    assert outline(spans) == [span for span in expected if span[0] < span[1]]


def test_an_rpc_on_the_wire_and_across_a_switch():
    spans = spans_of(
        line(100, 0x218, "mbs", arg=8000),
        line(10_000, 0x214, "rx.0001", cpu=1, pid=0, arg=1),
        line(10_100, 0x216, "urx.0001", arg=1),
        line(10_200, 0x201, "ping.5", arg=100 << 16 | 5),
        schedule(10_300, 7, 8),
        schedule(10_400, 8, 7),
        line(10_500, 0x202, "ping.5", arg=10 << 16 | 5),
        line(10_600, 0x217, "utx.0002", arg=2),
        line(10_700, 0x201, ".0"),
        line(10_800, 0x215, "tx.0003", pid=7, arg=3),
        line(10_900, 0x215, "tx.0002", pid=7, arg=2),
    )
    assert [s for s in spans if 0x203 <= s[5] <= 0x205] == [
        (10_000 - 102, 10_000, 0, 0, 5, 0x204, 1024, 0, 0, "ping.5"),
        (10_420, 10_421, 0, 7, 5, 0x203, 5, 0, 0, "ping.5"),
        (10_900, 10_908, 0, 0, 5, 0x205, 84, 0, 0, "ping.5"),
    ]
    assert {(s[3], s[4]) for s in spans if s[5] > USER and 10_200 < s[0] < 10_700} == {
        (7, 5),
        (8, 0),
    }


def test_a_raspberry_pi_has_one_frequency():
    spans = spans_of(
        "-1 1 307 0 RaspberryPi4\n",
        switch(100, 7),
        switch(100, 8, cpu=1),
        line(200, 0x21C, "-21c-", arg=600),
        line(900, READ, "read"),
    )
    assert [(s[0], s[1], s[2], s[6]) for s in spans if s[5] == 0x209] == [
        (200, 900, cpu, 600) for cpu in (0, 1)
    ]


def level(event):
    if event >= USER:
        return 0
    return 4 if event == 0x9FF else 1 if event >= 0x800 else 3 if event >= 0x500 else 2


def events_behind(spans):
    """The entries, returns, switches and points that KUtrace must have recorded for its spans."""
    points = [s for s in spans if s[5] in (0x206, 0x207, 0x208, 0x20A) and s[9] != "runnable"]
    rows = [(s[0], line(s[0], s[5], s[9], s[2], s[3], arg=s[6])) for s in points]
    for cpu in range(4):
        row = [s for s in spans if s[2] == cpu and 0x400 <= s[5] != EXIT and s[0] < s[1]]
        for before, (time, _, _, pid, _, event, *_, name) in zip([None, *row], row, strict=False):
            if not before or pid != before[3]:
                rows.append((time - bool(before), switch(time - bool(before), pid, cpu)))
            if event > USER:
                rows.append((time - 1, f"{time - 1} 1 34 {pid} {name.rpartition('.')[0]}\n"))
            if before and 0 < level(before[5]) >= level(event):
                back = line(time, before[5] | RETURN, "/" + before[9], cpu, pid, retval=before[7])
                rows.append((time, back))
            if event < USER and (not before or level(before[5]) in (*range(level(event) + 1), 4)):
                rows.append((time, line(time, event, name, cpu, pid)))
    return [text for _, text in sorted(rows, key=lambda row: row[0])]


def test_kutraces_own_spans_come_back_from_their_events():
    theirs = spans_in(sample("hello_world_demo.json").read_bytes())
    ours = spans_of(*events_behind(theirs))
    # KUtrace ends low-power idle at the PC sample, which is 10 ns before its interrupt.
    samples = {(s[2], time) for s in theirs if s[5] in (0x280, 0x281) for time in s[:2]}
    early = {(s[2], t) for s in theirs if s[5] == EXIT and (s[2], s[1]) in samples for t in s[:2]}
    early -= {(s[2], s[1]) for s in theirs if s[5] == 0x208}
    # It also leaves out each CPU's last span.
    end = min(max(s[0] for s in theirs if s[2] == cpu) for cpu in range(4))

    def keys(spans, moved):
        wanted = (s for s in spans if s[0] < s[1] < end and (s[5] > WAIT_CPU or s[5] == WAKEUP_ARC))
        return {(*(t + ((s[2], t) in moved) for t in s[:2]), *s[2:6], s[9]) for s in wanted}

    assert keys(theirs, early) == keys(ours, ())
    assert len(keys(ours, ())) == 26_719


def kind_of(event):
    if event < 0 or event == EXIT:
        return "arcs" if event < 0 else "exits"
    return "execution" if event >= 0x400 else "waits" if event >= 0x300 else "points"


def test_the_figures_of_test_trace():
    """docs/classic.md has this table."""
    done = run("rawtoevent", sample("test.trace"))
    assert done.stderr == b"rawtoevent: 55,526 events\n"
    text = subprocess.check_output(["sort", "-n"], input=done.stdout, env={"LC_ALL": "C"})
    output = run("eventtospan", input=text).stdout
    assert output == run("eventtospan", input=done.stdout).stdout
    spans = spans_in(output)
    assert {s[2] for s in spans} == {-1, 0, 1, 2, 3}
    assert round(max(s[1] for s in spans) - min(s[0] for s in spans), -5) == 4.790e8
    assert run("checktrace", sample("test.trace"), "-q").stdout.startswith(b"PASS ")

    rows = [row.split() for row in text.decode().splitlines() if row[0] != "#" and row[-1] == ")"]
    seen, previous, open_irqs = Counter(), {}, {}
    for _, duration, event, cpu, *_, name, _ in rows:
        event, folded, irqs = int(event), duration != "0", open_irqs.setdefault(cpu, [])
        seen[event if event < 0x400 else "return" if event & RETURN else "entry"] += 1
        seen["folded"] += event >= 0x400 and folded
        seen["unreturned"] += name == "reschedule_ipi"
        if event >> 8 == 5:
            seen["nested"] += bool(irqs)
            irqs += [event] * (not folded and name != "reschedule_ipi")
        elif event >> 8 == 7:
            irqs.pop()
        if event >= 0x400 or (event, folded) == (0x200, False):
            seen["bare switch"] += previous.get(cpu) == 0x200 and event != 0xBFF
            previous[cpu] = event
    marks, idles = seen[0x20A] + seen[0x20C], seen[0x208]
    starts = seen["entry"] + seen["return"] + seen["folded"] + marks + idles + seen["bare switch"]
    all_exit = idles - sum(s[9] == "-idlelp-" for s in spans)
    assert Counter(kind_of(s[5]) for s in spans) == {
        "execution": starts + 2 - all_exit,  # two IPIs come just before a switch
        "exits": idles - 3,
        "points": seen[0x206] + seen[0x207] + idles + marks + 2 + 2,  # clones, row labels
        "arcs": seen[0x206] + seen[0x207] - 2,
        "waits": 2944,
    }
    assert (starts, all_exit, len(spans), 90_015 - len(spans)) == (67_705, 506, 87_662, 2353)
    assert (seen["nested"], seen["unreturned"]) == (1447, 725)
