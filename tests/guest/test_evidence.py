"""What the module records about waits, memory and CPUs, beside ftrace, getrusage and /proc."""

import re
from collections import Counter

import pytest

import tracegen as gen
from spans import MAJOR, Dump
from tools import thread_named

MIGRATE, FREQUENCY, IDLE_ENTER = 0x34C, 0x209, 0x208
TIMER = 4
MS = 1_000_000

WAITS = r"""
t=/sys/kernel/tracing p=/sys/module/platform/parameters cpu=/sys/devices/system/cpu
insmod $modules/platform.ko
named() { printf "$1" >/proc/self/comm; }
set_khz() {
    echo $2 >$cpu/cpu$1/cpufreq/scaling_max_freq
    until grep -qx $2 $cpu/cpu$1/cpufreq/scaling_cur_freq; do sleep 0.01; done
}
count_sleeps() {
    while read -r key value; do
        [ "$key" != voluntary_ctxt_switches: ] || sleeps=$value
    done </proc/self/status
}
# The host can answer before the reader has gone to sleep.
read_until_it_blocks() {
    count_sleeps; before=$sleeps
    until [ $sleeps != $before ]; do read -r _ <&3; count_sleeps; done
}
count_sleeps
for n in 0 1; do echo performance >$cpu/cpu$n/cpufreq/scaling_governor; set_khz $n 2400000; done
echo 70 >$p/steal

kutrace_control go
blocker block
blocker migrate
(named reader; exec 3<cold; read_until_it_blocks)
(named holder; echo >$p/hold) & holder=$!
wait_until_in $holder 1
(named contender; echo >$p/hold) & contender=$!
until grep -q '^State:.D' /proc/$contender/status; do sleep 0.01; done
wait_until_in $contender 1
kutrace mark contended
kill -KILL $contender $holder; wait $contender $holder || true
(named direct; echo 0 >$p/await_timer)
(named nested; echo 1 >$p/await_timer)
kutrace mark slower; set_khz 1 800000
echo 5000 >$p/steal; echo 120 >$p/steal
for _ in 1 2 3; do taskset 2 sleep 0.01; done
kutrace_control stop --no-html t
grep '^cpu[01]' /proc/stat >stat
pkill -x tracefs

echo 8192 >$t/buffer_size_kb
echo 'timer:hrtimer_expire_entry timer:hrtimer_expire_exit timer:timer_expire_entry
      timer:timer_expire_exit sched:sched_waking' >$t/set_event
kutrace record -o naps.trace -- sh -c 'for _ in 1 2 3 4; do sleep 0.01 | cat; done'
echo 0 >$t/tracing_on; cat $t/trace >/tmp/ftrace; cp /tmp/ftrace .

kutrace_control gowrap --buffer 1M
taskset 2 loop getpid 300000 >/dev/null
kutrace_control stop --no-html ring
kutrace record --off idle -o off.trace -- sh -c "echo 9 >$p/steal; taskset 2 sleep 0.01"
"""


@pytest.fixture(scope="module")
def waits(module_guest, standins):
    guest = module_guest("waits")
    # Long lines, so that the reader soon gets past whatever was read ahead.
    (guest.folder / "cold").write_text(("never read " * 400 + "\n") * 1000)
    guest(f"modules='{standins}'\n{WAITS}", "--append", "idle=halt")
    guest.report, guest.dump = guest.summary(), Dump(guest.folder / "t.trace")
    return guest


def blocks(guest, name):
    tid = thread_named(guest.report, name)["tid"]
    return [e for e in guest.dump.events if e.type == "switch" and e.tid == tid and e.arg >> 22 & 1]


def wakeups(guest, name):
    tid = thread_named(guest.report, name)["tid"]
    return [event.arg for event in guest.dump.events if event.type == "wakeup" and event.id == tid]


def mark_time(dump, label):
    (time,) = (mark.time for mark in dump.marks() if mark.label == label)
    return time


def test_a_blocked_call_says_what_its_descriptor_is(waits):
    expected = dict.fromkeys(["pipe", "i386", "full", "sendfile"], gen.PIPE)
    expected |= {"socket": gen.SOCKET, "terminal": gen.TERMINAL, "event": gen.EVENT}
    expected |= {"tracefs": 0, "pause": 0}
    assert {name: blocks(waits, name)[-1].arg >> 28 for name in expected} == expected
    assert gen.FILE in {event.arg >> 28 for event in blocks(waits, "reader")}


def test_a_kernel_mutex_is_awaited_only_until_it_is_had(waits):
    until = mark_time(waits.dump, "contended")
    last = {
        name: [event.arg >> 28 for event in blocks(waits, name) if event.time < until][-1]
        for name in ("holder", "contender")
    }
    assert last == {"holder": 0, "contender": gen.KERNEL_LOCK}


def test_only_kernel_threads_run_out_of_work(waits):
    idle = {e.tid for e in waits.dump.events if e.type == "switch" and e.arg >> 28 == gen.WORK}
    names = {thread["name"] for thread in waits.report["threads"] if thread["tid"] in idle}
    assert any(name.startswith("kworker") for name in names)
    assert any(name.startswith("migration") for name in names)
    assert not names & {"sh", "blocker", "sleep", "pause", "holder"}


def test_a_runnable_thread_s_moves_are_recorded_and_a_sleeper_s_are_not(waits):
    def moves(name):
        tid = thread_named(waits.report, name)["tid"]
        found = [e.payload for e in waits.dump.points(MIGRATE) if e.arg == tid]
        return [(move & 0xFFFFFFFF, move >> 32) for move in found]

    assert moves("spinner") == [(0, 1), (1, 0)] * 5 and moves("sleeper") == []


def test_an_interrupt_inside_a_timer_s_function_is_no_timer(waits):
    assert TIMER | 1 in wakeups(waits, "direct")
    assert 2 in wakeups(waits, "nested") and not any(a & TIMER for a in wakeups(waits, "nested"))


def test_timer_wakeups_equal_ftrace_s(waits):
    theirs, timers = Counter(), {}
    for cpu, level, event, rest in re.findall(
        r"\[(\d+)\] ..(.)\S* +[\d.]+: (\w+): (.*)", waits.text("ftrace")
    ):
        level = level.replace("H", "h")
        if event == "sched_waking":
            theirs[int(re.search(r" pid=(\d+)", rest)[1]), timers.get((cpu, level), False)] += 1
        else:
            timers[cpu, level] = event.endswith("entry")
    events = Dump(waits.folder / "naps.trace").events
    tids = {t["tid"] for t in waits.summary("naps.trace")["threads"] if t["name"] == "sleep"}
    ours = Counter((e.id, bool(e.arg & TIMER)) for e in events if e.type == "wakeup")
    assert len(tids) == 4
    for tid in tids:
        # The wakeup of a new thread has a tracepoint of its own.
        assert ours[tid, False] == theirs[tid, False] + 1
        assert ours[tid, True] == theirs[tid, True]
    assert any(ours[tid, True] for tid in tids)


def test_frequency_is_known_from_the_start_and_follows_the_driver(waits):
    changed = mark_time(waits.dump, "slower")
    for cpu, expected in enumerate([[2400], [2400, 800]]):
        own = [event for event in waits.dump.points(FREQUENCY) if event.arg >> 16 == cpu]
        assert list(dict.fromkeys(event.arg & 0xFFFF for event in own)) == expected
        assert all(event.arg & 0xFFFF == 2400 for event in own if event.time < changed)
        assert own[0].time < next(e.time for e in waits.dump.events if e.label == "execve")
    assert waits.report["cpus"][0]["frequency_mhz"] == {"min": 2400, "mean": 2400, "max": 2400}
    assert 800 < waits.report["cpus"][1]["frequency_mhz"]["mean"] < 2400


def test_frequency_survives_a_wrap_and_goes_with_its_class(waits):
    ring, off = waits.summary("ring.trace"), waits.summary("off.trace")
    assert any("wrapped" in note for note in ring["notes"])
    assert ring["cpus"][1]["frequency_mhz"]["mean"] == 800
    for cpu in off["cpus"]:
        assert cpu["frequency_mhz"] is cpu["steal_ns"] is cpu["idle_states"] is None


def test_steal_time_equals_proc_stat_s_since_the_start(waits):
    ticks = [int(line.split()[8]) for line in waits.text("stat").splitlines()]
    assert ticks == [0, 519]
    assert [cpu["steal_ns"] for cpu in waits.report["cpus"]] == [0, (5190 - 70) * MS]


def test_idle_states_have_their_driver_s_names(waits):
    states = [state for cpu in waits.report["cpus"] for state in cpu["idle_states"]]
    assert states and {(s["index"], s["name"]) for s in states} <= {(0, "nap"), (1, "slumber")}
    assert sum(state["entries"] for state in states) == len(waits.dump.points(IDLE_ENTER))
    for cpu in waits.report["cpus"]:
        assert 0 < sum(state["ns"] for state in cpu["idle_states"]) <= cpu["time_ns"]["idle"]


MEMORY = r"""
t=/sys/kernel/tracing c=/sys/fs/cgroup vm=/proc/sys/vm
echo 1 >$t/events/compaction/mm_compaction_begin/enable
for kind in direct memcg node; do
    echo 1 >$t/events/vmscan/mm_vmscan_${kind}_reclaim_begin/enable
done
echo 0 >$vm/compaction_proactiveness; echo 0 >$vm/watermark_boost_factor
echo +memory >$c/cgroup.subtree_control
mkdir $c/small $c/high
# Raises the reserve above what is free, so that the next allocation has to reclaim.
squeeze() {
    exec 3</dev/ram0; cat <&3 >/dev/null
    reserve=$(cat $vm/min_free_kbytes)
    echo $(($(awk '/^MemFree/ { print $2 }' /proc/meminfo) + 4096)) >$vm/min_free_kbytes
    head -c 1M /dev/zero >/tmp/ballast
    echo $reserve >$vm/min_free_kbytes; exec 3<&-
}
echo 0 >$t/tracing_on
kutrace_control go --buffer 32M
echo 1 >$t/tracing_on; kutrace mark began
squeeze
echo 1 >$vm/zone_reclaim_mode; squeeze; echo 0 >$vm/zone_reclaim_mode
echo 8M >$c/small/memory.max
(echo 0 >$c/small/cgroup.procs; exec head -c 24M /dev/ram0 >/dev/null)
echo 1 >$vm/compact_memory
echo 1M >$c/high/memory.high
(echo 0 >$c/high/cgroup.procs; printf hoarder >/proc/self/comm; x=x; while :; do x=$x$x; done) &
until grep -q handle_over_high /proc/$!/wchan; do sleep 0.01; done
kill -KILL $!; wait $! || true
/run/guest/mkswap /dev/ram0 >/dev/null; /run/guest/swapon /dev/ram0
taskset 1 sh -c 'while :; do :; done' & hog=$!
taskset 1 blocker fault cold >rusage
kill $hog
echo 0 >$t/tracing_on
kutrace_control stop --no-html t
cat $t/trace >/tmp/ftrace; cp /tmp/ftrace .
cat /proc/vmstat >vmstat; cat $c/small/memory.stat >memory.stat
"""


@pytest.fixture(scope="module")
def memory(module_guest):
    guest = module_guest("memory")
    (guest.folder / "cold").write_bytes(b"x" * (200 << 12))
    guest(MEMORY, "--memory", "768", "--append", "psi=1")
    guest.report, guest.dump = guest.summary(), Dump(guest.folder / "t.trace")
    return guest


def counters(text):
    return {name: int(value) for name, value in map(str.split, text.splitlines())}


def test_major_faults_equal_getrusage(memory):
    minor, major = map(int, memory.text("rusage").split())
    faulter = thread_named(memory.report, "faulter")
    assert (faulter["minor_faults"], faulter["major_faults"]) == (minor, major) and major > 300
    flagged = [span for span in memory.dump.of(faulter["tid"]) if span.flags & MAJOR]
    assert Counter(span.label for span in flagged) == {"page_fault": major}


def test_reclaim_and_compaction_equal_ftrace(memory):
    labels = {"direct": "direct reclaim", "memcg": "cgroup reclaim", "node": "node reclaim"}
    found = re.findall(r"-(\d+) .*: mm_(?:vmscan_)?([a-z]+)\w*_begin:", memory.text("ftrace"))
    theirs = Counter((int(tid), labels.get(kind, kind)) for tid, kind in found)
    kinds = {*labels.values(), "compaction"}
    ours = Counter((e.tid, e.label) for e in memory.dump.events if e.label in kinds)
    # Only kcompactd may be at work outside ftrace's time.
    daemon = thread_named(memory.report, "kcompactd0")["tid"], "compaction"
    del ours[daemon], theirs[daemon]
    assert ours == theirs and {label for _, label in ours} == kinds
    stalls = sum(n for name, n in counters(memory.text("vmstat")).items() if "allocstall" in name)
    assert 0 < memory.report["memory"]["direct reclaim"] <= stalls
    assert counters(memory.text("memory.stat"))["pgscan_direct"] > 0
    assert any(t["reclaim_ns"] for t in memory.report["threads"] if t["cgroup"] == "/small")


def test_a_wait_for_memory_is_flagged(memory):
    assert any(event.arg & gen.MEMSTALL for event in blocks(memory, "hoarder"))
