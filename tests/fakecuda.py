"""Runs scripts on the fake CUDA driver, and compares their traces with its log of the truth."""

import json
import os
import signal
import subprocess
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tools import BUILD, run

FAKE = BUILD / "tests/fake-cuda"
SHIM = BUILD / "lib/libkutrace_cuda.so"
TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
US, MS = 1_000, 1_000_000

PRELOADED = {"LD_PRELOAD": SHIM}
INJECTED = {"CUDA_INJECTION64_PATH": SHIM, "KUTRACE_CUPTI": FAKE / "libcupti.so.13"}
MODES = {
    "bare": {},
    "markers": PRELOADED | {"KUTRACE_GPU_BUDGET": 0},
    "budget": PRELOADED,
    "events": PRELOADED | {"KUTRACE_GPU_BUDGET": 100},
    "cupti": INJECTED,
    "both": PRELOADED | INJECTED,
}
TIMING_MODES = ["events", "cupti"]


@dataclass
class Work:
    """What the fake driver did. Times are of CLOCK_MONOTONIC_RAW."""

    kind: str
    tid: int
    device: int
    stream: int
    graph: int
    enter_ns: int
    start_ns: int
    end_ns: int
    name: str

    @classmethod
    def parse(cls, line):
        kind, *numbers, name = line.split(b" ", 8)
        return cls(kind.decode(), *map(int, numbers), name.decode(errors="replace"))


def gpu_report(trace, *options, status=0):
    done = run("kutrace", "gpu", "--json", "--all", "--runs", *options, trace, status=status)
    return json.loads(done.stdout)


def counts(report, section="kernels"):
    return {work["name"]: work["count"] for work in report[section]}


def losses(report):
    return {cause: count for cause, count in report["losses"].items() if count}


def read_truth(folder):
    logs = sorted(folder.glob("*.work"))
    return [Work.parse(line) for log in logs for line in log.read_bytes().splitlines()]


def pair_with_truth(report, truth):
    """Each run, with the work that it stands for: a list, which is longer only for a group.

    A run is known by its launch: the first that its thread made after entering the call.
    """
    origin, streams, places = report["start_raw_ns"], defaultdict(list), []
    for work in sorted((w for w in truth if not w.graph), key=lambda w: w.enter_ns):
        places.append((work, streams[work.stream], len(streams[work.stream])))
        streams[work.stream].append(work)
    waiting = defaultdict(list)
    for place in reversed(places):
        waiting[place[0].tid].append(place)
    for entry in sorted(report["runs"], key=lambda entry: entry["enter_ns"]):
        own = waiting[entry["tid"]]
        while own[-1][0].enter_ns < origin + entry["enter_ns"]:
            own.pop()
        work, stream, index = own[-1]
        assert work.enter_ns <= origin + entry["return_ns"], (entry, work)
        yield entry, stream[index : index + entry["launches"]]


def assert_within_bounds(report, truth, slack=0):
    """A time with no stated bound comes from the fake CUPTI, which is exact."""
    origin = report["start_raw_ns"]
    assert report["runs"] and report["violations"] == 0
    for entry, works in pair_with_truth(report, truth):
        start_miss = abs(origin + entry["start_ns"] - works[0].start_ns)
        end_miss = abs(origin + entry["end_ns"] - max(work.end_ns for work in works))
        assert start_miss <= (entry["start_error_ns"] or 0) + slack, (entry, works[0], origin)
        assert end_miss <= (entry["end_error_ns"] or 0) + slack, (entry, works[-1], origin)


class Trial:
    """One run of a program, in a folder of its own."""

    def __init__(self, folder, command, mode, driver=FAKE, **settings):
        self.folder = folder
        folder.mkdir()
        environment = {"PATH": os.environ["PATH"], "LD_LIBRARY_PATH": driver}
        environment |= {"FAKE_CUDA_TRUTH": folder, "KUTRACE_GPU_DIR": folder}
        environment |= MODES[mode] | settings
        self.process = subprocess.Popen(
            command,
            cwd=folder,
            env={name: str(value) for name, value in environment.items() if value is not None},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
        )

    def kill(self):
        """Ends the program and its children, unless it has been waited for."""
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def finish(self):
        try:
            self.out, self.err = self.process.communicate(timeout=120)
        finally:
            self.kill()
        self.status = self.process.returncode
        return self

    @cached_property
    def trace(self):
        traces = list(self.folder.glob("gpu-*.trace"))
        assert traces, self.err
        if len(traces) == 1:
            return traces[0]
        run("kutrace", "merge", "-o", self.folder / "merged.trace", *traces)
        return self.folder / "merged.trace"

    @cached_property
    def report(self):
        return gpu_report(self.trace)

    @cached_property
    def truth(self):
        return read_truth(self.folder)

    @cached_property
    def driver_calls(self):
        (log,) = self.folder.glob("*.calls")
        rows = map(str.split, log.read_text().splitlines())
        return defaultdict(int, {name: int(count) for name, count in rows})


def finish_all(trials):
    """For programs that mostly sleep, and so can do that side by side."""
    for trial in trials:
        assert trial.finish().status == 0, trial.err
    return trials


class Cuda:
    """Runs scripts of tests/fake-cuda/programs/script.c. Capitals are environment variables."""

    def __init__(self, folder):
        self.folder, self.trials = folder, []

    def start(self, script, mode="events", route="resolver", prefix=(), **settings):
        """A list in place of the script is a command."""
        folder, command = self.folder / str(len(self.trials)), script
        if not isinstance(script, list):
            path = folder.with_suffix(".script")
            path.write_bytes(script if isinstance(script, bytes) else script.encode())
            program = "cuda_script_linked" if route.startswith("linked") else "cuda_script"
            command = [*prefix, FAKE / program, route, path]
        self.trials.append(Trial(folder, command, mode, **settings))
        return self.trials[-1]

    def __call__(self, script, mode="events", status=0, **options):
        trial = self.start(script, mode, **options).finish()
        assert trial.status == status, trial.err
        return trial

    def unchanged(self, script, mode="events", **options):
        """Runs with the shim, which must leave the program's output and status as they are."""
        bare = self.start(script, "bare", **options).finish()
        assert bare.out, bare.err
        traced = self(script, mode, bare.status, **options)
        assert traced.out == bare.out, traced.err
        return traced
