# SPDX-License-Identifier: BSD-3-Clause
"""A trace file: its tables and its reports. NumPy is imported only once a table is read."""

from __future__ import annotations

import contextlib
import copy
import os
import sys
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _reader, _reports, _selectors
from ._errors import Error, TraceNotFoundError, UsageError
from ._reports import Report as Report
from ._selectors import Time, Value, Values

if TYPE_CHECKING:
    import pandas

    from ._arrays import Columns, Rows

BATCH_ROWS = 65536


@dataclass(frozen=True)
class Info:
    """The one row of the table `trace`."""

    host: str | None
    kernel: str | None
    architecture: str | None
    cpu_model: str | None
    cpus: int
    start_unix_ns: int
    duration_ns: int
    from_ns: int
    to_ns: int
    events: int
    lost: int | None
    damaged: bool


def _absolute(path: str | os.PathLike[str]) -> str:
    """So that it outlasts a change of folder, and is never taken for an option."""
    text = os.fsdecode(path)
    if "\0" in text:
        raise UsageError("a path cannot have a NUL")
    return text if os.path.isabs(text) else os.path.join(os.getcwd(), text)


class Trace:
    """A file, and what is selected of it. It holds nothing open: each call reads the file anew."""

    def __init__(self, path: str | os.PathLike[str], *, strict: bool = False) -> None:
        self.path = _absolute(path)
        self.strict = strict
        self._selectors: _selectors.Selectors = {}
        if os.path.exists(self.path) and not os.path.isfile(self.path):
            raise Error(f"{self.path} is not a regular file; give one, which can be read again")
        try:
            list(_reader.read(self.path, _reader.schema_of("trace"), {}, 0, strict=strict))
        except Error as error:
            if os.path.exists(self.path):
                raise
            raise TraceNotFoundError(*error.args) from None

    def __repr__(self) -> str:
        options = "".join(f" --{key} {value}" for key, value in _selectors.pairs(self._selectors))
        return f"<kutrace.Trace {self.path}{options}>"

    def __enter__(self) -> Trace:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def select(
        self,
        start: Time | None = None,
        end: Time | None = None,
        *,
        at: Time | None = None,
        around: Time | None = None,
        pid: Values | None = None,
        tid: Values | None = None,
        name: Values | None = None,
        cgroup: Values | None = None,
        container: Values | None = None,
        rank: Values | None = None,
    ) -> Trace:
        """The same file with these selectors. Each replaces an earlier one of its name."""
        part = copy.copy(self)
        part._selectors = self._selectors | _selectors.of(
            {"from": start, "to": end, "at": at, "around": around},
            dict(pid=pid, tid=tid, name=name, cgroup=cgroup, container=container, rank=rank),
        )
        return part

    def cut(
        self, path: str | os.PathLike[str], start: Time | None = None, end: Time | None = None
    ) -> Trace:
        """Writes a stretch to `path` and opens that. It decodes only the slices that it needs."""
        selectors, target = self.select(start, end)._selectors, _absolute(path)
        if selectors.keys() - {"from", "to"}:
            raise UsageError("cut() takes only a start and an end; select the rest afterwards")
        _reports.cut(self.path, target, selectors, strict=self.strict)
        return Trace(target, strict=self.strict)

    def _pieces(
        self, table: str, columns: Sequence[str] | None, rows: int
    ) -> Generator[Columns, None, None]:
        from . import _arrays

        if not 0 < rows <= sys.maxsize:
            raise UsageError(f"a batch cannot have {rows} rows; give at least 1")
        schema = _reader.schema_of(table)
        names = list(_arrays.empty_columns(schema, columns))
        source = _reader.read(self.path, schema, self._selectors, rows, strict=self.strict)
        with contextlib.closing(source):
            for batch in source:
                yield _arrays.copy(batch, schema, names)

    def _whole(self, table: str, columns: Sequence[str] | None) -> Columns:
        from . import _arrays

        empty = _arrays.empty_columns(_reader.schema_of(table), columns)
        return _arrays.join([empty, *self._pieces(table, columns, BATCH_ROWS)])

    def batches(
        self,
        table: str = "spans",
        start: Time | None = None,
        end: Time | None = None,
        *,
        columns: Sequence[str] | None = None,
        rows: int = BATCH_ROWS,
    ) -> Generator[Rows, None, None]:
        """A table in arrays of at most `rows`. Its memory does not grow with the trace."""
        from . import _arrays

        for piece in self.select(start, end)._pieces(table, columns, rows):
            yield _arrays.rows(piece)

    def table(
        self,
        table: str,
        start: Time | None = None,
        end: Time | None = None,
        *,
        columns: Sequence[str] | None = None,
    ) -> Rows:
        """A table as one structured array."""
        from . import _arrays

        return _arrays.rows(self.select(start, end)._whole(table, columns))

    def spans(
        self,
        start: Time | None = None,
        end: Time | None = None,
        *,
        columns: Sequence[str] | None = None,
    ) -> Rows:
        """Every nanosecond of every CPU and thread, once."""
        return self.table("spans", start, end, columns=columns)

    def events(
        self,
        start: Time | None = None,
        end: Time | None = None,
        *,
        columns: Sequence[str] | None = None,
    ) -> Rows:
        """Every entry, exit, switch, wakeup, mark and other event."""
        return self.table("events", start, end, columns=columns)

    def frame(
        self,
        table: str = "spans",
        start: Time | None = None,
        end: Time | None = None,
        *,
        columns: Sequence[str] | None = None,
    ) -> pandas.DataFrame:
        """A table as a pandas frame."""
        from . import _arrays

        _arrays.require_pandas()
        return _arrays.frame(self.select(start, end)._whole(table, columns))

    def frames(
        self,
        table: str = "spans",
        start: Time | None = None,
        end: Time | None = None,
        *,
        columns: Sequence[str] | None = None,
        rows: int = BATCH_ROWS,
    ) -> Generator[pandas.DataFrame, None, None]:
        """Like `batches`, as pandas frames."""
        from . import _arrays

        _arrays.require_pandas()
        for piece in self.select(start, end)._pieces(table, columns, rows):
            yield _arrays.frame(piece)

    def info(self) -> Info:
        """The host, the time and the counts of events."""
        values = {name: column.tolist()[0] for name, column in self._whole("trace", None).items()}
        values["lost"] = None if values["lost"] == _reader.MISSING else values["lost"]
        values["damaged"] = bool(values["damaged"])
        return Info(**values)

    def notes(self) -> list[str]:
        """Sentences on what limits the trace, such as losses."""
        return list(self.table("notes")["text"])

    def _report(self, command: str, *flags: str, **options: Values | None) -> Report:
        given = self._selectors | _selectors.of({}, options)
        return _reports.run(command, [self.path], given, *flags, strict=self.strict)

    def _whole_report(self, command: str, *flags: str, **options: Values | None) -> Report:
        if self._selectors:
            raise UsageError(f"{command}() is of a whole trace; call it before select()")
        return self._report(command, *flags, **options)

    def summary(self) -> Report:
        """Where each CPU's and thread's time went."""
        return self._whole_report("summary")

    def check(self) -> Report:
        """Whether the file is sound: see its member "passed"."""
        return self._whole_report("check")

    def gpu(self, *, runs: bool = False, gaps: int | None = None) -> Report:
        """What the GPUs ran, and why they sat idle."""
        return self._whole_report("gpu", *["--runs"] * runs, gaps=gaps)

    def why(
        self, mark: str | None = None, *, request: Value | None = None, path: bool = False
    ) -> Report:
        """The causes of a marked interval, a request, the one selected thread or a trigger."""
        return self._report("why", *["--path"] * path, mark=mark, request=request)

    def offcpu(self, *, least: Time | None = None, most: Time | None = None) -> Report:
        """Where threads waited, and for what; only waits of `least` to `most`, if given."""
        return self._report(
            "offcpu", **_selectors.of({"min-block-time": least, "max-block-time": most}, {})
        )

    def profile(self) -> Report:
        """Where threads used CPU time."""
        return self._report("profile")

    def latency(self, of: Values | None = None) -> Report:
        """Percentiles of calls, faults, interrupts, waits and intervals, or only `of` some."""
        return self._report("latency", of=of and ",".join(_selectors.texts("of", of)))


def open(path: str | os.PathLike[str], *, strict: bool = False) -> Trace:
    """Any file that `kutrace` reads. Damage gives a warning, or if `strict` an exception."""
    return Trace(path, strict=strict)


def diff(good: Trace | str | os.PathLike[str], bad: Trace | str | os.PathLike[str]) -> Report:
    """What changed between two traces. The selectors of either apply to both."""
    first, second = (each if isinstance(each, Trace) else Trace(each) for each in (good, bad))
    if first._selectors and second._selectors and first._selectors != second._selectors:
        raise UsageError("diff() applies the same selectors to both traces; select in just one")
    return _reports.run(
        "diff",
        [first.path, second.path],
        first._selectors or second._selectors,
        strict=first.strict or second.strict,
    )
