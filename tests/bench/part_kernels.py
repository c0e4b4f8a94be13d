"""The cost of recording on the other kernels, beside ftrace. BENCH_KERNELS names any others."""

import math
import os
import tempfile
from pathlib import Path

from harness import Target, print_table
from part_recorder import CASES, RECORDERS, added_by, bytes_per_event, measure

# The most instructions that a system call's event may add, where there is a target.
KERNELS: dict[str, int | None] = {
    "stock-6.12": 70,
    "stock-6.1": 70,
    "6.12-arm64": None,
    "6.12-defconfig": None,
}
PEERS = ["kutrace", "ftrace"]


def run_on(kernel: str) -> list[Target]:
    with tempfile.TemporaryDirectory() as folder:
        costs = measure(kernel, ["none", *PEERS], folder)
        size = {case: bytes_per_event(Path(folder, f"{case}.trace")) for case in CASES}
    rows = {
        title: [costs["none", case] / events]
        + [added_by(costs, name, case) if (name, case) in costs else math.nan for name in PEERS]
        for case, (title, events) in CASES.items()
    }
    columns = ["untraced", *(RECORDERS[name] for name in PEERS)]
    print_table(f"Guest instructions added on {kernel} (QEMU, -icount)", columns, rows)
    print(f"Bytes per event: {size['folded']:.1f} folded, {size['unfolded']:.1f} not.\n")
    limit = KERNELS.get(kernel)
    return [
        Target(f"{kernel}, {case}: instructions per event", added_by(costs, "kutrace", case), limit)
        for case in ("folded", "unfolded")
        if limit
    ]


def run() -> list[Target]:
    kernels = os.environ.get("BENCH_KERNELS", "").split() or KERNELS
    return [target for kernel in kernels for target in run_on(kernel)]
