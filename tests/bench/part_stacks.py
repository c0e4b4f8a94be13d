"""The cost of samples and of both kinds of stacks, beside perf's."""

import tempfile

from harness import Target, count_in_guest, print_table

KINDS = ("plain", "fp", "dwarf")
TOOLS = {"kutrace": "ours", "perf": "perf"}
CASES = {
    "switch 8": "per switch, 8 frames",
    "switch 30": "per switch, 30 frames",
    "spin 30": "per sample, 30 frames",
}
SWITCHES = 2200  # of tests/stacks/burden.c, with its warm-up


def run() -> list[Target]:
    with tempfile.TemporaryDirectory() as folder:
        lines = count_in_guest(folder, "measure-stacks")
    cost, size = {}, {}
    for tool, kind, action, frames, instructions, file_bytes in lines:
        key = tool, kind, f"{action} {frames}"
        cost[key], size[key] = float(instructions), int(file_bytes)

    def added(tool: str, kind: str, case: str) -> float:
        """A sample is told apart from all else that we record at a tick."""
        without = (
            ("kutrace", "off") if (tool, case) == ("kutrace", "spin 30") else ("none", "plain")
        )
        return cost[tool, kind, case] - cost[(*without, case)]

    def stack_bytes(tool: str, kind: str, case: str) -> float:
        return (size[tool, kind, case] - size[tool, "plain", case]) / SWITCHES

    ways = [(tool, kind) for kind in KINDS for tool in TOOLS]
    columns = [f"{TOOLS[tool]} {kind}" for tool, kind in ways]
    rows = {title: [added(*way, case) for way in ways] for case, title in CASES.items()}
    print_table("Guest instructions added (QEMU, -icount)", columns, rows)
    rows = {
        title: [stack_bytes(*way, case) for way in ways[2:]]
        for case, title in CASES.items()
        if case.startswith("switch")
    }
    print_table("\nBytes of file for a stack", columns[2:], rows)

    def share(kind: str, case: str) -> float:
        return added("kutrace", kind, case) / added("perf", kind, case)

    return [
        Target("a PC sample: share of perf's cost", share("plain", "spin 30"), 1),
        Target("--stacks, per switch: share of perf's cost", share("fp", "switch 30"), 1),
    ]
