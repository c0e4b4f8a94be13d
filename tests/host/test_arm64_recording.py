"""A trace of an arm64 guest, made there by `kutrace record --stacks=dwarf` of:

scenario calls caller 1000; arm32_calls; scenario traps trapper 3; nested_bare sleeper sort
echo slow >/dev/kutrace_mark; scenario nap napper 500; echo /slow >/dev/kutrace_mark
"""

import json
import re

import pytest

from spans import Dump
from stacklist import Listing
from tools import TOP, run, summary, thread_named
from whyreport import causes, why

TRACE = TOP / "tests/recordings/arm64.trace"


def test_it_is_sound_and_names_its_architecture():
    run("kutrace", "check", TRACE)
    report = summary(TRACE)
    assert (report["architecture"], report["lost"]) == ("aarch64", 0)
    Dump(TRACE).assert_tiled(report)


def test_calls_traps_and_interrupts_go_by_the_file_s_names():
    report = summary(TRACE)
    assert thread_named(report, "caller")["syscalls"]["getppid"] == 1000
    assert thread_named(report, "arm32_calls")["syscalls"]["getpid"] == 1000
    assert thread_named(report, "caller")["page_faults"] > 0
    (cpu,) = report["cpus"]
    traps = "breakpoint", "undefined_instruction", "pc_alignment"
    assert [cpu["traps"][name] for name in traps] == [3, 3, 3]
    assert any(name.endswith(" arch_timer") for name in cpu["interrupts"])


def test_why_knows_a_sleep():
    report = why(TRACE, "--mark", "slow")
    assert causes(report)["napper", "sleep"] == pytest.approx(500e6, rel=0.01)
    assert "nanosleep until a timer woke it" in report["causes"][0]["sentence"]


def test_stacks_unwind_without_frame_pointers():
    naps = Listing(TRACE).naps("sleeper")
    calls = "main;outer;inner;sort;.+;compare;nap;nanosleep;clock_nanosleep$"
    assert naps and all(re.search(calls, nap) for nap in naps), naps


def test_the_classic_filters_read_it():
    events = run("rawtoevent", TRACE).stdout
    spans = json.loads(run("eventtospan", input=events).stdout)["events"]
    assert {"getppid", "getpid", "nanosleep", "page_fault"} <= {span[9] for span in spans}


def test_the_page_and_the_exports(tmp_path):
    run("kutrace", "html", TRACE, "-o", tmp_path / "t.html")
    assert f'"durationNs":{summary(TRACE)["duration_ns"]},' in (tmp_path / "t.html").read_text()
    assert b"napper" in run("kutrace", "export", "--format", "systrace", TRACE).stdout
    exported = run("kutrace", "export", "--format", "perfetto", TRACE).stdout
    assert b"napper" in exported and b"arch_timer" in exported
