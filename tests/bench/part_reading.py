"""Reading a trace, beside `trace-cmd report` on ftrace's recording of the same workload."""

import math
import os
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness import Target, count_instructions, print_table
from part_viewer import EVENTS, record

import periodic
from tools import BUILD, summary

PATIENCE_S = 15
KUTRACE = f"{BUILD}/bin/kutrace"


def seconds(script: str, cores: int) -> float:
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    command = ["taskset", "-c", cpus, "bash", "-o", "pipefail", "-c", script]
    start = time.monotonic()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.monotonic() - start


def median_seconds(*runs: tuple[str, int]) -> list[float]:
    """The runs take turns for PATIENCE_S, so that a shared host's moods hit them alike."""
    rounds, deadline = [], time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        rounds.append([seconds(*run) for run in runs])
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def peak_mib(*command: str) -> float:
    timed = ["/usr/bin/time", "-f", "%M", *command]
    return int(subprocess.run(timed, capture_output=True, check=True).stderr.split()[-1]) / 1024


def count_ftrace_events(path: Path) -> int:
    script = f"trace-cmd report -i {shlex.quote(str(path))} | wc -l"
    return int(subprocess.check_output(script, shell=True, stderr=subprocess.DEVNULL))


def scripts_for(trace: Path, page: Path) -> dict[str, str]:
    path = shlex.quote(str(trace))
    return {
        "summary": f"{KUTRACE} summary {path}",
        "html": f"{KUTRACE} html {path} -o {page}",
        "rawtoevent | eventtospan": f"{BUILD}/bin/rawtoevent {path} | {BUILD}/bin/eventtospan",
    }


def beside_ftrace(scratch: Path) -> list[Target]:
    trace, theirs = record(), record("ftrace")
    events = summary(trace)["events"]
    their_events = count_ftrace_events(theirs)
    their_s = seconds(f"trace-cmd report -i {shlex.quote(str(theirs))}", cores=2)
    rows = {"trace-cmd report": [their_events, math.nan, their_s, math.nan, 1]}
    for name, script in scripts_for(trace, scratch / "run.html").items():
        one, two = median_seconds((script, 1), (script, 2))
        rows[name] = [events, one, two, one / two, their_s / their_events / (two / events)]
    columns = ["events", "1 core, s", "2 cores, s", "2 over 1", "x trace-cmd"]
    print_table("One workload, recorded by us and by ftrace", columns, rows, decimals=3)

    per_event = count_instructions(KUTRACE, "summary", str(trace))[0] / events
    factors = {"summary": 50, "html": 10, "rawtoevent | eventtospan": 3}
    return [
        Target("summary: instructions per event", per_event, 100),
        *(
            Target(f"{name}: times as fast as trace-cmd", rows[name][4], least, is_floor=True)
            for name, least in factors.items()
        ),
        Target("summary: two cores against one", rows["summary"][3], 1.6, is_floor=True),
    ]


def at_ten_times_the_size(scratch: Path) -> list[Target]:
    period = periodic.period(cpus=8, epochs=16)
    short, long = scratch / "short.trace", scratch / "long.trace"
    copies = -(-EVENTS // summary(period.write(short))["events"])
    periodic.write_repeated(period, copies, short)
    periodic.write_repeated(period, 10 * copies, long)
    rows, targets = {}, []
    for name in ("summary", "html"):
        scripts = [scripts_for(path, scratch / "run.html")[name] for path in (short, long)]
        short_s, long_s = median_seconds(*((script, 2) for script in scripts))
        rows[name] = [short_s, long_s, peak_mib(*shlex.split(scripts[1]))]
        growth = long_s / short_s
        targets.append(Target(f"{name}: ten times the events, in times as long", growth, 11))
        targets.append(Target(f"{name}: MiB for those", rows[name][2], 256))
    title = f"{summary(short)['events']:,} generated events on 8 CPUs, and ten times as many"
    print_table(title, ["s", "ten times, s", "peak MiB"], rows, decimals=3)
    return targets


def run() -> list[Target]:
    with tempfile.TemporaryDirectory() as name:
        return beside_ftrace(Path(name)) + at_ten_times_the_size(Path(name))
