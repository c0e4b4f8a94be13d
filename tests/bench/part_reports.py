"""What the reports cost beside `kutrace summary`, on a recording of Redis, pipelines and files."""

import resource
import subprocess

from harness import Target, print_table
from part_viewer import record

from tools import BUILD, summary

ROUNDS = 5
MOST_TIMES_SUMMARY = 3


def cpu_ms(words: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([f"{BUILD}/bin/kutrace", *words], stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def measure(trace: str, server: int) -> dict[str, float]:
    """The commands take turns, and each one's best run counts."""
    commands = {
        "summary": ["summary"],
        "why --mark": ["why", "--mark", "batch"],
        "why -t": ["why", "-t", str(server)],
        "offcpu": ["offcpu"],
        "offcpu -p --folded": ["offcpu", "-p", str(server), "--folded"],
        "profile": ["profile"],
        "latency": ["latency"],
        "diff, of two such": ["diff", trace],
    }
    rounds = [[cpu_ms([*words, trace]) for words in commands.values()] for _ in range(ROUNDS)]
    return dict(zip(commands, map(min, zip(*rounds, strict=True)), strict=True))


def run() -> list[Target]:
    trace = record()
    report = summary(trace)
    server = next(t["pid"] for t in report["threads"] if t["name"] == "redis-server")
    times = measure(str(trace), server)
    ratios = {name: ms / times["summary"] for name, ms in times.items()}
    print_table(
        f"Reading {report['events']:,} events with {report['switches']:,} context switches",
        ["CPU ms", "x summary"],
        {name: [times[name], ratios[name]] for name in times},
    )
    return [
        Target(f"{name}: times as long as summary", ratio, MOST_TIMES_SUMMARY)
        for name, ratio in ratios.items()
        if name.startswith(("why", "offcpu"))
    ]
