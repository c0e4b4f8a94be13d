"""Many launches, many ranks, and real profiles."""

import gzip
import json
from decimal import Decimal

import pytest
from pytest import approx

import gpugen as g
from browser.gpu_traces import PERIOD_NS, launcher
from tools import SAMPLES

LAUNCHES = 30_000


def test_every_level_is_true_and_arrows_wait_for_room(open_trace, tmp_path):
    page = open_trace(g.write(tmp_path / "gpu", [launcher(LAUNCHES)]))
    row = "GPU 0 stream 0"
    assert page.tiles_read() < 5
    assert page.kinds_in_column(row, 10**8).count("No work") == approx(10, abs=1)
    assert page.texts("#links-status") == ["Zoom in or point for GPU arrows"]
    assert page.hover(page.place(row, 10**8))["Duration"] == "5.000 µs ± 0 ns"

    # A tile ends after 2048 runs and their gaps, and after 4096 arrows.
    for launch in (2, 2047, 2048, 4096, LAUNCHES - 3):
        start = launch * PERIOD_NS
        page.show(start - 11_000, start + 19_000)
        hover = page.hover(page.place(row, start + 5000))
        assert (hover["title"], hover["Grid"]) == (f"k{launch % 3}", f"{launch + 1} × 1 × 1")
        assert page.hover(page.place("CUDA calls", start + 500))["Grid"] == hover["Grid"]
        assert page.texts("#links-status") == ["GPU arrows: 3 in view"]


def test_eight_ranks_come_in_order_and_fold(open_trace, tmp_path):
    ranks = [launcher(8, streams=4, pid=20 - rank, rank=rank) for rank in (3, 1, 7, 0, 2, 6, 5, 4)]
    page = open_trace(g.write(tmp_path / "gpu", ranks))
    assert page.facts("#facts")["GPUs"] == "8 × Simulated GPU"
    assert [title[:12] for title in page.texts(".section")] == [f"CUDA: rank {n}" for n in range(8)]
    page.click_on(".section", "CUDA: rank 0", shift=True)
    assert page.row_names() == []
    page.click_on(".section", "CUDA: rank 7")
    assert page.texts(".aside") == ["rank 7 · Simulated GPU"] * 4 + ["thread 13"]
    assert page.hover(page.place("GPU", 5000))["Process"] == "rank 7, train (13)"
    assert page.texts("#links-status") == ["GPU arrows: 8 in view"]


def test_the_waits_of_many_ranks_all_have_arrows(open_trace, tmp_path):
    ranks = [launcher(1, pid=1 + rank, rank=rank) for rank in range(64)]
    for rank in ranks:
        rank.call(g.STREAM_SYNC, "cuStreamSynchronize", 2000, 9000, stream=0)
    page = open_trace(g.write(tmp_path / "gpu", ranks))
    page.click_on(".section", "CUDA: rank 0", shift=True)
    page.click_on(".section", "CUDA: rank 5")
    assert page.texts("#links-status") == ["GPU arrows: 2 in view"]


def nanoseconds(text):
    number, unit = text.replace("\u202f", "").split()[:2]
    return Decimal(number) * 1000 ** ["ns", "µs", "ms", "s"].index(unit)


@pytest.mark.parametrize("name", ["a100-nccl", "a100-graphs", "v100-deep-queue"])
def test_the_longest_kernel_of_a_real_profile_reads_as_in_its_json(open_trace, name):
    path = SAMPLES / "gpu" / f"{name}.json.gz"
    if not path.exists():
        pytest.skip(f"{path} is missing")
    events = json.loads(gzip.decompress(path.read_bytes()), parse_float=Decimal)["traceEvents"]
    runs = [e for e in events if e.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset")]
    calls = {e["args"]["correlation"]: e for e in events if e.get("cat") == "cuda_runtime"}
    launched = (e for e in runs if e["cat"] == "kernel" and e["args"]["correlation"] in calls)
    kernel = max(launched, key=lambda event: event["dur"])
    args = kernel["args"]

    page = open_trace(path)
    streams = sorted({run["args"]["stream"] for run in runs})
    assert page.row_names()[: len(streams)] == [f"GPU 0 stream {n}" for n in streams]

    # The page's time 0 is the profile's first call, run or annotation.
    shown = runs + list(calls.values()) + [e for e in events if e.get("cat") == "user_annotation"]
    middle_ns = 1000 * (kernel["ts"] - min(e["ts"] for e in shown)) + 500 * kernel["dur"]
    hover = page.hover(page.place(f"GPU 0 stream {args['stream']}rank", float(middle_ns)))
    assert kernel["name"].startswith(page.texts(".full-name")[0].rstrip("…"))
    assert nanoseconds(hover["Duration"]) == 1000 * kernel["dur"]
    latency_us = kernel["ts"] - calls[args["correlation"]]["ts"]
    assert nanoseconds(hover["Launch latency"]) == 1000 * latency_us
    assert hover["Grid"] == " × ".join(map(str, args["grid"]))
