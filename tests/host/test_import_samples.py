"""KUtrace's real files, with every command, against the figures in their README."""

import gzip
import json
import re
from collections import Counter
from contextlib import closing
from http.client import HTTPConnection

import pytest

import foreign
from foreign import busy_cpus, by_tid, checked_summary, spans_of
from reports import report, row_named, text
from serving import View
from tools import SAMPLES, run

FOLDER = SAMPLES / "kutrace"
RAW, PROFILE = FOLDER / "test.trace", FOLDER / "book-fig-21-1.json"
GOOD, BAD, HELLO = (FOLDER / f"{n}.json" for n in ("queue-good", "queue-bad", "hello_world_demo"))
SPANS = {HELLO: 38_696, GOOD: 16_593, BAD: 15_377, PROFILE: 1_100}

pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason=f"{FOLDER} is missing")


def each(*paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


@each(RAW, *SPANS)
def test_every_command_opens_it(path, tmp_path):
    whole = checked_summary(path)
    tid = whole["threads"][0]["tid"]
    for command in (["offcpu"], ["latency"], ["profile"], ["why", "-t", tid], ["diff", path]):
        assert "imported from" in text(*command, path)
    assert b"GPU" in run("kutrace", "gpu", path, status=None).stdout
    run("kutrace", "html", path, "-o", tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size
    assert run("kutrace", "export", path, "--format", "perfetto").stdout
    run("kutrace", "export", path, "--format", "systrace")

    with View(path) as view, closing(HTTPConnection(view.address.netloc, timeout=60)) as server:
        server.request("GET", view.address.path)
        assert server.getresponse().read().lower().startswith(b"<!doctype html>")

    run("kutrace", "merge", path, "-o", tmp_path / "whole.trace")
    assert checked_summary(tmp_path / "whole.trace") == whole
    halves = Counter()
    for side in ("--to", "--from"):
        run("kutrace", "cut", path, side, "0.1s", "-o", tmp_path / "half.trace")
        half = checked_summary(tmp_path / "half.trace")
        assert half["notes"][0].startswith("This is part of what was imported")
        halves.update(half["cpus"][0]["time_ns"])
    assert halves == +Counter(whole["cpus"][0]["time_ns"])


@each(*SPANS)
def test_json_has_the_readme_s_spans_and_their_times(path):
    summary = checked_summary(path)
    assert summary["imported"]["spans"] == SPANS[path] == len(spans_of(path))
    assert f"{SPANS[path]:,} spans" in text("summary", path)
    foreign.assert_times_equal_the_spans(path, summary)


@each(HELLO, GOOD, BAD)
def test_json_has_the_calls_and_marks_of_its_spans(path):
    summary, spans = report("summary", path), spans_of(path)
    assert by_tid(summary, "syscalls") == foreign.calls_of(spans)
    assert summary["marks"] == sum(0x20A <= span.event <= 0x20D for span in spans)


@each(HELLO, GOOD, BAD)
def test_inferred_waits_are_close_to_kutrace_s(path):
    """Its waits start 10 ns late, and run up to the thread's next call or return."""
    told = sum(span.end - span.start for span in spans_of(path) if span.event == 0x302)
    threads = report("summary", path)["threads"]
    assert sum(t["time_ns"]["runnable"] for t in threads) == pytest.approx(told, rel=0.001)


def test_the_profile_has_times_and_no_counts():
    summary = report("summary", PROFILE)
    assert summary["imported"]["profile"]
    assert summary["syscalls"] is summary["switches"] is summary["page_faults"] is None
    assert not any(t["time_ns"]["blocked"] + t["time_ns"]["runnable"] for t in summary["threads"])


def test_the_raw_file_has_the_readme_s_figures():
    summary = checked_summary(RAW)
    assert summary["imported"]["events"] == 55_526
    assert "55,526 events" in text("summary", RAW)
    assert (len(summary["cpus"]), round(summary["duration_ns"] / 1e9, 3)) == (4, 4.790)

    # A folded call is one event for KUtrace, and two for us.
    lines = [line.split() for line in run("rawtoevent", RAW).stdout.splitlines()]
    folded = sum(line[0].isdigit() and int(line[2]) >= 0x400 and line[1] != b"0" for line in lines)
    assert summary["events"] == 55_526 + folded == 75_676


def test_the_raw_file_agrees_with_the_json_made_from_it(tmp_path):
    made = foreign.json_of_raw(RAW, tmp_path / "test.json")
    raw, spans = checked_summary(RAW), checked_summary(made)
    foreign.assert_times_equal_the_spans(made, spans)
    assert raw["duration_ns"] - spans["duration_ns"] in (0, 10)
    for key in ("syscalls", "page_faults", "marks", "switches"):
        assert raw[key] == spans[key], key
    assert by_tid(raw, "syscalls") == by_tid(spans, "syscalls")
    for cpu, times in busy_cpus(raw).items():
        assert times == pytest.approx(busy_cpus(spans)[cpu], abs=10)
    for tid, times in by_tid(raw, "time_ns", ["user"]).items():
        assert times == pytest.approx(by_tid(spans, "time_ns", times)[tid], abs=10)
    # KUtrace's JSON gives all of the scheduler's time to the outgoing thread.
    for tid, times in by_tid(raw, "time_ns", ["kernel"]).items():
        assert times == pytest.approx(by_tid(spans, "time_ns", times)[tid], abs=200_000)


def test_why_follows_the_mark_of_hello_world():
    begin, end = (span.start for span in spans_of(HELLO) if span.event == 0x20A)
    why = report("why", HELLO, "--mark", "hello")
    assert why["duration_ns"] == end - begin == sum(cause["ns"] for cause in why["causes"])
    assert {cause["thread"] for cause in why["causes"]} == {"hello_world_tra"}


def stays(path):
    totals = Counter()
    for span in spans_of(path):
        if span.event == 0x21A and span.cpu < 0:
            totals[span.name] += span.end - span.start
    return totals


def test_diff_shows_how_each_queue_changed():
    queues = report("diff", GOOD, BAD)["queues"]
    assert {queue["name"]: queue["good_ns"] for queue in queues} == stays(GOOD)
    assert {queue["name"]: queue["bad_ns"] for queue in queues} == stays(BAD)
    assert queues[0]["name"] == "queue~5"
    assert max(queues, key=lambda queue: queue["ratio"]) == row_named(queues, "queue~0")
    shown = text("diff", GOOD, BAD)
    assert "Grew most: queue~5, from 2.98 s to 3.31 s (1.11x)." in shown
    assert re.search(r"largest factor: queue~0, from 485\.\d+ us to 128\.\d+ ms \(264x\)", shown)


@each(GOOD, BAD)
def test_the_hundred_requests_are_found(path):
    assert row_named(report("latency", path)["requests"], "Work")["count"] == 100


def reordered(whole):
    return json.dumps(dict(reversed(json.loads(whole).items())))


@pytest.mark.parametrize(
    "change",
    [
        lambda whole: json.dumps(json.loads(whole), indent=2).replace("\n", "\r\n").encode(),
        lambda whole: b"\xef\xbb\xbf" + reordered(whole).encode(),
        lambda whole: gzip.compress(whole.encode(), 1),
        lambda whole: foreign.page(whole).encode(),
        lambda whole: gzip.compress(foreign.page(whole).encode(), 1),
    ],
    ids=["pretty with CRLF", "mark and other order", "gzipped", "page", "gzipped page"],
)
def test_another_spelling_reads_the_same(change):
    assert report("summary", "-", input=change(GOOD.read_text())) == report("summary", GOOD)


def test_the_raw_file_reads_the_same_gzipped_and_from_a_pipe():
    for data in (RAW.read_bytes(), gzip.compress(RAW.read_bytes(), 1)):
        assert report("summary", "-", input=data) == report("summary", RAW)
