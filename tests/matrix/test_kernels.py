"""Checks that need another kernel or another source. make test-matrix runs them."""

import json
import os
import re
import subprocess
from pathlib import Path

from machine import Guest
from tools import TOP, thread_named
from tortures import torture


def test_objtool_finds_no_instrumentation_in_noinstr_code():
    built = subprocess.check_output([TOP / "tests/vm/build-kernel", "6.12-debug"], text=True)
    tree = Path(built.strip())
    assert "CONFIG_NOINSTR_VALIDATION=y" in (tree / ".config").read_text()
    # The check runs as vmlinux.o is linked.
    (tree / "vmlinux.o").unlink()
    link = subprocess.run(["make", "-C", tree, "V=1", "vmlinux_o"], capture_output=True, text=True)
    assert link.returncode == 0 and re.search(r"objtool .*--noinstr", link.stdout)
    assert "objtool" not in link.stderr


def test_a_cpu_without_its_tick_is_accounted_for_under_every_mitigation(tmp_path):
    guest = Guest("6.12-defconfig", tmp_path)
    guest("""
        cat /sys/devices/system/cpu/vulnerabilities/* >mitigations
        grep ' _stext$' /proc/kallsyms >text
        ticks() { awk '$1 == "LOC:" { print $3 }' /proc/interrupts; }
        taskset 2 sh -c 'printf spinner >/proc/self/comm; while :; do :; done' &
        until grep -q spinner /proc/$!/comm; do sleep 0.1; done
        sleep 1; before=$(ticks)
        kutrace_control go --stacks; sleep 5; kutrace_control stop --no-html t
        echo $(($(ticks) - before)) >ticks
    """)
    assert "Mitigation: PTI" in guest.text("mitigations")
    assert "Retpolines" in guest.text("mitigations")
    assert not guest.text("text").startswith("ffffffff81000000"), "KASLR"
    report = guest.summary()
    tickless = report["cpus"][1]
    assert tickless["interrupts"].get("local_timer_vector", 0) <= int(guest.text("ticks")) < 500
    assert tickless["time_ns"]["unknown"] == 0
    assert thread_named(report, "spinner")["time_ns"]["user"] > 0.9 * report["duration_ns"] > 4e9


def test_a_short_torture_under_preempt_rt(tmp_path):
    """There a spinlock sleeps, and the kernel warns if a hook takes one."""
    torture(Guest("6.12-rt", tmp_path), 20)


def test_arm64_counts_exactly_from_tracepoints(tmp_path, monkeypatch):
    """As on a distribution's kernel."""
    monkeypatch.setenv("KUTRACE_TRACEPOINTS", "y")
    guest = Guest("6.12-arm64", tmp_path)
    own = json.loads(guest("kutrace record -o t.trace -- counted 1"))
    report = guest.summary()
    ours = thread_named(report, "worker")
    assert report["from_tracepoints"]
    assert (ours["syscalls"], ours["page_faults"]) == (own["syscalls"], own["faults"])


def test_sleep_ends_the_trace_and_keeps_it(tmp_path):
    guest = Guest("6.12-debug", tmp_path)
    stat = guest("""
        echo freezer >/sys/power/pm_test
        kutrace_control go
        echo freeze >/sys/power/state
        kutrace_control stat
        kutrace_control stop --no-html t
        kutrace_control go
    """)
    assert "stopped and not yet saved" in stat and "went to sleep" in guest.summary()["notes"][0]


def test_half_an_hour_of_torture_leaks_nothing(tmp_path):
    leaks = torture(
        Guest("6.12-debug", tmp_path, track_leaks=True),
        int(os.environ.get("TORTURE_SECONDS", "1800")),
        """mount -t debugfs none /sys/kernel/debug
        /run/guest/rmmod kutrace_mod
        for scan in 1 2; do sleep 6; echo scan >/sys/kernel/debug/kmemleak; done
        cat /sys/kernel/debug/kmemleak""",
    )
    assert leaks == ""


def test_a_leader_that_dies_during_an_exec_keeps_its_identity(tmp_path):
    guest = Guest("6.12-debug", tmp_path)
    guest("for ms in 30 60 100 200; do kutrace record -o $ms -- scenario exec-race old $ms; done")
    for ms in ("30", "60", "100", "200"):
        assert thread_named(guest.summary(ms), "after-exec")["syscalls"]["getppid"] == 123
