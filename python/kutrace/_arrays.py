# SPDX-License-Identifier: BSD-3-Clause
"""Batches as columns, and those as NumPy's structured arrays or as pandas frames."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy
from numpy.typing import NDArray

from ._errors import UsageError
from ._reader import MISSING, Batch, Schema

if TYPE_CHECKING:
    import pandas

Rows = NDArray[numpy.void]
# NumPy is slow to make and copy rows that hold objects, so those are made last, or not at all.
Columns = dict[str, NDArray[Any]]


def empty_columns(schema: Schema, chosen: Sequence[str] | None) -> Columns:
    names = [chosen] if isinstance(chosen, str) else chosen or list(schema.is_text)
    for name in names:
        if name not in schema.is_text:
            known = ", ".join(schema.is_text)
            raise UsageError(f"there is no column {name!r}; the columns are {known}")
    return {name: numpy.empty(0, "O" if schema.is_text[name] else "i8") for name in names}


def copy(batch: Batch, schema: Schema, names: Iterable[str]) -> Columns:
    cells = numpy.ctypeslib.as_array(batch.cells, (batch.cell_count,))
    by_column = cells.reshape(-1, len(schema.is_text)).T
    views = {name: by_column[place] for place, name in enumerate(schema.is_text)}
    texts = numpy.array(batch.texts(), dtype=object)
    return {
        name: texts[views[name]] if schema.is_text[name] else views[name].copy() for name in names
    }


def join(parts: list[Columns]) -> Columns:
    """Empties the parts as it goes, to save memory."""
    return {name: numpy.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def rows(columns: Columns) -> Rows:
    (count,) = {len(column) for column in columns.values()}
    result = numpy.empty(count, [(name, column.dtype) for name, column in columns.items()])
    for name, column in columns.items():
        result[name] = column
    return result


def require_pandas() -> None:
    try:
        import pandas  # noqa: F401
    except ImportError as cause:
        raise ImportError("frames need pandas; install it, or use the arrays") from cause


def frame(columns: Columns) -> pandas.DataFrame:
    import pandas

    for name, column in columns.items():
        if column.dtype != object and (missing := column == MISSING).any():
            columns[name] = pandas.arrays.IntegerArray(column, missing)
    return pandas.DataFrame(columns, copy=False)
