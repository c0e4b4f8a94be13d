"""Collectives and members, as the commands other than `stragglers` treat them."""

import json

import pytest

import gpugen
from fakenccl import collectives, columns
from gpugen import FAILED, QUEUED, STREAM_SYNC, UNFINISHED, Process
from tools import run, summary
from tracegen import Trace

END = 100_000
COMMUNICATOR = 0xFEDCBA9876543210


def reduce(process, sequence, enter, leave, **more):
    process.collective("AllReduce", COMMUNICATOR, sequence, 1, 4, enter, leave, **more)


def mpi_rank():
    process = Process(pid=7, name="solver", rank=1, exits=False)
    process.member(job=5, ranks=4, name="run")
    for step in range(10):
        reduce(process, step, step * 10_000 + 1000, step * 10_000 + 3000, bytes=64)
    return process


def gpu_json(path):
    return json.loads(run("kutrace", "gpu", "--json", path).stdout)


def test_a_rank_with_no_gpu_is_not_taken_for_a_user_of_one(tmp_path):
    trainer = Process(pid=8)
    trainer.kernel("gemm", 100, 110, 150, 400)
    alone = gpugen.write(tmp_path / "alone.trace", [mpi_rank()], END)
    both = gpugen.write(tmp_path / "both.trace", [mpi_rank(), trainer], END)
    run("kutrace", "check", alone)
    assert gpu_json(alone)["processes"] == [] and not summary(alone)["gpu_markers"]
    assert b"no program used CUDA" in run("kutrace", "gpu", alone).stdout
    assert [process["ns_pid"] for process in gpu_json(both)["processes"]] == [8]
    assert not [note for note in gpu_json(both)["notes"] if "killed" in note]
    assert b"solver" not in run("kutrace", "gpu", both).stdout


def test_the_last_account_of_a_collective_stands(tmp_path):
    process = Process()
    reduce(process, 0, 100, 900)
    reduce(process, 0, 100, 500, flags=UNFINISHED)
    for until in (2000, 4000, 3000):
        reduce(process, 1, 1000, until, flags=UNFINISHED)
    reduce(process, 2, 5000, 5100, flags=FAILED)
    rows = collectives(gpugen.write(tmp_path / "t.trace", [process], END))
    assert columns(rows, "sequence", "start_ns", "duration_ns", "unfinished", "failed") == [
        (0, 100, 800, 0, 0),
        (1, 1000, 3000, 1, 0),
        (2, 5000, 100, 0, 1),
    ]
    assert rows[0]["communicator"] == "fedcba9876543210"


def test_a_queued_collective_has_the_times_of_its_launch(tmp_path):
    process = Process()
    shared = process.kernel("nccl", 110, 120, 200, 900, error=30)
    reduce(process, 0, 100, 130, flags=QUEUED, call=shared)
    reduce(process, 1, 100, 130, flags=QUEUED, call=shared)
    reduce(process, 2, 1000, 1030, flags=QUEUED, call=process.kernel("nccl", 1010, 1020))
    process.call(STREAM_SYNC, "cuStreamSynchronize", 1100, 2000, stream=7)
    reduce(process, 3, 3000, 3030, flags=QUEUED, call=process.kernel("nccl", 3010, 3020))
    reduce(process, 4, 4000, 4030, flags=QUEUED, call=999)
    rows = collectives(gpugen.write(tmp_path / "t.trace", [process], END))
    found = columns(rows, "sequence", "run_start_ns", "run_end_ns", "end_error_ns", "unfinished")
    assert sorted(found) == [
        (0, 200, 900, 30, 0),
        (1, 200, 900, 30, 0),
        (2, None, None, None, 0),
        (3, None, None, None, 1),
        (4, None, None, None, 0),
    ]


@pytest.mark.parametrize("with_kernel", [False, True])
def test_cut_and_merge_carry_them(tmp_path, with_kernel):
    kernel = Trace(cpus=1, end=END)
    kernel.thread(7, "solver", cpu=0)
    whole = gpugen.write(tmp_path / "rank.trace", [mpi_rank()], END)
    if with_kernel:
        kernel.write(tmp_path / "kernel.trace")
        run("kutrace", "merge", "-o", whole, tmp_path / "kernel.trace", whole)
    assert len(collectives(whole)) == 10
    part = tmp_path / "part.trace"
    run("kutrace", "cut", "--from", "22us", "--to", "50us", "-o", part, whole)
    run("kutrace", "check", part)
    assert columns(collectives(part), "sequence", "start_ns", "rank", "bytes") == [
        (2, 0, 1, 64),
        (3, 9000, 1, 64),
        (4, 19_000, 1, 64),
    ]


def test_they_are_slices_of_an_export(tmp_path):
    path = gpugen.write(tmp_path / "t.trace", [mpi_rank()], END)
    events = json.loads(run("kutrace", "export", "--format", "chrome", path).stdout)["traceEvents"]
    begun = [e for e in events if e.get("cat") == "collective" and e["ph"] in "BX"]
    assert [(e["name"], e["ts"], e["args"]["sequence"]) for e in begun] == [
        ("AllReduce", 10 * step + 1, step) for step in range(10)
    ]


def test_malformed_ones_are_skipped_and_counted(tmp_path):
    process = mpi_rank()
    reduce(process, 10, 100, 200, kind=6)
    process.record(10, bytes(40))
    process.record(11, bytes(8))
    path = gpugen.write(tmp_path / "t.trace", [process], END)
    assert len(collectives(path)) == 10
    assert "Malformed GPU markers that were skipped: 3." in gpu_json(path)["notes"]
