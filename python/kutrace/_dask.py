# SPDX-License-Identifier: BSD-3-Clause
"""Runs the per-file work of `kutrace stragglers --scheduler` on Dask's workers.

The command starts main(), and talks to it as postproc/job/task.h says. A task that no worker
does goes back to the command, which does it itself.
"""

from __future__ import annotations

import functools
import hashlib
import logging
import os
import signal
import struct
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from . import _bundle
from ._errors import Error, message_of

NUMBER = struct.Struct("<Q")
POLL_S = 0.5
MOST_NAMED = 3


class Setting(NamedTuple):
    """What a worker must have as we do, to give the same replies."""

    folder: str
    listing: str
    release: str
    run: str  # so that a worker's check lasts no longer than one command


def _listing(folder: str) -> str:
    names = sorted(
        os.fsencode(entry.name)
        for entry in os.scandir(folder)
        if entry.name.endswith((".trace", ".json", ".json.gz")) and os.access(entry, os.R_OK)
    )
    return hashlib.sha256(b"/".join(names)).hexdigest()


def _kutrace(*words: str, request: bytes = b"") -> bytes:
    # Dask gives each task one core.
    environment = {**os.environ, "KUTRACE_JOBS": "1"}
    line = [str(_bundle.FOLDER / "kutrace"), *words]
    done = subprocess.run(line, input=request, capture_output=True, env=environment, check=False)
    if done.returncode:
        raise Error(message_of(done.stderr) or f"kutrace ended with status {done.returncode}")
    return done.stdout


@functools.lru_cache(maxsize=8)
def lack(setting: Setting) -> str | None:
    """On a worker: why it cannot do the work, if it cannot."""
    try:
        release = _kutrace("--version").split()[-1].decode()
    except (OSError, Error) as cause:
        return f"cannot run the package's kutrace ({cause}); install the package there again"
    if release != setting.release:
        return f"has kutrace {release}; install {setting.release} there"
    try:
        if _listing(setting.folder) == setting.listing:
            return None
        fault = "can read other traces than we can in"
    except OSError as cause:
        fault = f"gets '{cause.strerror}' for"
    return f"{fault} {setting.folder}; put the folder on shared storage, at the same path"


def do_task(request: bytes, setting: Setting) -> bytes:
    """On a worker, which may have joined after the first check."""
    if reason := lack(setting):
        raise Error(f"a worker {reason}")
    return _kutrace("stragglers", "--task", request=request)


def _checker(setting: Setting) -> Callable[[], str | None]:
    """It travels by value, so that it runs on a worker that lacks the package."""
    fields, module = tuple(setting), __name__

    def check() -> str | None:
        import importlib

        try:
            there = importlib.import_module(module)
        except ImportError:
            return "lacks the Python package kutrace; install it there"
        reason: str | None = there.lack(there.Setting(*fields))
        return reason

    return check


def _say(text: str) -> None:
    print(f"kutrace: {text}", file=sys.stderr, flush=True)


class Cluster:
    def __init__(self, address: str, setting: Setting) -> None:
        try:
            import dask
            import distributed
        except ImportError as cause:
            raise Error(
                f"--scheduler needs Dask, and {sys.executable} cannot import it ({cause}); "
                "install distributed (Debian: python3-distributed), or set KUTRACE_PYTHON"
            ) from cause
        # The last two would log harmless timeouts from inside Dask.
        for name in ("distributed", "asyncio", "tornado"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        timeout = dask.config.get("distributed.comm.timeouts.connect")
        self.patience_s: float = dask.utils.parse_timedelta(timeout)
        self.wait_for = distributed.wait
        self.setting = setting
        try:
            self.client = distributed.Client(address, set_as_default=False)
        except Exception as cause:  # each transport has its own
            raise Error(
                f"no Dask scheduler answers at {address} ({cause}); "
                "give the address that 'dask scheduler' prints, or leave --scheduler out"
            ) from cause

    def _placement(self) -> dict[str, Any]:
        """Options for tasks that keep them off the workers that cannot do them."""
        answers = self.client.run(_checker(self.setting), on_error="ignore")
        unfit = {worker: reason for worker, reason in sorted(answers.items()) if reason}
        for worker in list(unfit)[:MOST_NAMED]:
            _say(f"the Dask worker at {worker} {unfit[worker]}")
        if not unfit:
            return {}
        if len(unfit) == len(answers):
            raise Error(f"none of the {len(answers)} Dask workers can do the work")
        _say(f"going on with {len(answers) - len(unfit)} of the {len(answers)} Dask workers")
        return {"workers": sorted(set(answers) - set(unfit)), "allow_other_workers": True}

    def _await(self, future: Any) -> bool:
        """False once the cluster has had no worker, or no scheduler, for too long."""
        deadline = time.monotonic() + self.patience_s
        while not future.done():
            try:
                self.wait_for(future, POLL_S)
            except Exception:  # a timeout, or whatever befell the task
                if self._has_workers():
                    deadline = time.monotonic() + self.patience_s
                elif time.monotonic() > deadline:
                    return False
        return True

    def _has_workers(self) -> bool:
        try:
            return self.client.status == "running" and bool(self.client.nthreads())
        except Exception:
            return False

    def replies(self, requests: list[bytes]) -> Iterator[bytes]:
        task = functools.partial(do_task, setting=self.setting)
        failures: list[str] = []
        futures: list[Any] = []
        try:
            futures = self.client.map(task, requests, pure=False, **self._placement())[::-1]
        except Error:
            raise
        except Exception as cause:
            reason = f"the scheduler is gone ({cause})"
        for _ in requests:
            if futures and not self._await(futures[-1]):
                reason = f"it had no worker for {self.patience_s:g} s"
                futures.clear()
            try:
                if not futures:
                    raise Error(reason)
                # A worker may be lost with its reply, which another then makes anew.
                reply = futures.pop().result(self.patience_s)
            except Exception as cause:
                failures.append(str(cause) or type(cause).__name__)
                reply = b""
            yield reply
        if failures:
            count = f"{len(failures)} of {len(requests)} tasks"
            _say(f"Dask left {count} to this machine: {failures[0]}")


def _read(source: IO[bytes], size: int) -> bytes:
    data = source.read(size)
    if len(data) < size:
        raise EOFError
    return data


def _read_number(source: IO[bytes]) -> int:
    number: int = NUMBER.unpack(_read(source, NUMBER.size))[0]
    return number


def _serve(cluster: Cluster, source: IO[bytes], target: IO[bytes]) -> None:
    while True:
        requests = [_read(source, _read_number(source)) for _ in range(_read_number(source))]
        for reply in cluster.replies(requests):
            target.write(NUMBER.pack(len(reply)) + reply)
        target.flush()


def main(address: str, folder: str, release: str) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Whatever a library prints must not get among the replies.
    target = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    folder = os.path.realpath(folder)
    try:
        cluster = Cluster(address, Setting(folder, _listing(folder), release, uuid.uuid4().hex))
        with cluster.client:
            _serve(cluster, sys.stdin.buffer, target)
    except (EOFError, ConnectionError):
        return 0
    except (Error, OSError) as cause:
        _say(str(cause))
    return 1
