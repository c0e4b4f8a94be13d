"""`--scheduler`, with a real Dask scheduler. tests/matrix/test_dask_faults.py has rarer faults."""

import importlib
import json
import socket

import pytest

from daskcluster import (  # noqa: F401
    HOSTS,
    PACKAGE,
    SETTINGS,
    TIMEOUT,
    cluster_fixture,
    fatal_package,
    job_fixture,
    refusal,
    stragglers,
)


def test_two_workers_give_the_local_report_and_so_does_one_that_is_left(
    cluster, job, tmp_path, monkeypatch
):
    folder, local = job
    with cluster.worker():
        with cluster.worker():
            done = stragglers(folder, cluster.address)
            assert (done.stdout, done.stderr) == (local.stdout, local.stderr)
            shares = cluster.tasks_done().values()
            # Every file is read, and then those of the two stragglers again.
            assert len(shares) == 2 and min(shares) > 0 and sum(shares) >= HOSTS + 2

        monkeypatch.setenv(TIMEOUT, SETTINGS[TIMEOUT])
        monkeypatch.syspath_prepend(PACKAGE)
        kutrace = importlib.import_module("kutrace")
        with cluster.worker(fatal_package(tmp_path)) as victim:
            with pytest.warns(kutrace.DamagedTraceWarning) as warnings:
                report = kutrace.stragglers(folder, scheduler=cluster.address)
            assert victim.poll() == -9
        assert report == json.loads(local.stdout)
        assert not any("Dask" in str(warning.message) for warning in warnings)


def test_an_address_with_no_scheduler_is_named(job):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        said = refusal(job[0], address, **{TIMEOUT: "0.2s"})
    assert f"no Dask scheduler answers at {address}" in said and "Traceback" not in said


def test_a_python_that_lacks_dask_or_the_package_is_named(job, tmp_path):
    address = "tcp://127.0.0.1:0"
    (tmp_path / "dask.py").write_text("raise ImportError('No module named dask')")
    assert "install distributed" in refusal(job[0], address, PYTHONPATH=f"{tmp_path}:{PACKAGE}")
    (tmp_path / "kutrace.py").touch()
    assert "needs the Python package kutrace" in refusal(job[0], address, PYTHONPATH=str(tmp_path))
    assert "cannot run" in refusal(job[0], address, KUTRACE_PYTHON=str(tmp_path / "none"))
