"""Runs `kutrace gpu`, and checks what must hold of every report."""

import json

from tools import run

USE = ("busy_ns", "grouped_ns", "idle_ns", "unknown_ns")


def report(trace, *options, status=0, **more):
    found = json.loads(
        run("kutrace", "gpu", "--json", *options, trace, status=status, **more).stdout
    )
    for row in found["devices"] + found["streams"]:
        assert sum(use(row)) == found["duration_ns"]
    for gap in found["gaps"]:
        parts = [cause["ns"] for cause in gap["causes"]]
        assert sum(parts) == gap["duration_ns"]
        assert parts == sorted(parts, reverse=True) and parts[-1] > 0
    assert sum(each["count"] for each in found["latency"]["bins"]) == found["latency"]["count"]
    return found


def text(trace, *options, status=0):
    return run("kutrace", "gpu", *options, trace, status=status).stdout.decode()


def squeezed(trace, *options):
    """The text's lines, with one space between words."""
    return [" ".join(line.split()) for line in text(trace, *options).splitlines()]


def use(row):
    return tuple(row[key] for key in USE)


def causes(gap):
    return [(cause["kind"], cause["by"], cause["ns"]) for cause in gap["causes"]]
