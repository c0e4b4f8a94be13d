"""The daemon's memory as it works, and what its polling costs."""

import sys
import tempfile
from pathlib import Path

from harness import Target, count_in_guest, print_table

EARLY, LATE = "10", "60"
ROWS = {"resident": "own resident KiB", "peak": "peak virtual KiB", "descriptors": "descriptors"}


def run() -> list[Target]:
    with tempfile.TemporaryDirectory() as folder:
        lines = count_in_guest(folder, "measure-daemon", EARLY, LATE)
        metrics = Path(folder, "metrics.prom").read_text().splitlines()
    counts = dict(line.split() for line in metrics if not line.startswith("#"))
    streamed = int(counts["kutrace_stream_events_total"])
    if counts['kutrace_snapshots_total{trigger="signal"}'] != LATE or not streamed:
        sys.exit("the daemon lacks snapshots or a stream, so it measured the wrong thing")
    figures = {(when, who, key): float(value) for when, who, key, value in lines}

    def gained(who: str, key: str) -> float:
        return figures[LATE, who, key] - figures[EARLY, who, key]

    rows = {
        f"{who}: {title}": [figures[when, who, key] for when in (EARLY, LATE)]
        for who in ("daemon", "stream")
        for key, title in ROWS.items()
    }
    print_table("After so many snapshots, reloads and new cgroups", [EARLY, LATE], rows)
    print(f"\nThe stream took {streamed:,} events in {counts['kutrace_stream_files_total']} files.")
    idle = figures["idle", "daemon", "instructions"]
    print(f"Idle, the daemon runs {idle:,.0f} instructions a second.")
    span = f"{EARLY} to {LATE} snapshots"
    return [
        Target(f"Daemon, {span}: KiB gained", gained("daemon", "resident"), 4),
        Target(f"Daemon, {span}: descriptors gained", gained("daemon", "descriptors"), 0),
        Target(f"Its stream, {span}: KiB gained", gained("stream", "resident"), 256),
    ]
