"""Writes a job of jobgen's as PyTorch's profiler would: one JSON file for each rank.

`detail` says how much its kernels tell: "sequence", "group", "operator" (only their operator names
the group), "name" (neither, and there are no launches) or "gloo" (annotations, and no GPU).
"""

import json
from pathlib import Path

import jobgen

BASE_NS = 1_700_000_000 * 10**9
FIRST_STEP = 100


def _group_arguments(job, turn, detail):
    groups = [group for phase in job.phases for group in phase.groups]
    arguments = {
        "Collective name": jobgen.NCCL_FUNCTIONS[job.phases[turn.phase].kind].lower(),
        "Process Group Name": str(groups.index(turn.group)),
        "Process Group Ranks": str(list(turn.group)),
        "Group size": len(turn.group),
        "In msg nelems": 1000,
        "dtype": "Float",
    }
    return arguments | ({"Seq": turn.sequence} if detail == "sequence" else {})


def _events(job, rank, turns, steps, detail, end):
    clock, pid = job.clocks[job.host_of(rank)], job.pid_of(rank)

    def event(category, name, begin, finish, **arguments):
        begin, finish = clock.since_start(begin), clock.since_start(finish or end)
        where = {"pid": 0, "tid": 7} if category == "kernel" else {"pid": pid, "tid": pid}
        times = {"ts": (10**11 + clock.wall_offset_ns + begin) / 1e3, "dur": (finish - begin) / 1e3}
        return {"ph": "X", "cat": category, "name": name, **where, **times, "args": arguments}

    for number, times in steps:
        yield event("user_annotation", f"ProfilerStep#{FIRST_STEP + number}", *times)
    for number, turn in enumerate(turns, 1):
        if turn.arrive is None:
            continue
        if detail == "gloo":
            yield event("user_annotation", "gloo:all_reduce", turn.arrive, turn.finish)
            continue
        kernel = f"ncclKernel_{jobgen.NCCL_FUNCTIONS[job.phases[turn.phase].kind]}_RING_LL(int)"
        group, ids = _group_arguments(job, turn, detail), {}
        launch = (turn.enter, turn.enter + jobgen.LAUNCH_NS)
        if detail != "name":
            ids = {"correlation": number, "External id": 5000 + number}
            yield event("cpu_op", "record_param_comms", *launch, **group, **ids)
        told = group if detail in ("sequence", "group") else {}
        yield event("kernel", kernel, turn.arrive, turn.finish, **told, **ids)
        if ids:
            yield event("cuda_runtime", "cudaLaunchKernel", *launch, **ids)


def write(job, folder, detail, first_steps=None):
    """`first_steps` gives, by rank, the steps that pass before its profiler starts."""
    turns, steps = job.simulate(job.delays)
    end = max(own[-1].begin for own in turns) + job.hang_ns
    Path(folder).mkdir(parents=True, exist_ok=True)
    for rank in range(job.ranks):
        first = (first_steps or {}).get(rank, 0)
        own = [turn for turn in turns[rank] if turn.step >= first]
        events = _events(job, rank, own, list(enumerate(steps[rank]))[first:], detail, end)
        profile = {"distributedInfo": {"rank": rank}, "traceEvents": list(events)}
        if detail != "name":
            profile["distributedInfo"]["world_size"] = job.ranks
            profile["host_name"] = job.host_name(job.host_of(rank))
            profile["baseTimeNanoseconds"] = BASE_NS
        (Path(folder) / f"rank{rank}.json").write_text(json.dumps(profile))
