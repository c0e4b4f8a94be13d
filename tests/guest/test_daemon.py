"""The daemon: each kind of trigger, its life among other tools, and the stall that it is for."""

import re
import stat

import pytest

from machine import Guest
from spans import Dump
from tools import BUILD, run

MS = 1_000_000

# A daemon called NAME has NAME.conf and NAME.log.
SHELL = r"""
await() { tries=6000; until "$@"; do
    tries=$((tries - 1)); [ $tries -gt 0 ] || { echo "never: $*"; cat ./*.log; exit 1; } >&2
    sleep 0.1
done; }
logged() { [ "$(grep -c -e "$1" $base.log)" -ge "${2:-1}" ]; }
configure() { base=$1; { printf '[snapshots]\nfolder = %s\n' "${2:-$1}"; cat; } >$base.conf; }
start() {
    : >$base.log; kutrace daemon --config $base.conf 2>>$base.log &
    daemon=$!; await logged ready
}
finish() { kill $daemon; wait $daemon; }
snapshot() { kill -USR1 $daemon; await logged ': saved ' "$1"; }
"""

HELPERS = f"""{SHELL}
cg=/sys/fs/cgroup
inside() {{ sh -c 'echo $$ >$0/cgroup.procs; exec "$@"' "$cg/$@"; }}
has() {{ set -- "$1"*"$2"; [ -e "$1" ]; }}
export LD_LIBRARY_PATH={BUILD}/tests/fake-cuda
script=$LD_LIBRARY_PATH/cuda_script
# The shared folder is slow, and under --icount each wait for it makes the clock leap.
shared=$PWD; mkdir /tmp/work; cd /tmp/work; trap 'cp -rp . "$shared"' EXIT
"""


def boot(request, tmp_path_factory, script, *options):
    guest = Guest(request.config.getoption("--kernel"), tmp_path_factory.mktemp("daemon"))
    guest(HELPERS + script, *options)
    return guest


def snapshots(guest, folder, trigger="*", extension="trace"):
    return sorted((guest.folder / folder).glob(f"snapshot-*Z-{trigger}.{extension}"))


def labels(trace):
    return [mark.label for mark in Dump(trace).marks()]


def reason(guest, trace):
    """The sentence in a snapshot, which must also be a sound trace."""
    guest.summary(trace)
    return re.search(r"Trigger '.*", run("kutrace", "summary", trace).stdout.decode())[0]


def metrics(guest, name):
    """By name and label values, as Prometheus' own parser reads them."""
    parser = pytest.importorskip("prometheus_client.parser")
    families = list(parser.text_string_to_metric_families(guest.text(f"{name}.prom")))
    assert all(family.type in ("counter", "gauge") and family.documentation for family in families)
    return {
        " ".join([sample.name.removeprefix("kutrace_"), *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
    }


# Each trigger has a cgroup to itself, so that a slow host cannot set off the wrong one.
TRIGGERS = """
insmod $modules/nvidia.ko; mknod /dev/nvidia0 c 195 0
echo +cpu +memory >$cg/cgroup.subtree_control
mkdir $cg/queue $cg/quota $cg/small $cg/crowd $cg/calm
configure all <<END
before = 100ms
after = 0
html = no
[metrics]
file = all.prom
[trigger signal]
kind = signal
cooldown = 1h
[trigger call]
kind = call
cgroup = /app
cooldown = 0
[trigger interval]
kind = interval
label = req*
threshold = 200ms
[trigger patient]
kind = interval
label = request
threshold = 1h
[trigger handed]
kind = interval
label = handed
threshold = 4s
[trigger queue]
kind = run-queue
threshold = 30ms
cgroup = queue
cooldown = 1h
[trigger throttle]
kind = throttle
threshold = 20ms
cgroup = $cg/quota
cooldown = 1h
[trigger pressure]
kind = pressure
resource = cpu
threshold = 50ms
window = 500ms
cgroup = /crowd
cooldown = 1h
[trigger oom]
kind = oom-kill
cgroup = /small
[trigger hang]
kind = gpu-hang
[trigger xid]
kind = xid
label = "Xid 79 *"
$(for kind in run-queue throttle; do
    printf '[trigger calm-%s]\\nkind = %s\\nthreshold = 1ms\\ncgroup = calm\\n' $kind $kind
done)
[trigger calm-oom]
kind = oom-kill
cgroup = calm
END
start
saved() { logged "saved .*Z-$1.trace" "${2:-1}"; }
try second kutrace daemon --config all.conf

snapshot 1
kill -USR1 $daemon; await logged "'signal' was hit within its cooldown"

kutrace mark --trigger outside
for round in 1 2; do
    mkdir -p $cg/app/below; await logged "'call' watches" $round
    kutrace mark --trigger outside
    inside app/below kutrace mark --trigger "round $round"; await saved call $round
    rmdir $cg/app/below $cg/app; await logged "'call' waits" $((round + 1))
done

for label in other request; do echo $label >/dev/kutrace_mark; done
sleep 0.25
for label in /other /request; do echo $label >/dev/kutrace_mark; done
await saved interval

# Two short intervals, each ended by another thread than began it.
echo handed >/dev/kutrace_mark; (echo /handed >/dev/kutrace_mark); sleep 4
(echo handed >/dev/kutrace_mark); echo /handed >/dev/kutrace_mark

spin() { echo $1 >$cg/$2/cgroup.procs; taskset -p 1 $1 >/dev/null; }
spinner() { sh -c 'while :; do :; done' & spinners="${spinners:-} $!"; spin $! $1; }
rest() { kill $spinners; wait $spinners || :; spinners=; }
hog() { taskset 1 chrt -f 1 $script dlsym -e 'spin 60ms'; saved queue; }
spinner queue; await hog; rest

echo 10000 100000 >$cg/quota/cpu.max
spinner quota; await saved throttle; rest

spinner crowd; spinner crowd; await saved pressure; rest

echo 4M >$cg/small/memory.max
inside small dd if=/dev/zero of=/dev/null bs=64M count=1 || await saved oom

shim=$LD_LIBRARY_PATH/../../lib/libkutrace_cuda.so
KUTRACE_GPU_DIR=/tmp/gpu DEADLOCK_TIMEOUT=0.2 LD_PRELOAD=$shim \\
    $script resolver -e 'device 0; kernel stuck time=forever; sync' 2>/dev/null &
await saved hang; kill -9 $!; ls /tmp/gpu >markers

ioctls /dev/nvidia0 C020462A,0,0,F003,D C020462A,0,0,F003,4F; await saved xid
finish

configure machine <<END
before = 100ms
after = 0
html = no
[trigger pressure]
kind = pressure
resource = cpu
threshold = 50ms
window = 500ms
END
start
spinner .; spinner .; await saved pressure; rest
finish
"""


@pytest.fixture(scope="module")
def fired(request, tmp_path_factory, standins):
    script = f"modules='{standins}'\n{TRIGGERS}"
    return boot(request, tmp_path_factory, script, "--append", "psi=1", "--device", "edu")


@pytest.mark.parametrize(
    ("trigger", "words"),
    [
        ("signal", r"process \d+ sent SIGUSR1"),
        ("interval", r'sh \(thread \d+\) ended the interval "request" after .*threshold is 200'),
        ("queue", r"sh \(thread \d+\) waited .* for a CPU, in queue"),
        ("throttle", r"was throttled for .*, in /sys/fs/cgroup/quota"),
        ("pressure", r"some tasks stalled on cpu .*, in /crowd"),
        ("oom", r"dd \(thread \d+\) was killed for lack of memory"),
        ("hang", r"suspected hang: .* stuck "),
        ("xid", r"Xid 79 on .*fallen off the bus"),
    ],
)
def test_each_kind_of_trigger_saves_one_snapshot_that_says_why(fired, trigger, words):
    (trace,) = snapshots(fired, "all", trigger)
    assert re.match(f"Trigger '{trigger}' fired: .*{words}", reason(fired, trace))
    assert stat.S_IMODE(trace.stat().st_mode) == 0o600
    assert metrics(fired, "all")[f"snapshots_total {trigger}"] == 1


def test_pressure_of_the_whole_machine(fired):
    assert "stalled on cpu" in reason(fired, snapshots(fired, "machine")[0])


def test_a_hang_fires_though_the_markers_go_to_a_file(fired):
    assert ".trace" in fired.text("markers")
    assert metrics(fired, "all")["trigger_hits_total hang"] == 1


def test_a_snapshot_holds_the_whole_interval(fired):
    assert {"request", "/request"} <= set(labels(*snapshots(fired, "all", "interval")))


def test_a_cgroup_may_come_later_and_be_made_anew(fired):
    first, second = (reason(fired, trace) for trace in snapshots(fired, "all", "call"))
    assert '"round 1"' in first and '"round 2"' in second
    assert metrics(fired, "all")["trigger_armed call"] == 0


def test_other_cgroups_labels_and_shorter_times_are_no_hits(fired):
    counts = metrics(fired, "all")
    expected = {"call": 2, "interval": 1, "xid": 1, "patient": 0, "handed": 0}
    expected |= {f"calm-{kind}": 0 for kind in ("run-queue", "throttle", "oom")}
    assert {name: counts[f"trigger_hits_total {name}"] for name in expected} == expected


def test_every_hit_is_a_snapshot_or_a_suppression(fired):
    counts = metrics(fired, "all")
    assert counts["trigger_suppressed_total signal cooldown"] == 1
    for name in (key.split()[1] for key in counts if key.startswith("trigger_hits_total")):
        unsaved = sum(n for key, n in counts.items() if f"suppressed_total {name} " in key)
        assert counts[f"trigger_hits_total {name}"] == counts[f"snapshots_total {name}"] + unsaved
    assert not any(n for key, n in counts.items() if key.startswith("failures_total"))


def test_a_second_daemon_is_refused(fired):
    status, message = fired.outcome("second")
    assert status == 1 and "another daemon" in message


LIFE = """
usual="before = 1h
html = no
[trigger signal]
kind = signal
cooldown = 0
[snapshots]"
is_gone() { ! grep -qs '^State:.[^Z]' /proc/$1/status; }

configure killed <<END
$usual
after = 0
[ring]
buffer = 16M
[stream]
folder = streamed
END
start
await has streamed/ .trace
streamer=$(grep -lsx "PPid:.$daemon" /proc/[0-9]*/status | cut -d/ -f3)
kutrace mark "before the kill"
kill -9 $daemon; wait $daemon || :
await is_gone $streamer

configure heir <<END
$usual
after = 0
[metrics]
file = heir.prom
END
start
kutrace record -o recorded.trace -- kutrace mark "in the recording" >/dev/null
snapshot 1
cp heir.conf good; echo 'evry = 1s' >>heir.conf
kill -HUP $daemon; await logged 'keeping the old'
snapshot 2
cp good heir.conf
printf '[ring]\\nbuffer = 4M\\noff = syscalls\\n[stream]\\nfolder = streamed-later\\n' >>heir.conf
kill -HUP $daemon; await logged 'started a ring of 4'; await has streamed-later/ .trace
snapshot 3
kutrace_control reset; await logged 'started a ring' 2
kutrace_control stop /dev/full 2>/dev/null || await logged 'a stopped trace'
sleep 1.5
kutrace_control stop --no-html rescued >/dev/null; await logged 'started a ring' 3
finish
try after_heir kutrace snapshot -o nothing.trace

kutrace_control go --buffer 4M
configure guest <<END
$usual
after = 1h
[trigger call]
kind = call
[metrics]
file = guest.prom
END
start
await logged 'not a ring'
kill -STOP $daemon; kutrace_control reset; kutrace_control gowrap --off marks; kill -CONT $daemon
await logged "joined a user's ring"
kill -USR1 $daemon; await logged fired
kutrace mark --trigger "while pending"
finish
kutrace_control stop --no-html users >/dev/null

configure early <<END
$usual
after = 1h
[ring]
buffer = 2M
[trigger call]
kind = call
END
start
kutrace mark --trigger "before the flood"
flood() { scenario calls flood 5000; logged ': saved '; }
await flood
sed -i 's/= 2M/= 100G/' $base.conf; kill -HUP $daemon; await logged 'started a ring' 2
finish

mkdir /tmp/disk; mount -t tmpfs -o size=4M none /tmp/disk
cat /dev/zero >/tmp/disk/filler 2>/dev/null || :
configure full /tmp/disk <<END
$usual
after = 0
quota = 1M
[ring]
buffer = 1M
[metrics]
file = full.prom
END
start
kill -USR1 $daemon; await logged 'No space left'
rm /tmp/disk/filler
head -c 1M /dev/zero >/tmp/disk/snapshot-20200101T000000.000Z-old.trace; : >/tmp/disk/notes
snapshot 1
finish
ls -A /tmp/disk >left
"""


@pytest.fixture(scope="module")
def life(request, tmp_path_factory):
    return boot(request, tmp_path_factory, LIFE, "--cpus", 1)


def test_after_kill_9_the_next_daemon_has_the_past(life):
    assert "took over" in life.text("heir.log")
    assert "before the kill" in labels(snapshots(life, "heir")[0])


def test_the_stream_ends_whole_with_its_daemon(life):
    (trace,) = (life.folder / "streamed").iterdir()
    life.summary(trace)
    assert "before the kill" in labels(trace)


def test_record_works_meanwhile(life):
    life.summary("recorded.trace")
    assert labels(life.folder / "recorded.trace") == ["in the recording"]
    assert "in the recording" in labels(snapshots(life, "heir")[0])


def test_a_reload_takes_a_good_file_and_no_bad_one(life):
    assert re.search(r"heir.conf:12: .*'evry'; use file or every", life.text("heir.log"))
    _, kept, changed = (life.summary(trace) for trace in snapshots(life, "heir"))
    assert kept["syscalls"] and not changed["syscalls"]
    counts = metrics(life, "heir")
    assert counts["snapshots_total signal"] == 3
    failed = {key for key, n in counts.items() if "failures" in key and n}
    # The clock can leap a minute while a child waits for one of the host's files.
    assert failed - {"failures_total stuck"} == {"failures_total reload"}
    assert counts["events_total"] > counts["stream_events_total"] > 0
    assert (life.folder / "heir.prom").stat().st_mode & stat.S_IROTH


def test_it_discards_only_its_own_running_ring(life):
    assert life.summary("rescued.trace")["events"] and life.summary("users.trace")["events"]
    status, message = life.outcome("after_heir")
    assert status == 1 and "no trace is running" in message
    assert metrics(life, "heir")["recording"] == 0


def test_sigterm_saves_the_pending_snapshot_which_a_later_hit_joined(life):
    (trace,) = snapshots(life, "guest")
    assert labels(trace) == ["while pending"] and "SIGUSR1" in reason(life, trace)
    assert metrics(life, "guest")["trigger_suppressed_total call joined"] == 1


def test_it_saves_early_rather_than_lose_the_trigger(life):
    assert "before the flood" in labels(*snapshots(life, "early"))


def test_a_reload_that_asks_for_too_much_keeps_the_old_size(life):
    assert re.search(r"keeping the old size\n.*started a ring of 2.0 MiB", life.text("early.log"))


def test_a_full_disk_costs_one_snapshot_and_the_quota_the_oldest(life):
    counts = metrics(life, "full")
    assert counts["failures_total snapshot"] == counts["snapshots_total signal"] == 1
    assert re.fullmatch(r"notes\nsnapshot-\S+-signal.trace\n", life.text("left"))


# With no cooldown, only the daemon's own judgement keeps it to one snapshot.
REDIS = """
mkdir $cg/redis
ln -s "$(command -v redis-server || command -v redis-check-rdb)" /tmp/redis-server
inside redis /tmp/redis-server --bind 127.0.0.1 --dir /tmp --save '' >/dev/null &
await redis-cli ping >/dev/null 2>&1
load() { redis-benchmark -q -c 4 -n $1 -t set >/dev/null; }
load 10
for run in quiet stalled; do
    configure $run <<END
before = 200ms
after = 30ms
[metrics]
file = $run.prom
[trigger redis]
kind = run-queue
threshold = 50ms
cgroup = /redis
cooldown = 0
[trigger anyone]
kind = run-queue
threshold = 50ms
cooldown = 0
END
    start
    if [ $run = quiet ]; then
        load 3000
    else
        load 1000000 &
        until [ "$(redis-cli dbsize)" = 1 ]; do sleep 0.05; done
        sleep 0.05
        chrt -f 1 $script dlsym -e 'name stall; spin 100ms'
        sleep 0.1
        kill $(pidof redis-benchmark)
        await has stalled/ .html
        sleep 1
    fi
    finish
    redis-cli flushall >/dev/null
done
redis-cli shutdown nosave
"""


# It shares that guest, in which a minute of sleep takes no time.
STUCK = """
configure stuck <<END
html = no
after = 0
[trigger signal]
kind = signal
[metrics]
file = /tmp/pipe
END
mkfifo /tmp/pipe
start
snapshot 1
sleep 60; await logged 'may be stuck'
cat /tmp/pipe >/dev/null
await sh -c 'cat /tmp/pipe >stuck.prom; grep -q "stuck.. 1" stuck.prom'
rm /tmp/pipe
finish
"""


@pytest.fixture(scope="module")
def redis(request, tmp_path_factory):
    return boot(request, tmp_path_factory, REDIS + STUCK, "--icount")


def test_a_quiet_run_gives_no_snapshot(redis):
    counts = metrics(redis, "quiet")
    assert not list((redis.folder / "quiet").iterdir())
    assert counts["trigger_hits_total anyone"] == 0 and counts["events_total"] > 3000 * 8


def test_one_stall_gives_one_snapshot_that_contains_it(redis):
    (trace,) = snapshots(redis, "stalled")
    threads = {thread["name"]: thread for thread in redis.summary(trace)["threads"]}
    dump = Dump(trace)
    stall = [span for span in dump.of(threads["stall"]["tid"]) if span.cpu >= 0]
    assert sum(span.end - span.start for span in stall) >= 98 * MS
    served = [e.time for e in dump.events if e.tid == threads["redis-server"]["tid"]]
    gaps = [later - earlier for earlier, later in zip(served, served[1:], strict=False)]
    assert max(gaps) >= 100 * MS and 100 < gaps.index(max(gaps)) < len(gaps) - 100
    # The first thread to run again names it, and may have woken only during the stall.
    assert 50 <= float(re.search(r"waited (\S+) ms for a CPU", reason(redis, trace))[1]) < 200
    assert metrics(redis, "stalled")["trigger_hits_total anyone"] > 1
    assert snapshots(redis, "stalled", extension="html") == [trace.with_suffix(".html")]


def test_a_write_that_never_returns_is_counted_and_stops_nothing(redis):
    counts = metrics(redis, "stuck")
    assert counts["failures_total stuck"] == counts["snapshots_total signal"] == 1
    assert counts["recording"] == 1 and counts["history_seconds"] > 1
    assert counts["buffer_bytes"] == 8 << 20
