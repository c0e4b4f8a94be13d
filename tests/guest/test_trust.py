"""Whatever happens to the tools, the disk or the kernel's memory, the tracer stays usable."""

import re

import pytest

from tools import run, summary, thread_named
from tortures import torture


def test_a_short_torture(guest, request):
    if request.config.getoption("--kernel") != "6.12":
        pytest.skip("tests/matrix has the long one")
    torture(guest, 20)


def test_failed_allocations_in_the_module(guest):
    refusals = guest(
        """mount -t debugfs none /sys/kernel/debug
        (cd /sys/kernel/debug
        for knob in fail*/ignore-gfp-* fail*/verbose fail_page_alloc/min-order; do
            echo 0 >$knob
        done
        for kind in failslab fail_page_alloc; do
            echo 1 >$kind/task-filter; echo -1 >$kind/times; echo 100 >$kind/probability
        done)
        starve
        kutrace_control stop --no-html starved.trace >/dev/null
        kutrace record -o t.trace -- scenario calls after 100""",
        "--icount",
    )
    refused = {name: int(count) for name, count in map(str.split, refusals.splitlines())}
    assert refused.pop("stop") == 0 and len(refused) == 6 and all(refused.values()), refused
    guest.summary("starved.trace")
    assert thread_named(guest.summary(), "after")["syscalls"]["getppid"] == 100


def test_a_killed_tool_loses_nothing_that_was_written(guest):
    """Each is killed after a growing time, until it gets to finish.

    One that is killed after its work and before its exit leaves the next with nothing to do.
    """
    guest(
        """kill_at_every_stage() {
            delay=1
            until timeout -s KILL $(printf %d.%03d $((delay / 1000)) $((delay % 1000))) "$@"; do
                [ $? = 137 ] || break
                echo "$2" >>kills
                delay=$((delay * 3 / 2 + 1))
            done >/dev/null 2>&1
        }
        mkdir /tmp/out; cd /tmp/out
        kutrace_control gowrap; scenario calls early 50000
        kill_at_every_stage kutrace snapshot -o snapshot.trace
        kutrace stream -o stream & stream=$!
        kutrace record -o record.trace -- sleep 1000 & record=$!
        until [ -e record.trace ] && ls stream/* >/dev/null 2>&1; do
            kill -0 $stream; kill -0 $record; sleep 0.1
        done
        scenario calls late 1000; sleep 3; kill -KILL $stream $record; wait || true
        kill_at_every_stage kutrace_control stop --no-html stopped.trace
        kutrace record -o t.trace -- true
        cp -r /tmp/out/. "$OLDPWD"
        """,
        "--icount",
    )
    assert {"snapshot", "stop"} == set(guest.text("kills").split())
    names = {path.name for path in guest.folder.iterdir()} - {"kills", "stream"}
    assert names == {"snapshot.trace", "record.trace", "stopped.trace", "t.trace"}
    for whole in ("snapshot.trace", "stopped.trace"):
        assert thread_named(guest.summary(whole), "early")["syscalls"]["getppid"] == 50000
    for cut in (guest.folder / "record.trace", *guest.folder.glob("stream/*")):
        assert thread_named(summary(cut, status=1), "late")["syscalls"]["getppid"] == 1000
        assert b"is cut" in run("kutrace", "check", cut, status=1).stderr


def test_a_stream_outlasts_a_disk_that_is_full_when_it_rotates(guest):
    guest(
        """mkdir /tmp/disk; mount -t tmpfs -o size=4M tmpfs /tmp/disk
        kutrace stream -o /tmp/disk/stream --rotate-time 1s 2>/tmp/log & stream=$!
        until ls /tmp/disk/stream/* >/dev/null 2>&1; do sleep 0.1; done
        cat /dev/zero >/tmp/disk/filler 2>/dev/null || true
        sleep 4; rm /tmp/disk/filler; sleep 3
        kill $stream; wait $stream; cp /tmp/log .""",
        "--icount",
    )
    assert re.search(r"No space left.*writing to \S+ again", guest.text("log"), re.DOTALL)


def test_a_full_disk_costs_a_counted_gap(guest):
    guest(
        """mkdir /tmp/disk; mount -t tmpfs -o size=16M tmpfs /tmp/disk
        kutrace_control gowrap
        kutrace stream -o /tmp/disk/stream 2>/tmp/log & stream=$!
        until ls /tmp/disk/stream/* >/dev/null 2>&1; do sleep 0.1; done
        scenario calls before 1000; sleep 2
        cat /dev/zero >/tmp/disk/filler 2>/dev/null || true
        try snapshot kutrace snapshot -o /tmp/disk/snapshot.trace
        scenario calls during 100000; sleep 3
        rm /tmp/disk/filler; sleep 3
        scenario calls after 3000
        kill $stream; wait $stream
        ls -A /tmp/disk >listing; cp /tmp/disk/stream/* t.trace; cp /tmp/log .""",
        "--icount",
    )
    status, message = guest.outcome("snapshot")
    assert status == 1 and "No space left" in message and guest.text("listing") == "stream\n"
    assert "No space left" in guest.text("log") and "again" in guest.text("log")
    report = guest.summary()
    calls = {thread["name"]: thread["syscalls"].get("getppid") for thread in report["threads"]}
    assert (calls["before"], calls["after"]) == (1000, 3000)
    assert report["lost"] >= 2 * (100000 - (calls.get("during") or 0)) > 0
    assert f"{report['lost']:,} lost" in guest.text("log")
