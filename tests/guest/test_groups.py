"""Each thread's cgroup and rank, through every way of saving a trace."""

import pytest

from spans import Dump
from tools import run, summary, thread_named, threads_named

THROTTLE = 0x345
POD = "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" + "0a_" * 12 + ".slice"
OLD = f"{POD}/cri-containerd-{'c0' * 32}.scope"
EXACT = "/" + "e" * 79  # fills two names, and leaves its NUL for a third
DEEP = "/" + "/".join(["d" * 240] * 4)

SCRIPT = r"""
c=/sys/fs/cgroup
named() { printf "$1" >/proc/self/comm; }
# Each runs a program under a name, with more in its environment.
as() { (name=$1; shift; export "$@"; exec scenario spin $name 0); }
linger() { name=$1; shift; ln -s /usr/bin/sleep /tmp/$name; exec env "$@" /tmp/$name 900; }
visit() { mkdir -p "$c$2"; (named $1; echo 0 >"$c$2/cgroup.procs"); rmdir "$c$2"; }
wait_for() { until pid=$(pgrep -x $1); do sleep 0.01; done; wait_until_in $pid 230; }
big=$(head -c 100000 /dev/zero | tr '\0' x)

mkdir -p $c$old $c$deep
(echo 0 >$c$old/cgroup.procs; linger early A=$big RANK=7) &
linger early-none LOCAL_RANK=1 &
wait_for early; wait_for early-none
counted 2 >/dev/null; workers=$(pgrep -x worker)

kutrace_control go
kutrace record -o stream.trace -- sh -c "mkdir $c/streamed; sleep 1.1; mkdir $c/late
    (printf late >/proc/self/comm; echo 0 >$c/late/cgroup.procs); rmdir $c/late"
as zero RANK=0; as by-id RANK_ID=12; as both RANK_ID=1 RANK=2; as bad-first RANK=x RANK_ID=3
as padded 'RANK= 5 '; as negative RANK=-1; as empty RANK=; as longer XRANK=4 RANKS=4
as huge RANK=99999999999999999999999999999999999999999; as far A=$big B=$big RANK=100000
ln -s /usr/bin/true /tmp/shed
RANK=9 sh -c '(printf forked >/proc/self/comm); env -u RANK /tmp/shed'
visit brief $exact
kutrace mark before-move
mkdir $c/moved; for pid in $workers; do echo $pid >$c/moved/cgroup.procs; done
kutrace_control stop --no-html t

kutrace_control gowrap --buffer 1M
linger ranked RANK=3 & wait_for ranked
for _ in 1 2; do (cd $c$deep; seq 250 | xargs mkdir; seq 250 | xargs rmdir); done
loop getpid 300000 >/dev/null
kutrace_control stop --no-html ring
kutrace_control gowrap --buffer 2M
mkdir $c/gone; (named dying; echo 0 >$c/gone/cgroup.procs; RANK=4 exec sleep 900) & dying=$!
wait_until_in $dying 230
loop getpid 300000 >/dev/null
kill $dying; wait $dying || true; rmdir $c/gone
kutrace snapshot -o snapshot.trace
kutrace_control reset

mkdir /tmp/v1; mount -t cgroup -o cpu none /tmp/v1
mkdir -p /tmp/v1/docker/abc; echo 25000 >/tmp/v1/docker/cpu.cfs_quota_us
kutrace record -o v1.trace -- sh -c 'echo 0 >/tmp/v1/docker/abc/tasks
    exec scenario spin limited 300'
stat -c %i /tmp/v1/docker >v1.id
"""


@pytest.fixture(scope="module")
def guest(module_guest):
    guest = module_guest("groups")
    guest(f"old={OLD} exact={EXACT} deep={DEEP}\n{SCRIPT}")
    return guest


def groups(report, name):
    thread = thread_named(report, name)
    return thread["cgroup"], thread["rank"]


def test_ranks_are_read_as_the_shim_reads_them(guest):
    expected = {"early": 7, "zero": 0, "by-id": 12, "both": 2, "bad-first": 3, "padded": 5}
    expected |= {"far": 100000, "forked": 9}
    expected |= dict.fromkeys(["early-none", "negative", "empty", "longer", "huge", "shed", "init"])
    report = guest.summary()
    assert {name: thread_named(report, name)["rank"] for name in expected} == expected


def test_paths_are_whole_for_old_and_removed_cgroups(guest):
    report = guest.summary()
    assert groups(report, "early") == (OLD, 7) and len(OLD) > 180
    assert groups(report, "brief") == (EXACT, None)
    assert groups(report, "init") == ("/", None)


def test_a_move_is_recorded_for_sleeping_threads_when_it_happens(guest):
    cut = guest.folder / "before.trace"
    marks = Dump(guest.folder / "t.trace")
    end = marks.marks()[-1].time - marks.spans[0].start
    run("kutrace", "cut", guest.folder / "t.trace", "--to", f"{end}ns", "-o", cut)
    for report, path in (summary(cut), "/"), (guest.summary(), "/moved"):
        assert [thread["cgroup"] for thread in threads_named(report, "worker")] == [path] * 2


def test_a_stream_names_the_cgroups_that_come_while_it_runs(guest):
    report = guest.summary("stream.trace")
    assert groups(report, "late") == ("/late", None) and groups(report, "early") == (OLD, 7)


def test_both_survive_a_wrap_and_many_cgroups_that_come_and_go(guest):
    report = guest.summary("ring.trace")
    assert any("wrapped" in note for note in report["notes"])
    assert groups(report, "early") == (OLD, 7) and groups(report, "ranked") == ("/", 3)


def test_both_survive_for_a_thread_that_ends_in_a_snapshot(guest):
    report = guest.summary("snapshot.trace")
    assert ("/gone", 4) in [(t["cgroup"], t["rank"]) for t in threads_named(report, "sleep")]


def test_both_survive_cut_and_merge(guest):
    cut, merged = guest.folder / "cut.trace", guest.folder / "merged.trace"
    run("kutrace", "cut", guest.folder / "t.trace", "--from", "1s", "--to", "1.01s", "-o", cut)
    run("kutrace", "merge", cut, "-o", merged)
    assert groups(summary(merged), "early") == (OLD, 7)


def test_cgroups_are_those_of_v1_if_the_cpu_controller_is_there(guest):
    assert groups(guest.summary("v1.trace"), "limited") == ("/docker/abc", None)
    throttles = Dump(guest.folder / "v1.trace").points(THROTTLE)
    assert {event.payload for event in throttles} == {int(guest.text("v1.id"))}
