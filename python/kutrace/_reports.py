# SPDX-License-Identifier: BSD-3-Clause
"""The reports, from the command that the package carries, so that they are exactly its JSON."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from typing import Any

from . import _bundle, _selectors
from ._errors import Error, UsageError, message_of, pass_on

Report = dict[str, Any]

DONE, FAILED, MISUSED = range(3)


def _environment() -> dict[str, str]:
    """For --scheduler, the command starts a Python, which is to find the modules that we find."""
    path = os.pathsep.join(os.path.abspath(each) for each in sys.path)
    return {**os.environ, "KUTRACE_PYTHON": sys.executable or "", "PYTHONPATH": path}


def _call(command: str, options: _selectors.Selectors, *words: str) -> tuple[int, bytes, str]:
    """Its status, output and message."""
    given = [f"--{option}={value}" for option, value in _selectors.pairs(options)]
    line = [str(_bundle.FOLDER / "kutrace"), command, *given, *words]
    try:
        done = subprocess.run(
            line, stdin=subprocess.DEVNULL, capture_output=True, env=_environment(), check=False
        )
    except OSError as cause:
        raise _bundle.unusable(cause) from cause
    message = message_of(done.stderr)
    if done.returncode == MISUSED:
        raise UsageError(message)
    if not done.stdout or done.returncode not in (DONE, FAILED):
        raise Error(message or f"kutrace {command} ended with status {done.returncode}")
    return done.returncode, done.stdout, message


def run(
    command: str, paths: list[str], options: _selectors.Selectors, *flags: str, strict: bool
) -> Report:
    status, output, message = _call(command, options, "--json", *flags, *paths)
    try:
        report: Report = json.loads(output)
    except ValueError as cause:
        raise Error(message or f"kutrace {command} gave no whole report") from cause
    # Damage is what a check is asked about, and its report says so.
    if command != "check":
        pass_on(message, damaged=status == FAILED, strict=strict)
    return report


def cut(source: str, target: str, options: _selectors.Selectors, *, strict: bool) -> None:
    status, _, message = _call("cut", options, "-o", target, source)
    pass_on(message, damaged=status == FAILED, strict=strict)
