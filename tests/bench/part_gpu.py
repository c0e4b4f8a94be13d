"""The cost of the CUDA shim on the fake driver, beside a uprobe and beside timing every launch."""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import Target, count_in_guest, print_table

import tools
from fakecuda import FAKE, SHIM

RATES = {"fast": "90,000/s", "steady": "9,000/s"}
# Each with its title, and what it is counted from.
TRACERS = {
    "off": ("shim, no trace running", "none"),
    "markers": ("kernel's buffer, markers only", "kernel"),
    "events": ("kernel's buffer", "kernel"),
    "file_markers": ("own file, markers only", "none"),
    "file_events": ("own file", "none"),
    "uprobe": ("uprobe and uretprobe", "none"),
}
MEMORY_LAUNCHES = 10_000_000
MARKER_BYTES = 16

Figures = dict[tuple[str, str], dict[str, float]]


def check_trace(trace: Path, launches: float, is_timed: bool) -> None:
    report = json.loads(tools.run("kutrace", "gpu", "--json", trace).stdout)
    kernels = report["kernels"]
    if sum(kernel["count"] for kernel in kernels) != launches or report["losses"]["markers"]:
        sys.exit(f"{trace.name} lacks launches, so it measured the wrong thing")
    if any(bool(kernel["device_ns"]) != is_timed for kernel in kernels):
        sys.exit(f"{trace.name} has the wrong kind of times, so it measured the wrong thing")


def count_instructions() -> Figures:
    figures: Figures = defaultdict(dict)
    with tempfile.TemporaryDirectory() as folder:
        for case, tracer, key, value in count_in_guest(folder, "measure-gpu"):
            figures[case, tracer][key] = float(value)
        for (case, tracer), own in figures.items():
            if tracer == "uprobe" and own["hits"] != own["launches"]:
                sys.exit("the uprobe missed launches, so it measured the wrong thing")
            if tracer.endswith(("markers", "events", "unlimited")):
                trace = Path(folder, f"{case}-{tracer}.trace")
                check_trace(trace, own["launches"], is_timed=not tracer.endswith("markers"))
    return dict(figures)


def peak_memory_kib(has_shim: bool) -> list[float]:
    """After a tenth of the launches, and after all. This runs natively."""
    with tempfile.TemporaryDirectory() as folder:
        settings = {"LD_PRELOAD": str(SHIM), "KUTRACE_GPU_DIR": folder} if has_shim else {}
        output = subprocess.check_output(
            [tools.BUILD / "tests/launches", "memory", str(MEMORY_LAUNCHES)],
            env={"LD_LIBRARY_PATH": str(FAKE), **settings},
            text=True,
        )
        written = sum(path.stat().st_size for path in Path(folder).iterdir())
    if has_shim and written < MEMORY_LAUNCHES * MARKER_BYTES:
        sys.exit(f"the shim wrote only {written:,} bytes; set TMPDIR to a folder with 300 MB free")
    return [float(line.split()[1]) for line in output.splitlines()]


def run() -> list[Target]:
    figures = count_instructions()
    prices = {key: cost for key, cost in figures["driver", "none"].items() if key.startswith("cu")}

    def added(case: str, tracer: str) -> float:
        own, before = figures[case, tracer], figures[case, TRACERS[tracer][1]]
        in_driver = sum(own[function] * price for function, price in prices.items())
        return own["all"] - before["all"] - in_driver

    def timing_percent(tracer: str) -> float:
        untimed, timed = (figures["share", name]["thread"] for name in ("markers", tracer))
        return 100 * (timed - untimed) / timed

    rows = {title: [added(case, name) for case in RATES] for name, (title, _) in TRACERS.items()}
    print_table("Guest instructions added per launch, in all threads", RATES.values(), rows)
    in_kernel, in_file = added("mixed", "events"), added("mixed", "file_events")
    print(f"\nTwo kernels in turn, at {RATES['fast']}: {in_kernel:.1f};", end=" ")
    print(f"into its own file: {in_file:.1f}.")
    share, unlimited = timing_percent("events"), timing_percent("unlimited")
    print(f"\nDevice timing takes {share:.2f}% of the launching thread;", end=" ")
    print(f"two events for every launch take {unlimited:.2f}%.\n")
    memory = {
        "no shim": peak_memory_kib(has_shim=False),
        "own file": peak_memory_kib(has_shim=True),
    }
    print_table("Peak resident KiB, after so many launches", ["1 million", "10 million"], memory)

    early, late = memory["own file"]
    return [
        Target("GPU, no trace running: instructions per launch", added("fast", "off"), 30),
        Target("GPU, kernel's buffer: instructions per launch", added("fast", "events"), 300),
        Target("GPU, own file: instructions per launch", added("fast", "file_events"), 300),
        Target("GPU, device timing: percent of the launching thread", share, 1),
        Target("GPU, 1 to 10 million launches: KiB gained", late - early, 256),
    ]
