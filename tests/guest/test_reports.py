"""The reports on one real recording: containers, an endless wait, and the kernel's own counts."""

import re

import pytest

from reports import folded, parse_folded, refusal, report, row_named, text
from tools import run, thread_named

CONTAINER = "5eed" + "0" * 60

# A stopped process keeps its /proc files, and waits no more.
SCRIPT = f"""
    grep -q cgroup2 /proc/mounts || mount -t cgroup2 none /sys/fs/cgroup
    box=/sys/fs/cgroup/system.slice/docker-{CONTAINER}.scope
    mkdir -p $box
    host_pid() {{ grep -lx $1 /proc/[0-9]*/comm 2>/dev/null | cut -d / -f 3 | grep .; }}
    contain() {{
        unshare -pf sh -c "$2" &
        until pid=$(host_pid $1); do sleep 0.05; done
        wait_until_in $pid 0
    }}
    kutrace_control go --stacks
    contain first "echo 0 >$box/cgroup.procs; scenario read first; :"
    contain second 'exec scenario read second'
    for name in left right; do
        scenario spin $name 900000 &
        eval $name=$!
        until grep -qx $name /proc/$!/comm; do sleep 0.05; done
    done
    sleep 1
    for pid in $left $right; do
        kill -STOP $pid
        until grep -q 'T (stopped)' /proc/$pid/status; do sleep 0.05; done
        echo $pid $(cat /proc/$pid/schedstat)
    done >schedstat
    kutrace_control stop --no-html t
"""


@pytest.fixture(scope="module")
def recorded(module_guest):
    guest = module_guest("reports")
    guest(SCRIPT, "--cpus", 1)
    return guest


def test_a_container_s_pid_gives_that_process_s_stacks(recorded):
    done = run("kutrace", "offcpu", recorded.folder / "t.trace", "-p", 2, "--folded")
    lines = parse_folded(done.stdout.decode())
    assert {line.split(";")[0] for line in lines} == {"first"}
    times = thread_named(recorded.summary(), "first")["time_ns"]
    assert abs(sum(lines.values()) * 1000 - times["blocked"] - times["runnable"]) <= 500
    assert any(re.search(";pipe_read;.*pipe, unfinished", line) for line in lines)
    assert b"taken to mean first (" in done.stderr and b"kthreadd (2)" in done.stderr


def test_a_pid_of_two_containers_is_narrowed_by_an_id(recorded):
    trace = recorded.folder / "t.trace"
    said = refusal("offcpu", trace, "-p", 1)
    assert "second (" in said and f"container {CONTAINER[:12]}" in said
    lines = folded("offcpu", trace, "-p", 1, "--container", CONTAINER[:4])
    assert {line.split(";")[0] for line in lines} == {"sh"}


def test_a_wait_that_never_ends_counts_to_the_end(recorded):
    trace = recorded.folder / "t.trace"
    (second,) = report("offcpu", trace, "--name", "second", "--from", "-900ms")["threads"]
    (wait,) = second["waits"]
    assert (wait["ns"], wait["unfinished"], wait["kind"]) == (900_000_000, True, "pipe")
    assert re.search("pipe read unfinished", text("offcpu", trace, "--name", "second"))


def test_run_queue_time_is_within_5_percent_of_schedstat(recorded):
    trace, lines = recorded.folder / "t.trace", recorded.text("schedstat").splitlines()
    assert len(lines) == 2
    for pid, _, waited_ns, _ in (map(int, line.split()) for line in lines):
        selector, truth = ["-p", f"host:{pid}"], pytest.approx(waited_ns, rel=0.05)
        assert waited_ns > 10**8
        assert report("offcpu", trace, *selector)["runnable_ns"] == truth
        waits = report("latency", trace, *selector)["runqueue"]
        assert row_named(waits, "(all)")["total_ns"] == truth
