"""`kutrace record --job` with the module: ranks that share a session, and jobs a host."""

import pytest

from fakecuda import FAKE
from jobfiles import SHELL, marks
from tools import run

SCRIPT = f"""{SHELL}
stay first 0; zero=$!
LD_LIBRARY_PATH={FAKE} SLURM_PROCID=1 kutrace record --gpu --job first -- \\
    {FAKE}/cuda_script resolver -e 'device 0; kernel gemm; sync'
stay second 0; other=$!
release first 0; wait $zero
echo alone >/dev/kutrace_mark
kill -9 -$other
await no_keeper
PMI_RANK=2 kutrace record --job first --buffer 4M -- sh -c 'echo first-2 >/dev/kutrace_mark'
kutrace status >status
"""


@pytest.fixture(scope="module")
def guest(module_guest):
    guest = module_guest("job")
    guest(SCRIPT, "--memory", 512)
    return guest


def test_a_hosts_ranks_share_one_file_whenever_they_run(guest):
    (trace,) = (guest.folder / "first").iterdir()
    report = guest.summary(trace)
    assert {"first-0", "first-2", "gemm"} <= marks(trace)
    ranks = {(thread["name"], thread["rank"]) for thread in report["threads"]}
    assert {("sh", 0), ("cuda_script", 1), ("sh", 2), ("kutrace-keeper", None)} <= ranks
    assert b"paused while no rank ran" in run("kutrace", "summary", trace).stdout
    assert b"cuda_script" in run("kutrace", "offcpu", trace, "--rank", 1, "--folded").stdout
    assert "idle" in guest.text("status")


def test_a_killed_job_outlasts_the_one_that_started_the_session(guest):
    (trace,) = (guest.folder / "second").iterdir()
    assert guest.summary(trace)["lost"] == 0 and "alone" in marks(trace)
