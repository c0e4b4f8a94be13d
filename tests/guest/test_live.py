"""Reading a trace while it runs: snapshots, streams, and classes of events."""

import re

import pytest

from machine import Guest
from tools import thread_named, threads_named

MS, MIB = 10**6, 2**20


def calls_of(report, name):
    return sum(thread["syscalls"].get("getppid", 0) for thread in threads_named(report, name))


def test_snapshots_and_followers_leave_no_gap_and_see_the_same(guest):
    guest(
        """kutrace_control gowrap --buffer 64M
        kutrace stream -o /tmp/stream --rotate-time 1s & stream=$!
        until ls /tmp/stream/* >/dev/null 2>&1; do sleep 0.1; done
        mkfifo /tmp/go
        kutrace record -o /tmp/record.trace -- sh -c '
            read go </tmp/go; scenario calls first 100000 & counted 2 >/dev/null; wait' & record=$!
        echo >/tmp/go
        for n in 1 2 3; do kutrace snapshot --last 200ms -o /tmp/$n.trace; done
        wait $record
        kutrace snapshot -o /tmp/all.trace
        kill $stream; wait $stream
        kutrace_control stop --no-html /tmp/t.trace; cp -r /tmp/*.trace /tmp/stream .""",
    )
    whole = guest.summary()
    assert whole["lost"] == 0 and calls_of(whole, "first") == 100000
    workers = {t["tid"]: t for t in threads_named(whole, "worker")}
    for name in ("all.trace", "record.trace"):
        report = guest.summary(name)
        assert calls_of(report, "first") == 100000 and report["lost"] == 0
        for thread in threads_named(report, "worker"):
            for key in ("syscalls", "page_faults", "voluntary_switches"):
                assert thread[key] == workers[thread["tid"]][key]
    for number in "123":
        assert guest.summary(f"{number}.trace")["duration_ns"] == pytest.approx(200 * MS, rel=1e-4)

    files = [guest.summary(path) for path in sorted(guest.folder.glob("stream/*"))]
    assert len(files) > 1 and sum(calls_of(report, "first") for report in files) == 100000
    for report, following in zip(files, files[1:], strict=False):
        end = report["start_unix_ns"] + report["duration_ns"]
        assert end == pytest.approx(following["start_unix_ns"], abs=MS)
        assert all(thread["name"] for thread in following["threads"])


def test_a_stalled_disk_costs_counted_events_and_never_the_workload(guest):
    guest(
        """kutrace_control gowrap --buffer 2M
        mkfifo /tmp/pipe
        (until [ -e /tmp/done ]; do sleep 0.1; done; cat >t.trace) </tmp/pipe &
        kutrace record -o /tmp/pipe -- sh -c 'scenario calls busy 2000000; touch /tmp/done' 2>log
        wait""",
        "--icount",
    )
    report = guest.summary()
    missing = 2 * (2000000 - calls_of(report, "busy"))
    assert 0 < missing <= report["lost"] < missing + report["duration_ns"] // 10_000
    assert f"{report['lost']:,} events were lost" in guest.text("log")


def test_a_stream_keeps_to_its_quota_and_removes_only_its_own(guest):
    guest(
        """mkdir /tmp/s; head -c 3M /dev/zero >/tmp/s/stream-notes.trace
        head -c 2M /dev/zero >/tmp/s/stream-20000101T000000.000Z.trace
        kutrace stream -o /tmp/s --quota 1M 2>/tmp/log & stream=$!
        until kutrace_control stat | grep -q running; do sleep 0.1; done
        for round in $(seq 9); do
            dd if=/dev/urandom of=/dev/kutrace_mark bs=1000 count=200 status=none
            sleep 2
        done
        kill $stream; wait $stream; kutrace_control stat >state; cp /tmp/s/* /tmp/log .""",
        "--icount",
    )
    files = list(guest.folder.glob("stream-2*"))
    assert MIB / 2 < sum(path.stat().st_size for path in files) <= MIB
    assert int(re.search(r"in (\d+) files", guest.text("log"))[1]) > len(files) > 1
    assert all(guest.summary(path)["lost"] == 0 for path in files)
    assert (guest.folder / "stream-notes.trace").exists() and "idle" in guest.text("state")


def test_a_ring_grows_to_hold_its_history(guest):
    guest(
        """for size in '--history 4s' '--history 4s --buffer 9M'; do
            kutrace_control gowrap $size
            scenario steady steady 600 & sleep 8
            kutrace snapshot --last 4s -o /tmp/t.trace 2>>log >/dev/null
            kill $!; kutrace_control reset; echo . >>log
        done""",
        "--icount",
    )
    assert re.fullmatch(r"\.\nkutrace: the trace held only .*--buffer\n\.\n", guest.text("log"))


@pytest.fixture(scope="module")
def classes(request, tmp_path_factory):
    guest = Guest(request.config.getoption("--kernel"), tmp_path_factory.mktemp("classes"))
    guest(
        """work() { scenario calls caller 1000; scenario traps trapper 3
            scenario spin spinner 30; }
        for class in syscalls faults interrupts all; do
            kutrace_control go --off $class; work
            try mark-$class kutrace mark hello
            kutrace_control stop --no-html $class.trace
        done
        kutrace_control gowrap --off syscalls
        scenario calls unseen 1000
        kutrace record -o record.trace -- scenario calls seen 1000
        kutrace events >after-record
        kutrace events --on syscalls --off idle >switched; scenario calls later 1000
        kutrace_control stop --no-html changed.trace""",
        "--icount",
    )
    return guest


@pytest.mark.parametrize("off", ["syscalls", "faults", "interrupts", "all"])
def test_a_class_that_is_off_is_missing_and_named(classes, off):
    report = classes.summary(f"{off}.trace")
    found = {
        "syscalls": report["syscalls"],
        "faults": report["cpus"][0]["traps"],
        "interrupts": report["cpus"][0]["interrupts"],
        "marks": report["marks"],
    }
    missing = {name for name, events in found.items() if not events}
    assert missing == (set(found) if off == "all" else {off})
    assert missing <= set(report["classes_off"]) and report["notes"]
    assert classes.outcome(f"mark-{off}")[0] == (off == "all")
    assert thread_named(report, "spinner")["time_ns"]["user"] > 10 * MS


def test_record_adds_classes_for_as_long_as_it_runs(classes):
    assert calls_of(classes.summary("record.trace"), "seen") == 1000
    assert classes.text("after-record").endswith("off: syscalls\n")
    assert classes.text("switched").endswith("off: idle\n")
    report = classes.summary("changed.trace")
    assert [calls_of(report, name) for name in ("unseen", "seen", "later")] == [0, 1000, 1000]
