"""`kutrace why` on generated traces, whose every nanosecond is known."""

import json

import pytest

import gpugen
import tracegen as tg
from tools import run
from tracegen import FUTEX, READ, WRITE, Trace
from whyreport import causes, why

NANOSLEEP, EPOLL_WAIT, FSYNC, WAIT4, FLOCK, MMAP, CLONE, ODD = 35, 232, 74, 61, 73, 9, 56, 400
OPENAT, EXIT_GROUP, KILL, SIGSUSPEND = 257, 231, 62, 130
CALLS = {
    KILL: "kill",
    SIGSUSPEND: "rt_sigsuspend",
    OPENAT: "openat",
    EXIT_GROUP: "exit_group",
    NANOSLEEP: "nanosleep",
    EPOLL_WAIT: "epoll_wait",
    FSYNC: "fsync",
    WAIT4: "wait4",
    FLOCK: "flock",
    MMAP: "mmap",
    CLONE: "clone",
}
NET_RX, BLOCK, RCU = 3, 4, 9


def scene(*running, end=1000, **identity):
    """A trace with these threads, whose tids count from 10, each on a CPU of its own."""
    trace = Trace(cpus=len(running), end=end)
    trace.names.update({(0, number): name for number, name in CALLS.items()})
    for cpu, name in enumerate(running):
        if name:
            trace.thread(10 + cpu, name, cpu=cpu, **identity)
    return trace


def switch(cpu, time, tid, **how):
    return cpu.schedule(time, time, time, tid, **how)


def block(cpu, time, call, **how):
    return switch(cpu.call(time, call), time, 0, blocked=True, **how)


def resume(cpu, time, tid):
    return switch(cpu, time, tid).ret(time)


def timer_wakes(cpu, time, tid):
    return cpu.irq(time).wakeup(time, tid, level=2, timer=True).irq_exit(time)


@pytest.fixture
def ask(tmp_path):
    return lambda trace, *options, **more: why(trace.write(tmp_path / "t"), *options, **more)


@pytest.fixture
def refusal(tmp_path):
    def refused(trace, *options):
        done = run("kutrace", "why", trace.write(tmp_path / "t"), *options, status=1)
        assert not done.stdout
        return done.stderr.decode()

    return refused


@pytest.mark.parametrize(
    "call, how, softirq, kind",
    [
        (NANOSLEEP, {}, None, "sleep"),
        (FUTEX, {}, None, "futex"),
        (FLOCK, {"awaits": tg.FILE}, None, "lock"),
        (WRITE, {"awaits": tg.KERNEL_LOCK}, None, "lock"),
        (READ, {"awaits": tg.PIPE}, None, "pipe"),
        (READ, {"awaits": tg.SOCKET}, None, "network"),
        (READ, {"awaits": tg.FILE}, None, "disk"),
        (READ, {"awaits": tg.EVENT}, None, "poll"),
        (ODD, {"flags": tg.IOWAIT}, None, "disk"),
        (ODD, {"flags": tg.MEMSTALL}, None, "memory"),
        (FSYNC, {}, None, "disk"),
        (MMAP, {}, None, "memory"),
        (WAIT4, {}, None, "child"),
        (EPOLL_WAIT, {}, None, "poll"),
        (EPOLL_WAIT, {}, NET_RX, "network"),
        (ODD, {}, BLOCK, "disk"),
        (OPENAT, {}, None, "disk"),
        (OPENAT, {}, RCU, "unknown"),
        (READ, {}, None, "unknown"),
    ],
)
def test_a_wait_s_reason_comes_from_evidence(ask, call, how, softirq, kind):
    trace = scene("a", "busy")
    block(trace.cpu(0).mark(100, "x"), 150, call, **how)
    other = trace.cpu(1).irq(700, 40, user=True)
    if softirq:
        other.softirq(700, softirq).wakeup(700, 10, level=1).softirq_exit(700, softirq)
    else:
        other.wakeup(700, 10, level=2)
    other.irq_exit(700, 40, user=True)
    resume(trace.cpu(0), 730, 10).mark(800, "/x")
    assert causes(ask(trace, "--mark", "x")) == {
        ("a", kind): 550,
        ("a", "running"): 120,
        ("a", "runnable"): 30,
    }


def test_the_path_goes_down_a_chain_but_no_farther_back_than_each_wait(ask):
    trace = scene("a", "b", "c")
    a, b, c = map(trace.cpu, range(3))
    block(a.mark(100, "x"), 300, READ, awaits=tg.PIPE)
    block(b, 50, READ, awaits=tg.PIPE)
    block(c, 20, NANOSLEEP)
    resume(timer_wakes(c, 500, 12), 500, 12).wakeup(600, 11)
    resume(b, 610, 11).wakeup(700, 10)
    resume(a, 700, 10).mark(750, "/x")
    report = ask(trace, "--mark", "x")
    assert causes(report) == {
        ("a", "running"): 250,
        ("c", "sleep"): 200,
        ("c", "running"): 100,
        ("b", "running"): 90,
        ("b", "runnable"): 10,
    }
    assert report["causes"][report["blamed"]]["sentence"] == (
        "c (12) slept in nanosleep until a timer woke it, while b (11) waited for it on a pipe"
    )


@pytest.mark.parametrize("in_interrupt", [False, True])
def test_a_packet_leads_to_its_sender_only_on_loopback(ask, in_interrupt):
    trace = scene("client", "server")
    block(trace.cpu(0).mark(100, "x"), 100, READ, awaits=tg.SOCKET)
    server = trace.cpu(1).call(500, WRITE)
    if in_interrupt:
        server.irq(500, 40)
    server.softirq(500, NET_RX).wakeup(500, 10, level=1)
    resume(trace.cpu(0), 501, 10).mark(501, "/x")
    expected = ("client", "network") if in_interrupt else ("server", "running")
    assert causes(ask(trace, "--mark", "x")) == {expected: 400, ("client", "runnable"): 1}


def test_an_idle_worker_that_passes_a_wakeup_on_is_no_cause(ask):
    trace = scene("a", None)
    trace.thread(20, "kworker/1:0", kthread=True)
    block(trace.cpu(0).mark(100, "x"), 100, READ, awaits=tg.SOCKET)
    switch(trace.cpu(1).irq(480, 40).wakeup(480, 20, level=2).irq_exit(480, 40), 480, 20)
    trace.cpu(1).wakeup(500, 10)
    resume(trace.cpu(0), 501, 10).mark(501, "/x")
    assert causes(ask(trace, "--mark", "x")) == {
        ("a", "network"): 380,
        ("kworker/1:0", "running"): 20,
        ("a", "runnable"): 1,
    }


def test_a_wait_for_a_cpu_names_its_holders_across_a_migration(ask):
    trace = scene("a", "innocent")
    trace.thread(20, "hog", state=tg.RUNNABLE)
    trace.thread(21, "piglet", state=tg.RUNNABLE)
    switch(switch(trace.cpu(0).mark(100, "x"), 100, 20), 500, 21)
    switch(trace.cpu(1).migrate(600, 10, 0, 1), 610, 10, blocked=True).mark(610, "/x")
    assert causes(ask(trace, "--mark", "x")) == {
        ("a", "runnable", "hog"): 400,
        ("a", "runnable", "piglet"): 100,
        ("a", "runnable", "innocent"): 10,
    }


@pytest.mark.parametrize("limited, throttled", [(5, True), (6, True), (7, False)])
@pytest.mark.parametrize("seen_from_start", [True, False])
def test_a_quota_covers_its_cgroup_and_those_below(ask, limited, throttled, seen_from_start):
    trace = scene(None, "other")
    trace.thread(10, "a", state=tg.RUNNABLE, cgroup=6)
    for number, path in {5: "/pods", 6: "/pods/web", 7: "/pod"}.items():
        trace.cgroup(number, path)
    if seen_from_start:
        trace.cpu(0).throttle(0, 0, limited)
    trace.cpu(1).unthrottle(800, 0, limited)
    switch(trace.cpu(0), 850, 10)
    waits = {("a", "throttled"): 800, ("a", "runnable"): 50}
    expected = waits if throttled else {("a", "runnable"): 850}
    assert causes(ask(trace, "--tid", 10)) == {**expected, ("a", "running"): 150}


def test_time_on_the_cpu_is_told_apart(ask):
    trace = scene("a")
    cpu = trace.cpu(0).irq(10, user=True).irq_exit(11, user=True)
    cpu.trap(20).reclaim(21).reclaim_exit(25).compaction(25).compaction_exit(33).trap_exit(34)
    switch(cpu.trap(100).swapin(101).swapin_exit(102), 103, 0, flags=tg.IOWAIT)
    switch(timer_wakes(cpu, 200, 10), 200, 10).trap_exit(210, major=True)
    assert causes(ask(trace, "--name", "a")) == {
        ("a", "running"): 875,
        ("a", "swap"): 110,
        ("a", "compaction"): 8,
        ("a", "reclaim"): 4,
        ("a", "fault"): 2,
        ("a", "interrupt"): 1,
    }


def test_the_time_before_a_thread_s_birth_is_its_parent_s(ask):
    trace = scene("shell", None)
    trace.cpu(0).mark(100, "x").call(200, CLONE).task(250, tg.BIRTH, 30, "child").wakeup(260, 30)
    resume(trace.cpu(1), 260, 30).mark(300, "/x")
    assert causes(ask(trace, "--mark", "x")) == {
        ("shell", "running"): 160,
        ("child", "running"): 40,
    }


def test_a_child_s_time_is_that_of_the_thread_that_ends_it(ask):
    trace = scene("shell", None, None)
    trace.thread(20, "main", cpu=1)
    trace.thread(21, "helper", call=FUTEX, cpu=2, pid=20)
    block(trace.cpu(0).mark(100, "x"), 100, WAIT4)
    trace.cpu(1).call(700, EXIT_GROUP).task(700, tg.EXIT, 20, "main")
    trace.cpu(2).task(720, tg.EXIT, 21, "helper", pid=20).wakeup(750, 10)
    resume(trace.cpu(0), 751, 10).mark(751, "/x")
    assert causes(ask(trace, "--mark", "x")) == {
        ("main", "running"): 600,
        ("helper", "running"): 50,
        ("shell", "runnable"): 1,
    }


def test_a_lock_is_named_with_its_holder(ask):
    trace = scene("a", "holder")
    block(trace.cpu(0).mark(100, "x").lock(110, tg.WAIT, 0xF00, 11, "table"), 150, FUTEX)
    trace.cpu(1).wakeup(800, 10)
    resume(trace.cpu(0), 805, 10).lock(805, tg.ACQUIRE, 0xF00).mark(825, "/x")
    report = ask(trace, "--mark", "x")
    assert causes(report) == {
        ("holder", "running"): 650,
        ("a", "lock"): 40,
        ("a", "running"): 30,
        ("a", "runnable"): 5,
    }
    assert report["causes"][0]["sentence"].endswith("a (10) waited for it to release table")


def queued_request():
    trace = scene("front", "worker")
    trace.cpu(0).request(100, tg.BEGIN, 2**40, "get").request(150, tg.ENQUEUE, 2**40, "jobs")
    block(trace.cpu(1).request(50, tg.BEGIN, 7, "sync"), 50, FSYNC)
    resume(timer_wakes(trace.cpu(1), 600, 11), 600, 11).request(610, tg.END_REQUEST, 7)
    trace.cpu(1).request(620, tg.DEQUEUE, 2**40, "jobs").request(700, tg.END_REQUEST, 2**40)
    return trace


@pytest.mark.parametrize("name", [str(2**40), hex(2**40), "get", "g*"])
def test_a_request_is_followed_through_its_queue(ask, name):
    report = ask(queued_request(), "--request", name)
    assert (report["request"], report["label"]) == (2**40, "get")
    assert causes(report) == {
        ("worker", "disk"): 450,
        ("worker", "running"): 100,
        ("front", "running"): 50,
    }
    assert report["causes"][0]["sentence"].endswith("while the request lay in the queue jobs")


def test_a_spinning_sync_is_the_gpu_s_time_or_that_of_the_thread_that_feeds_it(tmp_path):
    trace = scene("waiter", "feeder", pid=10)
    trace.cpu(0).mark(100, "x").mark(900, "/x")
    resume(timer_wakes(block(trace.cpu(1), 100, NANOSLEEP), 500, 11), 500, 11)
    process = gpugen.Process(pid=10)
    process.kernel("first", 50, 60, 70, 300, tid=10)
    process.kernel("gemm", 510, 520, 530, 850, tid=11)
    process.call(gpugen.STREAM_SYNC, "cuStreamSynchronize", 200, 860, stream=7, tid=10)
    process.send(trace.cpu(0), 950)
    report = why(trace.write(tmp_path / "t"), "--mark", "x")
    assert causes(report) == {
        ("waiter", "gpu"): 100 + 340,
        ("feeder", "sleep"): 200,
        ("waiter", "running"): 150,
        ("feeder", "running"): 10,
    }
    assert "to run gemm" in report["causes"][0]["sentence"]


def test_a_profile_s_annotations_are_intervals(tmp_path):
    trace, process = scene("train"), gpugen.Process(pid=10)
    process.mark("ProfilerStep#1", 100, 200)
    process.mark("ProfilerStep#2", 200, 900)
    report = why(gpugen.write(tmp_path / "t", [process], kernel=trace), "--mark", "ProfilerStep*")
    assert (report["label"], report["intervals"]) == ("ProfilerStep#2", 2)
    assert causes(report) == {("train", "running"): 700}


def rounds(sleeps, work=100):
    """Intervals "x", a thousand nanoseconds apart, that each work and then sleep."""
    trace = scene("a", end=1000 * len(sleeps))
    for number, sleep in enumerate(sleeps):
        start, cpu = 1000 * number, trace.cpu(0)
        cpu.mark(start, "x")
        if sleep:
            block(cpu, start + work, NANOSLEEP)
            resume(timer_wakes(cpu, start + work + sleep, 10), start + work + sleep, 10)
        cpu.mark(start + work + sleep, "/x")
    return trace


def test_the_slowest_is_contrasted_with_the_median(ask, tmp_path):
    report = ask(rounds([10, 20, 700, 0, 30]), "--mark", "x")
    assert (report["intervals"], report["start_ns"], report["duration_ns"]) == (5, 2000, 800)
    assert causes(report["median"]) == {("a", "running"): 100, ("a", "sleep"): 20}
    rows = [(row["kind"], row["slowest_ns"], row["median_ns"]) for row in report["contrast"]]
    assert rows == [("sleep", 700, 20), ("running", 100, 100)] and report["blamed"] == 0
    text = run("kutrace", "why", tmp_path / "t", "--mark", "x").stdout.decode()
    assert "Slowest of 5" in text and "Why: a (10) slept" in text


def test_intervals_that_are_alike_and_at_work_blame_nothing(ask, tmp_path):
    assert ask(rounds([1, 5, 2]), "--mark", "x")["blamed"] is None
    assert b"Nothing held it up" in run("kutrace", "why", tmp_path / "t", "--mark", "x").stdout


def test_selectors_of_time_choose_among_intervals(ask):
    trace = rounds([10, 20, 700, 0, 30])
    assert ask(trace, "--mark", "x", "--at", "1050ns")["start_ns"] == 1000
    assert ask(trace, "--mark", "x", "--from", "3000ns")["start_ns"] == 4000
    report = ask(trace, "--tid", 10, "--from", "2050ns", "--to", "2500ns")
    assert causes(report) == {("a", "sleep"): 400, ("a", "running"): 50}


def test_marks_with_no_ends_are_steps(ask):
    trace = scene("a")
    trace.cpu(0).mark(100, "step").mark(200, "step").mark(700, "step")
    report = ask(trace, "--mark", "step")
    assert (report["intervals"], report["start_ns"], report["duration_ns"]) == (2, 200, 500)


def test_an_end_from_before_the_window_does_not_close_another_thread_s_interval(ask):
    trace = scene("a", "b")
    trace.cpu(0).mark(100, "x").mark(400, "/x").mark(450, "x")
    trace.cpu(1).mark(200, "/x")
    report = ask(trace, "--mark", "x")
    assert (report["intervals"], report["thread"], report["duration_ns"]) == (1, "a", 300)
    assert "a slower one, of 550 ns or more, has no end" in report["trace"]["notes"][0]
    unfinished = ask(trace, "--mark", "x", "--at", "900ns")
    assert (unfinished["duration_ns"], unfinished["whole"]) == (550, False)


def test_a_wait_that_never_ends_says_so(ask):
    trace = scene("a")
    block(trace.cpu(0), 100, FUTEX)
    assert "not woken before the trace ended" in ask(trace, "-t", 10)["causes"][0]["sentence"]


def test_lost_events_on_the_path_are_unknown_time(ask):
    trace = scene("a", "b")
    block(trace.cpu(0).mark(100, "x"), 150, READ, awaits=tg.PIPE)
    resume(trace.cpu(0), 700, 10).mark(750, "/x")
    trace.missing.add(1)
    report = ask(trace, "--mark", "x", status=None)
    assert causes(report) == {("a", "unknown"): 550, ("a", "running"): 100}
    assert "events are missing" in report["causes"][0]["sentence"]


def test_a_snapshot_is_asked_about_its_trigger(ask):
    trace = rounds([10, 700])
    trace.trigger = (1000, 1800, 10, "x took long")
    assert causes(ask(trace)) == {("a", "sleep"): 700, ("a", "running"): 100}


def test_a_pipe_can_be_read(tmp_path):
    done = run("kutrace", "why", "-", "--mark", "x", "--json", input=rounds([10]).encode())
    assert json.loads(done.stdout)["duration_ns"] == 110


def test_a_question_with_no_answer_lists_what_is_there(refusal):
    assert "--mark 'x'  (2)" in refusal(rounds([1, 2]), "--mark", "y")
    assert "--mark 'x'  (2)" in refusal(rounds([1, 2]))
    assert "--request 'get'" in refusal(queued_request(), "--request", "8")
    assert "no marks and no requests" in refusal(scene("a"), "--mark", "y")
    assert "102 ns from 0.000001s" in refusal(rounds([1, 2]), "--mark", "x", "--from", "1500ns")
    message = refusal(scene("left", "right", pid=10), "--pid", 10)
    assert "--tid" in message and "left" in message and "right" in message


def test_a_class_that_was_off_is_named(ask, refusal):
    trace = scene("a")
    trace.classes_off = tg.MARKS | tg.INTERRUPTS
    assert "marks" in refusal(trace, "--mark", "x")
    assert any("were off (interrupts)" in note for note in ask(trace, "-t", 10)["trace"]["notes"])


def polls_in_vain(between=lambda cpu, time: None, pause=10):
    """A client polls twice until it times out, and then for the answer of a server, which had
    to wait for a third thread."""
    trace = scene("client", "server", "store", "other")
    client, server, store, other = map(trace.cpu, range(4))
    block(server, 50, READ, awaits=tg.PIPE)
    block(other, 50, FUTEX)
    block(client.mark(100, "x"), 100, EPOLL_WAIT)
    resume(timer_wakes(client, 200, 10), 200, 10)
    between(client, 205)
    block(client, 200 + pause, EPOLL_WAIT)
    block(resume(timer_wakes(client, 500, 10), 500, 10), 510, EPOLL_WAIT)
    store.wakeup(600, 11)
    resume(server, 601, 11).wakeup(700, 10)
    resume(client, 701, 10).mark(701, "/x")
    return trace


def test_polls_that_time_out_and_try_again_wait_for_what_ends_the_last(ask):
    assert causes(ask(polls_in_vain(), "--mark", "x")) == {
        ("store", "running"): 480,
        ("server", "running"): 99,
        ("server", "runnable"): 1,
        ("client", "running"): 20,
        ("client", "runnable"): 1,
    }


@pytest.mark.parametrize(
    "how",
    [
        {"between": lambda cpu, time: cpu.call(time, WRITE).ret(time + 1)},
        {"between": lambda cpu, time: cpu.wakeup(time, 13)},
        {"pause": 150},
    ],
    ids=["writes", "wakes", "works"],
)
def test_a_timeout_is_a_sleep_if_the_thread_then_does_something_new(ask, how):
    assert causes(ask(polls_in_vain(**how), "--mark", "x"))["client", "sleep"] == 100


def crowded(*crowds):
    """Intervals "x" that work for 150 ns, and then wait 100 ns for each of a crowd."""
    trace = scene("a", end=1000 * len(crowds))
    for number in range(max(crowds)):
        trace.thread(20 + number, f"hog{number}", state=tg.RUNNABLE)
    for number, crowd in enumerate(crowds):
        start, cpu = 1000 * number, trace.cpu(0)
        work = 300 if crowd and len(crowds) > 1 else 150
        cpu.mark(start, "x")
        for turn in range(crowd):
            switch(cpu, start + work + 100 * turn, 20 + turn)
        end = start + work + 100 * crowd
        (switch(cpu, end, 10) if crowd else cpu).mark(end, "/x")
    return trace


@pytest.mark.parametrize("crowds", [(6,), (0, 6, 0)])
def test_a_crowd_is_blamed_though_each_of_it_takes_less_than_the_work(ask, tmp_path, crowds):
    report = ask(crowded(*crowds), "--mark", "x")
    assert report["causes"][0]["kind"] == "running"
    assert report["causes"][report["blamed"]]["kind"] == "runnable"
    text = run("kutrace", "why", tmp_path / "t", "--mark", "x").stdout.decode()
    assert "That took 100 ns, and 5 more of its kind took 500 ns." in text


def test_the_usual_work_of_another_thread_is_named_but_not_blamed(ask, tmp_path):
    trace = scene("a", "b", end=300_000)
    for start in (0, 100_000, 200_000):
        block(trace.cpu(0).mark(start, "x"), start, FUTEX)
        # No one place has most of its time, and yet one thread waits for all of it.
        trace.cpu(1).call(start, READ).ret(start + 30_000).call(start + 30_000, WRITE)
        trace.cpu(1).ret(start + 60_000).wakeup(start + 90_000, 10)
        resume(trace.cpu(0), start + 90_000, 10).mark(start + 90_000, "/x")
    assert ask(trace, "--mark", "x")["blamed"] is None
    text = run("kutrace", "why", tmp_path / "t", "--mark", "x").stdout.decode()
    assert "The largest part: b (11) ran, while a (10) waited for it in futex.\n" in text


def test_a_mark_with_no_partner_runs_as_far_as_the_trace(ask):
    trace = scene("hangs", "began early")
    block(trace.cpu(0).mark(100, "x"), 150, FUTEX)
    trace.cpu(1).mark(400, "/y")
    report = ask(trace, "--mark", "x")
    assert causes(report) == {("hangs", "futex"): 850, ("hangs", "running"): 50}
    assert not report["whole"] and "no partner" in report["trace"]["notes"][0]
    assert causes(ask(trace, "--mark", "y")) == {("began early", "running"): 400}


def test_the_time_after_a_thread_s_death_is_not_taken_for_lost_events(ask):
    trace = scene("a")
    cpu = trace.cpu(0).mark(10, "x").mark(20, "/x").mark(100, "x").task(300, tg.EXIT, 10, "a")
    switch(cpu, 300, 0, dead=True)
    report = ask(trace, "--mark", "x", "--at", "500ns")
    assert causes(report) == {(None, "unknown"): 700, ("a", "running"): 200}


@pytest.mark.parametrize(
    "call, cause", [(FUTEX, ("a", "futex")), (SIGSUSPEND, ("timeout", "running"))]
)
def test_a_signal_leads_to_its_sender_only_if_it_was_awaited(ask, call, cause):
    trace = scene("a", "timeout")
    block(trace.cpu(0).mark(100, "x"), 100, call)
    trace.cpu(1).call(700, KILL).wakeup(700, 10)
    resume(trace.cpu(0), 701, 10).mark(701, "/x")
    assert causes(ask(trace, "--mark", "x")) == {cause: 600, ("a", "runnable"): 1}


def test_a_request_is_followed_however_often_it_changes_hands(ask):
    hops = 20_000
    trace = scene("even", "odd", end=100 * hops + 200)
    trace.cpu(0).request(100, tg.BEGIN, 7, "ball")
    for hop in range(1, hops):
        time = 100 + 100 * hop
        trace.cpu(1 - hop % 2).request(time - 10, tg.ENQUEUE, 7, "net")
        trace.cpu(hop % 2).request(time, tg.DEQUEUE, 7, "net")
    trace.cpu(1).request(100 * hops + 90, tg.END_REQUEST, 7)
    assert causes(ask(trace, "--request", 7)) == {
        ("odd", "running"): 50 * hops,
        ("even", "running"): 50 * hops - 10,
    }
