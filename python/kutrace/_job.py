# SPDX-License-Identifier: BSD-3-Clause
"""The report on a distributed job."""

from __future__ import annotations

import os

from . import _reports
from ._errors import TraceNotFoundError
from ._reports import Report


def stragglers(
    folder: str | os.PathLike[str],
    *,
    scheduler: str | None = None,
    step: str | None = None,
    strict: bool = False,
) -> Report:
    """The ranks that others waited for, at what cost, and why.

    With `scheduler`, the address of a Dask scheduler, its workers read the files.
    """
    path = os.path.abspath(folder)
    if not os.path.exists(path):
        raise TraceNotFoundError(f"there is no folder {path}")
    options = {"scheduler": scheduler, "step": step}
    flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
    return _reports.run("stragglers", [path], {}, *flags, strict=strict)
