# SPDX-License-Identifier: BSD-3-Clause
"""The C library's tables, a batch at a time. This mirrors reader.h."""

from __future__ import annotations

import ctypes
import enum
import functools
import itertools
import os
from collections.abc import Generator
from dataclasses import dataclass

from . import _bundle, _selectors
from ._errors import Error, UsageError, message_of, pass_on

MISSING = -(2**63)
"""An unknown integer in an array."""


class _State(enum.IntEnum):
    BUSY, HAS_BATCH, DONE, DAMAGED, FAILED, MISUSED = range(6)


class Batch(ctypes.Structure):
    """It lies in the library's memory, until the next is asked for."""

    _fields_ = [
        ("cells", ctypes.POINTER(ctypes.c_int64)),
        ("cell_count", ctypes.c_size_t),
        ("text", ctypes.c_void_p),
        ("text_ends", ctypes.POINTER(ctypes.c_size_t)),
        ("text_count", ctypes.c_size_t),
    ]

    def texts(self) -> list[str | None]:
        """What the cells of text stand for."""
        ends = [0, *self.text_ends[: self.text_count]]
        data = ctypes.string_at(self.text, ends[-1])
        pieces = (data[ends[i] : ends[i + 1]] for i in range(self.text_count))
        return [None, *(piece.decode(errors="backslashreplace") for piece in pieces)]


@dataclass(frozen=True)
class Schema:
    index: int
    is_text: dict[str, bool]  # by column, in their order


@functools.cache
def _library() -> ctypes.CDLL:
    library = _bundle.load("libkutrace_reader.so")
    size, text, reader = ctypes.c_size_t, ctypes.c_char_p, ctypes.c_void_p

    def declare(name: str, result: type | None, *arguments: type) -> None:
        function = getattr(library, f"kt_reader_{name}")
        function.restype, function.argtypes = result, arguments

    declare("table", text, size)
    declare("column", text, size, size, ctypes.POINTER(ctypes.c_bool))
    declare("start", reader, text, size, ctypes.POINTER(text), size)
    declare("next", ctypes.c_int, reader, ctypes.POINTER(Batch))
    declare("messages", text, reader)
    declare("free", None, reader)
    return library


@functools.cache
def _schemas() -> dict[str, Schema]:
    library, is_text = _library(), ctypes.c_bool()
    schemas: dict[str, Schema] = {}
    while table := library.kt_reader_table(len(schemas)):
        schema = Schema(len(schemas), {})
        while column := library.kt_reader_column(schema.index, len(schema.is_text), is_text):
            schema.is_text[column.decode()] = is_text.value
        schemas[table.decode()] = schema
    return schemas


def schema_of(table: str) -> Schema:
    if table not in _schemas():
        raise UsageError(f"there is no table {table!r}; the tables are {', '.join(_schemas())}")
    return _schemas()[table]


def read(
    path: str, schema: Schema, selectors: _selectors.Selectors, rows: int, *, strict: bool
) -> Generator[Batch, None, None]:
    """With no `rows`, this only opens the file."""
    library, batch, process = _library(), Batch(), os.getpid()
    file = os.fsencode(path)
    words = [*map(os.fsencode, itertools.chain(*_selectors.pairs(selectors))), None]
    options = (ctypes.c_char_p * len(words))(*words)
    reader = library.kt_reader_start(file, schema.index, options, rows)
    if not reader:
        raise Error(f"cannot start reading {path}: {os.strerror(ctypes.get_errno())}")
    try:
        while (state := library.kt_reader_next(reader, batch)) < _State.DONE:
            if state == _State.HAS_BATCH:
                yield batch
            if os.getpid() != process:
                raise Error("batches do not survive a fork; start them anew in this process")
        message = message_of(library.kt_reader_messages(reader))
    finally:
        # A fork's child lacks the thread that this would wait for.
        if os.getpid() == process:
            library.kt_reader_free(reader)
    if state == _State.MISUSED:
        raise UsageError(message)
    if state == _State.FAILED:
        raise Error(message)
    if rows:
        pass_on(message, damaged=state == _State.DAMAGED, strict=strict)
