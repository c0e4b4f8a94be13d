"""Seeded schedules: encoded, decoded, and held against the generator's books."""

import pytest

from schedules import World, assert_agrees
from spans import Dump
from tools import run, summary


# The last fills several blocks of a CPU.
@pytest.mark.parametrize("seed, steps", [*((seed, 1000) for seed in range(16)), (31, 20_000)])
def test_the_summary_agrees_with_the_generator(tmp_path, seed, steps):
    world = World(seed, steps)
    path = world.trace.write(tmp_path / "t.trace")
    run("kutrace", "check", path)
    report = summary(path)
    assert_agrees(report, world)
    Dump(path).assert_tiled(report)
