"""Cases that other tracers got wrong."""

import errno
import json
import re
from collections import Counter

import pytest

import reports
from fakecuda import FAKE, SHIM, gpu_report
from jobgen import Job
from spans import INFERRED, LAST, UNFINISHED, Dump
from tools import run, thread_named, threads_named

ERESTARTSYS = 512
SECOND = 10**9

# Three files of one ring. "record" follows it while it runs, as a stream does.
RECORD = "kutrace record -o record.trace --"
SAVE = "kutrace snapshot -o snapshot.trace; kutrace_control stop --no-html stop"
each_file = pytest.mark.parametrize("name", ["record.trace", "snapshot.trace", "stop.trace"])


def classic_spans(trace):
    events = run("rawtoevent", trace).stdout
    return json.loads(run("eventtospan", input=events).stdout)["events"]


def assert_nap_is_true(report, dump, name, measured_ns):
    """For --icount, where a thread's own reading is within a few instructions of ours."""
    call = [s for s in dump.of(thread_named(report, name)["tid"]) if s.label == "nanosleep"]
    traced_ns = call[-1].end - call[0].start
    assert abs(measured_ns - traced_ns) < 20_000 + measured_ns * 1e-7
    return traced_ns


def test_any_bytes_in_names_and_marks_stay_text(guest):
    guest(r"""
        kutrace_control go
        for name in "</script><b>'\"\\" "$(printf 'two\nlines')" "$(printf '\377\376')"; do
            scenario calls "$name" 7
            kutrace mark "$name"
        done
        kutrace_control stop t
    """)
    names = ["</script><b>'\"\\", "two\nlines", r"\xff\xfe"]
    trace = guest.folder / "t.trace"
    report = guest.summary()
    for name in names:
        assert thread_named(report, name)["syscalls"]["getppid"] == 7
    assert [mark.label for mark in Dump(trace).marks()] == names

    text = run("kutrace", "summary", "--all", trace).stdout.decode()
    assert all(name in text for name in (names[0], r"two\x0alines", names[2]))
    assert sum(span[9].startswith("mark_a=") for span in classic_spans(trace)) == 3
    assert "</script><b>" not in (guest.folder / "t.html").read_text()


def test_large_and_reused_ids(guest):
    guest("""
        echo 4194304 >/proc/sys/kernel/pid_max
        kutrace_control go
        echo 4000000 >/proc/sys/kernel/ns_last_pid; scenario calls first 11
        echo 4000000 >/proc/sys/kernel/ns_last_pid; scenario calls second 22
        echo 4194302 >/proc/sys/kernel/ns_last_pid; scenario calls highest 33
        kutrace_control stop --no-html t
    """)
    report = guest.summary()
    found = [thread_named(report, name) for name in ("first", "second", "highest")]
    assert [(t["tid"], t["pid"], t["syscalls"]["getppid"]) for t in found] == [
        (4000001, 4000001, 11),
        (4000001, 4000001, 22),
        (4194303, 4194303, 33),
    ]


def test_i386_calls_go_by_their_own_table(guest):
    guest("kutrace record -o t.trace -- sh -c 'scenario int80 int80 1000; i386_getpid'")
    report = guest.summary()
    for name in ("int80", "i386_getpid"):
        assert thread_named(report, name)["syscalls"]["getpid"] == 1000
    assert "writev" not in report["syscalls"]


def test_long_idle_gaps_have_their_true_length(guest):
    script = "for ms in 40 5000; do scenario nap nap-$ms $ms; done"
    naps = guest(f"kutrace record -o t.trace -- sh -c '{script}'", "--icount").split()
    report = guest.summary()
    dump = Dump(guest.folder / "t.trace")
    for ms, measured in zip((40, 5000), map(int, naps), strict=True):
        assert assert_nap_is_true(report, dump, f"nap-{ms}", measured) >= ms * 10**6
    wrap_ns = 2**20 * 16
    assert max(span.end - span.start for span in dump.spans if span.label == "idle") > 20 * wrap_ns


def test_a_thread_asleep_across_go_and_stop(guest):
    guest("""
        scenario read sleeper &
        until grep -q sleeper /proc/$!/comm; do sleep 0.05; done
        wait_until_in $! 0
        (kutrace_control go)
        sleep 0.2
        (kutrace_control stop --no-html t)
    """)
    report = guest.summary()
    sleeper = thread_named(report, "sleeper")
    assert sleeper["time_ns"]["blocked"] == report["duration_ns"] > 200_000_000
    assert sleeper["syscalls"] == {}
    (span,) = Dump(guest.folder / "t.trace").of(sleeper["tid"])
    assert span.flags == UNFINISHED


def test_returns_unknown_numbers_and_restarts(guest):
    guest("kutrace record -o t.trace -- scenario returns odd")
    thread = thread_named(guest.summary(), "odd")
    for number in (511, 999, 123456, -1):
        assert thread["syscalls"][f"syscall_{number}"] == 1

    trace = guest.folder / "t.trace"
    ends = [span for span in Dump(trace).of(thread["tid"]) if span.flags & LAST]
    assert [(s.arg, s.value) for s in ends if s.label == "read" and s.arg >= 50] == [
        (50, 100000),
        (51, -errno.EBADF),
        (52, -ERESTARTSYS),
        (52, 1),
    ]
    assert {s.value for s in ends if s.label.startswith("syscall_")} == {-errno.ENOSYS}
    classic = {span[7] for span in classic_spans(trace) if span[9] == "read"}
    assert {100000, 65536 - errno.EBADF} <= classic


def test_an_exec_outside_the_leader_takes_its_tid(guest):
    output = guest("kutrace record -o t.trace -- sh -c 'scenario exec before-exec; true'")
    pid, tid = map(int, output.split())
    report = guest.summary()
    survivor = thread_named(report, "after-exec")
    assert (survivor["tid"], survivor["pid"], survivor["former_tid"]) == (pid, pid, tid)
    assert survivor["syscalls"]["getppid"] == 123
    assert len(threads_named(report, "before-exec")) == 1


def test_a_thread_stopped_after_a_call_is_not_shown_inside_it(guest):
    guest("""
        scenario stop stopped &
        until grep -q 'T (stopped)' /proc/$!/status; do sleep 0.05; done
        kutrace_control go
        kill -CONT $! && wait $!
        kutrace_control stop --no-html t
    """)
    tid = thread_named(guest.summary(), "stopped")["tid"]
    labels = {span.label for span in Dump(guest.folder / "t.trace").of(tid)}
    assert "kernel" in labels and "kill" not in labels


@pytest.fixture(scope="module")
def wrapped(module_guest):
    guest = module_guest("wrapped")
    guest(
        f"""
        mkfifo /tmp/pipe
        kutrace_control gowrap --buffer 2M
        scenario read early-sleeper &
        cat /tmp/pipe & cat=$!
        scenario calls overwritten 5
        wait_until_in $cat 257
        scenario calls churn 1500000 & churn=$!
        scenario calls churn 1500000
        wait $churn
        kutrace status --json --interval 1ms >status
        {RECORD} sh -c "echo >/tmp/pipe; scenario calls late 77
            while grep -qs 'State:.[RSD]' /proc/$cat/status; do sleep 0.05; done"
        {SAVE}
        """,
        *("--cpus", 4, "--nodes", 2),
    )
    status = json.loads(guest.text("status"))
    least_bytes_an_event = 4
    assert status["written_events"] * least_bytes_an_event > 10 * status["buffer_bytes"]
    return guest


@each_file
def test_identity_and_state_survive_ten_wraps_of_the_ring(wrapped, name):
    report, dump = wrapped.summary(name), Dump(wrapped.folder / name)
    dump.assert_tiled(report)
    names = Counter(thread["name"] for thread in report["threads"])
    assert report["lost"] == names["overwritten"] == names[None] == 0
    assert names["churn"] >= 1 or name == "record.trace"
    assert name != "stop.trace" or "wrapped" in report["notes"][0]
    assert all(row["time_ns"]["unknown"] == 0 for row in report["threads"])
    assert thread_named(report, "late")["syscalls"]["getppid"] == 77
    assert thread_named(report, "early-sleeper")["time_ns"]["blocked"] == report["duration_ns"]

    # This one got its name and fell asleep in overwritten time, and exits inside the window.
    woken = next(
        t for t in report["threads"] if t["name"] == "cat" and "exit_group" in t["syscalls"]
    )
    spans = dump.of(woken["tid"])
    assert spans[0].label == "blocked" and (spans[0].flags == INFERRED or name == "record.trace")
    assert next(s.label for s in spans[2:] if s.label != "scheduler") == "openat"


@pytest.fixture(scope="module")
def plugged(module_guest):
    guest = module_guest("plugged")
    guest(
        f"""
        kutrace_control gowrap --buffer 64M
        {RECORD} sh -ec '
            taskset 2 scenario calls leaver 300
            sleep 0.2
            echo 1 >/sys/devices/system/cpu/cpu2/online
            echo 0 >/sys/devices/system/cpu/cpu1/online
            taskset 4 scenario calls newcomer 500
            sleep 0.2'
        {SAVE}
        """,
        *("--cpus", 4, "--append", "maxcpus=2"),
    )
    return guest


@each_file
def test_cpus_come_and_go(plugged, name):
    report, dump = plugged.summary(name), Dump(plugged.folder / name)
    dump.assert_tiled(report)
    offline = [cpu["time_ns"]["offline"] for cpu in report["cpus"]]
    assert offline[0] == 0 and offline[3] == report["duration_ns"]
    assert all(200_000_000 < ns < report["duration_ns"] - 200_000_000 for ns in offline[1:3])
    for thread, cpu, calls in [("leaver", 1, 300), ("newcomer", 2, 500)]:
        row = thread_named(report, thread)
        assert row["syscalls"]["getppid"] == calls
        assert {s.cpu for s in dump.of(row["tid"]) if s.label == "getppid"} == {cpu}
    left, came = ([s.label == "offline" for s in dump.spans if s.cpu == cpu] for cpu in (1, 2))
    assert left == sorted(left) and came == sorted(came, reverse=True)


@pytest.fixture(scope="module")
def stepped(module_guest):
    guest = module_guest("stepped")
    guest(
        f"""
        date +%s >before
        kutrace_control gowrap
        {RECORD} sh -ec '
            scenario nap napper 3000 >nap & sleep 1.5
            date -s "1 hour ago"
            wait'
        {SAVE}
        date +%s >after
        """,
        "--icount",
    )
    assert int(guest.text("before")) - int(guest.text("after")) > 3000
    return guest


@each_file
def test_a_step_of_the_wall_clock_changes_no_duration_and_is_noted(stepped, name):
    report, dump = stepped.summary(name), Dump(stepped.folder / name)
    assert assert_nap_is_true(report, dump, "napper", int(stepped.text("nap"))) >= 3 * SECOND
    assert 3 * SECOND < report["duration_ns"] < 600 * SECOND
    assert 0 <= report["start_unix_ns"] // SECOND - int(stepped.text("before")) < 600
    (note,) = (note for note in report["notes"] if "wall clock" in note)
    assert "back by 3600" in note.replace(",", "")


@pytest.fixture(scope="module")
def lengthy(module_guest):
    """Under --icount a nap takes no real time. "record" would wake 55,000 times during it."""
    guest = module_guest("lengthy")
    guest(
        f"""
        kutrace_control gowrap --buffer 128M
        kutrace mark early
        scenario nap napper 1100000 >nap
        kutrace mark late
        LD_LIBRARY_PATH='{FAKE}' LD_PRELOAD='{SHIM}' '{FAKE}/cuda_script' resolver -e '
            device 0; kernel k time=5ms; sync'
        kutrace status --json >status
        kutrace snapshot --last 1000s -o last.trace
        {SAVE}
        cut -d . -f 1 /proc/uptime >uptime
        """,
        "--icount",
    )
    return guest


def uptime_ns(guest):
    return (int(guest.text("uptime")) + 1) * SECOND


def test_status_and_snapshot_count_past_1000_seconds(lengthy):
    status = json.loads(lengthy.text("status"))
    assert 1100 * SECOND < status["history_ns"] <= status["elapsed_ns"] < uptime_ns(lengthy)
    assert abs(lengthy.summary("last.trace")["duration_ns"] - 1000 * SECOND) < SECOND // 100


@pytest.mark.parametrize("name", ["snapshot.trace", "stop.trace"])
def test_every_command_reads_a_trace_of_over_1000_seconds(lengthy, name, tmp_path):
    trace, nap_ns = lengthy.folder / name, int(lengthy.text("nap"))
    report, dump = lengthy.summary(name), Dump(trace)
    duration_ns = report["duration_ns"]
    assert 1100 * SECOND <= assert_nap_is_true(report, dump, "napper", nap_ns) < duration_ns
    early, late = dump.marks()
    assert nap_ns < late.time - early.time < duration_ns < uptime_ns(lengthy)
    assert f"{duration_ns / SECOND:.2f} s" in run("kutrace", "summary", trace).stdout.decode()

    gpu = gpu_report(trace)
    (kernel,) = gpu["runs"]
    assert gpu["duration_ns"] == duration_ns and 1100 * SECOND < kernel["start_ns"] < duration_ns
    error_ns = kernel["start_error_ns"] + kernel["end_error_ns"]
    assert abs(kernel["end_ns"] - kernel["start_ns"] - 5_000_000) <= error_ns

    run("kutrace", "html", trace, "-o", tmp_path / "t.html")
    assert f'"durationNs":{duration_ns},' in (tmp_path / "t.html").read_text()
    run("kutrace", "merge", "-o", tmp_path / "merged.trace", trace)
    assert lengthy.summary(tmp_path / "merged.trace") == report

    for bounds in (["--from", "1050s"], ["--from", f"-{duration_ns - 1050 * SECOND}ns"]):
        run("kutrace", "cut", trace, *bounds, "-o", tmp_path / "cut.trace")
        cut = lengthy.summary(tmp_path / "cut.trace")
        assert abs(cut["duration_ns"] - (duration_ns - 1050 * SECOND)) < 1000
        assert abs(cut["start_unix_ns"] - report["start_unix_ns"] - 1050 * SECOND) < 10**6
        assert cut["marks"] == 1 and thread_named(cut, "napper")["time_ns"]["blocked"] > 0

    refusal = run("rawtoevent", trace, status=1)
    assert b"999 s" in refusal.stderr and b"kutrace html" in refusal.stderr and not refusal.stdout


def test_the_reports_read_a_trace_of_over_1000_seconds(lengthy):
    trace, nap = lengthy.folder / "stop.trace", pytest.approx(int(lengthy.text("nap")), abs=10**6)
    napper = thread_named(lengthy.summary("stop.trace"), "napper")
    select = [trace, "-t", f"host:{napper['tid']}"]
    assert reports.folded("offcpu", *select)["napper;nanosleep;[blocked: sleep]"] * 1000 == nap
    assert reports.report("profile", *select)["user_ns"] == napper["time_ns"]["user"]
    assert (
        reports.row_named(reports.report("latency", trace)["calls"], "nanosleep")["max_ns"] == nap
    )
    assert reports.report("why", *select)["causes"][0]["ns"] == nap
    late = reports.report("latency", trace, "--from", "1050s")["gpu_work"][0]["worst"][0]
    assert late["start_ns"] > 1100 * SECOND
    compared = reports.report("diff", trace, lengthy.folder / "last.trace")
    assert compared["good"]["duration_ns"] > 1100 * SECOND
    assert b"napper" in run("kutrace", "export", "--format", "perfetto", trace).stdout


def test_stragglers_reads_a_job_of_over_1000_seconds(tmp_path):
    Job(steps=8).delay(1, [4], 1100 * SECOND).write(tmp_path)
    found = reports.report("stragglers", tmp_path)
    late = found["ranks"][0]
    assert (late["rank"], late["steps"], len(found["steps"])) == (1, [4], 8)
    assert late["cost_ns"] == pytest.approx(1100 * SECOND, rel=0.001)


def test_no_command_is_left_out_of_that():
    listed = re.findall(r"^  (\w+) ", run("kutrace", "--help").stdout.decode(), re.MULTILINE)
    no_readers = {"record", "snapshot", "stream", "events", "mark", "status", "doctor", "daemon"}
    assert set(listed) - no_readers == {
        "summary",
        "check",
        "gpu",
        "html",
        "merge",
        "cut",
        "view",
        "stragglers",
        *reports.READERS,
    }
