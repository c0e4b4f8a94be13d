"""The module's guards against an ordinary user, and what files must not hold."""

import errno
import json
import re
import struct
import subprocess

import pytest

import tracegen
from gpugen import PACKET_BYTES
from gpureport import report as gpu_report
from spans import Dump
from tools import BUILD, thread_named, threads_named

# An ordinary user may be unable to reach the checkout.
SETUP = """mkdir -m 777 /tmp/bin /tmp/work
    for program in kutrace kutrace_control guards; do cp "$(command -v $program)" /tmp/bin; done
    export PATH=/tmp/bin:$PATH
    nobody() { as_nobody "$@"; }
    contained() { as_nobody unshare --map-root-user "$@"; }
"""
USERS = ["nobody", "contained"]
COMMANDS = {
    "stop": "kutrace_control stop /tmp/work/t",
    "reset": "kutrace_control reset",
    "snapshot": "kutrace snapshot -o /tmp/work/t.trace",
    "stream": "kutrace stream -o /tmp/work/stream --for 1s",
    "record": "kutrace record -o /tmp/work/t.trace -- true",
    "events": "kutrace events --off all",
    "status": "kutrace status",
}
RATE, TRIES, WAYS, WORDS_EACH, BURST_SECONDS = 100, 2000, 5, 2, 0.25


def pairs(text):
    return {key: int(value) for key, value in map(str.split, text.splitlines())}


@pytest.fixture(scope="module")
def tried(module_guest):
    guest = module_guest("tried")
    attempts = "\n".join(f"try $user-{name} $user {line}" for name, line in COMMANDS.items())
    guest(f"""{SETUP}
        scenario read victim & victim=$!
        until grep -q victim /proc/$victim/comm; do sleep 0.05; done
        wait_until_in $victim 0
        kutrace_control go
        kutrace status --json --interval 1ms >before
        contained grep CapEff /proc/self/status >capabilities
        nobody guards access >by-mode
        chmod 666 /dev/kutrace
        text=$(grep -m 1 ' T _stext$' /proc/kallsyms | cut -c 1-16)
        for user in {" ".join(USERS)}; do
            $user guards access >$user-access
            $user guards forge $victim $text >$user-forge
            {attempts}
        done
        ls -A /tmp/work >taken
        kutrace status --json --interval 1ms >after
        kutrace_control stop --no-html forged

        kutrace_control go --off syscalls
        echo {RATE} >/sys/module/kutrace_mod/parameters/mark_rate
        try watch guards watch setpriv --reuid 65534 guards flood; mv watch.out nobody-flood
        sleep 0.5; contained guards flood >contained-flood
        sleep 0.5; guards flood 100 >crowd-flood
        kutrace_control stop --no-html flooded
    """)
    return guest


@pytest.mark.parametrize("user", USERS)
def test_neither_device_lets_a_user_read_control_or_arm(tried, user):
    assert int(tried.text("capabilities").split()[1], 16) >> 38 & 1, "CAP_PERFMON, in a namespace"
    assert pairs(tried.text("by-mode"))["open-read"] == errno.EACCES
    assert pairs(tried.text(f"{user}-access")) == {
        "open-read": errno.EPERM,
        "open-write": errno.EPERM,
        "open-for-ioctls": errno.EPERM,
        "served-by-path": 0,
        "served-by-marks": 0,
        "read-marks": errno.EINVAL,
        "map-writable": errno.EPERM,
        "map-longer": errno.EINVAL,
        "map-further": errno.EINVAL,
        "make-writable": errno.EACCES,
        "map-again-longer": errno.EFAULT,
        "page-holds-more": 0,
        "raise-rate": errno.EACCES,
    }


def test_every_command_is_refused_and_the_trace_goes_on(tried):
    for name in (f"{user}-{command}" for user in USERS for command in COMMANDS):
        status, message = tried.outcome(name)
        assert status == 1 and "no permission" in message and not tried.text(f"{name}.out"), name
    before, after = (json.loads(tried.text(name)) for name in ("before", "after"))
    assert (after["mode"], after["classes_off"]) == ("until full", [])
    assert after["elapsed_ns"] > before["elapsed_ns"] and not tried.text("taken")


def test_bytes_that_look_like_events_stay_the_writer_s_own(tried):
    results = [pairs(tried.text(f"{user}-forge")) for user in USERS]
    forgers = [result.pop("pid") for result in results]
    for result in results:
        assert result == {
            "long-mark": errno.EMSGSIZE,
            "long-trigger": errno.EMSGSIZE,
            "long-packet": errno.EMSGSIZE,
            "ragged-packet": errno.EMSGSIZE,
            "kernel-mark": errno.EFAULT,
            "kernel-packet": errno.EFAULT,
        }
    report, trace = tried.summary("forged.trace"), tried.folder / "forged.trace"
    assert "reboot" not in report["syscalls"]
    assert thread_named(report, "victim")["time_ns"]["blocked"] == report["duration_ns"]
    marks = [(mark.tid, mark.arg) for mark in Dump(trace).marks()]
    assert marks == [(pid, size) for pid in forgers for size in (32, 33, 1024)]
    assert [process["pid"] for process in gpu_report(trace)["processes"]] == forgers


@pytest.mark.parametrize("who, budgets", [("nobody", 1), ("contained", 1), ("crowd", 4)])
def test_marks_triggers_and_packets_share_a_budget(tried, who, budgets):
    flood = pairs(tried.text(f"{who}-flood"))
    allowed = budgets * RATE * (flood["ns"] / 1e9 + BURST_SECONDS) / WORDS_EACH + 1
    assert flood["taken"] + flood["refused"] == TRIES
    assert 0 < flood["taken"] <= allowed and flood["refused"]


def test_a_flood_is_counted_and_its_triggers_are_one_alert(tried):
    refused = sum(pairs(tried.text(f"{who}-flood"))["refused"] for who in [*USERS, "crowd"])
    assert tried.summary("flooded.trace")["lost"] == refused
    assert tried.text("watch.err").split() == [str(TRIES // WAYS), "0"]


POISON = 0xA5
POISON_ESCAPE = f"\\{POISON:o}"
KERNEL_HALF = range(0xFFFF8000_00000000, 2**64 - 4096)  # above that are errors
TIME, TASK, IOCTL, FIRST_RECORD, LAST_RECORD = 0x340, 0x342, 0x344, 0x340, 0x3FF
CODE, SITE = 11, 1
CALL, RETURN, WIDE_RETURN, SCHEDULER = 0x800, 0xA00, 0xA01, 0xDFF
FILES = ["stopped.trace", "snapshot.trace", "recorded.trace", "stream"]


@pytest.fixture(scope="module")
def written(module_guest):
    """malloc() fills what it gives with POISON, and what it takes back with the complement."""
    guest = module_guest("written")
    guest(
        f"""
        cat /proc/kallsyms >kallsyms
        work='for label in a ab abc abcdefghi; do
                echo $label >/dev/kutrace_mark; scenario calls caller 5000
            done
            scenario traps trapper 3; scenario ioctl controller 1; scenario exec leader
            i386_getpid; echo l >/proc/sysrq-trigger'
        sh -c "$work"; kutrace --help
        guards poison {POISON}
        export MALLOC_PERTURB_={POISON ^ 0xFF} GLIBC_TUNABLES=glibc.malloc.tcache_count=0
        kutrace_control gowrap --buffer 8M
        guards poison-ring {POISON}
        kutrace stream -o stream & streamer=$!
        until test -d stream; do sleep 0.05; done
        kutrace record -o recorded.trace -- sh -c "$work"
        kill $streamer; wait $streamer
        kutrace snapshot -o snapshot.trace
        kutrace_control stop --no-html stopped
        stat -c %a *.trace stream/* stream >modes

        kutrace_control go
        printf '{POISON_ESCAPE * 5}' >/dev/kutrace_mark
        guards plant $(sed -n 's/ T _stext$//p' kallsyms)
        kutrace_control stop --no-html planted
        """,
        *("--memory", 384),
    )
    return guest


def words_of(data):
    return struct.unpack(f"<{len(data) // 8}Q", data)


def block_values(words):
    """Yields what a block holds besides times, as whole words or as 32-bit arguments."""
    at = 0
    while at < len(words):
        event, argument = words[at] >> 32 & 0xFFF, words[at] & 0xFFFFFFFF
        length = argument >> 24 if FIRST_RECORD <= event <= LAST_RECORD else 0
        payload = list(words[at + 1 : at + 1 + length])
        at += 1 + length
        # These hold a duration, part of a user's address, a time, and a user's number.
        if event == WIDE_RETURN or (CALL <= event < SCHEDULER and event != RETURN) or event == TIME:
            continue
        if event == TASK:
            del payload[4]
        if event == IOCTL:
            payload[0] >>= 32
        yield from (argument, *payload)


def code_values(words):
    """Yields all but a site's two offsets in the stack, of which the upper is negative."""
    at = 0
    while at < len(words):
        length, is_site = (words[at] >> 32 & 0xFFFF) // 8, words[at] >> 48 == SITE
        yield from (words[at + i] for i in range(length) if not (is_site and i == 2))
        at += length


def leaks(trace, symbols):
    plain = subprocess.check_output([BUILD / "tests/expand", trace])
    found = set()
    # Whole packets of it are the test's own. Compressed, they could be runs of any length.
    searched = plain.replace(bytes([POISON]) * PACKET_BYTES, b"")
    if len(searched) == len(plain):
        searched += trace.read_bytes()
    for byte in (POISON, POISON ^ 0xFF):
        if bytes([byte]) * 5 in searched:
            found.add("poison")
    for chunk in tracegen.split(plain):
        values = words_of(chunk.raw[24:])
        if chunk.kind == CODE:
            values = list(code_values(values))
        if chunk.kind == tracegen.BLOCK:
            recorded = list(block_values(values[8:]))
            values = [*values[:8], *recorded]
            if any({value >> 32, value & 0xFFFFFFFF} & symbols for value in recorded):
                found.add("half of a symbol")
        if any(value in KERNEL_HALF for value in values):
            found.add("kernel address")
    return found


def symbols_of(guest):
    halves = re.findall(r"^ffffffff([0-9a-f]{8}) ", guest.text("kallsyms"), re.MULTILINE)
    assert len(halves) > 10000
    return {int(half, 16) for half in halves}


@pytest.mark.parametrize("name", FILES)
def test_no_file_holds_kernel_addresses_or_uninitialised_memory(written, name):
    path = written.folder / name
    (trace,) = path.iterdir() if path.is_dir() else [path]
    report = written.summary(trace)
    assert report["marks"] == 4 and len(threads_named(report, "caller")) == 4
    assert leaks(trace, symbols_of(written)) == set()


def test_the_search_finds_what_a_mark_has_planted(written):
    found = leaks(written.folder / "planted.trace", symbols_of(written))
    assert found == {"poison", "kernel address", "half of a symbol"}


def test_files_are_private(written):
    assert written.text("modes").split() == ["600"] * len(FILES) + ["700"]
