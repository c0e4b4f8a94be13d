"""How `kutrace stragglers` and `kutrace html` grow with a generated job."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from harness import Target, print_table

from jobgen import Job, columns, rows
from tools import BUILD

HOSTS = [32, 128, 512]
RANKS_PER_HOST = 8
STEPS = 40
CALLS = 10  # in each of a step's two phases
LATE_RANK = 21
ROUNDS = 2
MIB = 1 << 20
MOST_GROWTH = 1.5
MOST_MIB = 1024


class Cost(NamedTuple):
    cpu_s: float
    peak_mib: float
    output: bytes


def run_once(*words: str | Path) -> Cost:
    """A child of ours would count our own memory in its peak."""
    command = ["/usr/bin/time", "-f", "%M", BUILD / "bin/kutrace", *words]
    before = os.times()
    done = subprocess.run([str(word) for word in command], capture_output=True, check=True)
    after = os.times()
    cpu_s = after.children_user + after.children_system
    cpu_s -= before.children_user + before.children_system
    return Cost(cpu_s, int(done.stderr.split()[-1]) / 1024, done.stdout)


def best(*words: str | Path) -> Cost:
    return min(run_once(*words) for _ in range(ROUNDS))


def measure(hosts: int, steps: int = STEPS, calls: int = CALLS) -> list[float]:
    ranks = hosts * RANKS_PER_HOST
    phases = [rows(ranks, RANKS_PER_HOST), columns(ranks, RANKS_PER_HOST)]
    job = Job(hosts, RANKS_PER_HOST, steps, phases, queued=True, calls=calls)
    job.delay(LATE_RANK, range(3, steps, 10), 5_000_000)
    with tempfile.TemporaryDirectory() as scratch:
        folder, page = Path(scratch, "job"), Path(scratch, "job.html")
        truth = job.write(folder)
        report, html = best("stragglers", folder, "--json"), best("html", folder)
        first = json.loads(report.output)["ranks"][0]
        if first["rank"] != LATE_RANK:
            raise SystemExit(f"of {hosts} hosts, rank {first['rank']} came before the planted one")
        input_mib = sum(path.stat().st_size for path in truth.paths) / MIB
        return [input_mib, *report[:2], *html[:2], page.stat().st_size / MIB]


def run() -> list[Target]:
    table = {f"{hosts} hosts": measure(hosts) for hosts in HOSTS}
    small, large = table[f"{HOSTS[0]} hosts"], table[f"{HOSTS[-1]} hosts"]
    table[f"{HOSTS[0]} hosts, 100 times the calls"] = measure(HOSTS[0], calls=100 * CALLS)
    table[f"{HOSTS[0]} hosts, 8 times the steps"] = measure(HOSTS[0], steps=8 * STEPS)
    print_table(
        f"Jobs of {RANKS_PER_HOST} ranks a host and {STEPS} steps, with two collectives in each",
        ["input MiB", "report CPU s", "report MiB", "html CPU s", "html MiB", "page MiB"],
        table,
        decimals=2,
    )
    growth = large[1] / small[1] * HOSTS[0] / HOSTS[-1]
    return [
        Target(f"stragglers: time a host, {HOSTS[-1]} over {HOSTS[0]}", growth, MOST_GROWTH),
        Target(f"stragglers: MiB for {HOSTS[-1]} hosts", large[2], MOST_MIB),
        Target(f"html: MiB for {HOSTS[-1]} hosts", large[4], MOST_MIB),
    ]
