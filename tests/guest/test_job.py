"""`kutrace record --job` with the module: ranks that share a session, and jobs a host."""

import json

import pytest

from tools import BUILD, run

SCRIPT = rf"""
export LD_LIBRARY_PATH={BUILD}/tests/fake-cuda
await() {{ tries=600; until "$@"; do
    tries=$((tries - 1)); [ $tries -gt 0 ] || {{ echo "never: $*" >&2; exit 1; }}
    sleep 0.3
done; }}
no_keeper() {{ ! grep -qsx kutrace-keeper /proc/[0-9]*/comm; }}
is_idle() {{ kutrace status | grep -q idle; }}
shared=$PWD; mkdir /tmp/work; cd /tmp/work; trap 'cp -rp . "$shared"' EXIT

# Usage: stay JOB RANK. It runs until JOB-RANK.end is there, and then marks.
stay() {{
    PMI_RANK=$2 setsid kutrace record --buffer 2M --job $1 -- sh -c \
        'touch $0.up; until [ -e $0.end ]; do sleep 0.3; done; echo $0 >/dev/kutrace_mark' $1-$2 &
    await [ -e $1-$2.up ]
}}

stay first 0; zero=$!
SLURM_PROCID=1 kutrace record --gpu --job first -- \
    $LD_LIBRARY_PATH/cuda_script resolver -e 'device 0; kernel gemm; sync'
stay second 0; other=$!
touch first-0.end; wait $zero
touch second-0.end; wait $other
await no_keeper; is_idle
PMI_RANK=2 kutrace record --job first -- sh -c 'echo first-2 >/dev/kutrace_mark'
is_idle

PMI_RANK=0 kutrace record --buffer 1M --job long -- sh -c \
    'for i in $(seq 12); do dd if=/dev/zero of=/dev/null bs=1 count=8000 status=none
     sleep 0.2; done'

printf '[snapshots]\nfolder = snapshots\n' >daemon.conf
kutrace daemon --config daemon.conf 2>daemon.log & daemon=$!
await grep -qs ready daemon.log
stay killed 0; kill -9 -$!; await no_keeper
stay cancelled 0; pid=$!
echo before >/dev/kutrace_mark
keeper=$(grep -slx kutrace-keeper /proc/[0-9]*/comm | cut -d/ -f3)
await sh -c 'kutrace export cancelled/*.trace --format chrome 2>/dev/null | grep -q before'
await sh -c "kill -STOP $keeper; kutrace check cancelled/*.trace || ! kill -CONT $keeper" >/dev/null
kill -9 $keeper -$pid
kutrace snapshot -o daemon.trace
kill $daemon; wait $daemon
"""


@pytest.fixture(scope="module")
def guest(module_guest):
    guest = module_guest("job")
    guest(SCRIPT)
    return guest


def trace_of(guest, job):
    (trace,) = (guest.folder / job).iterdir()
    return trace


def marks(trace):
    events = json.loads(run("kutrace", "export", trace, "--format", "chrome").stdout)
    return {event.get("name") for event in events["traceEvents"]}


def test_a_hosts_ranks_share_one_file_whenever_they_run(guest):
    trace = trace_of(guest, "first")
    report = guest.summary(trace)
    assert {"first-0", "first-2", "gemm"} <= marks(trace)
    ranks = {(thread["name"], thread["rank"]) for thread in report["threads"]}
    assert {("sh", 0), ("cuda_script", 1), ("sh", 2), ("kutrace-keeper", None)} <= ranks
    assert b"paused while no rank ran" in run("kutrace", "summary", trace).stdout
    assert b"cuda_script" in run("kutrace", "offcpu", trace, "--rank", 1, "--folded").stdout


def test_a_job_outlasts_the_one_that_started_the_session(guest):
    trace = trace_of(guest, "second")
    assert guest.summary(trace)["lost"] == 0 and "second-0" in marks(trace)


def test_a_job_outlasts_its_buffer(guest):
    trace = trace_of(guest, "long")
    report = guest.summary(trace)
    assert report["events"] + report["lost"] > 12 * 8000 * 4
    assert sum(thread["name"] == "dd" for thread in report["threads"]) > 6


def test_killed_jobs_leave_whole_files_and_the_daemons_ring(guest):
    assert guest.summary(trace_of(guest, "killed"))["events"]
    assert "before" in marks(trace_of(guest, "cancelled")) & marks(guest.folder / "daemon.trace")
