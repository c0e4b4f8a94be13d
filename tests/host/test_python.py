"""The Python package: as `make python` leaves it, and as pip installs it."""

import asyncio
import importlib
import inspect
import os
import re
import shutil
import subprocess
import sys
import tarfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest

import periodic
from browser.traces import CLIENT, HOSTILE, SERVER, story
from reports import report
from tables import RECORDINGS, assert_totals, write_everything
from tools import BUILD, RELEASE, TOP, summary
from tracegen import Trace

numpy = pytest.importorskip("numpy")
pandas = pytest.importorskip("pandas")
EXAMPLES = "\n".join(re.findall(r"```python\n(.*?)```", (TOP / "docs/python.md").read_text(), re.S))


@pytest.fixture
def kutrace(monkeypatch):
    monkeypatch.syspath_prepend(BUILD / "python")
    return importlib.import_module("kutrace")


@pytest.fixture
def path(tmp_path):
    return write_everything(tmp_path / "run.trace")


@pytest.fixture(scope="module")
def long_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "long.trace"
    return periodic.write_repeated(periodic.period(cpus=2, epochs=2), 300, path)


def python(script, *args):
    command = [sys.executable, "-c", f"import kutrace, os, sys\n{script}", *args]
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.name)
def test_frames_have_the_totals_of_the_summary(kutrace, recording):
    assert_totals(summary(recording), kutrace.open(recording).frame)


def test_an_array_is_cut_to_its_range_in_any_form_of_time(kutrace, path):
    client = kutrace.open(path).select(tid=numpy.int64(CLIENT))
    spans = client.spans(1200, "3.3us", columns=["start_ns", "duration_ns", "name", "result"])
    assert spans.tolist() == [
        (1200, 800, "write", 100_000),
        (2000, 1100, "user", kutrace.MISSING),
        (3100, 200, "page_fault", kutrace.MISSING),
    ]
    wall = datetime(2023, 11, 14, 22, 13, 20, 8, timezone.utc)
    for start in 8000, -2000, "-2us", timedelta(microseconds=8), wall, numpy.int64(8000):
        assert client.events(start)["time_ns"][0] == 8100
    empty = client.table("marks", 0, 10)
    assert len(empty) == 0 and "name" in empty.dtype.names
    both = client.select(tid=[CLIENT, SERVER]).frame("spans", 1500, 1600)
    assert sorted(both.cpu.fillna(-1)) == [-1, 0] and both.start_ns.dtype == numpy.int64


def test_batches_add_up_to_the_table_and_outlive_their_reader(kutrace, path):
    trace = kutrace.open(path)
    whole = trace.spans().tolist()
    for rows in 1, 7, len(whole), 10**12:
        batches = list(trace.batches(rows=rows))
        assert {len(batch) for batch in batches[:-1]} <= {rows} and len(batches[-1])
        assert numpy.concatenate(batches).tolist() == whole
    assert pandas.concat(trace.frames(rows=7)).duration_ns.sum() == trace.frame().duration_ns.sum()


def test_names_read_as_in_the_summary(kutrace, tmp_path):
    trace = Trace(cpus=len(HOSTILE), end=1000)
    for cpu, name in enumerate(HOSTILE):
        trace.thread(cpu + 1, name, cpu=cpu)
        trace.cpu(cpu).mark(cpu, name + b"\0=")
    path = trace.write(tmp_path / os.fsdecode(b"-\xff.trace"))
    names = [thread["name"] for thread in summary(path)["threads"]]
    marks = kutrace.open(path).table("marks", columns=["thread_name", "name"])
    assert marks.tolist() == [(name, name + "\0=") for name in names]


def test_the_reports_are_those_of_the_command(kutrace, path):
    trace = kutrace.open(path)
    client, options = trace.select("1us", name="cl*"), ["--from", "1us", "--name", "cl*"]
    assert trace.summary() == report("summary", path)
    assert trace.check() == report("check", path)
    assert trace.gpu(runs=True, gaps=1) == report("gpu", path, "--runs", "--gaps", 1)
    assert trace.why("step", path=True) == report("why", path, "--mark", "step", "--path")
    assert trace.why(request=77) == report("why", path, "--request", 77)
    assert trace.offcpu(least=3000) == report("offcpu", path, "-m", 3) != trace.offcpu()
    assert client.profile() == report("profile", path, *options)
    assert client.latency(["read", "write"]) == report("latency", path, "--of=read,write", *options)
    assert kutrace.diff(path, client) == report("diff", path, path, *options)
    info = trace.info()
    assert (info.host, info.cpus, info.lost, info.damaged) == ("testhost", 3, 0, False)
    assert trace.notes() == trace.gpu()["notes"]


def test_errors_are_exceptions_with_the_commands_words(kutrace, path, tmp_path, capfd):
    trace = kutrace.open(path)
    (tmp_path / "junk").write_bytes(b"junk" * 100)
    os.mkfifo(tmp_path / "fifo")
    for kind, words, call in [
        (FileNotFoundError, "^cannot open .*No such file", lambda: kutrace.open(tmp_path / "none")),
        (kutrace.Error, "junk", lambda: kutrace.open(tmp_path / "junk")),
        (kutrace.Error, "not a regular file", lambda: kutrace.open(tmp_path / "fifo")),
        (kutrace.Error, r"(?s)^--name x matches nothing.*client", trace.select(name="x").spans),
        (kutrace.Error, r"(?s)^--name x matches nothing.*client", trace.select(name="x").offcpu),
        (kutrace.Error, "holds none of the trace", lambda: trace.events("1s")),
        (kutrace.Error, "nowhere", lambda: trace.why("nowhere")),
        (kutrace.UsageError, "not 'soon'$", lambda: trace.spans("soon")),
        (kutrace.UsageError, "not 'soon'$", trace.select("soon").profile),
        (kutrace.UsageError, "the tables are spans", lambda: trace.table("span")),
        (kutrace.UsageError, "the columns are start_ns", lambda: trace.spans(columns=["x"])),
        (kutrace.UsageError, "at least 1", lambda: next(trace.batches(rows=0))),
        (kutrace.UsageError, "at least one value", lambda: trace.select(pid=[])),
        (kutrace.UsageError, "whole trace", trace.select(pid=CLIENT).summary),
        (TypeError, "nanoseconds", lambda: trace.spans(1.5)),
    ]:
        with pytest.raises(kind, match=words):
            call()
    assert capfd.readouterr() == ("", "")


def test_a_cut_file_gives_what_is_whole_and_says_so(kutrace, tmp_path):
    whole, cut = story().write(tmp_path / "whole.trace"), tmp_path / "cut.trace"
    cut.write_bytes(whole.read_bytes()[:-30])
    with pytest.warns(kutrace.DamagedTraceWarning, match="cut.trace.*byte") as caught:
        assert kutrace.open(cut).spans().tolist() == kutrace.open(whole).spans().tolist()
        assert kutrace.open(cut).summary()["damaged"]
        assert kutrace.open(cut).info().lost is None
    assert [warning.filename for warning in caught] == [__file__] * 3
    strict = kutrace.open(cut, strict=True)
    for call in strict.spans, strict.summary:
        with pytest.raises(kutrace.DamagedTraceError, match="cut.trace"):
            call()
    assert not strict.check()["passed"]


def test_threads_read_at_once_and_each_gets_its_own_error(kutrace):
    trace = kutrace.open(RECORDINGS[0])

    def read(number):
        with pytest.raises(kutrace.Error, match=f"^--name n{number} matches"):
            trace.select(name=f"n{number}").spans()
        return trace.spans().tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read, range(8))) == [trace.spans().tolist()] * 8


def test_batches_and_ranges_take_little_memory(long_path):
    script = """
import numpy, re
def peak_mib():
    return int(re.search(r"VmHWM:(.*)kB", open("/proc/self/status").read())[1]) >> 10
before, trace = peak_mib(), kutrace.open(sys.argv[1])
batches = trace.batches(columns=["cpu", "duration_ns", "start_ns", "tid"], rows=10_000)
sizes = [(b.nbytes, b["duration_ns"][b["cpu"] == 0].sum()) for b in batches]
few = trace.spans("100ms", "101ms")
print(peak_mib() - before, *map(sum, zip(*sizes)), few["duration_ns"][few["cpu"] == 0].sum())
"""
    grown_mib, table_bytes, ns, few_ns = map(int, python(script, long_path).split())
    assert grown_mib < 25 and table_bytes > 50 << 20
    assert (ns, few_ns) == (summary(long_path)["duration_ns"], 10**6)


def test_a_cut_has_the_spans_of_its_range(kutrace, long_path, tmp_path):
    trace, columns = kutrace.open(long_path), ["duration_ns", "cpu", "tid", "name"]
    part = trace.cut(tmp_path / "part.trace", "100ms", "101ms")
    assert part.info().duration_ns == 10**6
    assert Counter(part.spans(columns=columns).tolist()) == Counter(
        trace.spans("100ms", "101ms", columns=columns).tolist()
    )
    with pytest.raises(kutrace.UsageError, match="the trace itself"):
        part.cut(part.path)
    with pytest.raises(kutrace.Error, match="cannot write"):
        part.cut(tmp_path / "none/part.trace")


def test_batches_can_be_left_forked_and_interrupted(long_path):
    script = """
import signal, numpy
def held():
    return len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task"))
before, trace = held(), kutrace.open(sys.argv[1])
for batch in trace.batches(rows=10):
    break
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    for batch in trace.batches(rows=1):
        signal.raise_signal(signal.SIGALRM)
except KeyboardInterrupt:
    print("interrupted", flush=True)
while held() != before:
    os.sched_yield()
unfinished = trace.batches(rows=10)
next(unfinished)
if not os.fork():
    try:
        next(unfinished)
    except kutrace.Error:
        print("refused")
else:
    os.wait()
    print(len(next(unfinished)))
"""
    assert python(script, long_path).split() == ["interrupted", "refused", "10"]


def test_marks_are_harmless_with_no_trace(kutrace):
    if os.path.exists("/dev/kutrace_mark"):
        pytest.skip("this machine has the module, and may be tracing")
    step = kutrace.span("step")

    @step
    async def later(value):
        """Its own words."""
        return value

    @step
    def count():
        yield 1

    assert (kutrace.is_running(), kutrace.mark("x")) == (False, False)
    assert (step(abs)(-2), asyncio.run(later(3)), list(count())) == (2, 3, [1])
    assert inspect.iscoroutinefunction(later) and later.__doc__ == "Its own words."
    with pytest.raises(KeyError), step:
        raise KeyError
    for label in "", "x" * 1024, "a\0b":
        with pytest.raises(ValueError, match="1 to 1023 bytes"):
            kutrace.span(label)
    with pytest.raises(TypeError, match="span..step.."):
        kutrace.span(abs)


def test_marks_need_no_numpy_and_arrays_no_pandas(path):
    script = """
kutrace.mark("x")
print("numpy" in sys.modules)
sys.modules["pandas"] = None
trace = kutrace.open(sys.argv[1])
print(len(trace.table("gpu_runs")))
try:
    trace.frame()
except ImportError as error:
    print(error)
"""
    assert python(script, path).startswith("False\n3\nframes need pandas")


def test_pip_installs_it_offline_and_the_examples_run_once_the_source_is_gone(path, tmp_path):
    if not (TOP / "MANIFEST").exists() and not (TOP / ".git").exists():
        pytest.skip("the source's files cannot be listed")
    pack = "import backend, sys; print(backend.build_sdist(sys.argv[1]))"
    name = subprocess.check_output([sys.executable, "-Bc", pack, tmp_path], cwd=TOP / "python")
    with tarfile.open(tmp_path / name.decode().strip()) as tarball:
        tarball.extractall(tmp_path)
    source, venv = tmp_path / f"kutrace-{RELEASE}", tmp_path / "venv"
    # The objects are up to date, and compiling them again would take a minute.
    for part in "obj", "found", "viewer":
        if (BUILD / part).exists():
            shutil.copytree(BUILD / part, source / "build" / part)
    subprocess.run(
        [sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", venv], check=True
    )
    ours = "MAKE", "PYTHONPATH", "KUTRACE_BUILD"
    environment = {key: value for key, value in os.environ.items() if not key.startswith(ours)}
    install = [venv / "bin/python", "-m", "pip", "install", "--no-index", "--no-cache-dir", "."]
    subprocess.run(install, cwd=source, env=environment, check=True)
    shutil.rmtree(source)

    script = f"{EXAMPLES}\nprint(kernel_ns, by_reason.sum(), switches, busiest, cause['ns'])"
    script += "\nprint(kutrace.__file__)"
    command = [venv / "bin/python", "-W", "error::UserWarning", "-c", script]
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    *_, figures, file = output.splitlines()
    whole = summary(path)
    kernel_ns = sum(cpu["time_ns"]["kernel"] for cpu in whole["cpus"])
    (server,) = (t["time_ns"] for t in whole["threads"] if t["tid"] == SERVER)
    waited_ns = server["blocked"] + server["runnable"]
    assert figures == f"{kernel_ns} {waited_ns} {whole['switches']} client 800"
    assert file.startswith(str(venv)) and os.path.exists(file.replace("__init__.py", "py.typed"))
