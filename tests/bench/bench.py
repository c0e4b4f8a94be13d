"""Usage: bench.py [PART...]

Runs the benchmark's parts, or those named, and compares their figures with the targets.
A part is a file part_NAME.py, whose run() prints its tables and returns its targets.
"""

import importlib
import sys
from pathlib import Path

from harness import Target

PARTS = sorted(path.stem.removeprefix("part_") for path in Path(__file__).parent.glob("part_*.py"))


def main(names: list[str]) -> int:
    for name in names:
        if name not in PARTS:
            print(f"there is no part '{name}'; set BENCH to any of:", *PARTS, file=sys.stderr)
            return 2
    targets: list[Target] = []
    for name in names or PARTS:
        targets += importlib.import_module(f"part_{name}").run()
        print(flush=True)
    width = max((len(target.title) for target in targets), default=0)
    print(f"{'Target':{width}}{'measured':>10}{'limit':>14}")
    for target in targets:
        verdict = "met" if target.is_met else "MISSED"
        limit = f"{'at least' if target.is_floor else 'at most'} {target.limit}"
        print(f"{target.title:{width}}{target.figure:10.2f}{limit:>14}  {verdict}")
    return int(not all(target.is_met for target in targets))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
