"""Measures the cost of recording beside ftrace, perf and eBPF, and compares it with the targets."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tools import BUILD, TOP, summary

RECORDERS = {"kutrace": "kutrace-ng", "ebpf": "eBPF", "ftrace": "ftrace", "perf": "perf"}
CASES = {
    "folded": ("getpid, folded, per event", 2),
    "unfolded": ("getpid, not folded, per event", 2),
    "pingpong": ("pipe ping-pong, per round trip", 1),
    "faults": ("page fault, per fault", 1),
}

Costs = dict[tuple[str, str], float]


def measure(kernel: str, recorders: list[str], folder: str) -> Costs:
    """Guest instructions per round, by recorder and case."""
    command = [f"{TOP}/tests/vm/run", "--kernel", kernel, "--icount", "--share", folder, "--"]
    command += [f"{TOP}/tests/bench/measure", *recorders]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    costs = {}
    for line in output.splitlines():
        recorder, case, pid, instructions = line.split()
        if case.endswith("folded") and (int(pid) < 128) != (case == "folded"):
            sys.exit(f"the {case} case ran with pid {pid}, so it measured the wrong thing")
        costs[recorder, case] = float(instructions)
    return costs


def bytes_per_event(trace: Path) -> float:
    report = summary(trace)
    if report["lost"]:
        sys.exit(f"{trace.name} lost events, so it measured the wrong thing")
    return float(report["buffer_bytes"] / report["events"])


def ftrace_bytes_per_event(path: Path) -> float:
    stats = dict(line.split(": ", 1) for line in path.read_text().splitlines())
    return int(stats["bytes"]) / int(stats["entries"])


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        costs = measure("6.12", ["none", *RECORDERS], folder)
        unpatched = measure("6.12-unpatched", ["none"], folder)
        size = {case: bytes_per_event(Path(folder, f"{case}.trace")) for case in CASES}
        ftrace_size = ftrace_bytes_per_event(Path(folder, "folded.ftrace-stats"))
    native = json.loads(subprocess.check_output([BUILD / "tests/native"]))

    def added(recorder: str, case: str) -> float:
        return (costs[recorder, case] - costs["none", case]) / CASES[case][1]

    def share_of_ftrace(case: str) -> float:
        return added("kutrace", case) / added("ftrace", case)

    print("Guest instructions added (QEMU, -icount)")
    print(f"{'':32}{'untraced':>11}" + "".join(f"{name:>11}" for name in RECORDERS.values()))
    for case, (title, events) in CASES.items():
        figures = [costs["none", case] / events] + [added(name, case) for name in RECORDERS]
        print(f"{title:32}" + "".join(f"{figure:11,.1f}" for figure in figures))
    print(f"\nftrace takes {ftrace_size:.0f} bytes per system call event.")
    print("Natively, ns per event: " + ", ".join(f"{key} {ns:.2f}" for key, ns in native.items()))

    off = costs["none", "folded"] - unpatched["none", "folded"]
    # Sizes are judged to a tenth, since the loop's process has other events too.
    targets = [
        ("folded: instructions per event", added("kutrace", "folded"), 32),
        ("folded: bytes per event", round(size["folded"], 1), 4),
        ("not folded: instructions per event", added("kutrace", "unfolded"), 36),
        ("not folded: bytes per event", round(size["unfolded"], 1), 8),
        ("ping-pong: share of ftrace's cost", share_of_ftrace("pingpong"), 0.2),
        ("faults: share of ftrace's cost", share_of_ftrace("faults"), 0.2),
        ("tracing off: instructions per call", off, 4),
        ("native, folded: times a bare store", native["folded"] / native["bare"], 1.25),
        ("native, not folded: times a bare store", native["unfolded"] / native["bare"], 1.25),
    ]
    print(f"\n{'Target':40}{'measured':>10}{'at most':>10}")
    for title, figure, limit in targets:
        print(f"{title:40}{figure:10.2f}{limit:10}  {'met' if figure <= limit else 'MISSED'}")
    return int(any(figure > limit for _, figure, limit in targets))


if __name__ == "__main__":
    sys.exit(main())
