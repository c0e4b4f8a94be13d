"""Jobs under MPICH and torchrun from conda-forge, on this machine, with no kernel events."""

import os
import shutil
import subprocess

import pytest

from jobfiles import environment, read
from mpijobs import check_tour, command, record
from perfetto import CACHE
from tools import BUILD, TOP

pytestmark = [
    pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not installed"),
    pytest.mark.skipif(
        os.access("/dev/kutrace", os.R_OK), reason="this would trace the machine's own kernel"
    ),
]

# These launchers listen on every interface, so they get a network that has only loopback.
ALONE = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'busybox ip link set lo up; exec "$@"',
    "-",
]

ALLREDUCE = """
import torch, torch.distributed as dist
dist.init_process_group("gloo")
ones = torch.ones(1)
dist.all_reduce(ones)
assert ones.item() == 2
dist.destroy_process_group()
"""


def conda(package):
    prefix = CACHE / package.replace("=", "-")
    if not (prefix / "conda-meta").exists():
        words = ["micromamba", "create", "-q", "-y", "-c", "conda-forge", "-p", prefix, package]
        subprocess.run(words, check=True)
    return prefix / "bin"


def build_tour(compiler, folder):
    words = [compiler, "-D_GNU_SOURCE", "-I", TOP, "-o", folder / "tour", TOP / "tests/mpi/tour.c"]
    words.append(f"-Wl,-rpath,{compiler.parent.parent}/lib")
    subprocess.run(words, env=environment(MPICH_CC="cc"), check=True)
    return folder / "tour"


@pytest.fixture(scope="module")
def mpich():
    return conda("mpich=5.0.2")


def hydra(mpich):
    return [*ALONE, mpich / "mpiexec.hydra", "-launcher", "fork", "-localhost", "127.0.0.1"]


def test_mpich(mpich, tmp_path):
    tour = build_tour(mpich / "mpicc", tmp_path)
    check_tour(record(hydra(mpich), 4, tmp_path / "job", tour))
    members = read(*(tmp_path / "job").iterdir())[0]
    assert {(m.rank, m.local_rank, m.ranks) for m in members} == {(r, r, 4) for r in range(4)}


def test_an_unknown_interface_runs_unrecorded(mpich, tmp_path):
    words = command(hydra(mpich), 4, tmp_path / "job", build_tour(mpich / "mpicc_abi", tmp_path))
    done = subprocess.run(words, env=environment(), capture_output=True, timeout=300, check=True)
    assert b"its calls are not recorded" in done.stderr
    assert not read(*(tmp_path / "job").iterdir())[1]


@pytest.mark.parametrize("around_torchrun", [False, True])
def test_torchrun(tmp_path, around_torchrun):
    programs = conda("pytorch-cpu")
    wrapper = [BUILD / "bin/kutrace", "record", "--job", tmp_path, "--"]
    torchrun = [programs / "torchrun", "--nproc-per-node", "2", "--no-python"]
    words = [*wrapper, *torchrun] if around_torchrun else [*torchrun, *wrapper]
    words = [*ALONE, *words, programs / "python", "-c", ALLREDUCE]
    subprocess.run(words, env=environment(GLOO_SOCKET_IFNAME="lo"), check=True, timeout=600)
    ended = {(m.rank, m.ranks, m.status) for m in read(*tmp_path.iterdir())[0] if m.has_ended}
    assert ended == ({(-1, 0, 0)} if around_torchrun else {(0, 2, 0), (1, 2, 0)})
