"""Runs offcpu, profile, latency and diff, and takes apart what they print."""

import json

from tools import TOP, run

RECORDING = TOP / "tests/recordings/version-1.trace"

# The commands that take a trace after these words, and write to standard output.
READERS = {
    "summary": ["summary"],
    "why": ["why", "-t", "host:7"],
    "offcpu": ["offcpu"],
    "profile": ["profile"],
    "latency": ["latency"],
    "diff": ["diff", RECORDING],
    "export": ["export", "--format", "perfetto"],
}


def report(command, *args, status=0, **options):
    return json.loads(run("kutrace", command, "--json", *args, status=status, **options).stdout)


def text(command, *args, **options):
    """Standard output, with single spaces."""
    lines = run("kutrace", command, *args, **options).stdout.decode().splitlines()
    return "\n".join(" ".join(line.split()) for line in lines)


def refusal(command, *args, status=1):
    done = run("kutrace", command, *args, status=status)
    assert not done.stdout
    return done.stderr.decode()


def parse_folded(output):
    pairs = [line.rsplit(" ", 1) for line in output.splitlines()]
    assert len(dict(pairs)) == len(pairs)
    return {stack: int(us) for stack, us in pairs}


def folded(command, *args, **options):
    return parse_folded(run("kutrace", command, "--folded", *args, **options).stdout.decode())


def row_named(rows, name):
    (row,) = (row for row in rows if row["name"] == name)
    return row
