"""A real server under its own benchmark."""

import re

from fakecuda import counts, gpu_report
from tools import TOP, threads_named

REQUESTS = 3000


def test_redis_is_traced_whole(guest):
    stats = guest(f"'{TOP}/tests/demo/workload' t {REQUESTS}; cat /tmp/redis-stats")
    report = guest.summary()
    assert report["lost"] == 0 and report["marks"] == 4 and report["notes"] == []
    assert (guest.folder / "t.html").stat().st_size > 100_000

    clients = threads_named(report, "redis-benchmark")
    # Each run also asks for the server's configuration.
    assert [client["syscalls"]["sendto"] for client in clients] == [REQUESTS + 1] * 2
    # Redis counts one write before the trace and one read on either side of it.
    server = threads_named(report, "redis-server")[0]["syscalls"]
    replies = int(re.search(r"total_writes_processed:(\d+)", stats)[1])
    assert 2 * REQUESTS < replies <= server["write"] <= replies + 20

    gpu = gpu_report(guest.folder / "t.trace", "--gaps", 100)
    assert [device["model"] for device in gpu["devices"]] == ["Simulated GPU"]
    assert len(gpu["streams"]) == 3 and sum(counts(gpu).values()) == 8 * 22
    assert any(cause["by"] == "logrotate" for gap in gpu["gaps"] for cause in gap["causes"])
