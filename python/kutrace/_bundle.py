# SPDX-License-Identifier: BSD-3-Clause
"""The command and the libraries that the package carries."""

from __future__ import annotations

import ctypes
from pathlib import Path

from ._errors import Error

FOLDER = Path(__file__).absolute().with_name("_native")


def unusable(cause: OSError) -> Error:
    return Error(f"{cause}; install the package with 'pip install .' in kutrace-ng's source")


def load(name: str, kind: type[ctypes.CDLL] = ctypes.CDLL) -> ctypes.CDLL:
    try:
        return kind(str(FOLDER / name), use_errno=True)
    except OSError as cause:
        raise unusable(cause) from cause
