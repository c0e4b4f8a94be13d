"""KUtrace's words for kutrace_control, and a program that uses its kutrace_lib.h."""

import json
import re

import pytest

from tools import run


@pytest.fixture(scope="module")
def booted(module_guest):
    guest = module_guest("words")
    guest(r"""
        say() { printf '%s\n' "$@" | kutrace_control --buffer 2M --no-html; }
        try whole say stat gowrap '' 'wait 0.1' 'stop "two words"' go
        try steps say reset init test on test 'dump live' test off flush test on 'dump steps' stat
        try quit say go quit go
        kutrace_control stat >after-quit
        try again say go go
        try other say go
        try force kutrace_control -force </dev/null
        kutrace_control stat >after-force
        kutrace_control 1 --buffer 2M
        try zero kutrace_control 0 --no-html
        try program book_style_loaded book.trace
        kutrace_control stat >after-program
    """)
    return guest


def test_stop_ends_the_prompt(booted):
    assert booted.text("whole.code") == "0\n"
    assert re.fullmatch(
        r"(control> ){5}  two words.trace written \(\d.\dMB\)\n", booted.text("whole.out")
    )
    idle, running = booted.text("whole.err").splitlines()
    assert idle.endswith("idle") and "of 2.0 MiB; running, in a ring" in running
    run("checktrace", booted.folder / "two words.trace")


def test_single_steps(booted):
    assert re.findall(r"tracing is (\w+)", booted.text("steps.out")) == ["off", "on", "on", "off"]
    refusal, stat = booted.text("steps.err").splitlines()
    assert "cannot go on" in refusal and stat.endswith("idle")
    for name in ("live", "steps"):
        run("checktrace", booted.folder / f"{name}.trace")


def test_which_traces_are_dropped(booted):
    assert "stopped" in booted.text("after-quit")
    assert booted.text("again.err").count("dropping the earlier trace") == 2
    assert booted.text("other.code") == "1\n" and "already running" in booted.text("other.err")
    assert "idle" in booted.text("after-force")


def test_one_and_zero(booted):
    (name,) = re.findall(r"^  (ku_\d{8}_\d{6}_.*\.trace) written", booted.text("zero.out"))
    run("checktrace", booted.folder / name)


def test_a_program_of_kutraces(booted):
    assert booted.text("program.code") == "0\n" and "idle" in booted.text("after-program")
    _, _, off, on, written = booted.text("program.out").splitlines()
    assert (off, on) == ("1 0", "1 1") and written.startswith("  book.trace written")
    text = run("rawtoevent", booted.folder / "book.trace").stdout
    spans = json.loads(run("eventtospan", input=text).stdout)["events"]
    assert [s[9].removeprefix("mark_a=") for s in spans if s[5] == 0x20A] == [
        *("hello", "alonglabel", "c", "100000", "urx.5B51", "/hello")
    ]
    (stay,) = (s for s in spans if s[5] == 0x21A and s[2] == -1)
    assert (stay[4], stay[9]) == (5, "work") and stay[1] >= 0.02
    assert [s[9] for s in spans if s[5] == 0x201] == ["ping.5", ".0", "ping.5", ".0"]
    assert [s[9] for s in spans if 0x210 <= s[5] <= 0x212] == [
        f"{step}_db.cc:12" for step in ("try", "acq", "rel")
    ]
