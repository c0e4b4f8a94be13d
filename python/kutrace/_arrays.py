# SPDX-License-Identifier: BSD-3-Clause
"""Batches as NumPy's structured arrays, and those as pandas frames."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy
from numpy.typing import NDArray

from ._errors import UsageError
from ._reader import MISSING, Batch, Schema

if TYPE_CHECKING:
    import pandas

Rows = NDArray[numpy.void]


def row_type(schema: Schema, columns: Sequence[str] | None) -> numpy.dtype[numpy.void]:
    names = [columns] if isinstance(columns, str) else columns or list(schema.is_text)
    for name in names:
        if name not in schema.is_text:
            known = ", ".join(schema.is_text)
            raise UsageError(f"there is no column {name!r}; the columns are {known}")
    return numpy.dtype([(name, "O" if schema.is_text[name] else "i8") for name in names])


def copy(batch: Batch, schema: Schema, dtype: numpy.dtype[numpy.void]) -> Rows:
    cells = numpy.ctypeslib.as_array(batch.cells, (batch.cell_count,))
    columns = cells.reshape(-1, len(schema.is_text)).T
    texts = numpy.array(batch.texts(), dtype=object)
    rows = numpy.zeros(columns.shape[1], dtype)
    for place, (name, is_text) in enumerate(schema.is_text.items()):
        if name in (dtype.names or ()):
            rows[name] = texts[columns[place]] if is_text else columns[place]
    return rows


def join(parts: Iterable[Rows], dtype: numpy.dtype[numpy.void]) -> Rows:
    return numpy.concatenate([numpy.zeros(0, dtype), *parts])


def require_pandas() -> None:
    try:
        import pandas  # noqa: F401
    except ImportError as cause:
        raise ImportError("frames need pandas; install it, or use the arrays") from cause


def frame(rows: Rows) -> pandas.DataFrame:
    import pandas

    columns = {}
    for name in rows.dtype.names or ():
        column = columns[name] = rows[name].copy()
        if column.dtype != object and (missing := column == MISSING).any():
            columns[name] = pandas.arrays.IntegerArray(column, missing)
    return pandas.DataFrame(columns, copy=False)
