"""Open MPI across two guests that are linked only to each other, with their clocks apart."""

import json
import socket
import subprocess

import pytest

from tools import BUILD, TOP, run

AHEAD_SECONDS = {1: 0, 2: 40}
PLANTED_STEPS = {8, 9, 10}


def boot(host, link, driver, folder):
    command = [TOP / "tests/vm/run", "--share", folder, "--timeout", "1500", "--memory", "1024"]
    command += ["--netdev", f"socket,id=link,fd={link.fileno()}"]
    command += ["--device", f"e1000,netdev=link,mac=52:54:00:00:00:0{host},romfile="]
    command += ["--", TOP / "tests/mpi/two-hosts", driver, str(host), str(AHEAD_SECONDS[host])]
    with link, (folder / f"host{host}.log").open("w") as log:
        return subprocess.Popen(command, pass_fds=[link.fileno()], stdout=log, stderr=log)


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    folder, built = tmp_path_factory.mktemp("jobs"), BUILD / "guest/6.12-e1000"
    tree = subprocess.check_output([TOP / "tests/vm/build-kernel", "6.12"], text=True).strip()
    subprocess.run([TOP / "tests/mpi/build-e1000", tree, built], check=True)
    links = zip(AHEAD_SECONDS, socket.socketpair(), strict=True)
    guests = [boot(host, link, built / "e1000.ko", folder) for host, link in links]
    statuses = [guest.wait() for guest in guests]
    assert statuses == [0, 0], [log.read_text() for log in folder.glob("*.log")]
    return folder


def stragglers(folder):
    return json.loads(run("kutrace", "stragglers", folder, "--json").stdout)


@pytest.mark.parametrize("fault", ["hog", "hoard", "hang"])
def test_each_host_has_one_whole_file(jobs, fault):
    traces = sorted((jobs / fault).iterdir())
    assert [trace.name for trace in traces] == ["host1.trace", "host2.trace"]
    for trace in traces:
        run("kutrace", "check", trace)


@pytest.mark.parametrize(
    "fault, rank, host, kind, by",
    [("hog", 3, "host2", "runnable", "hog"), ("hoard", 1, "host1", "reclaim", None)],
)
def test_the_planted_rank_and_its_cause_come_first(jobs, fault, rank, host, kind, by):
    report = stragglers(jobs / fault)
    first = report["ranks"][0]
    assert (first["rank"], first["host"], first["straggler"]) == (rank, host, True)
    assert (first["causes"][0]["kind"], first["causes"][0]["by"]) == (kind, by)
    assert {s["step"] for s in report["steps"] if s["straggler"] == rank} & PLANTED_STEPS
    # The host's own noise adds to any rank's cost.
    planted_ns = sum(map(int, (jobs / f"{fault}.truth").read_text().split()))
    assert 0.7 * planted_ns < first["cost_ns"] < 1.5 * planted_ns
    assert not report["hangs"] and not report["problems"]


def ahead_seconds(jobs, host):
    """The least and the most that a guest's clock is ahead of this machine's."""
    outside = (jobs / f"clock{host}").stat().st_mtime
    return [float(time) - outside for time in (jobs / f"clock{host}.truth").read_text().split()]


def test_the_clocks_are_found_apart(jobs):
    one, two = sorted(stragglers(jobs / "hog")["hosts"], key=lambda host: host["host"])
    (least_1, most_1), (least_2, most_2) = (ahead_seconds(jobs, host) for host in AHEAD_SECONDS)
    assert least_2 - most_1 > 1
    found = (two["offset_ns"] - one["offset_ns"]) / 1e9
    assert least_2 - most_1 - 0.5 < found < most_2 - least_1 + 0.5
    assert max(one["error_ns"], two["error_ns"]) < 0.5e9


def test_the_rank_that_never_arrived_is_named_after_mpirun_killed_the_job(jobs):
    assert [hang["rank"] for hang in stragglers(jobs / "hang")["hangs"]] == [2]
