"""What it costs to turn KUtrace's sample test.trace into span JSON."""

import re
import tempfile
from pathlib import Path

from harness import Target, count_instructions, print_table

from tools import BUILD, SAMPLES

MOST_INSTRUCTIONS_PER_EVENT = 2000


def instructions(folder: Path, program: str, source: Path) -> tuple[int, str]:
    """Callgrind's count, and what the program said. Its output gets the program's name."""
    with source.open("rb") as stdin, (folder / program).open("wb") as stdout:
        return count_instructions(f"{BUILD}/bin/{program}", stdin=stdin, stdout=stdout)


def run() -> list[Target]:
    trace = SAMPLES / "kutrace" / "test.trace"
    if not trace.exists():
        print(f"Skipping KUtrace's pipeline: {trace} is absent")
        return []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        first, message = instructions(folder, "rawtoevent", trace)
        second, _ = instructions(folder, "eventtospan", folder / "rawtoevent")
    events = int(re.findall(r"([\d,]+) events", message)[0].replace(",", ""))
    print_table(
        f"From test.trace, with {events:,} events, to span JSON",
        ["instructions", "per event"],
        {"rawtoevent": [first, first / events], "eventtospan": [second, second / events]},
        decimals=0,
    )
    title = "test.trace to JSON: instructions per event"
    return [Target(title, (first + second) / events, MOST_INSTRUCTIONS_PER_EVENT)]
