"""The fake NCCL's log of the truth, and the collectives of a trace."""

import csv
import io
from dataclasses import dataclass

from tools import run


@dataclass
class Part:
    """One member's part in a collective. Times are of CLOCK_MONOTONIC_RAW."""

    function: str
    communicator: str
    sequence: int
    member: int
    members: int
    peer: int
    start_ns: int
    end_ns: int


def read_parts(folder):
    """In the order in which they ended, for each process."""
    lines = (line for log in sorted(folder.glob("*.nccl")) for line in log.read_text().splitlines())
    return [Part(*words[:2], *map(int, words[2:])) for words in map(str.split, lines)]


def collectives(trace, *options, status=0):
    """The rows of the exported table, with numbers as such and None for what is unknown."""
    command = ["export", "--format", "csv", "--table", "collectives", *options]
    done = run("kutrace", *command, trace, status=status)
    texts = {"thread_name", "name", "communicator"}
    return [
        {key: (cell if key in texts else int(cell)) if cell else None for key, cell in row.items()}
        for row in csv.DictReader(io.StringIO(done.stdout.decode()))
    ]


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]
