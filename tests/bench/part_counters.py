"""What hardware counters add to an event, on arm64: QEMU's x86 has none."""

import tempfile
from pathlib import Path

from harness import Target, count_in_guest, print_table

from tools import summary


def run() -> list[Target]:
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        (_, _, untraced), *lines = count_in_guest(folder, "measure-counters", kernel="6.12-arm64")
        for word, _, traced in lines:
            trace = Path(folder, f"{word}.trace")
            size = trace.stat().st_size / summary(trace)["events"]
            rows[word] = [(float(traced) - float(untraced)) / 2, size]
    title = "Hardware counters: cost per event of a getpid loop (arm64 in QEMU, -icount)"
    print_table(title, ["instructions", "bytes"], rows)
    return []
