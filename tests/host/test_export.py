"""kutrace export: the command, KUtrace's JSON and sysTrace's records. Perfetto needs a browser."""

import ast
import json
import os
import pty
import re
import shutil
import signal
import subprocess
from collections import Counter

import pytest

import gpugen
import periodic
import rawgen
from browser.traces import CLIENT, HOSTILE, SERVER, story
from tools import BUILD, SAMPLES, TOP, run, summary
from tracegen import CGROUP, FAULTS, READ, WALL_NS, Trace

US = 1000
WALL_US = WALL_NS // US
FAULT, SWAP_IN, COMPACTION, RECLAIM, OFF_CPU = range(5)
FORMATS = ["perfetto", "chrome", "kutrace-json", "csv", "sqlite", "systrace", "systrace-pb"]

SCHEMA = """syntax = "proto3";
message Entry {
    uint32 key = 1; uint64 start = 2; uint64 dur = 3; uint64 delay = 4; uint32 type = 5;
    uint32 rank = 6; string comm = 7; string ncomm = 8; uint32 npid = 9;
}
message Entries { repeated Entry os_entries = 1; }
"""
BLANK = dict.fromkeys(["key", "start", "dur", "delay", "type", "rank", "npid"], 0)
BLANK |= {"comm": "", "ncomm": ""}


def export(path, name, *options, status=0, **more):
    return run("kutrace", "export", path, "--format", name, *options, status=status, **more)


def entries(path, *options):
    lines = export(path, "systrace", *options).stdout.splitlines()
    return [entry for line in lines for entry in json.loads(line)["os_entries"]]


def entry(kind, key, start_us, dur, comm, **more):
    fields = {"type": kind, "key": key, "start": WALL_US + start_us, "dur": dur, "comm": comm}
    return BLANK | fields | more


def in_order(found):
    return sorted(found, key=lambda entry: (entry["start"], entry["type"]))


def training():
    """A trainer swaps a page in while a bystander runs, reclaims, and is then preempted."""
    trace = Trace(cpus=2, end=1000 * US)
    trace.thread(10, "trainer", cpu=1, rank=5)
    trace.thread(20, "bystander", call=READ)
    cpu = trace.cpu(1).trap(100 * US).swapin(110 * US).wakeup(115 * US, 20)
    cpu.schedule(119 * US, 120 * US, 121 * US, 20, blocked=True).wakeup(150 * US, 10)
    cpu.schedule(169 * US, 170 * US, 171 * US, 10).swapin_exit(180 * US)
    cpu.trap_exit(200 * US, major=True)
    cpu.call(300 * US, READ).reclaim(310 * US, CGROUP).reclaim_exit(340 * US)
    cpu.compaction(350 * US).compaction_exit(357 * US)
    cpu.schedule(399 * US, 400 * US, 401 * US, 20).schedule(449 * US, 450 * US, 451 * US, 10)
    cpu.schedule(899 * US, 900 * US, 901 * US, 0, blocked=True)
    return trace


def test_each_type_of_record(tmp_path):
    path = training().write(tmp_path / "run.trace")
    taken = {"rank": 5, "ncomm": "bystander", "npid": 20}
    assert in_order(entries(path)) == [
        entry(FAULT, 10, 100, 100, "trainer", rank=5),
        entry(SWAP_IN, 1, 110, 70, "trainer", rank=5),
        entry(OFF_CPU, 10, 120, 50, "trainer", delay=20 * US, **taken),
        entry(RECLAIM, 1, 310, 30, "trainer", rank=5),
        entry(COMPACTION, 1, 350, 7, "trainer", rank=5),
        entry(OFF_CPU, 10, 400, 50, "trainer", delay=70 * US, **taken),
        entry(OFF_CPU, 10, 900, 100, "trainer", delay=70 * US, rank=5, ncomm="swapper/1"),
    ]
    assert b"threads with no rank are left out: 1 of 2" in export(path, "systrace").stderr


def test_selectors(tmp_path):
    path = training().write(tmp_path / "run.trace")
    assert in_order(entries(path, "--rank", 5, "--from", "340us", "--to", "420us")) == [
        entry(COMPACTION, 1, 350, 7, "trainer", rank=5),
        entry(OFF_CPU, 10, 400, 20, "trainer", delay=20 * US, rank=5, ncomm="bystander", npid=20),
    ]
    done = export(path, "systrace", "--name", "bystander")
    assert b'"comm":"bystander"' in done.stdout and b"all are given rank 0" in done.stderr
    refused = export(path, "systrace", "--rank", 6, "-o", tmp_path / "none", status=1)
    assert b"5" in refused.stderr and not (tmp_path / "none").exists()


def test_a_rank_from_the_gpu_covers_the_whole_process(tmp_path):
    trace = Trace(cpus=2, end=100 * US)
    trace.thread(10, "trainer", cpu=0)
    trace.thread(11, "loader", cpu=1, pid=10)
    trace.cpu(1).trap(10 * US).trap_exit(13 * US)
    process = gpugen.Process(pid=10, rank=7)
    process.kernel("gemm", 100, 110, 150, 400)
    path = gpugen.write(tmp_path / "run.trace", [process], kernel=trace)
    assert entries(path) == [entry(FAULT, 11, 10, 3, "loader", rank=7)]


def test_a_recording_agrees_with_the_summary():
    path = TOP / "tests/recordings/version-1.trace"
    found, threads = entries(path), summary(path)["threads"]
    faults = Counter(entry["key"] for entry in found if entry["type"] == FAULT)
    assert faults and faults == +Counter({t["tid"]: t["page_faults"] for t in threads})
    for thread in threads:
        waits = [e for e in found if (e["type"], e["key"]) == (OFF_CPU, thread["tid"])]
        time = thread["time_ns"]
        assert max([0] + [wait["delay"] for wait in waits]) == time["runnable"]
        rounded_off = time["runnable"] + time["blocked"] - sum(wait["dur"] for wait in waits) * US
        assert 0 <= rounded_off <= len(waits) * US


def decode_with_protoc(data, folder):
    (folder / "os.proto").write_text(SCHEMA)
    command = ["protoc", "--decode=Entries", "os.proto"]
    text = subprocess.run(command, input=data, cwd=folder, capture_output=True, check=True).stdout
    found = []
    for line in text.decode().splitlines():
        if line == "os_entries {":
            found.append(dict(BLANK))
        elif line != "}":
            key, value = line.strip().split(": ", 1)
            found[-1][key] = ast.literal_eval(f"b{value}").decode() if '"' in value else int(value)
    return found


@pytest.mark.skipif(not shutil.which("protoc"), reason="protoc is not on PATH")
def test_protobuf_says_what_json_does_for_any_name(tmp_path):
    trace = Trace(cpus=len(HOSTILE), end=1000 * US)
    for cpu, name in enumerate(HOSTILE):
        trace.thread(4_000_000 + cpu, name, cpu=cpu, rank=cpu)
        for time in range(0, 900 * US, 2 * US):
            trace.cpu(cpu).trap(time).trap_exit(time + US)
    for path in trace.write(tmp_path / "run.trace"), training().write(tmp_path / "other.trace"):
        assert decode_with_protoc(export(path, "systrace-pb").stdout, tmp_path) == entries(path)
    found = Counter(entry["comm"] for entry in entries(tmp_path / "run.trace"))
    assert found == {name.decode(errors="backslashreplace"): 450 for name in HOSTILE}


def test_what_is_missing_is_said(tmp_path):
    trace = Trace(cpus=1, end=1000)
    trace.thread(1, "spinner", cpu=0)
    trace.classes_off = FAULTS
    done = export(trace.write(tmp_path / "run.trace"), "systrace")
    assert not done.stdout and b"the export is empty" in done.stderr and b"faults" in done.stderr
    process = gpugen.Process()
    process.kernel("gemm", 100, 110, 150, 400)
    done = export(gpugen.write(tmp_path / "gpu.trace", [process]), "systrace", status=1)
    assert b"kernel events" in done.stderr


@pytest.mark.parametrize("name", FORMATS)
def test_files_pipes_and_a_full_disk(tmp_path, name):
    path, output = training().write(tmp_path / "run.trace"), tmp_path / "out"
    export(path, name, "-o", output)
    assert output.stat().st_mode & 0o777 == 0o600
    piped = export("-", name, input=path.read_bytes()).stdout
    assert re.sub(rb'("title" : )".*"', rb'\1"run.trace"', piped) == output.read_bytes()
    assert b"No space left" in export(path, name, "-o", "/dev/full", status=1).stderr
    assert b"is the trace itself" in export(path, name, "-o", path, status=2).stderr


def test_a_format_must_be_named(tmp_path):
    path = story().write(tmp_path / "run.trace")
    listed = ", ".join(FORMATS).encode()
    assert listed in run("kutrace", "export", path, status=2).stderr
    assert b"there is no format 'pprof'" in export(path, "pprof", status=2).stderr
    assert all(name.encode() in run("kutrace", "export", "--help").stdout for name in FORMATS)


def test_protobuf_stays_off_a_terminal(tmp_path):
    command = [BUILD / "bin/kutrace", "export", story().write(tmp_path / "run.trace")]
    outer, inner = pty.openpty()
    done = subprocess.run([*command, "--format", "perfetto"], stdout=inner, stderr=subprocess.PIPE)
    os.close(outer)
    os.close(inner)
    assert done.returncode == 2 and b"give -o FILE" in done.stderr


def test_an_export_too_large_for_perfetto_says_what_fits_in_little_memory(tmp_path):
    period = periodic.period(cpus=2, epochs=8)
    path = periodic.write_repeated(period, 1300, tmp_path / "long.trace")
    command = ["/usr/bin/time", "-f", "%M", BUILD / "bin/kutrace", "export", path]
    command += ["--format", "perfetto", "-o", os.devnull]
    *lines, peak_kib = subprocess.check_output(command, stderr=subprocess.STDOUT).splitlines()
    assert int(peak_kib) < 64 << 10
    (said,) = (line.decode() for line in lines if b"too large for Perfetto's UI" in line)
    most, rows, seconds = re.search(
        r"about ([\d,]+) .* has ([\d,]+)\. .* ([\d.]+) s", said
    ).groups()
    share = int(most.replace(",", "")) / int(rows.replace(",", ""))
    assert float(seconds) == pytest.approx(share * 1300 * period.end / 1e9, rel=0.01)
    assert b"too large" not in export(path, "perfetto", "--to", "10ms").stderr
    path.unlink()


@pytest.mark.parametrize("name", FORMATS)
def test_a_closed_pipe_ends_it_quietly_even_if_the_signal_is_ignored(tmp_path, name):
    command = [BUILD / "bin/kutrace", "export", training().write(tmp_path / "run.trace")]
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*command, "--format", name], stdout=writer, stderr=subprocess.PIPE, restore_signals=False
    )
    os.close(writer)
    assert done.returncode == -signal.SIGPIPE
    assert b"pipe" not in done.stderr and b"cannot" not in done.stderr


def classic_spans(path, *options, **more):
    *spans, end_marker = json.loads(export(path, "kutrace-json", *options, **more).stdout)["events"]
    assert end_marker[0] == 999
    # The trace starts 20 s into its minute.
    return [(round((s[0] - 20) * 1e9), round(s[1] * 1e9), *s[2:]) for s in spans]


def test_kutraces_json_is_that_of_the_filters_and_has_the_times_of_the_summary(tmp_path):
    path = story().write(tmp_path / "run.trace")
    done = export(path, "kutrace-json")
    events = run("rawtoevent", path).stdout
    assert done.stdout == run("eventtospan", "run.trace", input=events).stdout
    assert b"got other ids" in done.stderr and b"event lines" not in done.stderr
    user = Counter()
    for _, ns, cpu, _, _, event, *_ in classic_spans(path):
        user[cpu] += ns * (event > 0x10000)
    assert user[0] == pytest.approx(summary(path)["cpus"][0]["time_ns"]["user"], abs=10)


def test_selectors_cut_kutraces_json(tmp_path):
    path = story().write(tmp_path / "run.trace")
    spans = classic_spans(path, "--from", "1200ns", "--to", "3300ns", "--tid", CLIENT)
    assert [(*span[:2], span[9]) for span in spans if span[5] >= 0x400] == [
        (1200, 800, "write"),
        (2000, 1100, "client.20"),
        (3100, 200, "page_fault"),
    ]
    assert {span[3] for span in spans} == {CLIENT}
    whole = [span for span in classic_spans(path) if span[3] == 65535]
    assert whole and classic_spans(path, "--tid", SERVER) == whole


def test_kutraces_json_of_a_cut_file_and_of_a_gpu(tmp_path):
    path = tmp_path / "cut.trace"
    path.write_bytes(story().encode()[:-30])
    assert classic_spans(path, status=1) == classic_spans(story().write(tmp_path / "run.trace"))
    process = gpugen.Process(pid=CLIENT)
    process.kernel("gemm", 100, 110, 150, 400)
    alone = gpugen.write(tmp_path / "gpu.trace", [process], 1000)
    assert b"use --format chrome" in export(alone, "kutrace-json", status=1).stderr
    long = Trace(cpus=1, end=2000 * 10**9).write(tmp_path / "long.trace")
    refused = export(long, "kutrace-json", status=1)
    assert b"999" in refused.stderr and not refused.stdout


def test_kutraces_own_files_keep_their_spans():
    raw, spans = SAMPLES / "kutrace/test.trace", SAMPLES / "kutrace/queue-bad.json"
    if not raw.exists():
        pytest.skip(f"{raw} is missing")
    converted = run("eventtospan", raw.name, input=run("rawtoevent", raw).stdout).stdout
    assert export(raw, "kutrace-json").stdout == converted
    assert json.loads(export(spans, "kutrace-json").stdout) == json.loads(spans.read_bytes())
    piped = json.loads(export("-", "kutrace-json", input=spans.read_bytes()).stdout)
    assert piped["tracebase"] == json.loads(spans.read_bytes())["tracebase"]


@pytest.mark.parametrize("source", ["raw", "spans"])
@pytest.mark.parametrize("edit", [["merge"], ["cut", "--from", "0s"]], ids=["merge", "cut"])
def test_kutraces_json_of_an_import_that_was_saved(tmp_path, source, edit):
    theirs, ours = tmp_path / "theirs", tmp_path / "ours.trace"
    trace = rawgen.RawTrace(ticks_per_us=100)
    cpu = trace.cpu(0, pid=7, name="cat")
    trace.standard_names()
    for us in (1, 5):
        cpu.call(trace.at(us), rawgen.READ)
        cpu.ret(trace.at(us + 3), rawgen.READ)
    theirs.write_bytes(trace.pack())
    if source == "spans":
        theirs.write_bytes(export(theirs, "kutrace-json").stdout)
    run("kutrace", *edit, theirs, "-o", ours)
    spans = json.loads(export(ours, "kutrace-json").stdout)["events"]
    assert [span[1] for span in spans if span[9] == "read"] == pytest.approx([3e-6] * 2, abs=2e-8)


def test_a_full_standard_output_is_named(tmp_path):
    command = [BUILD / "bin/kutrace", "export", story().write(tmp_path / "t"), "--format", "csv"]
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, check=False)
    assert done.returncode == 1 and b"cannot write the output: No space" in done.stderr


def test_chromes_json_is_strict_and_balanced_whatever_the_names(tmp_path):
    trace = Trace(cpus=len(HOSTILE), end=1000)
    for cpu, name in enumerate(HOSTILE):
        trace.thread(cpu + 1, name, cpu=cpu)
        trace.cpu(cpu).mark(500, name + b"\0").call(900, READ)
    path = tmp_path / "cut.trace"
    path.write_bytes(trace.encode()[:-30])
    data = json.loads(export(path, "chrome", status=1).stdout.decode())
    events = data["traceEvents"]
    names = [name.decode(errors="backslashreplace") for name in HOSTILE]
    assert {e["name"] for e in events if e["ph"] == "i"} == {name + "\0" for name in names}
    assert {e["args"]["name"] for e in events if e.get("name") == "thread_name"} > set(names)
    assert [(e["ph"], e["ts"]) for e in events if e["tid"] == 1 and e["ph"] in "BE"] == [
        ("B", 0.9),
        ("E", 1),
    ]
    assert data["otherData"]["start_unix_ns"] == str(WALL_NS)
