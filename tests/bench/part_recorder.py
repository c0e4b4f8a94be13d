"""The cost of recording the kernel's events, beside ftrace, perf and eBPF."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import Target, count_in_guest, print_table

from tools import BUILD, summary

RECORDERS = {
    "kutrace": "kutrace-ng",
    "armed": "armed",
    "ebpf": "eBPF",
    "ftrace": "ftrace",
    "perf": "perf",
}
CASES = {
    "folded": ("getpid, folded, per event", 2),
    "unfolded": ("getpid, not folded, per event", 2),
    "pingpong": ("pipe ping-pong, per round trip", 1),
    "faults": ("page fault, per fault", 1),
}

Costs = dict[tuple[str, str], float]


def measure(kernel: str, recorders: list[str], folder: str) -> Costs:
    """Guest instructions per round, by recorder and case."""
    lines = count_in_guest(folder, "measure", *recorders, kernel=kernel)
    costs = {}
    for recorder, case, pid, instructions in lines:
        if case.endswith("folded") and (int(pid) < 128) != (case == "folded"):
            sys.exit(f"the {case} case ran with pid {pid}, so it measured the wrong thing")
        costs[recorder, case] = float(instructions)
    return costs


def added_by(costs: Costs, recorder: str, case: str) -> float:
    return (costs[recorder, case] - costs["none", case]) / CASES[case][1]


def bytes_per_event(trace: Path) -> float:
    report = summary(trace)
    if report["lost"]:
        sys.exit(f"{trace.name} lost events, so it measured the wrong thing")
    return float(report["buffer_bytes"] / report["events"])


def ftrace_bytes_per_event(path: Path) -> float:
    stats = dict(line.split(": ", 1) for line in path.read_text().splitlines())
    return int(stats["bytes"]) / int(stats["entries"])


def run() -> list[Target]:
    with tempfile.TemporaryDirectory() as folder:
        costs = measure("6.12", ["none", *RECORDERS], folder)
        unpatched = measure("6.12-unpatched", ["none"], folder)
        size = {case: bytes_per_event(Path(folder, f"{case}.trace")) for case in CASES}
        ftrace_size = ftrace_bytes_per_event(Path(folder, "folded.ftrace-stats"))
    native = json.loads(subprocess.check_output([BUILD / "tests/native"]))

    def added(recorder: str, case: str) -> float:
        return added_by(costs, recorder, case)

    def share_of_ftrace(case: str, recorder: str = "kutrace") -> float:
        return added(recorder, case) / added("ftrace", case)

    rows = {
        title: [costs["none", case] / events] + [added(name, case) for name in RECORDERS]
        for case, (title, events) in CASES.items()
    }
    print_table("Guest instructions added (QEMU, -icount)", ["untraced", *RECORDERS.values()], rows)
    print(f"\nftrace takes {ftrace_size:.0f} bytes per system call event.")
    print("Natively, ns per event: " + ", ".join(f"{key} {ns:.2f}" for key, ns in native.items()))

    off = costs["none", "folded"] - unpatched["none", "folded"]
    # Sizes are judged to a tenth, since the loop's process has other events too.
    return [
        Target("folded: instructions per event", added("kutrace", "folded"), 32),
        Target("folded: bytes per event", round(size["folded"], 1), 4),
        Target("not folded: instructions per event", added("kutrace", "unfolded"), 36),
        Target("not folded: bytes per event", round(size["unfolded"], 1), 8),
        Target("ping-pong: share of ftrace's cost", share_of_ftrace("pingpong"), 0.2),
        Target("faults: share of ftrace's cost", share_of_ftrace("faults"), 0.2),
        Target("triggers armed, folded: instructions", added("armed", "folded"), 32),
        Target("triggers armed, not folded: instructions", added("armed", "unfolded"), 36),
        Target("triggers armed, ping-pong: share", share_of_ftrace("pingpong", "armed"), 0.2),
        Target("triggers armed, faults: share", share_of_ftrace("faults", "armed"), 0.2),
        Target("tracing off: instructions per call", off, 4),
        Target("native, folded: times a bare store", native["folded"] / native["bare"], 1.25),
        Target("native, not folded: times a bare store", native["unfolded"] / native["bare"], 1.25),
    ]
