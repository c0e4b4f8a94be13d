"""Runs `kutrace why`, and checks what holds for every answer."""

import json

from tools import run


def why(trace, *options, status=0):
    done = run("kutrace", "why", trace, "--json", "--path", *options, status=status)
    report = json.loads(done.stdout)
    times = [cause["ns"] for cause in report["causes"]]
    assert sum(times) == report["duration_ns"] and times == sorted(times, reverse=True)
    now, along_path = report["start_ns"], [0] * len(times)
    for step in report["path"]:
        assert step["start_ns"] == now and step["ns"] > 0
        now += step["ns"]
        along_path[step["cause"]] += step["ns"]
    assert along_path == times
    return report


def causes(report):
    """Nanoseconds by (thread, kind), and by (thread, kind, by) where another held the CPU."""
    return {
        (cause["thread"], cause["kind"], *filter(None, [cause["by"]])): cause["ns"]
        for cause in report["causes"]
    }
