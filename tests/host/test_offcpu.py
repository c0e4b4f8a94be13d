"""`kutrace offcpu` and `kutrace profile`, on generated traces whose every microsecond is known."""

import json
import random
from xml.etree import ElementTree

import pytest

import gpugen
import tracegen as tg
from host.test_damage import random_events
from reports import folded, parse_folded, refusal, report, row_named, text
from stackgen import Stacks
from tools import run, summary
from tracegen import FUTEX, READ, WRITE, Trace

US = 1000
SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = ["</script><b>'\"\\", "two\nlines", b"\xff\xfe", "a;b 1", "]]>&\uffff"]


def turn(cpu, us, tid, **how):
    return cpu.schedule(us * US, us * US, us * US, tid, **how)


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """The reader waits twice for the writer's pipe, and then for ever. A hog delays it once."""
    trace = Trace(cpus=2, end=10_000 * US)
    trace.thread(10, "reader", cpu=0)
    trace.thread(11, "writer", cpu=1)
    trace.thread(12, "hog", state=tg.RUNNABLE)
    trace.thread(13, "kworker/0:1", kthread=True)
    a, b = trace.cpu(0), trace.cpu(1)
    turn(a.call(50 * US, READ), 100, 12, awaits=tg.PIPE)
    b.call(1000 * US, WRITE).wakeup(1100 * US, 10).ret(1200 * US)
    turn(a, 1400, 10, blocked=True).ret(1450 * US)
    turn(a.call(1950 * US, READ), 2000, 0, awaits=tg.PIPE)
    b.call(2100 * US, WRITE).trap(2120 * US, user=False).trap_exit(2150 * US, user=False)
    b.irq(2160 * US).irq_exit(2170 * US).wakeup(2200 * US, 10).ret(2300 * US)
    turn(a, 2210, 10).ret(2250 * US)
    turn(a.call(2950 * US, FUTEX), 3000, 0, blocked=True)
    return trace.write(tmp_path_factory.mktemp("offcpu") / "scene.trace")


def test_folded_waits(scene):
    assert folded("offcpu", scene, "-p", 10) == {
        "reader;read;[blocked: pipe]": 1200,
        "reader;read;[runnable]": 310,
        "reader;futex;[blocked: futex, unfinished]": 7000,
    }


def test_wakers_and_holders(scene):
    (reader,) = report("offcpu", scene, "-t", 10)["threads"]
    assert (reader["blocked_ns"], reader["runnable_ns"]) == (8200 * US, 310 * US)
    stuck, piped, held, idle = reader["waits"]
    assert stuck["unfinished"] and stuck["waker"] is None and stuck["stack"] is None
    assert (piped["count"], piped["longest_ns"], piped["unfinished"]) == (2, 1000 * US, False)
    assert piped["waker"] == {
        "kind": "thread",
        "in": "write",
        "tid": 11,
        "pid": 11,
        "name": "writer",
    }
    assert (held["state"], held["ns"], held["holder"]["name"]) == ("runnable", 300 * US, "hog")
    assert (idle["ns"], idle["holder"]) == (10 * US, None)


def test_the_table_of_waits(scene):
    lines = text("offcpu", scene).splitlines()
    assert "7.00 ms 82.3% 1 7.00 ms futex futex unfinished at the trace's end" in lines
    assert "1.20 ms 14.1% 2 1.00 ms pipe read woken by writer (11), in write" in lines
    assert "300.00 us 3.5% 1 300.00 us runnable read CPU held by hog (12)" in lines
    threads = [line.split()[0] for line in lines if "): " in line]
    assert threads == ["reader", "hog", "kworker/0:1"]


@pytest.mark.parametrize(
    "limits, us",
    [
        ("-m 1300", 1300 + 7000),
        ("-m 1301", 7000),
        ("-M 210", 210),
        ("-m 211 -M 5ms", 1300),
        ("-m 1300 --from 1ms --to 1200us", 200),
    ],
)
def test_limits_go_by_the_whole_time_off_the_cpu(scene, limits, us):
    assert sum(folded("offcpu", scene, "-p", 10, *limits.split()).values()) == us


def test_user_and_kernel_threads(scene):
    assert {line.split(";")[0] for line in folded("offcpu", scene, "-u")} == {"reader", "hog"}
    assert {line.split(";")[0] for line in folded("offcpu", scene, "-k")} == {"kworker/0:1"}


@pytest.mark.parametrize(
    "words, reason",
    [
        ("offcpu -p 11", "no selected thread was off the CPU"),
        ("offcpu -p 10 -m 8000", "from 210.00 us to 7.00 ms"),
        ("offcpu -p 10 -k", "no kernel thread"),
        ("profile -p 13", "no selected thread is known to have run"),
    ],
)
def test_an_empty_result_has_a_reason(scene, words, reason):
    done = run("kutrace", *words.split(), "--folded", scene)
    assert not done.stdout and reason in done.stderr.decode()


def test_folded_cpu_time(scene):
    assert folded("profile", scene, "-p", 11) == {
        "writer;user": 9600,
        "writer;write": 360,
        "writer;write;page_fault": 30,
        "writer;local_timer_vector": 10,
    }
    assert folded("profile", scene, "--from", "1100us", "--to", "1500us") == {
        "hog;user": 300,
        "reader;read": 50,
        "reader;user": 50,
        "writer;write": 100,
        "writer;user": 300,
    }
    lines = text("profile", scene).splitlines()
    assert "writer (11): 10.00 ms, 100.0% of a CPU" in lines
    assert "30.00 us 0.3% page_fault, in write" in lines


def test_lost_time_is_unknown_and_no_wait():
    trace = Trace(cpus=2, end=1000 * US)
    trace.thread(10, "reader")
    trace.missing = {1}
    done = run("kutrace", "offcpu", "--json", "-", input=trace.encode(), status=None)
    (reader,) = json.loads(done.stdout)["threads"]
    assert (reader["unknown_ns"], reader["blocked_ns"], reader["waits"]) == (1000 * US, 0, [])
    assert report("profile", "-", input=trace.encode(), status=None)["unknown_ns"] == 1000 * US
    assert b"events that would tell are missing" in done.stderr


def test_times_equal_the_summary_s_whatever_the_file_says(tmp_path):
    def sums(threads, *keys):
        rows = ((t["tid"], *(t.get("time_ns", t)[key] for key in keys)) for t in threads)
        return sorted(row for row in rows if row[0] and any(row[1:]))

    path = tmp_path / "t.trace"
    for seed in range(40):
        path.write_bytes(random_events(random.Random(seed)))
        truth = summary(path, status=None)["threads"]
        off, on = (report(name, path, status=None)["threads"] for name in ("offcpu", "profile"))
        assert sums(off, "blocked_ns", "runnable_ns") == sums(truth, "blocked", "runnable"), seed
        assert sums(on, "user_ns", "kernel_ns") == sums(truth, "user", "kernel"), seed
        assert report("latency", path, status=None)["calls"], seed


def test_short_waits_are_not_rounded_away():
    trace = Trace(cpus=1, end=10**6)
    trace.thread(7, "brief", cpu=0)
    for number in range(500):
        time = 1000 * number
        trace.cpu(0).call(time, number).schedule(time, time + 1, time + 1, 0)
        trace.cpu(0).schedule(time + 401, time + 401, time + 401, 7).ret(time + 500)
    assert sum(folded("offcpu", "-", input=trace.encode()).values()) == 500 * 400 // US


def test_a_class_that_was_off_is_named():
    trace = Trace(cpus=1, end=1000 * US)
    trace.thread(7, "sleeper")
    trace.classes_off = tg.SYSCALLS
    assert b"'syscalls' was off" in run("kutrace", "offcpu", "-f", "-", input=trace.encode()).stderr
    assert "'syscalls' was off" in text("offcpu", "-", input=trace.encode())


@pytest.mark.parametrize("command", ["offcpu", "profile"])
def test_a_trace_of_the_gpu_alone(tmp_path, command):
    process = gpugen.Process()
    process.kernel("gemm", 10, 20, 30, 40)
    assert "needs kernel events" in refusal(command, gpugen.write(tmp_path / "t", [process]))


@pytest.fixture(scope="module")
def stacked(tmp_path_factory):
    """600 us in user mode have three samples, and 100 us in write have one. Then it waits twice."""
    trace = Trace(cpus=1, end=1000 * US)
    trace.thread(7, "app", cpu=0)
    stacks, cpu = Stacks(trace), trace.cpu(0)

    def tick(us, *frames):
        cpu.irq(us * US, user=len(frames) == 1)
        stacks.sample(0, us * US, *frames).irq_exit(us * US, user=len(frames) == 1)

    for us, frames in ((100, "main;parse"), (200, "main;parse;parse"), (300, "main;sort")):
        tick(us, frames)
    cpu.call(600 * US, WRITE)
    tick(650, "main;log", "ksys_write;copy")
    cpu.ret(700 * US)
    for us, caller, length in ((700, "load", 200), (900, "reload", 90)):
        cpu.call(us * US, READ)
        times, awake = [us * US] * 3, us + length
        stacks.schedule(0, *times, 0, f"main;{caller}", "ksys_read;schedule", awaits=tg.PIPE)
        turn(cpu.wakeup(awake * US, 7, level=2), awake, 7).ret(awake * US)
    cpu.call(990 * US, FUTEX)
    return trace.write(tmp_path_factory.mktemp("stacked") / "stacked.trace")


@pytest.mark.parametrize(
    "option, stack",
    [
        ("--all", "app;main;load;ksys_read;schedule"),
        ("-d", "app;main;load;-;ksys_read;schedule"),
        ("-U", "app;main;load;read"),
        ("-K", "app;ksys_read;schedule"),
    ],
)
def test_stacks_of_waits(stacked, option, stack):
    lines = folded("offcpu", stacked, option)
    assert lines[f"{stack};[blocked: pipe]"] == (290 if option == "-K" else 200)
    assert sum(lines.values()) == 290


def test_stacks_of_waits_as_text_and_json(stacked):
    shown = text("offcpu", stacked)
    assert "290.00 us 100.0% 2 200.00 us pipe read woken by an interrupt" in shown
    assert "200.00 us, 69.0%: app [blocked: pipe]\nschedule\nksys_read\nload\nmain\n" in shown
    longer, _ = report("offcpu", stacked)["threads"][0]["waits"]
    frames = [(frame["name"], frame["kernel"]) for frame in longer["stack"]]
    assert frames == [("schedule", True), ("ksys_read", True), ("load", False), ("main", False)]


def test_samples_share_the_time_of_what_they_interrupt(stacked):
    assert folded("profile", stacked) == {
        "app;main;parse": 200,
        "app;main;parse;parse": 200,
        "app;main;sort": 200,
        "app;main;log;ksys_write;copy": 100,
        "app;futex": 10,
    }
    found = report("profile", stacked)
    assert (found["samples"], found["unsampled_ns"]) == (4, 10 * US)
    times = {f["name"]: (f["self_ns"] // US, f["total_ns"] // US) for f in found["functions"]}
    assert (times["parse"], times["main"], times["copy"]) == ((400, 400), (0, 700), (100, 100))
    assert "400.00 us 56.3% 400.00 us 56.3% parse" in text("profile", stacked)


def test_a_sample_in_an_interrupt_s_tail_does_not_stand_for_the_interrupt():
    trace = Trace(cpus=1, end=1000 * US)
    trace.thread(7, "app", cpu=0)
    trace.cpu(0).irq(0, user=True).irq(990 * US)
    Stacks(trace).sample(0, 995 * US, "main", "irq_exit_rcu").irq_exit(999 * US)
    assert folded("profile", "-", input=trace.encode()) == {"app;local_timer_vector": 1000}


def test_samples_without_stacks():
    trace = Trace(cpus=1, end=1000 * US)
    trace.thread(7, "app", cpu=0)
    stacks = Stacks(trace, recorded=False)
    stacks.sample(0, 100 * US, "parse").call(600 * US, WRITE)
    stacks.sample(0, 700 * US, kernel="copy")
    lines = folded("profile", "-", input=trace.encode())
    assert lines == {"app;parse": 600, "app;write;copy": 400}
    assert report("profile", "-", input=trace.encode())["functions"][0]["total_ns"] is None


def boxes(svg):
    """By name: the row, the start and the nanoseconds."""
    found = ElementTree.fromstring(svg).findall(f"{SVG}svg")
    keys = ("data-row", "data-start", "data-ns")
    return {box.find(f"{SVG}text").text: tuple(int(box.get(key)) for key in keys) for box in found}


def test_the_flame_graph(scene, tmp_path):
    svg = run("kutrace", "offcpu", scene, "-p", 10, "--svg").stdout
    assert boxes(svg) == {
        "all": (0, 0, 8510 * US),
        "reader": (1, 0, 8510 * US),
        "futex": (2, 0, 7000 * US),
        "read": (2, 7000 * US, 1510 * US),
        "[blocked: futex, unfinished]": (3, 0, 7000 * US),
        "[blocked: pipe]": (3, 7000 * US, 1200 * US),
        "[runnable]": (3, 8200 * US, 310 * US),
    }
    for words in (["--svg", "-o"], ["--svg"], ["-o"]):
        assert not run("kutrace", "offcpu", "-p", 10, *words, tmp_path / "f.svg", scene).stdout
        assert (tmp_path / "f.svg").read_bytes() == svg
        (tmp_path / "f.svg").unlink()
    assert "the trace itself" in refusal("offcpu", scene, "-o", scene, status=2)


def hostile_trace():
    trace = Trace(cpus=1, end=1000 * US)
    cpu = trace.cpu(0)
    for number, name in enumerate(HOSTILE):
        trace.thread(10 + number, name, state=tg.RUNNABLE)
        trace.names[0, 300 + number] = name
        label, us = name if isinstance(name, bytes) else name.encode(), 100 * (number + 1)
        turn(cpu, us, 10 + number, blocked=True).mark((us + 1) * US, label)
        cpu.call((us + 2) * US, 300 + number).ret((us + 50) * US).mark((us + 60) * US, b"/" + label)
    return trace


SHOWN = ["</script><b>'\"\\", r"two\x0alines", r"\xff\xfe", "a;b 1", "]]>&\uffff"]
IN_JSON = [HOSTILE[0], HOSTILE[1], r"\xff\xfe", *HOSTILE[3:]]


@pytest.mark.parametrize("command", ["offcpu", "profile"])
def test_any_bytes_in_names_stay_text(tmp_path, command):
    path = hostile_trace().write(tmp_path / "<t>.trace")
    assert all(row_named(report(command, path)["threads"], name) for name in IN_JSON)
    assert all(name in text(command, path) for name in SHOWN)
    lines = parse_folded(run("kutrace", command, "-f", path).stdout.decode())
    assert {line.split(";")[0] for line in lines} == {name.replace(";", r"\x3b") for name in SHOWN}
    drawn = boxes(run("kutrace", command, "--svg", path).stdout)
    assert {*SHOWN[:-1], r"]]>&\xef\xbf\xbf"} <= set(drawn)
    assert all(name in refusal(command, path, "--name", "nobody") for name in SHOWN)


def test_any_bytes_stay_text_in_the_other_reports(tmp_path):
    path = hostile_trace().write(tmp_path / "t.trace")
    empty = Trace(cpus=1, end=1000).write(tmp_path / "empty.trace")
    for group in ("marks", "calls", "runqueue"):
        assert all(row_named(report("latency", path)[group], name) for name in IN_JSON)
    assert {change["thread"] for change in report("diff", empty, path)["changes"]} == set(IN_JSON)
    assert all(
        name in text("latency", path) and name in text("diff", "-a", empty, path) for name in SHOWN
    )
    for tid, (shown, name) in enumerate(zip(SHOWN, IN_JSON, strict=True), 10):
        assert shown in text("why", path, "-t", tid)
        assert name in {cause["thread"] for cause in report("why", path, "-t", tid)["causes"]}
