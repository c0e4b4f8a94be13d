"""`kutrace record --job` with no kernel events: ranks that come, go and are killed."""

import os
import signal
import subprocess
from contextlib import suppress

import pytest

from fakecuda import FAKE, counts, gpu_report
from jobfiles import environment, eventually, keepers, read
from tools import BUILD, run

pytestmark = pytest.mark.skipif(
    os.access("/dev/kutrace", os.R_OK), reason="this would trace the machine's own kernel"
)

SLURM = {"SLURM_PROCID": 1, "SLURM_NTASKS": 2, "SLURM_LOCALID": 0}
SLURM |= {"SLURM_JOB_ID": 70, "SLURM_STEP_ID": 3, "ENVIRONMENT": "BATCH"}
OPEN_MPI = {"OMPI_COMM_WORLD_RANK": 5, "OMPI_COMM_WORLD_SIZE": 8, "OMPI_COMM_WORLD_LOCAL_RANK": 1}
OPEN_MPI |= {"PMIX_RANK": 5, "PMIX_NAMESPACE": "4242"}
TORCHRUN = {"RANK": 1, "WORLD_SIZE": 2, "LOCAL_RANK": 1, "TORCHELASTIC_RUN_ID": "none"}


class Job:
    def __init__(self, place):
        self.folder, self.temporary = place / "runs/job", place / "tmp"
        self.temporary.mkdir()
        self.started = []

    def record(self, *command, status=0, **settings):
        env = environment(**{"TMPDIR": self.temporary} | settings)
        done = run("kutrace", "record", "--job", self.folder, *command, status=status, env=env)
        assert done.stdout == b""
        return done.stderr.decode()

    def start(self, rank, *command, **settings):
        """Returns once the file says that the command runs. It ends with its standard input."""
        words = [BUILD / "bin/kutrace", "record", "--job", self.folder, "--", "sh", "-c"]
        rank = subprocess.Popen(
            [*words, *(command or ["echo $$; exec cat"])],
            env=environment(TMPDIR=self.temporary, RANK=rank, **settings),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self.started.append(rank)
        rank.command_pid = int(rank.stdout.readline())
        eventually(lambda: rank.command_pid in {member.pid for member in read(self.trace)[0]})
        return rank

    @property
    def trace(self):
        (trace,) = self.folder.iterdir()
        return trace

    def history(self):
        run("kutrace", "check", self.trace)
        return [(m.rank, m.status if m.has_ended else None) for m in read(self.trace)[0]]


@pytest.fixture
def job(tmp_path):
    job = Job(tmp_path)
    yield job
    for rank in job.started:
        with suppress(ProcessLookupError):
            if rank.poll() is None:
                os.killpg(rank.pid, signal.SIGKILL)
        rank.wait()


def test_ranks_that_overlap_or_not_share_one_file(job):
    first, second = job.start(0), job.start(1)
    assert len(keepers(job.trace)) == 1
    assert b"no kernel events" in first.communicate()[1]
    job.record("--", "sh", "-c", "exit 7", RANK=2, status=7)
    assert second.communicate()[1].decode() == f"{job.trace}\n"
    assert not keepers(job.trace) and not list(job.temporary.iterdir())
    job.record("--", "sh", "-c", "kill -9 $$", RANK=3, status=137)
    assert sorted(job.history(), key=lambda event: event[0]) == [
        (rank, status) for rank, end in enumerate([0, 0, 7, 137]) for status in (None, end)
    ]
    assert read(job.trace)[0][0].pid == first.command_pid
    assert job.trace.stat().st_mode & 0o777 == 0o600


def test_many_ranks_race_with_keepers_that_come_and_go(job):
    script = "for r in $(seq 0 23); do (sleep 0.0$((r % 8)); RANK=$r exec $0 record --gpu --job $1"
    script += " -- $2 resolver -e 'device 0; kernel k; sync') & done; wait"
    env = environment(LD_LIBRARY_PATH=FAKE, TMPDIR=job.temporary)
    words = [BUILD / "bin/kutrace", job.folder, FAKE / "cuda_script"]
    subprocess.run(["sh", "-c", script, *words], env=env, check=True, timeout=300)
    assert sorted(rank for rank, status in job.history() if status == 0) == list(range(24))
    report = gpu_report(job.trace)
    assert counts(report) == {"k": 24}
    assert sorted(process["rank"] for process in report["processes"]) == list(range(24))


def test_the_file_outlives_the_killing_of_every_rank(job):
    ranks = [job.start(0), job.start(1)]
    os.killpg(ranks[0].pid, signal.SIGKILL)
    ranks[1].kill()
    # Its pipe closes only if the command dies with its wrapper.
    assert ranks[1].stdout.read() == b""
    eventually(lambda: not keepers(job.trace) and not list(job.temporary.iterdir()))
    assert sorted(job.history()) == [(0, None), (1, None)]


def test_a_keeper_stays_for_its_ranks_and_leaves_a_whole_file_if_killed(job):
    rank = job.start(0)
    (keeper,) = keepers(job.trace)
    os.kill(keeper, signal.SIGTERM)
    job.record("--", "true", RANK=1)
    assert keepers(job.trace) == {keeper}
    os.kill(keeper, signal.SIGKILL)
    assert b"was killed" in rank.communicate()[1] and rank.returncode == 0
    job.record("--", "true", RANK=2)
    assert set(job.history()) == {(0, None), (1, None), (1, 0), (2, None), (2, 0)}


@pytest.mark.parametrize("name", ["TERM", "USR1"])
def test_signals_reach_the_command(job, name):
    rank = job.start(0, f"trap 'exit 9' {name}; echo $$; while sleep 0.05; do :; done")
    rank.send_signal(getattr(signal, f"SIG{name}"))
    assert rank.wait(120) == 9
    assert job.history() == [(0, None), (0, 9)]


@pytest.mark.parametrize(
    "settings, expected",
    [
        ({}, (-1, -1, 0, None)),
        ({"RANK": "first", "WORLD_SIZE": 4}, (-1, -1, 0, None)),
        ({"RANK_ID": 3, "RANK_SIZE": 4, "DEVICE_ID": 1}, (3, 1, 4, None)),
        ({"PMI_RANK": 2, "PMI_SIZE": 3, "MPI_LOCALRANKID": 0}, (2, 0, 3, None)),
        (OPEN_MPI, (5, 1, 8, "4242")),
        (SLURM, (1, 0, 2, "70.3")),
        (SLURM | {"PMIX_RANK": 1, "PMIX_NAMESPACE": "slurm.70.3"}, (1, 0, 2, "slurm.70.3")),
        (SLURM | {"RANK": 1}, (1, 0, 2, "70.3")),
        (SLURM | {"SLURM_PROCID": 0, "SLURM_STEP_ID": ""}, (-1, -1, 0, "70")),
        (SLURM | OPEN_MPI, (5, 1, 8, "4242")),
        (SLURM | TORCHRUN, (1, 1, 2, "70")),
        (SLURM | TORCHRUN | {"RANK": 9, "WORLD_SIZE": 16}, (9, 1, 16, "70")),
        (TORCHRUN | {"TORCHELASTIC_RUN_ID": "tuesday"}, (1, 1, 2, "tuesday")),
    ],
)
def test_the_innermost_launcher_gives_the_rank(job, tmp_path, settings, expected):
    job.record("--", "sh", "-c", f"env >{tmp_path}/env", **settings)
    member = read(job.trace)[0][0]
    assert (member.rank, member.local_rank, member.ranks, member.name) == expected
    assert bool(member.job) == bool(member.name)
    seen = dict(line.partition("=")[::2] for line in (tmp_path / "env").read_text().splitlines())
    assert seen.get("KUTRACE_RANK", "-1") == str(member.rank)
    assert ("RANK" in seen) == ("RANK" in settings)


def test_a_launcher_under_srun_is_no_rank(job, tmp_path):
    (tmp_path / "torchrun").symlink_to("/bin/true")
    job.record("--", tmp_path / "torchrun", **SLURM)
    member = read(job.trace)[0][0]
    assert (member.rank, member.ranks, member.name) == (-1, 0, "70.3")


@pytest.mark.parametrize(
    "first, second",
    [(SLURM, SLURM | {"SLURM_STEP_ID": 4}), ({"RANK": 0}, {"RANK": 0}), (TORCHRUN, TORCHRUN)],
)
def test_a_used_folder_loses_nothing(job, first, second):
    job.record("--", "true", **first)
    old, before = job.trace, job.trace.read_bytes()
    assert "holds a trace of an earlier job" in job.record("--", "true", **second)
    assert old.read_bytes() == before
    old.unlink()
    assert job.trace.name == f"{old.stem}.2.trace" and len(job.history()) == 2


@pytest.mark.parametrize(
    "first, second", [(SLURM, SLURM), (TORCHRUN, TORCHRUN | {"TORCHELASTIC_RESTART_COUNT": 1})]
)
def test_a_rank_may_come_again_within_its_run(job, first, second):
    job.record("--", "true", **first)
    job.record("--", "true", **second)
    assert len(job.history()) == 4


def test_a_damaged_file_is_left_as_it_is(job):
    job.record("--", "true", RANK=0)
    old = job.trace
    old.write_bytes(damaged := old.read_bytes()[:-60])
    job.record("--", "true", RANK=1)
    assert old.read_bytes() == damaged and len(list(job.folder.iterdir())) == 2


def test_refusals_name_the_remedy_and_leave_no_file(job, tmp_path):
    assert "takes no -o" in job.record("-o", "x.trace", "--", "true", status=2)
    for unset in ([], [""]):
        done = run("kutrace", "record", "--job", *unset, "--", "true", status=2, cwd=tmp_path)
        assert b"--job takes a folder" in done.stderr
    assert "cannot run" in job.record("--", tmp_path / "missing", status=1)
    assert "set TMPDIR" in job.record("--", "echo", status=1, TMPDIR=tmp_path / "missing")
    job.folder.rmdir()
    job.folder.touch()
    assert "Not a directory; give --job another" in job.record("--", "echo", status=1)
