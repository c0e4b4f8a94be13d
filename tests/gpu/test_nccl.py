"""The shim's records of NCCL's calls, against the fake NCCL's own log."""

import os
import time

import pytest

from fakecuda import TOOLKIT, finish_all
from fakenccl import collectives, columns, read_parts

ALONE = "device 0; stream s; nccl dlsym; init w;"
EVERY_KIND = ["AllReduce", "ReduceScatter", "AllGather", "AlltoAll"]
ROOTED = ["Broadcast", "Bcast", "Scatter", "Reduce", "Gather"]


def start_job(cuda, scripts, mode="events", route="dlsym", **settings):
    return [
        cuda.start(
            f"device 0; stream s; nccl {route}; {script}".format(
                rank=rank, me=f"rank={rank} ranks={len(scripts)}"
            ),
            mode,
            RANK=rank,
            FAKE_NCCL_DIR=cuda.folder,
            **settings,
        )
        for rank, script in enumerate(scripts)
    ]


def run_job(cuda, scripts, **options):
    return finish_all(start_job(cuda, scripts, **options))


def assert_true_to_the_log(trials):
    """Each collective has its number and times, and ids are equal just where NCCL's are."""
    ids = set()
    for trial in trials:
        origin, rows = trial.report["start_raw_ns"], collectives(trial.trace)
        keys = columns(rows, "name", "sequence", "member", "members", "peer")
        parts = read_parts(trial.folder)
        assert len(rows) == len(parts) > 0
        for part in parts:
            peer = None if part.peer < 0 else part.peer
            names = [part.function] + ["ncclBcast"] * (part.function == "ncclBroadcast")
            matches = [
                row
                for row, key in zip(rows, keys, strict=True)
                if key[0] in names
                and key[1:] == (part.sequence, part.member, part.members, peer)
                and abs(origin + row["run_end_ns"] - part.end_ns) <= (row["end_error_ns"] or 0)
                and not row["unfinished"]
            ]
            assert matches, (part, origin, rows)
            nearest = min(matches, key=lambda row: abs(origin + row["run_end_ns"] - part.end_ns))
            ids.add((part.communicator, nearest["communicator"]))
    assert len(ids) == len({name for name, _ in ids}) == len({ours for _, ours in ids if ours})


def each_after_a_kernel(*calls):
    """The stream is busy, so that a slow host cannot make the launch too late to time."""
    return "".join(f"kernel k stream=s time=20ms; {call} stream=s;" for call in calls) + "sync;"


@pytest.mark.parametrize(
    ("route", "mode"),
    [*((route, "events") for route in ("dlsym", "local", "global", "within")), ("local", "both")],
)
def test_every_collective_by_every_route(cuda, route, mode):
    calls = [f"{name} w" for name in EVERY_KIND] + [f"{name} w peer=1" for name in ROOTED]
    script = "init w {me}; kernel k stream=s time=300ms;" + each_after_a_kernel(*calls)
    trials = run_job(cuda, [script + "destroy w"] * 3, route=route, mode=mode)
    assert_true_to_the_log(trials)
    expected = [(f"nccl{name}", 4000, 2) for name in EVERY_KIND + ROOTED]
    assert columns(collectives(trials[2].trace), "name", "bytes", "rank") == expected


def test_a_kernel_ends_only_when_the_last_member_has_started(cuda):
    scripts = [
        f"init w {{me}}; kernel k time={ms}ms; AllReduce w; kernel k; sync" for ms in (1, 80)
    ]
    first, second = run_job(cuda, scripts, mode="bare")
    parts = read_parts(first.folder) + read_parts(second.folder)
    assert parts[1].start_ns >= second.truth[0].end_ns
    assert {part.end_ns for part in parts} == {max(part.start_ns for part in parts) + 21_000}
    assert first.truth[2].start_ns >= parts[0].end_ns


def test_communicators_have_one_id_each_however_they_are_made(cuda):
    making = """init w {me}; init c {me} api=config; init l {me} api=scalable
        group-start; init g {me}; init h {me}; group-end
        split none of=w color=%d; split a of=w color=%d key=-{rank}; split b of=w color=%d
        split deep of=a color=0; kernel k stream=s time=300ms
    """
    scripts = []
    for rank in range(4):
        used = ["w", "c", "l", "g", "h", "a", "b", "deep"] + ["none", "less"] * (rank > 0)
        scripts.append(
            making % (0 if rank else -1, rank % 2, rank % 2)
            + "shrink less of=w without=0;" * (rank > 0)
            + each_after_a_kernel(*(f"AllReduce {name}" for name in used))
        )
    assert_true_to_the_log(run_job(cuda, scripts))


def test_a_unique_id_that_is_used_again_makes_another_communicator(cuda):
    trial = cuda(ALONE + "AllReduce w; sync; destroy w; init w; AllReduce w; sync")
    first, second = collectives(trial.trace)
    assert first["communicator"] != second["communicator"] and second["sequence"] == 0


def test_a_group_has_one_launch_and_each_pair_its_own_sequence(cuda):
    ring = "group-start; Send w peer=%d stream=s; group-start; Recv w peer=%d stream=s; group-end;"
    scripts = [
        "init w {me}; kernel k stream=s time=300ms; repeat 2; kernel k stream=s time=20ms;"
        + ring % ((rank + 1) % 3, (rank - 1) % 3)
        + "AllReduce w stream=s; group-end; end; sync"
        for rank in range(3)
    ]
    trials = run_job(cuda, scripts)
    assert_true_to_the_log(trials)
    assert len(set(columns(collectives(trials[0].trace), "run_start_ns"))) == 2


def test_one_thread_with_a_communicator_for_each_device(cuda):
    trial = cuda(
        """device 1; stream t; kernel k stream=t time=400ms
        device 0; stream s; kernel k stream=s time=200ms; nccl local; init-all w ranks=2
        group-start; AllReduce w1 stream=t; AllReduce w0 stream=s; group-end
        sync stream=s; sync stream=t"""
    )
    assert_true_to_the_log([trial])
    starts = dict(columns(collectives(trial.trace), "member", "run_start_ns"))
    runs = {run["device"]: run["start_ns"] for run in trial.report["runs"] if "nccl" in run["name"]}
    assert starts == runs


def test_a_communicator_that_does_not_block(cuda):
    """NCCL launches from a thread of its own, and gives a split's handle late."""
    script = """init w {me} blocking=0; ready w; split half of=w color=0; ready w
        kernel k stream=s time=400ms; AllReduce w stream=s connect=30ms; ready w
        kernel k stream=s time=20ms; AllGather half stream=s; ready half; sync"""
    trials = run_job(cuda, [script] * 2)
    assert "ncclAllReduce: 7" in trials[0].out
    assert_true_to_the_log(trials)


def test_nccls_kernels_are_timed_when_the_budget_is_spent(cuda):
    script = "kernel k time=500ms; kernel k count=300; repeat 20; AllReduce w; kernel k; end; sync"
    for route in ("dlsym", "unseen"):
        trial = cuda(ALONE.replace("dlsym", route) + script, KUTRACE_GPU_BUDGET=0.001)
        timed = {work["name"]: work["timed"] for work in trial.report["kernels"]}
        assert timed["ncclDevKernel_AllReduce_Sum_f32_RING_LL"] == 20 and timed["k"] < 20
        assert len(collectives(trial.trace)) == (20 if route == "dlsym" else 0)


def test_with_no_budget_nothing_is_timed(cuda):
    trial = cuda(ALONE + "AllReduce w; sync", "markers")
    assert columns(collectives(trial.trace), "sequence", "run_end_ns") == [(0, None)]
    assert trial.driver_calls["cuEventRecord"] == 0


def test_refused_calls_keep_their_errors_and_take_no_number(cuda):
    trial = cuda.unchanged(
        ALONE
        + """AllReduce w; Broadcast w peer=5; Send w peer=9; AllReduce missing; group-end
        group-start; AllGather w; AllGather w type=99; group-end
        group-start; Reduce w; group-end api=simulate
        init bad rank=3 ranks=2; AllReduce w; sync; result"""
    )
    rows = collectives(trial.trace)
    assert [row["sequence"] for row in rows if not row["failed"]] == [0, 1]
    assert [part.sequence for part in read_parts(trial.folder)] == [0, 1]
    assert [(row["name"], bool(row["communicator"])) for row in rows if row["failed"]] == [
        ("ncclBroadcast", True),
        ("ncclSend", False),
        ("ncclAllReduce", False),
        ("ncclAllGather", True),
        ("ncclAllGather", True),
    ]


@pytest.mark.parametrize("mode", ["events", "both"])
def test_captured_and_empty_collectives_are_counted(cuda, mode):
    trial = cuda.unchanged(
        ALONE
        + """capture stream=s; AllReduce w stream=s; end-capture g stream=s; graph g stream=s
        AllGather w count=0; AllReduce w stream=s; sync; result""",
        mode,
    )
    rows = collectives(trial.trace)
    assert columns(rows, "name", "sequence") == [("ncclAllGather", 1), ("ncclAllReduce", 2)]
    assert rows[0]["run_end_ns"] is None and read_parts(trial.folder)[0].sequence == 2


def wait_for(trial, condition):
    """A file that grows while it is read may seem damaged at its end."""
    deadline = time.monotonic() + 100
    while time.monotonic() < deadline:
        started = (trial.folder / "started").exists()
        if started and condition(rows := collectives(trial.trace, status=None)):
            return rows
        time.sleep(0.1)
    raise AssertionError(collectives(trial.trace))


@pytest.mark.parametrize("blocking", [0, 1])
def test_a_rank_stuck_inside_the_call_is_seen_to_have_entered(cuda, blocking):
    script = f"device 0; nccl dlsym; init w blocking={blocking}; ready w; touch started;"
    trial = cuda.start(script + "AllReduce w connect=forever; ready w")
    (row,) = wait_for(trial, lambda rows: rows and rows[0]["duration_ns"] > 200_000_000)
    assert (row["name"], row["sequence"], row["unfinished"]) == ("ncclAllReduce", 0, 1)


def test_a_rank_stuck_on_the_device_is_seen_to_have_entered(cuda):
    script = "init w {me}; AllReduce w; sync; touch started;"
    stuck, _ = start_job(cuda, [script + "AllGather w; sync", script], DEADLOCK_TIMEOUT=0.2)
    rows = wait_for(stuck, lambda rows: len(rows) == 2 and not rows[0]["unfinished"])
    assert columns(rows, "sequence", "unfinished") == [(0, 0), (1, 1)]


@pytest.mark.parametrize("route", ["local", "dlsym"])
def test_each_of_two_copies_of_nccl_gets_its_own_calls(cuda, route):
    use = "init {0}; AllReduce {0}; where {0}; sync;"
    trial = cuda.unchanged(
        f"device 0; nccl within; {use.format('a')} nccl {route}; {use.format('b')}"
    )
    assert trial.status == 0 and len(collectives(trial.trace)) == 2


def test_the_shims_exports_do_not_pass_for_nccl(cuda):
    ask = "has ncclAllReduce;"
    trial = cuda.unchanged(f"{ask} nccl local; {ask} nccl global; {ask}")
    assert trial.out.split() == ["no", "no", "yes"]


def test_the_real_nccl_answers_through_the_shim(cuda):
    """With no GPU it can only refuse, and it must do so in the same words."""
    library = TOOLKIT / "lib64/libnccl.so.2"
    if not library.exists():
        pytest.skip(f"{library} is not installed")
    program = f"""if 1:
        import ctypes
        nccl = ctypes.CDLL({str(library)!r})
        none = ctypes.c_void_p()
        print(nccl.ncclGroupEnd(), nccl.ncclGroupStart(), nccl.ncclGroupEnd())
        print(nccl.ncclBcast(none, ctypes.c_size_t(1), 7, 0, none, none))
        print(nccl.ncclCommDestroy(none))
    """
    trial = cuda.unchanged(["/usr/bin/python3", "-c", program], driver=os.devnull)
    assert trial.out.split() == ["5", "0", "0", "4", "0"]
