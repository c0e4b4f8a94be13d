"""A summary made of parts on several threads equals the one made in a single pass."""

import json
import os
import random
import subprocess
from itertools import pairwise

import pytest

import tracegen
from schedules import World, assert_agrees
from tools import BUILD, run
from tracegen import FUTEX, READ, Trace


def slices_of(trace, cuts, folder):
    """The trace's slice in pieces, each with the state that `kutrace cut` finds at its start."""
    whole, piece = trace.write(folder / "whole.trace"), folder / "piece.trace"
    slices = []
    for number, (begin, end) in enumerate(pairwise([0, *cuts, trace.end]), 1):
        run("kutrace", "cut", whole, "--from", f"{begin}ns", "--to", f"{end}ns", "-o", piece)
        chunks = [chunk for chunk in tracegen.split(piece.read_bytes()) if chunk.number]
        payloads = [trace.basis() + chunks[0].payload[len(trace.basis()) :]]
        payloads += [chunk.payload for chunk in chunks[1:]]
        pairs = zip(chunks, payloads, strict=True)
        slices.append(b"".join(tracegen.chunk(c.kind, payload, number) for c, payload in pairs))
    return slices


def write(trace, slices, folder):
    path = folder / "sliced.trace"
    path.write_bytes(tracegen.assemble(trace.head(), slices))
    return path


def with_jobs(jobs):
    return os.environ | {"KUTRACE_JOBS": str(jobs)}


def outcome(path, jobs):
    done = run("kutrace", "summary", "--json", path, env=with_jobs(jobs), status=None)
    return done.returncode, json.loads(done.stdout), done.stderr


def parts_and_threads(path, jobs):
    command = [BUILD / "tests/count_parts", path]
    return [int(word) for word in subprocess.check_output(command, env=with_jobs(jobs)).split()]


def parts_used(path, jobs):
    return parts_and_threads(path, jobs)[0]


@pytest.mark.parametrize("seed", range(8))
def test_parts_agree_with_the_generator(tmp_path, seed):
    world = World(seed, 1500)
    times = {time for main, _ in world.trace.streams for time, *_ in main.records}
    cuts = sorted(random.Random(seed).sample(sorted(times), 9))
    path = write(world.trace, slices_of(world.trace, cuts, tmp_path), tmp_path)
    assert parts_used(path, 1) == 0 and parts_used(path, 16) >= 5
    assert_agrees(outcome(path, 16)[1], world)
    assert outcome(path, 1) == outcome(path, 2) == outcome(path, 3) == outcome(path, 16)


def eventful():
    """All that a summary remembers is under way at 1000 and at 2000."""
    trace = Trace(cpus=3, end=3000)
    trace.idle_state(1, "C1")
    trace.thread(10, "faulter", cpu=0)
    trace.thread(11, "unknown-woken", state=0, call=READ)
    trace.thread(12, "runs-unwoken", call=FUTEX)
    trace.thread(13, "sleeper", call=FUTEX)
    trace.cpu(0).trap(500).steal(1100, 40).trap_exit(2500, major=True).folded(2600, READ, 10)
    trace.cpu(1).frequency(100, 1, 1000).idle(200, 1).frequency(1500, 1, 3000).idle_exit(2200)
    trace.cpu(1).frequency(2250, 1, 500).wakeup(2300, 11).oom_kill(2400, 13)
    trace.cpu(2).mark(1200, "a").schedule(2100, 2110, 2120, 12).ret(2200)
    return trace


def test_what_is_under_way_at_a_cut_carries_over(tmp_path):
    trace = eventful()
    path = write(trace, slices_of(trace, [1000, 2000], tmp_path), tmp_path)
    assert parts_used(path, 16) == 2
    assert outcome(path, 16) == outcome(tmp_path / "whole.trace", 1)
    threads = {row["name"]: row for row in outcome(path, 16)[1]["threads"]}
    assert threads["faulter"]["major_faults"] == 1
    assert threads["unknown-woken"]["time_ns"]["blocked"] == 2300
    assert threads["runs-unwoken"]["time_ns"]["unknown"] == 2110
    assert threads["sleeper"]["time_ns"]["blocked"] == 3000


def test_names_between_slices_are_taken(tmp_path):
    trace = eventful()
    slices = slices_of(trace, [1000, 2000], tmp_path)
    slices.insert(2, tracegen.names({(tracegen.IDLE_STATE_NAMES, 1): "renamed"}))
    path = write(trace, slices, tmp_path)
    assert parts_used(path, 16) == 2 and "renamed" in json.dumps(outcome(path, 16)[1])
    assert outcome(path, 16) == outcome(path, 1)


def test_large_slices_get_fewer_threads_to_bound_the_memory(tmp_path):
    trace = eventful()
    slices = slices_of(trace, [1000, 2000], tmp_path)
    assert parts_and_threads(write(trace, slices, tmp_path), 16) == [2, 16]
    unknown_kind = 30
    slices[0] += tracegen.chunk(unknown_kind, bytes(1 << 20), 1) * 60
    path = write(trace, slices, tmp_path)
    assert parts_and_threads(path, 16) == [2, 2] and outcome(path, 16) == outcome(path, 1)


def test_a_part_that_starts_in_another_state_is_not_used(tmp_path):
    trace, other = eventful(), eventful()
    other.thread(14, "stranger")
    slices = slices_of(trace, [1000], tmp_path)[:1] + slices_of(other, [1000], tmp_path)[1:]
    path = write(trace, slices, tmp_path)
    assert parts_used(path, 16) == 0 and outcome(path, 16) == outcome(path, 1)


def test_damage_anywhere_is_named_and_costs_the_same(tmp_path):
    world = World(3, 1500)
    cuts = [world.trace.cpu(0).records[i][0] for i in (20, 40, 60, 80)]
    path = write(world.trace, slices_of(world.trace, cuts, tmp_path), tmp_path)
    data = path.read_bytes()
    for chunk in [chunk for chunk in tracegen.split(data) if chunk.number > 1][::2]:
        at = chunk.offset + 30
        for harmed in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
            path.write_bytes(harmed)
            alone = outcome(path, 1)
            assert alone[0] == 1 and outcome(path, 4) == alone
