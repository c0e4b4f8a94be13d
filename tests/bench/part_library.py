"""The cost of kutrace.h's events, and of `kutrace record --locks` on a lock that is free."""

import tempfile

from harness import Target, count_in_guest, print_table

TITLES = {
    "plain": "free mutex, locked and unlocked",
    "preloaded": "the same with --locks",
    "idle": "request event, with no trace",
    "recorded": "request event, recorded",
}


def run() -> list[Target]:
    with tempfile.TemporaryDirectory() as folder:
        costs = {case: float(count) for case, count in count_in_guest(folder, "measure-library")}
    rows = {title: [costs[case]] for case, title in TITLES.items()}
    print_table("The library (QEMU, -icount)", ["instructions"], rows)
    return [
        Target("--locks, free mutex: times its cost", costs["preloaded"] / costs["plain"], 2),
        Target("request, no trace: times a free mutex", costs["idle"] / costs["plain"], 1),
    ]
