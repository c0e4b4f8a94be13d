"""The cost of streaming a trace of Redis to disk, beside perf record -z."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import Target, count_in_guest, print_table

from tools import summary

REQUESTS = 10000
NOISY_REQUESTS = 5000
COLLECTORS = {"kutrace": "kutrace stream", "perf": "perf record -z"}


def count_events(collector: str, path: Path) -> int:
    if collector == "kutrace":
        report = summary(path)
        events, lost = report["events"], report["lost"]
    else:
        stats = subprocess.check_output(["perf", "report", "--stats", "-fi", path], text=True)
        events, lost = re.findall(r"SAMPLE events: +(\d+)", stats)[0], "LOST" in stats
    if lost:
        sys.exit(f"{collector} lost events, so it measured the wrong thing")
    return int(events)


def measure(requests: int, *collectors: str, icount: bool = True) -> dict[str, list[float]]:
    """By collector: thousands of events, and its nanoseconds and bytes for each."""
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        lines = count_in_guest(folder, "measure-stream", str(requests), *collectors, icount=icount)
        for collector, user, system in lines:
            (path,) = Path(folder, collector).iterdir()
            events = count_events(collector, path)
            ns = (float(user) + float(system)) * 1e9
            figures[collector] = [events / 1000, ns / events, path.stat().st_size / events]
    return figures


def run() -> list[Target]:
    counted = measure(REQUESTS, *COLLECTORS)
    _, _, noisy_bytes = measure(NOISY_REQUESTS, "kutrace", icount=False)["kutrace"]
    rows = {title: counted[collector] for collector, title in COLLECTORS.items()}
    columns = ["1,000 events", "instructions", "bytes"]
    print_table("Following Redis: the collector's cost per event (QEMU, -icount)", columns, rows)
    # This one varies with the host's load, so it is no target.
    print(f"\nOn 2 CPUs in real time, kutrace stream takes {noisy_bytes:.1f} bytes per event.")
    _, instructions, size = counted["kutrace"]
    return [
        Target("streaming: instructions per event", instructions, 100),
        Target("streaming: bytes per event", size, 3),
    ]
