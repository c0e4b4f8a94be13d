"""Real PyTorch profiles, launched again through the shim on the fake driver."""

import gzip
import json
import re
from collections import Counter

import pytest

from fakecuda import assert_within_bounds, losses
from tools import SAMPLES

# Kernels, their time and their median latency, as counted in the profiles themselves.
PROFILES = {
    "a100-nccl": (2700, 162_532_340, 12_800),
    "v100-deep-queue": (4350, 468_153_602, 76_500_000),
}
# What the script's syntax would take for its own.
RESERVED = re.compile(r"[\s;#=]")


def kernels_of(profile):
    path = SAMPLES / "gpu" / f"{profile}.json.gz"
    if not path.exists():
        pytest.skip(f"{path} is not there")
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    calls = (event for event in events if event.get("cat") in ("cuda_runtime", "cuda_driver"))
    entries = {call["args"]["correlation"]: call["ts"] for call in calls}
    kernels = [event for event in events if event.get("cat") == "kernel"]
    for kernel in kernels:
        kernel["name"] = RESERVED.sub("_", kernel["name"])
        kernel["entry"] = entries[kernel["args"]["correlation"]]
    return sorted(kernels, key=lambda kernel: kernel["entry"])


def script_of(kernels, wait):
    """The profiles' kernels waited for copies, events and free processors, which are left out.

    "latency" delays a kernel by exactly as long, where only CUPTI sees it. "hold" delays its
    stream, as a wait for an event does.
    """
    lines = ["device 0", *(f"stream {s}" for s in {k["args"]["stream"] for k in kernels})]
    for kernel in kernels:
        args = kernel["args"]
        grid, block = (",".join(map(str, args[key])) for key in ("grid", "block"))
        lines += [
            f"at {round((kernel['entry'] - kernels[0]['entry']) * 1000)}",
            f"kernel {kernel['name']} stream={args['stream']} grid={grid} block={block}"
            f" time={round(kernel['dur'] * 1000)}"
            f" {wait}={round((kernel['ts'] - kernel['entry']) * 1000)}",
        ]
    return "\n".join([*lines, "sync"])


@pytest.mark.parametrize("mode", ["budget", "events", "cupti"])
@pytest.mark.parametrize("profile", PROFILES)
def test_a_replay_gives_the_profiles_counts(cuda, profile, mode):
    count, device_ns, median_ns = PROFILES[profile]
    kernels = kernels_of(profile)
    trial = cuda(script_of(kernels, "latency" if mode == "cupti" else "hold"), mode)
    report = trial.report

    assert (trial.out, losses(report)) == ("", {})
    assert sum(row["count"] for row in report["kernels"]) == count
    assert sorted(row["count"] for row in report["kernels"]) == sorted(
        Counter(kernel["name"] for kernel in kernels).values()
    )
    nccl = sum(row["count"] for row in report["kernels"] if row["name"].startswith("nccl"))
    assert profile != "a100-nccl" or nccl == 21
    assert_within_bounds(report, trial.truth)
    if mode != "budget":
        measured_ns = sum(row["device_ns"] for row in report["kernels"])
        assert abs(measured_ns - device_ns) <= sum(
            row["error_ns"] or 0 for row in report["kernels"]
        )
    if mode == "cupti":
        # A replay that falls behind queues for longer, never for less.
        assert report["latency"]["median_ns"] >= 0.95 * median_ns
