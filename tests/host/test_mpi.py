"""The MPI library, under Open MPI on this machine, with no kernel events."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from gpugen import ALL, LOOSE, RECEIVE, SEND, UNFINISHED
from jobfiles import environment, eventually, keepers, read
from mpijobs import OPEN_MPI, check_tour, command, meetings, record
from tools import BUILD

pytestmark = [
    pytest.mark.skipif(not shutil.which("ompi_info"), reason="Open MPI is not installed"),
    pytest.mark.skipif(
        os.access("/dev/kutrace", os.R_OK), reason="this would trace the machine's own kernel"
    ),
]

LIBRARY = BUILD / "lib/libkutrace_mpi.so"

IN_PYTHON = """
import os, threading, time
from mpi4py import MPI

world = MPI.COMM_WORLD
if world.rank:
    assert world.recv(source=MPI.ANY_SOURCE) == "late"
else:
    time.sleep(0.5)
    world.send("late", 1)
if not (child := os.fork()):
    os._exit(0)
os.waitpid(child, 0)

def meet(communicator):
    for _ in range(200):
        communicator.Barrier()

threads = [threading.Thread(target=meet, args=[world.Dup()]) for _ in range(2)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
"""


def test_every_call_is_matched_with_its_own(tmp_path):
    check_tour(record(OPEN_MPI, 4, tmp_path, BUILD / "tests/mpi_tour"))
    members = read(*tmp_path.iterdir())[0]
    assert sorted(member.rank for member in members if member.has_ended) == [0, 1, 2, 3]
    ((job, ranks),) = {(member.job, member.ranks) for member in members}
    assert job and ranks == 4


@pytest.mark.skipif(not find_spec("mpi4py"), reason="mpi4py is not installed")
def test_an_mpi_that_python_loads_and_threads_share(tmp_path):
    found = meetings(record(OPEN_MPI, 2, tmp_path, sys.executable, "-c", IN_PYTHON))
    barriers = [meeting for meeting in found if meeting[0].kind == ALL]
    assert len(barriers) == 400 and {len(meeting) for meeting in barriers} == {2}
    assert len({part.tid for meeting in barriers for part in meeting}) == 4
    ((send, receive),) = [meeting for meeting in found if meeting[0].kind not in (ALL, LOOSE)]
    assert (send.kind, receive.kind, receive.name) == (SEND, RECEIVE, "MPI_Mprobe")


def test_a_hung_job_that_is_killed_shows_who_waits_where(tmp_path):
    folder = tmp_path / "job"
    program = [BUILD / "tests/mpi_train", 9, "hang", 1, 2, 2, tmp_path / "stuck"]

    def waiting():
        """The call that each rank is inside, and its number."""
        last = {part.rank: part for trace in folder.iterdir() for part in read(trace)[1]}
        return {r: (p.name, p.sequence) for r, p in last.items() if p.flags & UNFINISHED}

    expected = {0: ("MPI_Allreduce", 2), 2: ("MPI_Waitall", 2), 3: ("MPI_Allreduce", 2)}
    with subprocess.Popen(command(OPEN_MPI, 4, folder, *program), env=environment()) as mpirun:
        try:
            eventually(lambda: waiting() == expected)
        finally:
            mpirun.terminate()
    eventually(lambda: not keepers(*folder.iterdir()))
    assert waiting() == expected


@pytest.mark.parametrize("way", ["exit", "abort", "finalize"])
def test_a_signals_handler_can_end_the_program_while_we_hold_a_lock(tmp_path, way):
    program = ["timeout", "-s", "KILL", 120, BUILD / "tests/mpi_interrupted", way]
    words = command(OPEN_MPI, 1, tmp_path, *program)
    assert subprocess.run(words, env=environment(), check=False).returncode == 9
    eventually(lambda: not keepers(*tmp_path.iterdir()))


def test_a_program_without_mpi_is_left_alone(tmp_path):
    env = environment(LD_PRELOAD=LIBRARY, KUTRACE_MPI_DIR=tmp_path)
    done = subprocess.run(["ls", "/proc/self/task"], env=env, capture_output=True, check=True)
    assert len(done.stdout.split()) == 1 and not done.stderr and not list(tmp_path.iterdir())


def test_a_stand_in_for_mpi_still_gets_its_calls(tmp_path):
    (tmp_path / "stub.c").write_text("int MPI_Barrier(int c) { return c + 1; }")
    (tmp_path / "main.c").write_text("int MPI_Barrier(int); int main() { return MPI_Barrier(6); }")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "stub.so", "stub.c"], cwd=tmp_path, check=True)
    subprocess.run(["cc", "main.c", tmp_path / "stub.so"], cwd=tmp_path, check=True)
    env = environment(LD_PRELOAD=LIBRARY)
    done = subprocess.run([tmp_path / "a.out"], env=env, capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (7, b"")
