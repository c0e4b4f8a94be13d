"""`kutrace merge`, on generated files."""

import json
import resource
import shutil
from pathlib import Path

import pytest

import tracegen
from gpugen import Process, write
from gpureport import report
from tools import run
from tracegen import WALL_NS, Trace


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job").mkdir()


def rank(number, at=1000, **more):
    process = Process(pid=100 + number, rank=number)
    process.kernel(f"k{number}", at, at + 10, at + 20, at + 120 + number)
    return write(f"job/{number}.trace", [process], **more)


def kernel(path="kernel.trace", **window):
    trace = Trace(cpus=1, **(window or {"end": 5000}))
    trace.thread(100, "launcher", cpu=0)
    trace.cpu(0).call(trace.begin + 100, tracegen.READ).ret(trace.begin + 400)
    return trace.write(path)


def profile(path="p.json", base_ns=WALL_NS):
    event = {"ph": "X", "cat": "kernel", "name": "p", "pid": 0, "tid": 7, "ts": 2, "dur": 1.5}
    event["args"] = {"device": 0, "stream": 7, "correlation": 1}
    Path(path).write_text(json.dumps({"baseTimeNanoseconds": base_ns, "traceEvents": [event]}))
    return path


def merge(*inputs, status=0, **more):
    return run("kutrace", "merge", "-o", "m.trace", *inputs, status=status, **more).stderr.decode()


def device_ns(status=0):
    return {work["name"]: work["device_ns"] for work in report("m.trace", status=status)["kernels"]}


@pytest.mark.parametrize("order", [1, -1])
def test_markers_join_the_kernels_threads(order):
    assert merge(*[kernel(), rank(0), rank(1)][::order]) == ""
    run("kutrace", "check", "m.trace")
    assert device_ns() == {"k0": 100, "k1": 101}
    before, after = (
        json.loads(run("kutrace", "summary", "--json", name).stdout)
        for name in ("kernel.trace", "m.trace")
    )
    assert after["threads"] == before["threads"] and after["events"] == before["events"] + 4
    assert {entry["tid"] for entry in report("m.trace", "--runs")["runs"]} == {100, 101}


def test_a_folder_of_more_files_than_may_be_open():
    for number in range(100):
        rank(number)
    merge("job", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20)))
    assert device_ns() == {f"k{number}": 100 + number for number in range(100)}


def test_the_output_may_be_an_input_or_lie_among_them():
    shutil.copy(kernel(), "m.trace")
    merge("m.trace", rank(0))
    merge("m.trace", rank(1))
    assert device_ns() == {"k0": 100, "k1": 101}
    for _ in range(2):
        assert not run("kutrace", "merge", "-o", "job/all.trace", kernel(), "job").stderr


def test_a_profile_is_never_replaced_by_its_trace():
    before = Path(profile("m.trace")).read_bytes()
    assert "another name" in merge("m.trace", status=1)
    assert Path("m.trace").read_bytes() == before


def test_pipes_on_both_sides(tmp_path):
    data = (tmp_path / rank(0)).read_bytes()
    done = run("kutrace", "merge", "-o", "-", kernel(), "-", input=data)
    (tmp_path / "m.trace").write_bytes(done.stdout)
    assert device_ns() == {"k0": 100}


def test_a_process_given_twice_counts_once():
    assert "repeats a process of job/0.trace" in merge(rank(0), "job")
    assert report("m.trace")["kernels"][0]["count"] == 1


def test_a_profile_is_placed_by_the_wall_clock():
    assert "wall clock" in merge(profile(), kernel())
    (entry,) = report("m.trace", "--runs")["runs"]
    assert (entry["start_ns"], entry["end_ns"]) == (2000, 3500)


@pytest.mark.parametrize(
    "inputs, complaint",
    [
        (lambda: [kernel(), kernel("other.trace")], "both have kernel events"),
        (lambda: [kernel(), rank(0, boot="second-boot")], "different machines or boots"),
        (lambda: [kernel(begin=9000, end=9900), rank(0)], "ends 7.88 us before the beginning"),
        (lambda: [rank(0), profile(base_ns=WALL_NS // 2)], "older than the boot"),
        (lambda: [kernel(), "job"], "holds no .trace"),
        (lambda: [kernel(), "absent"], "No such file"),
        (lambda: [kernel(), __file__], "not a kutrace-ng trace"),
    ],
)
def test_a_refusal_leaves_the_old_output(inputs, complaint, tmp_path):
    (tmp_path / "m.trace").write_text("old")
    assert complaint in merge(*inputs(), status=1)
    assert (tmp_path / "m.trace").read_text() == "old"


def test_one_input_outside_the_window_is_only_named():
    message = merge(kernel(begin=9000, end=12000), rank(0), rank(1, at=9500))
    assert "job/0.trace ends" in message and "job/1.trace" not in message
    assert device_ns() == {"k1": 101}


def test_damaged_files_in_a_folder_cost_only_their_own_markers(tmp_path):
    rank(0)
    cut = tmp_path / rank(1)
    cut.write_bytes(cut.read_bytes()[:-60])
    (tmp_path / "job/empty.trace").touch()
    message = merge(kernel(), "job", status=1)
    assert "job/1.trace" in message and "job/empty.trace" in message
    assert device_ns() == {"k0": 100}


def test_a_cut_kernel_trace_stays_cut(tmp_path):
    cut = tmp_path / kernel()
    cut.write_bytes(cut.read_bytes()[:-40])
    assert "is cut" in merge(cut, rank(0), status=1)
    assert device_ns(status=1) == {"k0": 100}
