# SPDX-License-Identifier: BSD-3-Clause
"""The C library's messages, as exceptions and warnings."""

import os
import re
import sys
import warnings


class Error(Exception):
    """A trace could not be read, or does not have what was asked for."""


class TraceNotFoundError(Error, FileNotFoundError):
    """There is no such file."""


class UsageError(Error, ValueError):
    """An argument is wrong, whatever the trace."""


class DamagedTraceError(Error):
    """The file is cut or damaged, and was opened with strict=True."""


class TraceWarning(UserWarning):
    """The library had something to say of a result."""


class DamagedTraceWarning(TraceWarning):
    """The file is cut or damaged, and the result has what is whole."""


def message_of(said: bytes) -> str:
    """Without what is meant for the command line."""
    text = said.decode(errors="backslashreplace").partition("\nUsage:")[0]
    return re.sub(r"(?m)^kutrace: ", "", text).strip()


def _levels_to_caller() -> int:
    frame, levels = sys._getframe(1), 1
    while frame.f_back and frame.f_code.co_filename.startswith(os.path.dirname(__file__) + os.sep):
        frame, levels = frame.f_back, levels + 1
    return levels


def pass_on(message: str, *, damaged: bool, strict: bool) -> None:
    """Deals with what was said beside a result."""
    if damaged and strict:
        raise DamagedTraceError(message)
    if damaged or message:
        category = DamagedTraceWarning if damaged else TraceWarning
        warnings.warn(message, category, stacklevel=_levels_to_caller())
