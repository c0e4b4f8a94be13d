# SPDX-License-Identifier: BSD-3-Clause
"""Reads kutrace-ng's traces as NumPy arrays, pandas frames and reports, and marks them.

trace = kutrace.open("run.trace")
spans = trace.spans("1s", "1.5s")

with kutrace.span("step"):
    ...
"""

from ._errors import (
    DamagedTraceError,
    DamagedTraceWarning,
    Error,
    TraceNotFoundError,
    TraceWarning,
    UsageError,
)
from ._job import stragglers
from ._marks import is_running, mark, span
from ._reader import MISSING
from ._selectors import Time
from ._trace import Info, Report, Trace, diff, open

__all__ = [
    "MISSING",
    "DamagedTraceError",
    "DamagedTraceWarning",
    "Error",
    "Info",
    "Report",
    "Time",
    "Trace",
    "TraceNotFoundError",
    "TraceWarning",
    "UsageError",
    "diff",
    "is_running",
    "mark",
    "open",
    "span",
    "stragglers",
]
