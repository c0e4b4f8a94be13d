"""Perfetto's own trace processor loads our export, and finds in it what the trace has."""

import json
from collections import Counter
from pathlib import Path

import pytest

import gpugen
import perfetto
import tracegen
from browser.traces import CLIENT, HOSTILE, SERVER, story
from gpugen import COPY, STREAM_SYNC, Process
from spans import Dump
from tables import RECORDINGS
from tools import TOP, run, summary
from tracegen import BIRTH, GETPID, PIPE, READ, UNINTERRUPTIBLE, WRITE, Trace

RECORDING = TOP / "tests/recordings/version-1.trace"
THREAD_SLICES = """(select s.*, tid from slice s join thread_track t on s.track_id = t.id
    join thread using (utid))"""
FRAMES = "('syscall', 'ioctl', 'fault', 'memory', 'irq', 'softirq', 'sched', 'kernel')"


@pytest.fixture(scope="module")
def browser(chromium):
    pytest.importorskip("selenium.webdriver")
    folder = perfetto.fetch() or pytest.skip("micromamba is missing, so Perfetto cannot be fetched")
    with perfetto.serve(folder) as server, perfetto.confined_browser(server.host) as driver:
        yield driver, server, folder


@pytest.fixture(scope="module")
def processor(browser):
    return perfetto.Processor(*browser)


@pytest.fixture
def load(processor, tmp_path):
    """Exports a trace or a path, and returns the function that queries it."""

    def export(trace, *options, status=0, form="perfetto"):
        path = trace if isinstance(trace, Path) else trace.write(tmp_path / "run.trace")
        command = ["export", path, "--format", form, *options]
        processor.load(run("kutrace", *command, status=status).stdout)
        complaints = "select name, value from stats where value and severity != 'info'"
        assert processor.query(complaints) == []
        assert processor.query("select name from slice where dur < 0") == []
        return processor.query

    return export


def slices_of(query, tid):
    return query(
        f"select ts, dur, depth, name from {THREAD_SLICES} where tid = {tid} order by 1, 3"
    )


def args_of(query, where):
    rows = query(
        f"""select key, coalesce(int_value, string_value) from slice join args using (arg_set_id)
        where {where} and key like 'debug.%'"""
    )
    return {key.removeprefix("debug."): value for key, value in rows}


def flows(query):
    return query(
        """select a.name, a.ts, b.name, b.ts from flow
        join slice a on slice_out = a.id join slice b on slice_in = b.id order by a.ts"""
    )


def test_the_browser_reaches_only_its_own_server(browser, processor):
    driver, server, folder = browser
    tab = driver.current_window_handle
    driver.switch_to.new_window()
    with perfetto.serve(folder) as other:
        driver.get(f"http://{server.host}/LICENSE")
        with pytest.raises(Exception, match="ERR_NAME_NOT_RESOLVED"):
            driver.get(f"http://{other.host}/LICENSE")
    driver.close()
    driver.switch_to.window(tab)


def time_run(dump):
    ran = Counter()
    for span in dump.spans:
        if span.cpu >= 0 and span.tid:
            ran[span.cpu, span.tid] += span.end - span.start
    return ran


def assert_slices_equal_our_spans(query, report, dump):
    calls = "select name, count(*) from slice where category = 'syscall' group by 1"
    assert {name: n for name, n in query(calls) if "(continued)" not in name} == report["syscalls"]
    faults = sum(thread["page_faults"] for thread in report["threads"])
    assert query("select count(*) from slice where name = 'page_fault'") == [(faults,)]

    # A span is what is left of a slice without those inside it.
    ours = Counter()
    for span in dump.spans:
        if span.cpu >= 0 and span.label not in ("user", "kernel", "idle", "unknown", "offline"):
            ours[span.label] += span.end - span.start
    theirs = query(
        f"""select replace(name, ' (continued)', ''), sum(dur - coalesce(inner_dur, 0))
        from slice left join
            (select parent_id as id, sum(dur) as inner_dur from slice group by 1) using (id)
        where category in {FRAMES} and name != 'kernel' group by 1"""
    )
    assert {name: ns for name, ns in theirs if ns} == ours

    waits = Counter()
    for tid, name, ns in query(
        f"select tid, name, dur from {THREAD_SLICES} where category = 'wait'"
    ):
        waits[tid, "runnable" if name == "throttled" else name.split(":")[0]] += ns
    assert waits == {
        (thread["tid"], state): ns
        for thread in report["threads"]
        for state in ("runnable", "blocked", "unknown")
        if (ns := thread["time_ns"][state])
    }


def assert_equals_our_spans(query, path):
    report, dump = summary(path), Dump(path)
    sched = "select cpu, tid, sum(dur) from sched join thread using (utid) where tid group by 1, 2"
    assert {(cpu, tid): ns for cpu, tid, ns in query(sched)} == time_run(dump)
    assert_slices_equal_our_spans(query, report, dump)

    # Perfetto has a thread's state from when it first runs.
    first_run, states = {}, Counter()
    for span in dump.spans:
        if span.cpu >= 0:
            first_run.setdefault(span.tid, span.start)
        elif span.tid in first_run:
            states[span.tid, span.label] += span.end - span.start
    end = max(span.end for span in dump.spans)
    origin = query("select min(ts) from sched")[0][0] - min(span.start for span in dump.spans)
    words = {"R": "runnable", "S": "blocked", "D": "blocked", "t": "unknown"}
    found = Counter()
    for tid, state, ts, ns in query(
        "select tid, state, ts, dur from thread_state join thread using (utid) where tid"
    ):
        if state in words and ts - origin >= first_run.get(tid, end):
            found[tid, words[state]] += ns if ns >= 0 else end - (ts - origin)
    assert +found == states

    names = dict(query("select tid, name from thread where tid"))
    assert {t["tid"]: t["name"] for t in report["threads"]}.items() <= names.items()


def test_a_recording_has_our_counts_and_durations(load):
    query = load(RECORDING)
    assert query("select count(*) from slice")[0][0] > 100
    assert_equals_our_spans(query, RECORDING)


def test_a_story_reads_as_it_was_told(load, tmp_path):
    query = load(story())
    assert_equals_our_spans(query, tmp_path / "run.trace")
    assert slices_of(query, CLIENT) == [
        (1000, 1000, 0, "write"),
        (1500, 0, 1, "wakeup"),
        (3100, 500, 0, "page_fault"),
        (4100, 600, 0, "read"),
        (5250, 0, 0, "half way"),
        (6100, 850, 0, "local_timer_vector"),
        (6500, 400, 1, "softirq net_rx"),
        (8100, 3, 0, "getpid"),
    ]
    assert args_of(query, "ts = 1000") == {"arg0_low16": 5, "result": 100_000}
    assert args_of(query, "ts = 4100") == {"arg0_low16": 99, "result": -9}
    assert flows(query) == [("wakeup", 1500, "runnable", 1500)]
    assert query("select ts, dur from slice where name = 'offline'") == [(0, 10_000)]
    assert query("select to_realtime(0)") == [(tracegen.WALL_NS,)]


def test_states_name_their_waker(load):
    trace = Trace(cpus=2, end=5000)
    trace.thread(1, "waker", cpu=0)
    trace.thread(2, "sleeper", cpu=1)
    trace.cpu(0).wakeup(1000, 2).irq(2900, user=True).wakeup(3000, 2, level=2).irq_exit(3100)
    cpu = trace.cpu(1).call(100, READ).schedule(200, 300, 400, 0, awaits=PIPE)
    cpu.schedule(1100, 1200, 1300, 2).schedule(2000, 2100, 2200, 0, flags=UNINTERRUPTIBLE)
    cpu.schedule(3400, 3500, 3600, 2).schedule(4000, 4100, 4200, 0, dead=True)
    query = load(trace)
    assert query(
        """select ts, state, waker.tid from thread_state s join thread using (utid)
        left join thread waker on waker_utid = waker.utid where thread.tid = 2 order by ts"""
    ) == [
        (0, "Running", None),
        (300, "S", None),
        (1000, "R", 1),
        (1200, "Running", None),
        (2100, "D", None),
        (3000, "R", 0),
        (3500, "Running", None),
        (4100, "X", None),
    ]
    assert (300, 700, 2, "blocked: pipe") in slices_of(query, 2)
    assert args_of(query, "ts = 2100") == {"woken_by": "local_timer_vector"}


def test_calls_of_no_length_count_and_any_name_is_text(load, tmp_path):
    trace = Trace(cpus=len(HOSTILE), end=1000)
    for cpu, name in enumerate(HOSTILE):
        trace.thread(4_000_000 + cpu, name, cpu=cpu)
        trace.cpu(cpu).folded(10, GETPID, 0).folded(10, GETPID, 0).folded(10, GETPID, 5)
        trace.cpu(cpu).folded(15, GETPID, 5).mark(500, name * 20)
    query = load(trace)
    assert_equals_our_spans(query, tmp_path / "run.trace")
    assert query("select count(*) from slice where name = 'getpid'") == [(4 * len(HOSTILE),)]
    marks = {name for (name,) in query("select name from slice where category = 'mark'")}
    assert marks == {name.decode(errors="backslashreplace") * 20 for name in HOSTILE}


def test_more_names_than_are_interned(load):
    trace = Trace(cpus=1, end=20_000)
    trace.thread(1, "marker", cpu=0)
    for time in range(17_000):
        trace.cpu(0).mark(time, f"m{time}")
    marks = "select count(*) from slice where name = 'm' || ts"
    assert load(trace)(marks) == [(17_000,)]


def test_a_reused_id_is_another_thread(load):
    trace = Trace(cpus=1, end=5000)
    trace.thread(1, "parent", cpu=0)
    cpu = trace.cpu(0)
    for start, name in ((0, "first"), (2000, "second")):
        cpu.task(start + 100, BIRTH, 9, name).wakeup(start + 150, 9)
        cpu.schedule(start + 200, start + 210, start + 220, 9).ret(start + 230)
        cpu.schedule(start + 500, start + 510 + start // 100, start + 600, 1, dead=True)
    assert load(trace)(
        """select thread.name, process.name, sum(dur) from sched join thread using (utid)
        join process using (upid) where tid > 1 group by utid order by 1"""
    ) == [("first", "first", 300), ("second [9]", "second [9]", 320)]


def test_lost_time_is_unknown(load, tmp_path):
    trace = story()
    trace.missing.add(1)
    query = load(trace)
    assert_equals_our_spans(query, tmp_path / "run.trace")
    assert query("select dur from slice where category = 'cpu' and name = 'unknown'") == [(10_000,)]


def test_counters(load):
    trace = Trace(cpus=2, end=1000)
    trace.cpu(0).frequency(10, 1, 800).idle(20, 2).idle_exit(30).frequency(40, 1, 800)
    trace.cpu(0).steal(50, 7).frequency(60, 1, 3000).steal(70, 5).frequency(80, 99, 1)
    counters = """select name, ts, cast(value as int) from counter c
        join counter_track t on track_id = t.id order by name, ts"""
    assert load(trace)(counters) == [
        ("CPU 0 steal time", 50, 7),
        ("CPU 0 steal time", 70, 12),
        ("cpufreq", 10, 800_000),
        ("cpufreq", 60, 3_000_000),
        ("cpuidle", 20, 2),
        ("cpuidle", 30, 2**32 - 1),
    ]
    later = load(trace, "--from", "45ns")(counters)
    assert later[2:] == [("cpufreq", 45, 800_000), ("cpufreq", 60, 3_000_000)]


def test_intervals_requests_and_locks(load):
    trace = Trace(cpus=2, end=1000)
    trace.thread(1, "front", cpu=0)
    trace.thread(2, "back", cpu=1, pid=1)
    cpu = trace.cpu(0).mark(10, "a").mark(20, "b").mark(30, "/a").mark(40, "/b")
    cpu.request(100, tracegen.BEGIN, 77, "GET").request(200, tracegen.ENQUEUE, 77, "jobs")
    cpu.lock(600, tracegen.WAIT, 0xABC, holder=2, name="table").lock(700, tracegen.GIVE_UP, 0xABC)
    trace.cpu(1).request(300, tracegen.DEQUEUE, 77, "jobs").request(500, tracegen.END_REQUEST, 77)
    query = load(trace)
    assert query("select category, ts, dur from slice where dur order by ts, 1") == [
        ("interval", 10, 20),
        ("interval", 20, 20),
        ("request", 100, 400),
        ("work", 100, 100),
        ("queued", 200, 100),
        ("work", 300, 200),
        ("lock_wait", 600, 100),
    ]
    assert [(a, b) for _, a, _, b in flows(query)] == [(100, 200), (200, 300)]
    assert args_of(query, "name = 'table'") == {"address": "0xabc", "holder": 2}


@pytest.mark.parametrize("with_kernel", [False, True])
def test_gpu_work(load, tmp_path, with_kernel):
    process = Process(pid=CLIENT, rank=3)
    process.kernel("gemm", 100, 110, 150, 400, detail=gpugen.shape(grid=(4, 2, 1)))
    process.kernel("gemm", 120, 130, 390, 700)
    process.kernel("norm", 140, 145, 200, 260, stream=8)
    copy = process.call(COPY, "cuMemcpyAsync", 160, 170, "to device", stream=8, detail=4096)
    process.run(copy, 300, 350, "to device", COPY, stream=8, detail=4096)
    process.call(STREAM_SYNC, "cuStreamSynchronize", 180, 710, stream=7)
    process.mark("step", 90, 720)
    path = gpugen.write(tmp_path / "gpu.trace", [process], 10_000, story() if with_kernel else None)
    query = load(path)

    kernels = json.loads(run("kutrace", "gpu", path, "--json").stdout)["kernels"]
    totals = query("select name, count(*), sum(dur) from slice where category = 'gpu' group by 1")
    assert {(k["name"], k["count"], k["device_ns"]) for k in kernels} <= set(totals)
    assert ("gemm", 2, 560) in totals
    assert [(a, b) for _, a, _, b in flows(query) if a < 1000] == [
        (100, 150),
        (120, 390),
        (140, 200),
        (160, 300),
    ]
    assert args_of(query, "ts = 150")["grid"] == "4 x 2 x 1"
    assert args_of(query, "ts = 300")["bytes"] == 4096
    assert query(
        """select distinct t.name, pid from process_track t join process using (upid)
        where t.id in (select track_id from slice) order by 1"""
    ) == [
        ("CUDA calls of thread 20", CLIENT),
        ("GPU 0 stream 7", CLIENT),
        ("GPU 0 stream 8", CLIENT),
        ("GPU marks of thread 20", CLIENT),
    ]
    assert query(f"select count(*) from process where pid = {CLIENT}") == [(1,)]


def test_selectors_cut_slices_and_keep_all_scheduling(load):
    query = load(story(), "--from", "1200ns", "--to", "3300ns", "--tid", CLIENT)
    assert query("select ts, dur, name from slice where category != 'note'") == [
        (1200, 800, "write (continued)"),
        (3100, 200, "page_fault"),
    ]
    assert query("select ts, dur, tid from sched join thread using (utid) where tid") == [
        (1200, 2100, CLIENT),
        (2700, 600, SERVER),
    ]


def test_a_call_counts_if_it_is_entered_as_the_selection_begins(load):
    calls = "select name, dur from slice where category = 'syscall' and ts = 1000 and dur < 2000"
    assert load(story(), "--from", "1000ns")(calls) == [("write", 1000)]


def test_a_cut_file_gives_what_is_whole(load, tmp_path):
    trace = Trace(cpus=1, end=1000)
    trace.thread(1, "writer", cpu=0)
    trace.cpu(0).call(100, WRITE).ret(300)
    path = tmp_path / "cut.trace"
    path.write_bytes(trace.encode()[:-30])
    query = load(path, status=1)
    assert query("select dur from slice where name = 'write'") == [(200,)]


@pytest.mark.parametrize("path", [*RECORDINGS, None])
def test_chromes_json_has_our_counts_and_durations(load, tmp_path, path):
    path = path or story().write(tmp_path / "story.trace")
    query, report, dump = load(path, form="chrome"), summary(path), Dump(path)
    assert_slices_equal_our_spans(query, report, dump)
    ran = query(
        """select cast(substr(thread.name, 5) as int), extract_arg(s.arg_set_id, 'args.tid'),
        sum(dur) from slice s join thread_track t on s.track_id = t.id join thread using (utid)
        where category = 'running' group by 1, 2"""
    )
    assert {(cpu, tid): ns for cpu, tid, ns in ran} == time_run(dump)
    names = dict(query("select tid, name from thread where tid"))
    assert all(names[t["tid"]].startswith(t["name"]) for t in report["threads"])


def test_chromes_json_has_gpu_work_marks_and_arrows(load, tmp_path):
    process, trace = Process(pid=CLIENT), story()
    process.kernel("gemm", 100, 110, 150, 400)
    process.kernel("gemm", 120, 130, 390, 700)
    trace.cpu(0).mark(9000, "step").frequency(9100, 1, 800).mark(9500, "/step")
    query = load(gpugen.write(tmp_path / "gpu.trace", [process], 10_000, trace), form="chrome")
    assert query("select name, count(*), sum(dur) from slice where category = 'gpu'") == [
        ("gemm", 2, 560)
    ]
    assert flows(query) == [
        ("cuLaunchKernel", 100, "gemm", 150),
        ("cuLaunchKernel", 120, "gemm", 390),
        ("wakeup", 1500, "runnable", 1500),
    ]
    assert query("select ts, dur from slice where category = 'interval'") == [(9000, 500)]
    assert (5250, 0, 0, "half way") in slices_of(query, CLIENT)
    assert query("select ts, cast(value as int) from counter") == [(9100, 800)]
