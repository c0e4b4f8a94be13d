"""A trace's events and spans as Python objects, through tests/programs/dump.c."""

import json
import subprocess
from collections import Counter, defaultdict, namedtuple

from tools import BUILD

Span = namedtuple("Span", "start end cpu tid row label arg value flags")
# `payload` is the first word. Requests and locks have the `rest` in hexadecimal.
Event = namedtuple("Event", "time cpu tid row type label id arg payload rest")

FIRST, LAST, WIDE, INFERRED, UNFINISHED, MAJOR = 1, 2, 4, 8, 16, 32


class Dump:
    def __init__(self, trace):
        output = subprocess.run([BUILD / "tests/dump", trace], capture_output=True, check=True)
        rows = json.loads(b"[" + b",".join(output.stdout.splitlines()) + b"]")
        self.spans = [Span(*row[1:]) for row in rows if row[0] == 0]
        self.events = [Event(*row[1:]) for row in rows if row[0] == 1]

    def of(self, tid):
        return [span for span in self.spans if span.tid == tid]

    def entries(self, tid):
        return Counter(e.label for e in self.events if e.tid == tid and e.type == "enter")

    def points(self, number):
        return [event for event in self.events if event.type == "point" and event.id == number]

    def marks(self):
        return [event for event in self.events if event.type == "mark"]

    def assert_tiled(self, report):
        """Each row's spans follow one another exactly, and add up to what `report` says."""
        cpus, threads = defaultdict(list), defaultdict(list)
        for span in self.spans:
            assert span.start < span.end
            if span.cpu >= 0:
                cpus[span.cpu].append(span)
            if span.row is not None:
                threads[span.row].append(span)
        for row in [*cpus.values(), *threads.values()]:
            assert [span.end for span in row[:-1]] == [span.start for span in row[1:]]

        ((begin, end),) = {(row[0].start, row[-1].end) for row in cpus.values()}
        assert end - begin == report["duration_ns"]
        assert sorted(cpus) == [cpu["cpu"] for cpu in report["cpus"]]
        assert {sum(cpu["time_ns"].values()) for cpu in report["cpus"]} == {end - begin}
        lives = [row[-1].end - row[0].start for row in threads.values()]
        assert sorted(lives) == sorted(sum(t["time_ns"].values()) for t in report["threads"])
