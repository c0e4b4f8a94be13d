"""Three real profiles, from facebookresearch/HolisticTraceAnalysis."""

import functools
import gzip
import json
from collections import Counter
from decimal import Decimal

import pytest

from tools import SAMPLES, run

NCCL, GRAPHS, DEEP_QUEUE = "a100-nccl", "a100-graphs", "v100-deep-queue"
RUNS = ("kernel", "gpu_memcpy", "gpu_memset")


def path_of(sample):
    path = SAMPLES / "gpu" / f"{sample}.json.gz"
    if not path.exists():
        pytest.skip(f"{path} is missing")
    return path


@functools.cache
def report_on(sample):
    return json.loads(run("kutrace", "gpu", "--json", "--runs", "--all", path_of(sample)).stdout)


def kernels_of(sample):
    return [each for each in report_on(sample)["runs"] if each["kind"] == "kernel"]


def median_latency_ns(sample):
    latencies = sorted(each["start_ns"] - each["enter_ns"] for each in kernels_of(sample))
    return latencies[len(latencies) // 2]


@pytest.mark.parametrize(
    ("sample", "count", "device_ns"),
    [(NCCL, 2700, 162_532_340), (GRAPHS, 6080, 401_445_000), (DEEP_QUEUE, 4350, 468_153_602)],
)
def test_kernels(sample, count, device_ns):
    kernels = report_on(sample)["kernels"]
    assert sum(kernel["count"] for kernel in kernels) == count
    assert sum(kernel["device_ns"] for kernel in kernels) == device_ns


def test_collectives():
    kernels = kernels_of(NCCL)
    collectives = [each for each in kernels if each["name"].startswith("nccl")]
    longest = max(collectives, key=lambda each: each["end_ns"] - each["start_ns"])
    assert (len(collectives), longest["remark"]) == (21, "allreduce of 2,049,000 elements")
    assert round(median_latency_ns(NCCL), -2) == 12_800
    assert sum(each["start_ns"] < each["return_ns"] for each in kernels) == 13


def test_graphs():
    report = report_on(GRAPHS)
    assert len(report["streams"]) == 6
    assert sum(graph["count"] for graph in report["graphs"]) == 70
    assert sum(each["enter_ns"] is None for each in kernels_of(GRAPHS)) == 705


def test_deep_queue():
    assert round(median_latency_ns(DEEP_QUEUE), -5) == 76_500_000
    document = json.loads(gzip.decompress(path_of(DEEP_QUEUE).read_bytes()), parse_float=Decimal)
    steps = [each for each in document["traceEvents"] if each["name"].startswith("ProfilerStep")]
    report = report_on(DEEP_QUEUE)
    last_step_ns = max(step["ts"] for step in steps) * 1000 - report["start_raw_ns"]
    assert sum(each["enter_ns"] < last_step_ns for each in report["runs"]) == 4876


@pytest.mark.parametrize("sample", [NCCL, GRAPHS, DEEP_QUEUE])
def test_every_run_and_call_is_as_python_reads_it(sample):
    document = json.loads(gzip.decompress(path_of(sample).read_bytes()), parse_float=Decimal)
    report = report_on(sample)
    shift_ns = document.get("baseTimeNanoseconds", 0) - report["start_raw_ns"]
    events = document["traceEvents"]
    calls = {
        each["args"]["correlation"]: each for each in events if each.get("cat") == "cuda_runtime"
    }

    def times(event):
        return [int(us * 1000) + shift_ns for us in (event["ts"], event["ts"] + event["dur"])]

    def expected(event):
        args = event["args"]
        call = calls.get(args["correlation"])
        launch = [call["name"], call["tid"], *times(call)] if call else [None] * 4
        detail = map(args.get, ("grid", "block", "registers per thread", "shared memory", "bytes"))
        return [event["name"], args["device"], args["stream"], *times(event), *launch, *detail]

    keys = "name device stream start_ns end_ns api tid enter_ns return_ns"
    keys += " grid block registers shared_bytes bytes"
    found = Counter(json.dumps([each[key] for key in keys.split()]) for each in report["runs"])
    assert found == Counter(
        json.dumps(expected(each)) for each in events if each.get("cat") in RUNS
    )
    assert {row["name"]: row["count"] for row in report["calls"]} == Counter(
        call["name"] for call in calls.values()
    )
    assert [process["rank"] for process in report["processes"]] == [
        document["distributedInfo"]["rank"]
    ]
    assert [device["model"] for device in report["devices"]] == [
        document["deviceProperties"][0]["name"]
    ]
