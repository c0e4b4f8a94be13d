"""Cases that other tracers got wrong."""

import errno
import json

from spans import LAST, UNFINISHED, Dump
from tools import run, thread_named, threads_named

ERESTARTSYS = 512


def classic_spans(trace):
    events = run("rawtoevent", trace).stdout
    return json.loads(run("eventtospan", input=events).stdout)["events"]


def test_any_bytes_in_names_and_marks_stay_text(guest):
    guest(r"""
        kutrace_control go
        for name in "</script><b>'\"\\" "$(printf 'two\nlines')" "$(printf '\377\376')"; do
            scenario calls "$name" 7
            kutrace mark "$name"
        done
        kutrace_control stop t
    """)
    names = ["</script><b>'\"\\", "two\nlines", r"\xff\xfe"]
    trace = guest.folder / "t.trace"
    report = guest.summary()
    for name in names:
        assert thread_named(report, name)["syscalls"]["getppid"] == 7
    assert [mark.label for mark in Dump(trace).marks()] == names

    text = run("kutrace", "summary", "--all", trace).stdout.decode()
    assert all(name in text for name in (names[0], r"two\x0alines", names[2]))
    assert sum(span[9].startswith("mark_a=") for span in classic_spans(trace)) == 3
    assert "</script><b>" not in (guest.folder / "t.html").read_text()


def test_large_and_reused_ids(guest):
    guest("""
        echo 4194304 >/proc/sys/kernel/pid_max
        kutrace_control go
        echo 4000000 >/proc/sys/kernel/ns_last_pid; scenario calls first 11
        echo 4000000 >/proc/sys/kernel/ns_last_pid; scenario calls second 22
        echo 4194302 >/proc/sys/kernel/ns_last_pid; scenario calls highest 33
        kutrace_control stop --no-html t
    """)
    report = guest.summary()
    found = [thread_named(report, name) for name in ("first", "second", "highest")]
    assert [(t["tid"], t["pid"], t["syscalls"]["getppid"]) for t in found] == [
        (4000001, 4000001, 11),
        (4000001, 4000001, 22),
        (4194303, 4194303, 33),
    ]


def test_i386_calls_go_by_their_own_table(guest):
    guest("kutrace record -o t.trace -- sh -c 'scenario int80 int80 1000; i386_getpid'")
    report = guest.summary()
    for name in ("int80", "i386_getpid"):
        assert thread_named(report, name)["syscalls"]["getpid"] == 1000
    assert "writev" not in report["syscalls"]


def test_long_idle_gaps_have_their_true_length(guest):
    """Under --icount a nap takes no real time, and one of 1,100 s is past every classic limit."""
    script = "for ms in 40 5000 1100000; do scenario nap nap-$ms $ms; done"
    naps = guest(f"kutrace record -o t.trace -- sh -c '{script}'", "--icount").split()
    report = guest.summary()
    dump = Dump(guest.folder / "t.trace")
    for ms, measured in zip((40, 5000, 1100000), map(int, naps), strict=True):
        spans = dump.of(thread_named(report, f"nap-{ms}")["tid"])
        call = [span for span in spans if span.label == "nanosleep"]
        assert ms * 10**6 <= call[-1].end - call[0].start
        assert abs(measured - (call[-1].end - call[0].start)) < 20_000 + measured * 1e-7
    wrap_ns = 2**20 * 16
    assert max(span.end - span.start for span in dump.spans if span.label == "idle") > 20 * wrap_ns


def test_a_thread_asleep_across_go_and_stop(guest):
    guest("""
        scenario read sleeper &
        until grep -q sleeper /proc/$!/comm; do sleep 0.05; done
        wait_until_in $! 0
        (kutrace_control go)
        sleep 0.2
        (kutrace_control stop --no-html t)
    """)
    report = guest.summary()
    sleeper = thread_named(report, "sleeper")
    assert sleeper["time_ns"]["blocked"] == report["duration_ns"] > 200_000_000
    assert sleeper["syscalls"] == {}
    (span,) = Dump(guest.folder / "t.trace").of(sleeper["tid"])
    assert span.flags == UNFINISHED


def test_returns_unknown_numbers_and_restarts(guest):
    guest("kutrace record -o t.trace -- scenario returns odd")
    thread = thread_named(guest.summary(), "odd")
    for number in (511, 999, 123456, -1):
        assert thread["syscalls"][f"syscall_{number}"] == 1

    trace = guest.folder / "t.trace"
    ends = [span for span in Dump(trace).of(thread["tid"]) if span.flags & LAST]
    assert [(s.arg, s.value) for s in ends if s.label == "read" and s.arg >= 50] == [
        (50, 100000),
        (51, -errno.EBADF),
        (52, -ERESTARTSYS),
        (52, 1),
    ]
    assert {s.value for s in ends if s.label.startswith("syscall_")} == {-errno.ENOSYS}
    classic = {span[7] for span in classic_spans(trace) if span[9] == "read"}
    assert {100000, 65536 - errno.EBADF} <= classic


def test_an_exec_outside_the_leader_takes_its_tid(guest):
    output = guest("kutrace record -o t.trace -- sh -c 'scenario exec before-exec; true'")
    pid, tid = map(int, output.split())
    report = guest.summary()
    survivor = thread_named(report, "after-exec")
    assert (survivor["tid"], survivor["pid"], survivor["former_tid"]) == (pid, pid, tid)
    assert survivor["syscalls"]["getppid"] == 123
    assert len(threads_named(report, "before-exec")) == 1


def test_a_thread_stopped_after_a_call_is_not_shown_inside_it(guest):
    guest("""
        scenario stop stopped &
        until grep -q 'T (stopped)' /proc/$!/status; do sleep 0.05; done
        kutrace_control go
        kill -CONT $! && wait $!
        kutrace_control stop --no-html t
    """)
    tid = thread_named(guest.summary(), "stopped")["tid"]
    labels = {span.label for span in Dump(guest.folder / "t.trace").of(tid)}
    assert "kernel" in labels and "kill" not in labels
