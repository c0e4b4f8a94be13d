# SPDX-License-Identifier: BSD-3-Clause
"""Marks, through libkutrace. They need no NumPy and no privilege, and no trace need be running."""

from __future__ import annotations

import ctypes
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from . import _bundle
from ._errors import UsageError

MOST_BYTES = 1024

Function = TypeVar("Function", bound=Callable[..., Any])


@functools.cache
def _library() -> ctypes.CDLL:
    # A mark never waits, and giving up the interpreter's lock for it would move other threads.
    library = _bundle.load("libkutrace.so", ctypes.PyDLL)
    library.kutrace_is_running.restype = ctypes.c_bool
    return library


def _encode(label: str, most_bytes: int) -> bytes:
    """Refuses a bad label now, and not on the day that a trace is running."""
    if not isinstance(label, str):
        raise TypeError(f"a label is a str, as in span('step'), not {type(label).__name__}")
    text = label.encode(errors="surrogateescape")
    if not 0 < len(text) <= most_bytes or b"\0" in text:
        raise UsageError(f"a label has 1 to {most_bytes} bytes and no NUL; change {label[:40]!r}")
    return text


def is_running() -> bool:
    """Whether a mark would be recorded now."""
    return bool(_library().kutrace_is_running())


def mark(label: str) -> bool:
    """Puts `label` on the calling thread's timeline. Returns whether it was recorded."""
    return not _library().kutrace_mark(_encode(label, MOST_BYTES))


class span:
    """Marks a `with` block, or each call of a function, as an interval named `label`."""

    __slots__ = ("_label",)

    def __init__(self, label: str) -> None:
        self._label = _encode(label, MOST_BYTES - len("/"))

    def __enter__(self) -> None:
        _library().kutrace_begin(self._label)

    def __exit__(self, *exception: object) -> None:
        _library().kutrace_end(self._label)

    def __call__(self, function: Function) -> Function:
        def marked(*args: Any, **keywords: Any) -> Any:
            with self:
                return function(*args, **keywords)

        async def marked_coroutine(*args: Any, **keywords: Any) -> Any:
            with self:
                return await function(*args, **keywords)

        def marked_generator(*args: Any, **keywords: Any) -> Any:
            with self:
                return (yield from function(*args, **keywords))

        wrapper: Callable[..., Any] = marked
        if inspect.iscoroutinefunction(function):
            wrapper = marked_coroutine
        elif inspect.isgeneratorfunction(function):
            wrapper = marked_generator
        return cast(Function, functools.wraps(function)(wrapper))
