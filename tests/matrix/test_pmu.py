"""goipc and gollc on the one PMU that QEMU emulates, arm64's.

It always counts cycles, and under --icount instructions, at one a cycle while the CPU is awake. It
has no caches, so those two events stand in for misses.
"""

import json
import statistics
import struct

import pytest

import tracegen
from machine import Guest
from tools import run, thread_named

KERNEL = "6.12-arm64"
INSTRUCTIONS, CYCLES = 0x08, 0x11
GETPPID, GETUID = 173, 174
LLC_EVENT = "/sys/module/kutrace_mod/parameters/llc_event"
TURNS, ROUNDS = 100_000, 20
LOOPED = 2 * TURNS * ROUNDS


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    guest = Guest(KERNEL, tmp_path_factory.mktemp("counted"))
    guest(
        f"""
        free() {{ metered free >free-$1; }}
        work() {{ metered loop $1 {TURNS} {ROUNDS}; }}
        stop() {{ kutrace_control stop --no-html $1; }}
        free idle
        try no-event kutrace_control goipcllc -b 8M
        free refused
        for turns in 1000 1001 {TURNS}; do
            kutrace record -b 8M --ipc -o $turns.trace -- metered loop work $turns {ROUNDS}
        done

        echo {INSTRUCTIONS} >{LLC_EVENT}
        kutrace_control goipcllcwrap -b 8M; free running
        kutrace stream -o /tmp/stream & until [ -e /tmp/stream/* ]; do sleep 0.1; done
        work work; sleep 0.5; kill $!; wait $!; cp /tmp/stream/* stream.trace
        kutrace snapshot -o snapshot.trace
        stop both; free stopped

        kutrace_control gowrap -b 8M; work before
        kutrace record --ipc -o joined.trace -- metered loop work {TURNS} {ROUNDS}
        free left; work after; stop host

        metered hog "kutrace_control goipc -b 8M; metered loop before {TURNS} {ROUNDS}" \\
            "metered loop during {TURNS} {ROUNDS}"
        until [ "$(metered free)" != "$(cat free-idle)" ]; do sleep 0.3; done
        work after; stop taken
        try all-taken metered hog true "kutrace_control goipc -b 8M"
        kutrace_control stat >state

        kutrace_control goipc -b 8M; rmmod kutrace_mod; free unloaded
        """,
        "--icount",
    )
    return guest


def counters_of(guest, trace, name="work"):
    return thread_named(guest.summary(f"{trace}.trace"), name)["counters"]


def instructions_in_loops(path):
    """Those before each getuid that follows a getppid's return, from the file's own words."""
    events, found = [], []
    for chunk in tracegen.split(path.read_bytes()):
        words = chunk.payload[64:] if chunk.kind == tracegen.BLOCK else b""
        while words:
            arg, event = struct.unpack_from("<II", words)
            event &= 0xFFF
            size = 8 + 8 * (arg >> 24 if 0x340 <= event < 0x400 else 0)
            if event == 0x22E:
                gained = arg >> 16
            elif event == 0x34F:
                (gained,) = struct.unpack_from("<Q", words, 16)
            else:
                events.append(event)
                if events[-3:] == [0x800 + GETPPID, 0xA00, 0x800 + GETUID]:
                    found.append(gained)
            words = words[size:]
    assert len(found) > ROUNDS / 2
    return statistics.median_low(found)


def test_a_loop_s_instructions_are_counted_exactly(counted):
    few, more, many = (
        instructions_in_loops(counted.folder / f"{turns}.trace") for turns in (1000, 1001, TURNS)
    )
    assert more - few == 2 and many - few == 2 * (TURNS - 1000)


@pytest.mark.parametrize("trace", [TURNS, "both", "snapshot", "stream", "joined", "host"])
def test_every_way_of_saving_keeps_a_thread_s_counts(counted, trace):
    thread = thread_named(counted.summary(f"{trace}.trace"), "work")
    counters, on_cpu = thread["counters"], thread["time_ns"]["user"] + thread["time_ns"]["kernel"]
    assert counters["ipc_counted_ns"] == on_cpu and counters["instructions"] > LOOPED
    assert counters["instructions"] == pytest.approx(on_cpu, rel=0.001)
    assert counters["ipc"] == pytest.approx(1, abs=0.002)
    if trace in ("both", "snapshot", "stream"):
        assert counters["llc_misses"] == pytest.approx(on_cpu, rel=0.001)
    else:
        assert counters["llc_misses"] is None


def test_an_idle_cpu_has_cycles_but_no_instructions(counted):
    (cpu,) = counted.summary("both.trace")["cpus"]
    assert cpu["counters"]["cycles"] - cpu["counters"]["instructions"] > 0.4e9


def test_the_classic_filters_get_the_bits(counted):
    text = run("rawtoevent", counted.folder / "both.trace").stdout
    document = json.loads(run("eventtospan", input=text).stdout)
    loops = [span[8] for span in document["events"] if span[9].startswith("work.")]
    # Just under or at one instruction a cycle, with at least 512 "misses".
    assert document["flags"] == 0xA3 and statistics.mode(loops) in (7, 11)


def test_counters_are_on_only_while_someone_wants_them(counted):
    assert counters_of(counted, "host", "before") is counters_of(counted, "host", "after") is None
    idle = int(counted.text("free-idle"))
    assert int(counted.text("free-running")) == idle - 3
    for moment in ("refused", "stopped", "left", "unloaded"):
        assert int(counted.text(f"free-{moment}")) == idle, moment


def test_counters_that_perf_takes_away_are_unknown_until_they_are_back(counted):
    assert counters_of(counted, "taken", "during") is None
    for name in ("before", "after"):
        assert counters_of(counted, "taken", name)["instructions"] > LOOPED


@pytest.mark.parametrize(
    "attempt, cause, remedy",
    [("no-event", "no known event", LLC_EVENT), ("all-taken", "have taken", "nmi_watchdog")],
)
def test_refusals(counted, attempt, cause, remedy):
    status, message = counted.outcome(attempt)
    assert status == 1 and cause in message and remedy in message
    assert "idle" in counted.text("state")


def test_cpus_that_come_online_get_counters(tmp_path):
    guest = Guest(KERNEL, tmp_path)
    guest(f"""
        online() {{ echo $1 >/sys/devices/system/cpu/cpu1/online; }}
        try no-instructions kutrace_control goipc -b 8M
        echo {CYCLES} >{LLC_EVENT}
        online 0; kutrace_control gollc -b 32M
        for name in first second; do
            online 1; taskset -c 1 sleep 2; taskset -c 1 metered loop $name {TURNS} {ROUNDS}
            online 0
        done
        kutrace_control stop --no-html t
        online 1; rmmod kutrace_mod
    """)
    assert guest.outcome("no-instructions")[0] == 1
    for name in ("first", "second"):
        counters = counters_of(guest, "t", name)
        assert counters["llc_misses"] == pytest.approx(counters["llc_counted_ns"], rel=0.2)
