"""A job of 64 ranks on the fake driver and NCCL, from `record --job` to `stragglers`.

Each step has an AllReduce in a row of 8 ranks, and then one in a column. Only the planted rank
waits for its device before the end, so the others' times do not depend on how busy the host is.
"""

import json
import signal
import time
from collections import defaultdict

import pytest

from fakecuda import MS, finish_all
from fakenccl import read_parts
from tools import BUILD, run

SIDE, STEPS = 8, 8
RANKS = SIDE * SIDE
PLANTED, LATE_STEPS, DELAY_MS = 21, (2, 4, 5), 400
HANG_S = 3
STEP = """kernel forward stream=s time=20ms; AllReduce row stream=s
    kernel backward stream=s time=20ms; AllReduce column stream=s count=50000
"""


def start_job(cuda, route, steps_of):
    trials = []
    for rank in range(RANKS):
        script = f"""device 0; stream s; nccl {route}; init world rank={rank} ranks={RANKS}
            split row of=world color={rank // SIDE}; split column of=world color={rank % SIDE}
            kernel warm_up stream=s time=300ms
            {steps_of(rank)}
            sync"""
        trials.append(
            cuda.start(
                script,
                "bare",
                prefix=[
                    BUILD / "bin/kutrace",
                    "record",
                    "--job",
                    cuda.folder / "job",
                    "--gpu",
                    "--",
                ],
                KUTRACE_GPU_DIR=None,
                FAKE_NCCL_DIR=cuda.folder,
                FAKE_CUDA_DEVICES=RANKS,
                FAKE_CUDA_OFFSET_NS=rank * 1000 * MS,
                CUDA_VISIBLE_DEVICES=rank,
                DEADLOCK_TIMEOUT=1,
                RANK=rank,
                WORLD_SIZE=RANKS,
            )
        )
    return trials


def stragglers(cuda):
    return json.loads(run("kutrace", "stragglers", cuda.folder / "job", "--json").stdout)


def with_delays(rank):
    delay = f"sync; sleep {DELAY_MS}ms;" if rank == PLANTED else ""
    return "".join(delay * (step in LATE_STEPS) + STEP for step in range(STEPS))


def true_costs(trials):
    """For how long each rank was the only one of all 64 that had not come to a phase."""
    starts = defaultdict(list)
    for rank, trial in enumerate(trials):
        parts = read_parts(trial.folder)
        assert len(parts) == 2 * STEPS
        for phase, part in enumerate(parts):
            starts[phase].append((part.start_ns, rank))
    costs = defaultdict(int)
    for arrivals in starts.values():
        (second_ns, _), (last_ns, last) = sorted(arrivals)[-2:]
        costs[last] += last_ns - second_ns
    first_phase = [ns for ns, _ in starts[0]]
    return costs, max(first_phase) - min(first_phase)


@pytest.mark.parametrize("route", ["local", "unseen"])
def test_the_planted_rank_comes_first_with_its_cost(cuda, route):
    costs, skew_ns = true_costs(finish_all(start_job(cuda, route, with_delays)))
    assert costs[PLANTED] >= len(LATE_STEPS) * DELAY_MS * MS
    first, *others = stragglers(cuda)["ranks"]
    assert first["rank"] == PLANTED
    assert first["cost_ns"] == pytest.approx(costs[PLANTED], rel=0.1)
    # Its row comes as late to the columns as it does. Only the start is any other rank's fault.
    assert len(others) == RANKS - 1
    assert max(other["cost_ns"] for other in others) <= skew_ns + 0.01 * costs[PLANTED]


def until_stuck(rank):
    """The planted rank leaves out its row's collective, so the other rows stick in the columns."""
    steps = STEP * 3 + "sync;"
    if rank == PLANTED:
        return steps + "touch stuck; sleep forever"
    if rank // SIDE == PLANTED // SIDE:
        return steps + "AllReduce row stream=s; touch stuck"
    return steps + "AllReduce row stream=s; sync; AllReduce column stream=s; touch stuck"


@pytest.mark.parametrize("route", ["local", "unseen"])
def test_a_rank_that_never_arrives_is_named(cuda, route):
    trials = start_job(cuda, route, until_stuck)
    deadline = time.monotonic() + 100
    while not all((trial.folder / "stuck").exists() for trial in trials):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    time.sleep(HANG_S)
    for trial in trials:
        trial.process.terminate()
    assert {trial.finish().status for trial in trials} <= {-signal.SIGTERM, 128 + signal.SIGTERM}
    (hang,) = stragglers(cuda)["hangs"]
    assert (hang["rank"], hang["deadlock"]) == (PLANTED, False)
    assert hang["sequence"] == (3 if route == "local" else None)
    assert sorted(hang["waiters"]) == [rank for rank in range(RANKS) if rank != PLANTED]
