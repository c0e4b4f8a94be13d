"""What snapshots and streams add to a file, as every reader must take it."""

import json

import pytest

import tracegen as gen
from tools import run, summary, thread_named
from tracegen import Trace

SECOND = 10**9


def opening(**options):
    trace = Trace(cpus=2, end=1000, **options)
    trace.thread(7, "worker", cpu=0)
    trace.thread(8, "sleeper", call=gen.FUTEX)
    return trace


def sequel(begin, end, **options):
    """A slice that lists no threads."""
    trace = Trace(cpus=2, begin=begin, end=end, **options)
    trace.cpu(0).tid, trace.cpu(0).context = 7, 1
    return trace


def write(tmp_path, first, *rest):
    path = tmp_path / "run.trace"
    path.write_bytes(gen.assemble(first.head(), [first.slice(), *rest]))
    return path


def note(report, word):
    (found,) = [note for note in report["notes"] if word in note]
    return found


def test_names_may_come_between_slices(tmp_path):
    first, second = opening(), sequel(1000, 2000)
    first.cpu(0).call(100, gen.READ).ret(200)
    second.cpu(0).call(1100, 300).ret(1200)
    late = gen.names({(0, number): f"late_{number}" for number in range(300, 400)})
    path = write(tmp_path, first, late, second.slice(2))
    assert summary(path)["syscalls"] == {"read": 1, "late_300": 1}
    assert b"late_300" in run("rawtoevent", input=path.read_bytes()).stdout
    run("kutrace", "check", path)


def test_a_counted_gap_passes_and_ends_no_thread(tmp_path):
    path = write(tmp_path, opening(), sequel(1500, 2000, lost=(42, 0, 0)).slice(2))
    report = summary(path)
    assert report["lost"] == 42
    assert "42 events, so 500 ns reads unknown" in note(report, "slow or full disk")
    assert thread_named(report, "worker")["time_ns"]["user"] == 1500
    assert sum(thread_named(report, "sleeper")["time_ns"].values()) == 2000
    run("kutrace", "check", path)


def test_other_unknown_time_still_fails(tmp_path):
    run("kutrace", "check", write(tmp_path, opening(), sequel(1500, 2000).slice(2)), status=1)
    second = sequel(1500, 2000, lost=(42, 0, 0))
    second.missing.add(1)
    done = run("kutrace", "check", "--json", write(tmp_path, opening(), second.slice(2)), status=1)
    assert json.loads(done.stdout)["unknown_cpu_ns"] == 500


def test_after_damage_threads_live_on_and_the_next_list_is_used(tmp_path):
    key = opening()
    key.begin, key.end = 3000, 4000
    damaged = sequel(1000, 2000).slice(2)[:-1] + b"!"
    path = write(tmp_path, opening(), damaged, sequel(2000, 3000).slice(3), key.slice(4))
    times = thread_named(summary(path, status=1), "sleeper")["time_ns"]
    assert (times["blocked"], times["unknown"]) == (2000, 2000)


def test_a_step_of_the_wall_clock_is_noted(tmp_path):
    steady, stepped = (gen.chunk(gen.CLOCKS, gen.clocks(1000, by)) for by in (500, -2 * SECOND))
    second = sequel(1000, 2000).slice(2)
    assert not summary(write(tmp_path, opening(), steady, second))["notes"]
    text = note(summary(write(tmp_path, opening(), stepped, second)), "wall clock")
    assert "back by 2.00 s at about 1.00 " in text
    trace = opening()
    trace.stop = gen.clocks(1000, 3 * SECOND)
    assert "forward by 3.00 s" in note(summary(write(tmp_path, trace)), "wall clock")


def test_a_class_that_was_off_has_no_counts(tmp_path):
    trace = opening()
    trace.classes_off = gen.SYSCALLS | gen.FAULTS
    report = summary(write(tmp_path, trace))
    assert report["classes_off"] == ["syscalls", "faults"]
    assert report["classes_on"] == ["interrupts", "idle", "fences", "marks", "samples"]
    worker = thread_named(report, "worker")
    assert [report["syscalls"], worker["syscalls"], worker["page_faults"]] == [None] * 3
    assert (report["marks"], report["cpus"][0]["interrupts"]) == (0, {})
    assert "reads as user time" in note(report, "'syscalls' was off, so")


@pytest.mark.parametrize("flagged", [False, True])
def test_a_class_turned_off_midway_keeps_its_counts(tmp_path, flagged):
    trace = opening(flags=gen.CLASSES_CHANGED * flagged)
    trace.classes_off = gen.FAULTS * flagged
    trace.cpu(0).trap(100).trap_exit(200).trap(300).classes(400, gen.FAULTS)
    trace.cpu(0).call(500, gen.READ).ret(600)
    path = write(tmp_path, trace)
    report = summary(path)
    assert report["classes_off"] == ["faults"] and "faults" in report["classes_on"]
    assert thread_named(report, "worker")["page_faults"] == 2
    assert "part of the time" in note(report, "'faults'")
    run("kutrace", "check", path)


def eventful():
    trace = opening()
    trace.begin = 100
    trace.trigger = (300, 700, 7, b"slow \x1b\xff request")
    trace.cpu(0).oom_kill(400, 8).classes(500, gen.IDLE)
    return trace


def test_triggers_and_oom_kills_are_reported(tmp_path):
    path = write(tmp_path, eventful())
    report = summary(path)
    text = "slow \x1b\\xff request"
    assert report["trigger"] == {"begin_ns": 200, "end_ns": 600, "tid": 7, "text": text}
    assert note(report, "trigger").endswith("200 ns: slow \\x1b\\xff request")
    assert note(report, "OOM").endswith("at 300 ns: OOM kill of sleeper, thread 8")
    events = run("rawtoevent", input=path.read_bytes())
    assert b"OOM kill" in events.stderr
    assert summary(write(tmp_path, opening()))["trigger"] is None


def test_a_merge_keeps_it_all(tmp_path):
    between = gen.names({(0, 300): "late"}) + gen.chunk(gen.CLOCKS, gen.clocks(1000, SECOND))
    second = sequel(1500, 2000, lost=(1, 0, 0))
    second.cpu(0).call(1600, 300).ret(1700)
    path = write(tmp_path, eventful(), between, second.slice(2))
    run("kutrace", "merge", path, "-o", tmp_path / "merged.trace")
    assert summary(tmp_path / "merged.trace") == summary(path)
