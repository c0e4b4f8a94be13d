"""The timeline of a large trace in Chromium, beside Perfetto's UI on our export of that trace.

VIEWER_EVENTS sets the size of the recording, and the trace for `kutrace view` is ten times that.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from harness import Target, print_table

import perfetto
import periodic
import tools
from serving import View

EVENTS = int(os.environ.get("VIEWER_EVENTS", 10_000_000))
PATIENCE_S = 1800
SEARCHES = [("^(read|write)$", "", ""), ("", "3us", "40us"), ("fault|futex", "7us", "")]
PROBE = Path(__file__).with_name("viewer_probe.js").read_text()


class Figures(NamedTuple):
    ready_s: float
    frame_ms: float
    search_s: float
    page_mib: float


def record(recorder: str = "kutrace") -> Path:
    path: Path = perfetto.CACHE / f"mixed-{EVENTS}.{recorder}"
    if not path.exists():
        print(f"Recording {EVENTS:,} events in an emulated guest, once, into {path}", flush=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            command = [f"{tools.TOP}/tests/vm/run", "--timeout", str(PATIENCE_S), "--share", folder]
            script = [f"{tools.TOP}/tests/bench/record-mixed", recorder, str(EVENTS), path.name]
            subprocess.run([*command, "--", *script], check=True)
            Path(folder, path.name).rename(path)
    return path


def peak_mib(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def descendants(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(word) for path in lists for word in path.read_text().split()]
    return children + [each for child in children for each in descendants(child)]


def page_mib(driver: Any) -> float:
    """The peak resident memory of the largest renderer, which has the page and its workers."""
    pids = descendants(driver.service.process.pid)
    return max(peak_mib(p) for p in pids if b"renderer" in Path(f"/proc/{p}/cmdline").read_bytes())


def open_page(driver: Any, url: str, whose: str) -> float:
    """Seconds from the start of navigation until the page is usable."""
    source = f"{PROBE}; probe.note{whose}Ready();"
    driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": source})
    driver.get(url)
    deadline = time.monotonic() + PATIENCE_S
    while not (ready_ms := driver.execute_script("return probe.readyMs")):
        failure = driver.execute_script("return probe.failure")
        if failure or time.monotonic() > deadline:
            sys.exit(f"{url} did not open: {failure or 'it took too long'}")
        time.sleep(0.25)
    return float(ready_ms / 1000)


def frame_ms(driver: Any, selector: str, zooms_with_control: bool) -> float:
    move = "return probe.move(...arguments)"
    times = sorted(driver.execute_script(move, selector, zooms_with_control))
    return float(times[len(times) * 95 // 100])


def search_s(driver: Any, texts: tuple[str, str, str]) -> float:
    ms, hit = driver.execute_script("return probe.search(arguments[0])", texts)
    if not hit:
        sys.exit(f"the search for {texts} had no hit, so it measured the wrong thing")
    return float(ms / 1000)


def measure_ours(url: str, host: str | None = None) -> Figures:
    with perfetto.confined_browser(host, PATIENCE_S) as driver:
        ready_s = open_page(driver, url, "Ours")
        driver.execute_script("dispatchEvent(new KeyboardEvent('keydown', {key: '0'}))")
        frames = frame_ms(driver, "#plot", zooms_with_control=False)
        slowest = max(search_s(driver, texts) for texts in SEARCHES)
        return Figures(ready_s, frames, slowest, page_mib(driver))


def measure_perfetto(export: Path, ui: Path, scratch: Path) -> Figures:
    """The UI asks its server these two things, and then for the trace."""
    (scratch / "info").write_text("{}")
    with perfetto.serve(ui) as server, perfetto.confined_browser(server.host, PATIENCE_S) as driver:
        server.files = {"/vizviewer_info": scratch / "info", "/file_info": scratch / "info"}
        server.files["/localtrace"] = export
        ready_s = open_page(driver, f"http://{server.host}/", "Perfetto")
        frames = frame_ms(driver, ".pan-and-zoom-content", zooms_with_control=True)
        return Figures(ready_s, frames, float("nan"), page_mib(driver))


def timed(action: Callable[[], Any]) -> tuple[Any, float]:
    start = time.monotonic()
    return action(), time.monotonic() - start


def measure_view(trace: Path) -> tuple[Figures, float, float]:
    """Also the seconds until it serves, and its own peak memory."""
    view, seconds = timed(lambda: View(trace))
    with view:
        return measure_ours(view.url, view.address.netloc), seconds, peak_mib(view.process.pid)


def convert(trace: Path, output: Path, *command: str) -> float:
    return timed(lambda: tools.run("kutrace", *command, trace, "-o", output, timeout=PATIENCE_S))[1]


def count_spans(page: Path) -> int:
    manifest = page.read_bytes().rpartition(b'id="manifest">')[2].partition(b"</script>")[0]
    return int(json.loads(manifest)["spans"])


def generate(path: Path) -> int:
    period = periodic.period(cpus=8, epochs=16)
    events = tools.summary(period.write(path))["events"]
    copies = -(-10 * EVENTS // events)
    periodic.write_repeated(period, copies, path)
    return int(copies * events)


def run() -> list[Target]:
    ui = perfetto.fetch() or sys.exit("micromamba is missing, so Perfetto cannot be fetched")
    trace = record()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        page, export, long = scratch / "run.html", scratch / "run.pftrace", scratch / "long.trace"
        html_s = convert(trace, page, "html")
        export_s = convert(trace, export, "export", "--format", "perfetto")
        spans = count_spans(page)
        page_bytes, export_bytes = page.stat().st_size / spans, export.stat().st_size / spans
        ours = measure_ours(page.as_uri())
        theirs = measure_perfetto(export, ui, scratch)
        served, served_s, _ = measure_view(trace)
        events = generate(long)
        large, large_s, server_mib = measure_view(long)

    unknown = float("nan")
    print_table(
        f"A recording of {spans:,} spans, and {events:,} generated events, in headless Chromium",
        ["convert s", "bytes/span", "usable s", "p95 frame ms", "search s", "page MiB"],
        {
            "kutrace html": [html_s, page_bytes, *ours],
            "Perfetto's UI": [export_s, export_bytes, *theirs],
            "kutrace view": [served_s, unknown, *served],
            "kutrace view, generated": [large_s, unknown, *large],
        },
        decimals=2,
    )
    return [
        Target("viewer: seconds to the first usable paint", ours.ready_s, 2),
        Target("viewer: that, as a share of Perfetto's", ours.ready_s / theirs.ready_s, 0.1),
        Target("viewer: 95th percentile of frames, ms", ours.frame_ms, 33),
        Target("viewer: slowest search, s", max(ours.search_s, served.search_s), 1),
        Target("viewer: bytes per span", page_bytes, 6),
        Target("viewer: memory of the page, MiB", ours.page_mib, 1024),
        Target("kutrace view: memory of the server, MiB", server_mib, 1024),
        Target("kutrace view: memory of the page, MiB", large.page_mib, 1024),
    ]
