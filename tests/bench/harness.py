"""What the benchmark's parts share."""

import math
import re
import subprocess
from collections.abc import Iterable
from typing import IO, NamedTuple

from tools import TOP


class Target(NamedTuple):
    title: str
    figure: float
    limit: float
    is_floor: bool = False

    @property
    def is_met(self) -> bool:
        return self.figure >= self.limit if self.is_floor else self.figure <= self.limit


def count_in_guest(
    folder: str, script: str, *args: str, kernel: str = "6.12", icount: bool = True
) -> list[list[str]]:
    """The words of each line that a script prints. With icount, a nanosecond is an instruction."""
    command = [f"{TOP}/tests/vm/run", "--kernel", kernel, *(["--icount"] if icount else [])]
    command += ["--share", folder, "--", f"{TOP}/tests/bench/{script}", *args]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [line.split() for line in output.splitlines()]


def count_instructions(
    *command: str, stdin: IO[bytes] | None = None, stdout: IO[bytes] | int = subprocess.DEVNULL
) -> tuple[int, str]:
    """Callgrind's count, and what was said on stderr."""
    counted = ["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null", *command]
    said = subprocess.run(
        counted, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, text=True, check=True
    ).stderr
    return int(re.findall(r"Collected : (\d+)", said)[0]), said


def print_table(
    title: str, columns: Iterable[str], rows: dict[str, list[float]], decimals: int = 1
) -> None:
    """A figure that is NaN was not measured."""
    width = max(map(len, rows)) + 2
    print(title)
    print(" " * width + "".join(f"{column:>13}" for column in columns))
    for name, figures in rows.items():
        cells = ("-" if math.isnan(figure) else f"{figure:,.{decimals}f}" for figure in figures)
        print(f"{name:{width}}" + "".join(f"{cell:>13}" for cell in cells))
