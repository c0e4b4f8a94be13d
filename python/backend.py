# SPDX-License-Identifier: BSD-3-Clause
"""Builds the package for pip (PEP 517). It needs only make and a C compiler, and no network."""

from __future__ import annotations

import base64
import hashlib
import io
import os
import re
import shutil
import subprocess
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
VERSION = re.findall(r'KT_RELEASE "(.*)"', (TOP / "module/uapi/kutrace_version.h").read_text())[0]
RELEASE = f"kutrace-{VERSION}"
TAG = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())

METADATA = f"""\
Metadata-Version: 2.1
Name: kutrace
Version: {VERSION}
Summary: Reads kutrace-ng's traces as arrays and frames, and marks them
License: BSD-3-Clause
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Requires-Python: >=3.9
Requires-Dist: numpy>=1.21
Provides-Extra: pandas
Requires-Dist: pandas>=1.3; extra == "pandas"
Provides-Extra: dask
Requires-Dist: distributed>=2022.12; extra == "dask"
Description-Content-Type: text/markdown

{(TOP / "docs/python.md").read_text(encoding="utf-8")}""".encode()

WHEEL = f"""\
Wheel-Version: 1.0
Generator: kutrace-ng
Root-Is-Purelib: false
Tag: {TAG}
""".encode()


def _make(build: str) -> Path:
    """Returns the folder that holds the package."""
    if not shutil.which("make"):
        raise SystemExit("make is missing; install it and a C compiler (Debian: build-essential)")
    jobs = len(os.sched_getaffinity(0))
    subprocess.run(["make", f"-j{jobs}", f"BUILD={build}", "python"], cwd=TOP, check=True)
    return TOP / build / "python"


def _record(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def _write_wheel(folder: str, files: dict[str, bytes]) -> str:
    info = f"{RELEASE}.dist-info"
    files[f"{info}/METADATA"] = METADATA
    files[f"{info}/WHEEL"] = WHEEL
    files[f"{info}/LICENSE"] = (TOP / "LICENSE").read_bytes()
    records = "".join(_record(name, data) for name, data in files.items())
    files[f"{info}/RECORD"] = f"{records}{info}/RECORD,,\n".encode()

    wheel_name = f"{RELEASE}-{TAG}.whl"
    with zipfile.ZipFile(Path(folder, wheel_name), "w") as wheel:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if "/_native/" in name else 0o100644) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return wheel_name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        usual = "build" if os.access(TOP, os.W_OK) else scratch
        built = _make(os.environ.get("KUTRACE_BUILD", usual))
        # The built folder may still have modules that the source has dropped.
        files = {
            str(path.relative_to(folder)): path.read_bytes()
            for folder, pattern in [
                (TOP / "python", "kutrace/*.py"),
                (TOP / "python", "kutrace/py.typed"),
                (built, "kutrace/_native/*"),
            ]
            for path in sorted(folder.glob(pattern))
        }
    return _write_wheel(wheel_directory, files)


def build_editable(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    """Points at the built package, which "make python" keeps up to date."""
    built = _make(os.environ.get("KUTRACE_BUILD", "build"))
    return _write_wheel(wheel_directory, {"kutrace.pth": os.fsencode(built) + b"\n"})


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    manifest = TOP / "MANIFEST"
    if manifest.exists():
        listing = manifest.read_bytes()
    else:
        listing = subprocess.check_output(["git", "ls-files"], cwd=TOP)
    tarball_name = f"{RELEASE}.tar.gz"
    with tarfile.open(Path(sdist_directory, tarball_name), "w:gz") as tarball:
        for name in listing.decode().splitlines():
            tarball.add(TOP / name, f"{RELEASE}/{name}")
        for name, data in ("MANIFEST", listing), ("PKG-INFO", METADATA):
            entry = tarfile.TarInfo(f"{RELEASE}/{name}")
            entry.size = len(data)
            tarball.addfile(entry, io.BytesIO(data))
    return tarball_name
