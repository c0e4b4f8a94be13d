# SPDX-License-Identifier: BSD-3-Clause
"""Python's values, as the selectors of the command line."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from typing import SupportsIndex, Union

from ._errors import UsageError

Time = Union[SupportsIndex, str, timedelta, datetime]
"""Nanoseconds from the trace's start, or from its end if negative; or a text such as "1.5s"."""

Value = Union[SupportsIndex, str]
Values = Union[Value, Iterable[Value]]

# Each option, with its values.
Selectors = dict[str, list[str]]


def time_text(time: Time) -> str:
    if isinstance(time, str):
        return time
    if isinstance(time, datetime):
        return time.astimezone(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    if isinstance(time, timedelta):
        return f"{time // timedelta(microseconds=1)}us"
    if isinstance(time, SupportsIndex):
        return f"{time.__index__()}ns"
    raise TypeError(f"a time is an int of nanoseconds, or a text such as '1.5s', not {time!r}")


def texts(option: str, values: Values) -> list[str]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        found = [str(values)]
    else:
        found = [str(value) for value in values]
    if not found or any("\0" in text for text in found):
        raise UsageError(f"{option} needs at least one value, and none with a NUL")
    return found


def of(times: dict[str, Time | None], others: dict[str, Values | None]) -> Selectors:
    """Leaves out those that are None."""
    given = {**others, **{key: time_text(time) for key, time in times.items() if time is not None}}
    return {option: texts(option, value) for option, value in given.items() if value is not None}


def pairs(selectors: Selectors) -> list[tuple[str, str]]:
    return [(option, value) for option, values in selectors.items() for value in values]
