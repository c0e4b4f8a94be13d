"""A real Dask scheduler and workers on loopback, and a job for them to read."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from jobgen import Job, columns, rows
from tools import BUILD, run

distributed = pytest.importorskip("distributed")

PATIENCE_S = 240
HOSTS = 6
TIMEOUT = "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"
PACKAGE = BUILD / "python"
SETTINGS = {"KUTRACE_PYTHON": sys.executable, "PYTHONPATH": str(PACKAGE), TIMEOUT: f"{PATIENCE_S}s"}
QUIET = {"DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False"}
# Even with no dashboard, Dask would serve HTTP on every interface.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "the cluster never got there"
        time.sleep(0.05)


@contextmanager
def started(role, *words, folder, package=PACKAGE):
    command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *map(str, words), *LOOPBACK]
    environment = os.environ | SETTINGS | QUIET | {"PYTHONPATH": str(package)}
    with subprocess.Popen(command, cwd=folder, env=environment) as process:
        try:
            yield process
        finally:
            process.kill()


class Cluster:
    def __init__(self, folder, client):
        self.folder, self.client = folder, client
        self.address = client.scheduler.address

    @contextmanager
    def worker(self, package=PACKAGE):
        count = len(self.client.nthreads())
        words = [self.address, "--no-nanny", "--nthreads", 1, "--local-directory", self.folder]
        with started("worker", *words, folder=self.folder, package=package) as process:
            wait_until(lambda: len(self.client.nthreads()) > count)
            yield process
        wait_until(lambda: len(self.client.nthreads()) <= count)

    def tasks_done(self):
        """By worker."""
        return self.client.run(lambda dask_worker: dask_worker.state.executed_count)


@pytest.fixture(scope="module", name="cluster")
def cluster_fixture(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    card = folder / "scheduler.json"
    with started("scheduler", "--port", 0, "--scheduler-file", card, folder=folder):
        wait_until(card.exists)
        options = {"timeout": PATIENCE_S, "set_as_default": False}
        with distributed.Client(scheduler_file=str(card), **options) as client:
            yield Cluster(folder, client)


@pytest.fixture(scope="module", name="job")
def job_fixture(tmp_path_factory):
    """A folder with two stragglers and a cut file, and the report of the local cores."""
    folder = tmp_path_factory.mktemp("job")
    job = Job(hosts=HOSTS, steps=20, phases=[rows(2 * HOSTS, 2), columns(2 * HOSTS, 2)])
    job.delay(5, [3, 7], 8_000_000).delay(8, [12], 6_000_000, "reclaim")
    last = job.write(folder).paths[-1]
    last.write_bytes(last.read_bytes()[:-100])
    local = run("kutrace", "stragglers", folder, "--json", status=1)
    assert [rank["rank"] for rank in json.loads(local.stdout)["ranks"][:2]] == [5, 8]
    return folder, local


def stragglers(folder, address, status=1, **settings):
    environment = os.environ | SETTINGS | settings
    words = ["stragglers", folder, "--json", "--scheduler", address]
    return run("kutrace", *words, status=status, env=environment)


def refusal(*arguments, **settings):
    done = stragglers(*arguments, **settings)
    assert not done.stdout
    return done.stderr.decode()


def fatal_package(folder):
    """A copy of the package that kills its worker at its first task."""
    shutil.copytree(PACKAGE / "kutrace", folder / "kutrace", ignore=lambda *_: ["_native"])
    program = folder / "kutrace/_native/kutrace"
    program.parent.mkdir()
    kill = '[ "$2" = --task ] && kill -9 $PPID && exit'
    program.write_text(f'#!/bin/sh\n{kill}\nexec "{BUILD}/bin/kutrace" "$@"\n')
    program.chmod(0o755)
    return folder
