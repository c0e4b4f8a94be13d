# SPDX-License-Identifier: BSD-3-Clause
"""The reports, from the command that the package carries, so that they are exactly its JSON."""

from __future__ import annotations

import json
import subprocess
from typing import Any

from . import _bundle, _selectors
from ._errors import Error, UsageError, message_of, pass_on

Report = dict[str, Any]

FAILED, MISUSED = 1, 2


def run(
    command: str, paths: list[str], options: _selectors.Selectors, *flags: str, strict: bool
) -> Report:
    words = [f"--{option}={value}" for option, value in _selectors.pairs(options)]
    line = [str(_bundle.FOLDER / "kutrace"), command, "--json", *flags, *words, *paths]
    try:
        done = subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as cause:
        raise _bundle.unusable(cause) from cause
    message = message_of(done.stderr)
    if done.returncode == MISUSED:
        raise UsageError(message)
    try:
        report: Report = json.loads(done.stdout)
    except ValueError:
        raise Error(message or f"kutrace {command} ended with status {done.returncode}") from None
    # Damage is what a check is asked about, and its report says so.
    if command != "check":
        pass_on(message, damaged=done.returncode == FAILED, strict=strict)
    return report
