"""Each hook that an ordinary workload does not reach, and what a stock kernel makes of it."""

import errno
import os
import subprocess

import pytest

from spans import INFERRED, LAST, Dump
from tools import TOP, thread_named

IPI, IDLE_ENTER, IOCTL, THROTTLE, UNTHROTTLE = 0x207, 0x208, 0x344, 0x345, 0x346
X86_TRAPS = "breakpoint", "invalid_opcode", "divide_error", "general_protection", "debug"
ARM64_TRAPS = "breakpoint", "undefined_instruction", "pc_alignment"


def points(dump, number):
    return [event for event in dump.events if event.type == "point" and event.id == number]


def test_traps_refused_calls_and_ioctls(guest):
    guest("""
        kutrace_control go
        scenario traps trapper 25
        scenario refused refused 40
        faulter 30
        scenario ioctl controller 305419896
        kutrace_control stop --no-html t
    """)
    report, dump = guest.summary(), Dump(guest.folder / "t.trace")
    entries = dump.entries(thread_named(report, "trapper")["tid"])
    traps = ARM64_TRAPS if guest.is_arm64 else X86_TRAPS
    for trap in traps:
        assert entries[trap] == (0 if guest.is_stock else 25)
    assert entries["exit work"] == 0 if guest.is_stock else entries["exit work"] >= 25 * len(traps)
    assert ({"traps", "exit_work"} <= set(report["unseen"])) is guest.is_stock
    faulter = thread_named(report, "faulter")["tid"]
    calls = [s.value for s in dump.of(faulter) if s.label == "getcpu" and s.flags & LAST]
    assert calls == [-errno.EFAULT] * 30 and dump.entries(faulter)["page_fault"] >= 2 * 30
    inferred = {span.label for span in dump.of(faulter) if span.flags & INFERRED}
    assert inferred <= ({"getcpu"} if guest.is_stock else set())
    assert thread_named(report, "refused")["syscalls"]["getppid"] == 40
    controller = thread_named(report, "controller")["tid"]
    assert [event.payload for event in points(dump, IOCTL) if event.tid == controller] == [
        os.makedev(1, 3) << 32 | 305419896
    ]
    assert points(dump, IDLE_ENTER)
    targets = {event.arg & 0xFFFF for event in points(dump, IPI)}
    shows_sends = not report["kernel"].startswith("6.1.")
    assert targets == ({0, 1} if shows_sends else set())
    assert ("ipi_sends" not in report["unseen"]) is shows_sends


def test_swap_ins_equal_vmstat(guest):
    tree = subprocess.check_output([TOP / "tests/vm/build-kernel", guest.kernel], text=True)
    before, after = guest(f"""
        [ -e /dev/ram0 ] || modprobe -d '{os.path.dirname(tree)}/root' brd
        echo 0 >/proc/sys/vm/page-cluster
        /run/guest/mkswap /dev/ram0 >/dev/null && /run/guest/swapon /dev/ram0
        sed -n 's/^pswpin //p' /proc/vmstat
        kutrace record -o t.trace -- taskset 1 scenario swap swapper 256
        sed -n 's/^pswpin //p' /proc/vmstat
    """).split()
    report, theirs = guest.summary(), int(after) - int(before)
    swap_ins = sum(cpu["traps"].get("swap-in", 0) for cpu in report["cpus"])
    assert swap_ins == (0 if guest.is_stock else theirs)
    assert ("swap_in" in report["unseen"]) is guest.is_stock
    assert thread_named(report, "swapper")["major_faults"] >= theirs > 200


def test_throttling_names_its_cgroup_and_reads_runnable(guest):
    cgroup, throttled_us = guest("""
        c=/sys/fs/cgroup
        echo +cpu >$c/cgroup.subtree_control
        mkdir $c/slow && echo 10000 100000 >$c/slow/cpu.max
        scenario spin warm 1
        kutrace_control go
        taskset 1 sh -c "echo 0 >$c/slow/cgroup.procs; exec scenario spin spinner 1000"
        echo max >$c/slow/cpu.max
        kutrace_control stop --no-html t >/dev/null
        stat -c %i $c/slow
        sed -n 's/^throttled_usec //p' $c/slow/cpu.stat
    """).split()
    spinner, dump = thread_named(guest.summary(), "spinner"), Dump(guest.folder / "t.trace")
    starts, ends = points(dump, THROTTLE), points(dump, UNTHROTTLE)
    if guest.is_stock:
        assert not starts + ends and "throttling" in guest.summary()["unseen"]
        assert spinner["time_ns"]["runnable"] >= 0.5 * int(throttled_us) * 1000 > 0
        return
    assert starts and {(e.arg, e.payload) for e in starts + ends} == {(0, int(cgroup))}
    throttled_ns = sum(end.time - start.time for start, end in zip(starts, ends, strict=True))
    assert throttled_ns >= 0.95 * int(throttled_us) * 1000
    spans = dump.of(spinner["tid"])
    at_release = {s.label for end in ends for s in spans if s.start <= end.time < s.end}
    assert "runnable" in at_release and "user" not in at_release


def test_ids_are_the_initial_namespace_s(guest):
    guest("kutrace record -o t.trace -- unshare -pf scenario calls contained 1")
    thread = thread_named(guest.summary(), "contained")
    assert thread["tid"] == thread["pid"] > 2 and thread["ns_tid"] == thread["ns_pid"] == 1


def test_a_wakeup_by_a_timer_is_not_the_running_thread_s(guest):
    script = "scenario spin busy 1500 & sleep 0.5; scenario nap napper 200; wait"
    guest(f"kutrace record -o t.trace -- sh -c '{script}'", "--cpus", 1)
    napper, dump = thread_named(guest.summary(), "napper")["tid"], Dump(guest.folder / "t.trace")
    spans = dump.of(napper)
    call = next(span for span in spans if span.label == "nanosleep")
    nap = next(span for span in spans if span.label == "blocked" and span.start > call.start)
    (wakeup,) = (e for e in dump.events if e.type == "wakeup" and e.time == nap.end)
    softirq, interrupt, by_a_timer = 1, 2, 4
    level = softirq if guest.kernel.endswith("-rt") else interrupt
    assert (wakeup.id, wakeup.arg) == (napper, level | by_a_timer)


def test_an_unstable_counter_gives_way_to_the_kernel_s_clock(guest):
    if guest.is_arm64:
        pytest.skip("no option makes the kernel distrust this counter")
    script = "scenario calls caller 5000; scenario nap napper 300"
    nap = guest(f"kutrace record -o t.trace -- sh -c '{script}'", "--append", "tsc=unstable")
    report = guest.summary()
    assert any("kernel's clock" in note for note in report["notes"])
    assert thread_named(report, "caller")["syscalls"]["getppid"] == 5000
    spans = Dump(guest.folder / "t.trace").of(thread_named(report, "napper")["tid"])
    call = [span for span in spans if span.label == "nanosleep"]
    assert 300_000_000 <= call[-1].end - call[0].start <= int(nap)
