"""`kutrace record --job` past the end of its buffer, and killed outright beside the daemon."""

from jobfiles import SHELL, marks
from machine import Guest
from tools import threads_named

LONG = """
PMI_RANK=0 kutrace record --buffer 1M --job long -- sh -c \\
    'for i in $(seq 12); do dd if=/dev/zero of=/dev/null bs=1 count=8000; sleep 0.3; done'
"""

# The keeper is killed between two of its writes.
KILLED = r"""
printf '[snapshots]\nfolder = snapshots\n' >daemon.conf
kutrace daemon --config daemon.conf 2>daemon.log & daemon=$!
await grep -qs ready daemon.log
stay killed 0; rank=$!
echo before >/dev/kutrace_mark
keeper=$(grep -slx kutrace-keeper /proc/[0-9]*/comm | cut -d/ -f3)
await sh -c 'kutrace export killed/*.trace --format chrome | grep -q before'
await sh -c "kill -STOP $keeper; kutrace check killed/*.trace || ! kill -CONT $keeper"
kill -9 $keeper -$rank
stay later 0; rank=$!; release later 0; wait $rank
kutrace snapshot -o daemon.trace
kill $daemon; wait $daemon
"""


def test_a_job_outlasts_its_buffer(tmp_path):
    guest = Guest("6.12", tmp_path)
    guest(SHELL + LONG)
    report = guest.summary("long/guest.trace")
    assert report["events"] + report["lost"] > 12 * 8000 * 4
    assert len(threads_named(report, "dd")) > 6


def test_jobs_leave_whole_files_and_the_daemons_ring(tmp_path):
    guest = Guest("6.12", tmp_path)
    guest(SHELL + KILLED)
    for job, mark in [("killed", "before"), ("later", "later-0")]:
        guest.summary(f"{job}/guest.trace")
        assert mark in marks(tmp_path / job / "guest.trace") & marks(tmp_path / "daemon.trace")
