"""The selectors that the reports share, on generated traces."""

import os

import pytest

import gpugen
import tracegen as tg
from reports import refusal, report, row_named, text
from tools import run
from tracegen import Trace

SECOND = 10**9
DOCKER, CRIO, OTHER = "ab12" + "0" * 60, "ab34" + "1" * 60, "c" * 64


def turn(cpu, time, tid, **how):
    return cpu.schedule(time, time, time, tid, **how)


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """Ten seconds of a host with two containers. Every thread but "asleep" runs for a moment."""
    trace = Trace(cpus=1, end=10 * SECOND)
    trace.cgroup(1, "/")
    trace.cgroup(2, f"/system.slice/docker-{DOCKER}.scope")
    trace.cgroup(3, f"/kubepods.slice/pod1.slice/crio-{CRIO}.scope/container")
    trace.cgroup(4, "/system.slice/web.service")
    trace.cgroup(5, "/system.slice/web.service/workers")
    trace.cgroup(6, "/user.slice/web.service")
    threads = [
        (1, "init", {}),
        (2, "kthreadd", {"kthread": True}),
        (30, "web", {"cgroup": 4, "rank": 1}),
        (31, "web-worker", {"pid": 30, "cgroup": 5, "rank": 1}),
        (40, "a-very-long-nam", {"cgroup": 6}),
        (500, "db", {"ns": (1, 1, 7), "cgroup": 2}),
        (501, "db-flush", {"pid": 500, "ns": (5, 1, 7), "cgroup": 2}),
        (502, "backup", {"ns": (2, 2, 7), "cgroup": 2}),
        (503, "cron", {"ns": (30, 30, 7), "cgroup": 2}),
        (600, "cache", {"ns": (1, 1, 8), "cgroup": 3}),
        (601, "probe", {"ns": (9, 9, 8), "cgroup": 3}),
    ]
    cpu = trace.cpu(0)
    for number, (tid, name, identity) in enumerate(threads, 1):
        trace.thread(tid, name, **identity)
        turn(cpu.wakeup(1000 * number, tid), 1000 * number, tid)
        turn(cpu, 1000 * number + 500, 0, blocked=True)
    trace.thread(9, "asleep")
    for time, name in ((SECOND, "first"), (5 * SECOND, "second")):
        turn(cpu.task(time, tg.BIRTH, 77, name).wakeup(time, 77), time + 100, 77)
        turn(cpu, time + SECOND, 0, dead=True)
    return trace.write(tmp_path_factory.mktemp("selectors") / "host.trace")


def chosen(trace, *selectors):
    return {thread["name"] for thread in report("offcpu", trace, *selectors)["threads"]}


@pytest.mark.parametrize(
    "selectors, names",
    [
        ("-p 500", "db db-flush"),
        ("--pid 500,600 -p 40", "db db-flush cache a-very-long-nam"),
        ("-t 501", "db-flush"),
        ("-t 5", "db-flush"),
        ("-p host:1", "init"),
        ("-p 1 --container ab12", "db db-flush"),
        ("-p 1 --name cache", "cache"),
        ("-p 1 -t 5", "db-flush"),
        ("-p 77 --to 3s", "first"),
        ("-t 77 --from 4s", "second"),
        ("--name web", "web"),
        ("--name web* --name db", "web web-worker db"),
        ("--name a-very-long-name-indeed", "a-very-long-nam"),
        ("--cgroup /system.slice/web.service", "web web-worker"),
        ("--cgroup /sys/fs/cgroup/system.slice/web.service/", "web web-worker"),
        ("--cgroup workers", "web-worker"),
        ("--cgroup user.slice/web.service", "a-very-long-nam"),
        ("--container AB34", "cache probe"),
        (f"--container cri-o://{CRIO}", "cache probe"),
        ("--rank 1", "web web-worker"),
    ],
)
def test_what_is_selected(host, selectors, names):
    assert chosen(host, *selectors.split()) == set(names.split())
    assert not run("kutrace", "offcpu", host, *selectors.split()).stderr


def test_ids_may_come_as_pgrep_prints_them(host):
    assert chosen(host, "-p", "502\n600") == {"backup", "cache"}


@pytest.mark.parametrize(
    "pid, meant, other", [(2, "backup", "kthreadd"), (9, "probe", "asleep"), (30, "web", "cron")]
)
def test_an_id_that_the_host_and_a_container_share(host, pid, meant, other):
    assert meant in chosen(host, "-p", pid) and other not in chosen(host, "-p", pid)
    said = run("kutrace", "offcpu", host, "-p", pid).stderr.decode()
    assert f"taken to mean {meant} (" in said and f"  {other} (" in said


@pytest.mark.parametrize(
    "selectors, words",
    [
        ("-p 1", ["several", "db (500)", "cache (600)", "init (1)", DOCKER[:12], "--container"]),
        ("-p 77", ["several", "first (77)", "until 2.000000s", "from 5.000000s", "--from"]),
        ("-t 77", ["several threads", "second (77)"]),
        ("-p 500,999", ["--pid 999 matches nothing", "db (500), 2 threads, pid 1 in its"]),
        ("-p 501", ["matches nothing", "db (500)"]),
        ("-p host:5", ["host:5 matches nothing"]),
        ("-t 999", ["db-flush (501), of process 500, tid 5 in its"]),
        ("--name nobody", ["web-worker (31)"]),
        ("--container ab", ["2 containers", DOCKER, CRIO]),
        ("--container ff", ["matches nothing", DOCKER, CRIO]),
        ("--cgroup web.service", ["2 cgroups", "/user.slice/web.service"]),
        ("--cgroup /web.service", ["matches nothing", "/system.slice/web.service/workers"]),
        ("--cgroup /system", ["matches nothing"]),
        ("--rank 0", ["web (30)", "rank 1"]),
        ("--name web -p 500", ["at once", "web (30)", "db (500)"]),
        ("--name first --from 3s", ["in that time", "until 2.000000s"]),
        ("--from 11s", ["none of the trace", "10.00 s"]),
        ("--from 2s --to 1s", ["not before"]),
        ("--at 2023-11-14T23:00Z", ["not in the trace", "2023-11-1"]),
        ("--around 1s", ["--at"]),
    ],
)
@pytest.mark.parametrize("command", ["offcpu", "why"])
def test_a_selector_that_misses_lists_what_is_there(host, command, selectors, words):
    said = refusal(command, host, *selectors.split())
    assert all(word in said for word in words), said


@pytest.mark.parametrize(
    "selectors, from_s, to_s",
    [
        ("--from 2s", 2, 10),
        ("--from -3s --to -1s", 7, 9),
        ("--to 1h", 0, 10),
        ("--from 22:13:21Z --to 2023-11-14T23:13:24+01:00", 1, 4),
        ("--at 17:13:25", 4, 6),
        ("--at 22:13:20.5Z --around 2500ms", 0, 3),
    ],
)
def test_time(host, selectors, from_s, to_s):
    found = report(
        "offcpu", host, "-t", "host:9", *selectors.split(), env=os.environ | {"TZ": "EST5"}
    )
    assert found["selection"] == {"from_ns": from_s * SECOND, "to_ns": to_s * SECOND, "threads": 1}
    assert found["blocked_ns"] == (to_s - from_s) * SECOND


def test_the_heading_says_what_was_selected(host):
    heading = "Selected: 2 threads of db (500), 8.00 s from 2.000000s on"
    assert heading in text("offcpu", host, "-p", 500, "--from", "2s")


def test_a_pipe_is_selected_from_like_a_file(host):
    assert report("offcpu", "-", "-p", 500, input=host.read_bytes()) == report(
        "offcpu", host, "-p", 500
    )


@pytest.mark.parametrize(
    "path, is_container",
    [
        (f"/docker/{OTHER}", True),
        (f"/kubepods/burstable/pod0a1b2c3d-1111-2222-3333-444455556666/{OTHER}", True),
        (f"/kubepods.slice/kubepods-pod1.slice/cri-containerd-{OTHER}.scope", True),
        (f"/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:{OTHER}", True),
        (f"/user.slice/user@1000.service/user.slice/libpod-{OTHER}.scope/container", True),
        (f"/libpod_parent/libpod-{OTHER}", True),
        (f"/docker/{OTHER}/docker/{DOCKER}", True),
        (f"/machine.slice/libpod-conmon-{OTHER}.scope", False),
        (f"/kubepods.slice/crio-conmon-{OTHER}.scope", False),
        ("/kubepods/pod0a1b2c3d-1111-2222-3333-cccccccccccc", False),
    ],
)
def test_the_runtimes_cgroups(path, is_container):
    trace = Trace(cpus=1, end=1000)
    trace.cgroup(2, path)
    trace.thread(7, "inside", cgroup=2)
    selector = ["--container", "cccc"]
    run("kutrace", "offcpu", "-", *selector, input=trace.encode(), status=int(not is_container))


@pytest.mark.parametrize("with_kernel", [False, True])
@pytest.mark.parametrize("selector", ["--rank 1", "-p 101", "-t 101", "--name second"])
def test_the_gpu_s_processes(tmp_path, with_kernel, selector):
    kernel, processes = Trace(cpus=1, end=1000), []
    for rank, name in enumerate(["first", "second"]):
        kernel.thread(100 + rank, name)
        processes.append(gpugen.Process(pid=100 + rank, name=name, rank=rank))
        processes[-1].kernel("gemm", 10, 20, 30, 130 + 100 * rank)
    path = gpugen.write(tmp_path / "t.trace", processes, kernel=kernel if with_kernel else None)
    gemm = row_named(report("latency", path, *selector.split())["gpu_work"], "gemm")
    assert (gemm["count"], gemm["total_ns"]) == (1, 200)
    assert "second (101), 1 thread, rank 1" in refusal("latency", path, "--rank", 2)
    if with_kernel:
        assert chosen(path, *selector.split()) == {"second"}
