"""Runs MPI jobs on this machine, and holds their records against what the programs did."""

import subprocess
from collections import defaultdict

from gpugen import ALL, FAILED, FROM_ROOT, LOOSE, NO_PEER, RECEIVE, SEND, TO_ROOT, UNFINISHED
from jobfiles import environment, read
from tools import BUILD, run

# Shared memory and loopback alone.
OPEN_MPI = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
OPEN_MPI += ["--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
OPEN_MPI += ["--mca", "oob_tcp_if_include", "lo", "--mca", "mpi_yield_when_idle", "1"]

# The name, kind, root and bytes of each that tests/mpi/tour.c calls on the world.
TOUR = [
    ("Barrier", ALL, NO_PEER, 0),
    ("Allreduce", ALL, NO_PEER, 4),
    ("Allreduce", LOOSE, NO_PEER, 0),
    ("Allgather", ALL, NO_PEER, 4),
    ("Allgatherv", ALL, NO_PEER, 0),
    ("Allgatherv", LOOSE, NO_PEER, 0),
    ("Alltoall", ALL, NO_PEER, 5),
    ("Alltoallv", LOOSE, NO_PEER, 0),
    ("Reduce_scatter", ALL, NO_PEER, 0),
    ("Reduce_scatter_block", ALL, NO_PEER, 6),
    ("Scan", LOOSE, NO_PEER, 4),
    ("Bcast", FROM_ROOT, 1, 7),
    ("Reduce", TO_ROOT, 2, 8),
    ("Scatter", FROM_ROOT, 3, 9),
    ("Gather", TO_ROOT, 3, 10),
    ("Gatherv", LOOSE, NO_PEER, 0),
    ("Bcast", FROM_ROOT, 0, 0),
]

# The ranks of its other communicators, in order, by the size of their allreduce.
EVERY = [0, 1, 2, 3]
COMMUNICATORS = {size + odd: [2 + odd, odd] for size in (110, 112, 120, 122) for odd in (0, 1)}
COMMUNICATORS |= {130: [1, 2, 3], 131: [3, 1], 132: [3, 1], 153: [0, 1], 154: [2, 3]}
COMMUNICATORS |= {size: EVERY for size in (133, 150, 151, 152, 155, 156)}
COMMUNICATORS |= {140 + rank: [rank] for rank in EVERY}


def command(launcher, ranks, folder, *program):
    record = [BUILD / "bin/kutrace", "record", "--job", folder, "--"]
    return list(map(str, [*launcher, "-n", ranks, *record, *program]))


def finished_parts(folder):
    (trace,) = folder.iterdir()
    run("kutrace", "check", trace)
    parts = read(trace)[1]
    finished = [part for part in parts if not part.flags & UNFINISHED]
    calls = {part._replace(flags=0, leave=0, bytes=0) for part in parts}
    assert len(calls) == len(finished), "each call is finished, once"
    return finished


def record(launcher, ranks, folder, *program, **settings):
    words = command(launcher, ranks, folder, *program)
    subprocess.run(words, env=environment(**settings), check=True, timeout=300)
    return finished_parts(folder)


def meetings(parts):
    """The parts that claim to belong together."""
    found = defaultdict(list)
    for part in parts:
        ends = {SEND: (part.member, part.peer), RECEIVE: (part.peer, part.member)}
        found[part.communicator, part.sequence, ends.get(part.kind)].append(part)
    return [sorted(meeting, key=lambda part: part.member) for meeting in found.values()]


def check_tour(parts):
    world = parts[0].communicator
    for rank in EVERY:
        own = [p for p in parts if (p.rank, p.communicator) == (rank, world)]
        own = [part for part in own if part.kind not in (SEND, RECEIVE)]
        assert [(p.name.removeprefix("MPI_"), p.kind, p.peer, p.bytes) for p in own] == TOUR
        assert [part.sequence for part in own] == list(range(len(TOUR)))
        assert [part.flags for part in own] == [0] * (len(TOUR) - 1) + [FAILED]

    visits, messages = defaultdict(list), set()
    for meeting in meetings(parts):
        (size,) = {part.bytes for part in meeting}
        first = meeting[0]
        if first.kind in (SEND, RECEIVE) and size < 300:
            send, receive = sorted(meeting, key=lambda part: part.kind)
            assert (send.kind, receive.kind) == (SEND, RECEIVE) and send.enter <= receive.leave
            messages.add((send.rank, receive.rank, size))
        elif first.kind in (SEND, RECEIVE):
            assert [part.kind for part in meeting] == [SEND]
        else:
            assert [part.member for part in meeting] == list(range(first.members))
        if first.kind == ALL:
            assert max(part.enter for part in meeting) <= min(part.leave for part in meeting)
        if first.kind == ALL and first.communicator != world:
            visits[size].append((first.sequence, [part.rank for part in meeting]))
    assert visits == {size: [(0, ranks), (1, ranks)] for size, ranks in COMMUNICATORS.items()}
    ring = {(rank, (rank + 1) % 4, 210 + rank) for rank in EVERY}
    assert messages == ring | {(r, r + 1, size) for r in (0, 2) for size in range(200, 209)}
