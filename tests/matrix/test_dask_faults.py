"""`--scheduler` with workers that cannot do the work. Each takes seconds to start."""

import importlib
import os

from daskcluster import (  # noqa: F401
    HOSTS,
    SETTINGS,
    TIMEOUT,
    cluster_fixture,
    fatal_package,
    job_fixture,
    refusal,
    stragglers,
)
from tools import run


def test_a_worker_that_lacks_the_package_is_named_and_left_out(cluster, job, tmp_path):
    folder, local = job
    (tmp_path / "kutrace.py").touch()  # hides any that is installed
    with cluster.worker(), cluster.worker(tmp_path):
        done = stragglers(folder, cluster.address)
    assert done.stdout == local.stdout
    assert b"lacks the Python package kutrace; install it there" in done.stderr
    assert b"going on with 1 of the 2 Dask workers" in done.stderr


def test_the_work_comes_home_when_the_last_worker_dies(cluster, job, tmp_path):
    folder, local = job
    with cluster.worker(fatal_package(tmp_path)):
        done = stragglers(folder, cluster.address, **{TIMEOUT: "10s"})
    assert done.stdout == local.stdout
    assert f"Dask left {HOSTS} of {HOSTS} tasks to this machine".encode() in done.stderr


def test_workers_that_cannot_see_the_folder_are_refused(cluster, job):
    def blind():
        def scandir(path):
            raise FileNotFoundError(2, "No such file or directory")

        importlib.import_module("kutrace._dask")._listing = scandir

    with cluster.worker():
        cluster.client.run(blind)
        said = refusal(job[0], cluster.address)
    assert f"gets 'No such file or directory' for {job[0]}; put the folder on shared" in said
    assert "none of the 1 Dask workers can do the work" in said


def test_a_page_is_the_same_with_a_scheduler(cluster, job):
    words = ["kutrace", "html", job[0], "-o", "-"]
    with cluster.worker():
        page = run(*words, "--scheduler", cluster.address, status=1, env=os.environ | SETTINGS)
        assert sum(cluster.tasks_done().values()) >= HOSTS
    assert page.stdout == run(*words, status=1).stdout != b""
