"""Programs of other ages than the module's, and counters on a machine that has none."""

import errno
import json

import pytest

from tools import RELEASE

WORDS = ["goipc", "gollc", "goipcllc", "goipcwrap", "gollcwrap", "goipcllcwrap", "gowrapipc"]


@pytest.fixture(scope="module")
def booted(module_guest):
    guest = module_guest("interface")
    guest(f"""
        ages >ages
        for word in {" ".join(WORDS)}; do try $word kutrace_control $word; done
        try record kutrace record --ipc -o refused.trace -- touch ran
        kutrace_control stat >after-refusals
        kutrace_control gowrap
        try join kutrace record --llc --stacks -o refused.trace -- touch ran
        kutrace status --json --interval 1ms >after-joining
        kutrace_control stop --no-html t
    """)
    return guest


def test_structs_may_be_shorter_or_longer(booted):
    results = dict(line.split() for line in booted.text("ages").splitlines())
    assert results.pop("release") == RELEASE
    assert results.pop("shorter-status-last") == results.pop("state") == "1"
    assert {attempt: int(result) for attempt, result in results.items()} == {
        "longer-version-written": 40,
        "longer-version-last": 0,
        "unknown": errno.ENOTTY,
        "start": 0,
        "shorter-status-written": 2,
        "longer-status-written": 40,
        "longer-status-last": 0,
        "mark": 0,
        "longer-mark": 0,
        "mark-with-news": errno.E2BIG,
        "shorter-start": 0,
        "longer-start": 0,
        "start-with-news": errno.E2BIG,
    }


@pytest.mark.parametrize("attempt", [*WORDS, "record", "join"])
def test_counters_are_refused_without_a_pmu(booted, attempt):
    status, message = booted.outcome(attempt)
    assert status == 1 and "no hardware counters (PMU)" in message and "-cpu host" in message


def test_a_refusal_changes_nothing(booted):
    assert "idle" in booted.text("after-refusals")
    assert not (booted.folder / "ran").exists() and not (booted.folder / "refused.trace").exists()
    status = json.loads(booted.text("after-joining"))
    assert (status["mode"], status["counters"], status["stacks"]) == ("ring", "no", "no")
    assert all(cpu["counters"] is None for cpu in booted.summary()["cpus"])
