"""The CSV and SQLite exports, read back by pandas and sqlite3."""

import csv
import io
import json
import os
import re
import shutil
import sqlite3
import subprocess

import pytest

import gpugen
import periodic
from browser.traces import CLIENT, HOSTILE, KWORKER, SERVER, story
from tables import KUTRACE_SAMPLES, RECORDINGS, assert_totals, write_everything
from tools import BUILD, TOP, run, summary
from tracegen import BIRTH, COUNTS_IPC, COUNTS_LLC, GETPID, READ, Trace

pandas = pytest.importorskip("pandas")
DOC = (TOP / "docs/export.md").read_text()


def export(path, name, *options, **more):
    return run("kutrace", "export", path, "--format", name, *options, **more)


def read_csv(path, table, **more):
    data = export(path, "csv", "--table", table, **more).stdout
    return pandas.read_csv(io.BytesIO(data), keep_default_na=False, na_values=[""])


@pytest.fixture
def database(tmp_path):
    def connect(trace, *options, **more):
        path = trace.write(tmp_path / "run.trace") if isinstance(trace, Trace) else trace
        export(path, "sqlite", "-o", tmp_path / "run.db", *options, **more)
        return sqlite3.connect(tmp_path / "run.db")

    return connect


@pytest.fixture
def everything(tmp_path):
    return write_everything(tmp_path / "everything.trace")


def rows(db, sql):
    return db.execute(sql).fetchall()


def assert_both_have_the_totals(path, database, status=0):
    report, db = summary(path, status), database(path, status=status)
    assert rows(db, "pragma integrity_check") == [("ok",)]
    assert_totals(report, lambda table: pandas.read_sql(f"select * from {table}", db))
    assert_totals(report, lambda table: read_csv(path, table, status=status))


@pytest.mark.parametrize("path", RECORDINGS + KUTRACE_SAMPLES, ids=lambda path: path.name)
def test_a_recording_has_the_totals_of_its_summary(database, path):
    if not path.exists():
        pytest.skip(f"{path} is missing")
    assert_both_have_the_totals(path, database)


def test_a_cut_file_with_a_lost_cpu_gives_what_is_whole(database, tmp_path):
    trace, path = story(), tmp_path / "cut.trace"
    trace.missing.add(1)
    path.write_bytes(trace.encode()[:-30])
    assert_both_have_the_totals(path, database, status=1)
    assert rows(database(path, status=1), "select lost, damaged from trace") == [(None, 1)]


def test_a_story_reads_as_it_was_told(database, everything):
    db = database(everything)
    assert rows(
        db,
        f"""select start_ns, duration_ns, cpu, state, kind, name, reason, arg0_low16, result
        from spans where tid = {SERVER} and start_ns between 1500 and 7700""",
    ) == [
        (1500, 1200, None, "runnable", "runnable", "runnable", None, None, None),
        (2700, 200, 1, "kernel", "sched", "scheduler", None, None, None),
        (2900, 500, 1, "kernel", "syscall", "read", None, None, 64),
        (3400, 3700, 1, "user", "user", "user", None, None, None),
        (7100, 300, 1, "kernel", "syscall", "read", None, 3, None),
        (7400, 300, 1, "kernel", "sched", "scheduler", None, None, None),
        (7700, 2300, None, "blocked", "blocked", "blocked", "unknown", None, None),
    ]
    assert rows(
        db,
        f"""select start_ns, duration_ns, name, entered, returned, arg0_low16, result, result_low32
        from calls where tid in ({CLIENT}, {SERVER}) and kind = 'syscall' order by 1""",
    ) == [
        (0, 3400, "read", 0, 1, None, 64, 64),
        (1000, 1000, "write", 1, 1, 5, 100_000, 100_000),
        (4100, 600, "read", 1, 1, 99, -9, 2**32 - 9),
        (7100, 2900, "read", 1, 0, 3, None, None),
        (8100, 3, "getpid", 1, 1, 0, CLIENT, CLIENT),
        (8300, 100, "write", 1, 1, 0, None, 2**32 - 1),
    ]
    assert rows(
        db,
        """select tid, start_ns, duration_ns, state, inside, by_kind, by_tid, by_name from waits
        where by_kind is not null order by start_ns, duration_ns""",
    ) == [
        (SERVER, 0, 1500, "blocked", "read", "thread", CLIENT, "client"),
        (KWORKER, 0, 6300, "blocked", "kernel", "interrupt", None, "local_timer_vector"),
        (KWORKER, 6300, 1400, "runnable", "kernel", "thread", SERVER, "server"),
    ]
    assert rows(
        db,
        """select time_ns, type, kind, name, value, other_tid from events
        where time_ns between 1000 and 2700 or time_ns between 8500 and 8600""",
    ) == [
        (1000, "enter", "syscall", "write", 5, None),
        (1500, "wakeup", None, None, None, SERVER),
        (2000, "leave", "syscall", "write", 100_000, None),
        (2500, "enter", "sched", "scheduler", None, None),
        (2700, "switch", "runnable", None, None, SERVER),
        (8500, "request", "begin", "GET", 77, None),
        (8600, "lock", "wait", "table", 0xABC, None),
    ]
    assert rows(
        db, "select start_ns, duration_ns, kind, name, id, holder_tid from intervals order by 1, 3"
    ) == [
        (90, 630, "gpu_mark", "forward", None, None),
        (8200, 800, "interval", "step", None, None),
        (8500, 300, "request", "GET", 77, None),
        (8500, 300, "work", "GET", 77, None),
        (8600, 100, "lock_wait", "table", 0xABC, 30),
    ]
    assert rows(
        db, "select start_ns, duration_ns, tid, rank, stream, kind, launch_ns, bytes from gpu_runs"
    ) == [
        (150, 250, CLIENT, 3, 7, "kernel", 100, None),
        (300, 50, CLIENT, 3, 8, "copy", 160, 4096),
        (390, 310, CLIENT, 3, 7, "kernel", 120, None),
    ]
    assert rows(db, "select name, work, result from gpu_calls where start_ns = 160") == [
        ("cuMemcpyAsync", "to device", 0)
    ]


def test_each_event_and_span_has_a_row(database, tmp_path):
    db = database(story())
    check = json.loads(run("kutrace", "check", "--json", tmp_path / "run.trace").stdout)
    assert rows(db, "select count(*) from events") == [(check["events"],)]
    assert rows(db, "select count(*) from spans") == [(check["spans"],)]


def test_a_reused_id_is_another_thread_and_a_call_of_no_length_counts(database):
    trace = Trace(cpus=1, end=5000)
    trace.thread(1, "parent", cpu=0)
    cpu = trace.cpu(0)
    for start, name in ((0, "first"), (2000, "second")):
        cpu.task(start + 100, BIRTH, 9, name).wakeup(start + 150, 9)
        cpu.schedule(start + 200, start + 210, start + 220, 9).ret(start + 230)
        cpu.folded(start + 300, GETPID, 0).schedule(
            start + 500, start + 510, start + 600, 1, dead=True
        )
    assert rows(
        database(trace),
        """select threads.thread_name, count(*) from calls join threads using (thread)
        where name = 'getpid' group by thread""",
    ) == [("first", 1), ("second", 1)]


def test_counters_belong_to_whole_spans(database):
    trace = Trace(cpus=1, end=1000, flags=COUNTS_IPC | COUNTS_LLC)
    trace.thread(1, "counted", cpu=0)
    trace.cpu(0).counts(100, 9, 9, 9).call(100, READ).counts(300, 400, 700, 5).ret(300)
    query = "select cycles, instructions, llc_misses from spans where name = 'read'"
    assert rows(database(trace), query) == [(400, 700, 5)]
    assert rows(database(trace, "--to", "200ns"), query) == [(None, None, None)]


def test_selectors_cut_every_table(database, everything):
    db = database(everything, "--from", "380ns", "--to", "3300ns", "--name", "client")
    assert rows(db, "select start_ns, duration_ns, name from spans") == [
        (380, 620, "user"),
        (1000, 1000, "write"),
        (2000, 1100, "user"),
        (3100, 200, "page_fault"),
    ]
    assert rows(db, "select name, returned from calls") == [("write", 1), ("page_fault", 0)]
    assert rows(db, "select time_ns from events") == [(1000,), (1500,), (2000,), (3100,)]
    assert rows(db, "select start_ns, duration_ns from gpu_runs") == [(380, 20), (390, 310)]
    assert rows(db, "select tid from threads") == [(CLIENT,)]
    assert rows(db, "select from_ns, to_ns, duration_ns from trace") == [(380, 3300, 10_000)]
    assert rows(db, "select * from waits") == rows(db, "select * from marks") == []


def test_the_documented_schema_is_the_databases(database):
    db = database(story())
    sections = re.findall(r"^### (\w+)\n(.*?)(?=^#)", DOC[DOC.index("## Tables") :], re.M | re.S)
    assert {
        table: re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]*", text, re.M)))
        for table, text in sections
    } == {
        table: [column[1] for column in rows(db, f"pragma table_info({table})")]
        for (table,) in rows(db, "select name from sqlite_schema")
    }


def test_the_documented_queries_give_our_figures(database, everything, tmp_path):
    shell = shutil.which("sqlite3") or pytest.skip("sqlite3 is not on PATH")
    database(everything)
    cpus, threads, calls, holders, slowest, kernels = (
        json.loads(subprocess.check_output([shell, "-json", tmp_path / "run.db", query]))
        for query in re.findall(r"```sql\n(.*?)```", DOC, re.S)
    )
    report = summary(everything)
    assert sum(row["ns"] for row in cpus) == 3 * report["duration_ns"]
    times = {thread["tid"]: thread["time_ns"] for thread in report["threads"]}
    assert all(times[row["tid"]][row["state"]] == row["ns"] for row in threads)
    assert {row["name"]: row["calls"] for row in calls} == report["syscalls"]
    assert {"name": "read", "calls": 2, "failed": 1, "longest_ns": 2900} in calls
    assert holders[0] == {"thread_name": "kworker", "by_name": "server", "ns": 1400}
    assert [(row["name"], row["ns"]) for row in slowest] == [("user", 700), ("write", 100)]
    (gemm,) = json.loads(run("kutrace", "gpu", "--json", everything).stdout)["kernels"]
    assert kernels == [
        {"name": "gemm", "runs": gemm["count"], "device_ns": gemm["device_ns"], "queued_ns": 160}
    ]


def named(names):
    trace = Trace(cpus=len(names), end=1000)
    for cpu, name in enumerate(names):
        trace.thread(cpu + 1, name, cpu=cpu)
        trace.cpu(cpu).mark(500, name)
    return trace


def test_any_name_is_text_in_the_database(database):
    names = [*HOSTILE, b"');drop table"]
    expected = [(name.decode(errors="backslashreplace"),) * 2 for name in names]
    found = rows(
        database(named([*names, b"a\0b"])), "select thread_name, name from marks order by tid"
    )
    assert found == [*expected, ("a", "a\\x00b")]


GUARDED = {
    "=1+1": "'=1+1",
    "+1": "'+1",
    "-2+3": "'-2+3",
    "@SUM(A1)": "'@SUM(A1)",
    "  =1": "  '=1",
    '"=1': "\"'=1",
    "\t=1": "\\x09=1",
    "\r\n=1": "\\x0d\\x0a=1",
    "＝1": "'＝1",
    "\ufeff=1": "\ufeff'=1",
    "a;=1; -2": "a;'=1; '-2",
    "'=1": "''=1",
    'a",=1': 'a",=1',
    "kworker/0:1-x": "kworker/0:1-x",
    "null": "null",
}


def test_no_name_becomes_a_formula(tmp_path):
    expected = GUARDED | HOSTILE
    path = named(list(expected)).write(tmp_path / "run.trace")
    marks = read_csv(path, "marks").sort_values("tid")
    assert list(marks.name) == list(marks.thread_name) == list(expected.values())
    text = export(path, "csv").stdout.decode()
    assert text.count("\n") == text.count("\r\n") == len(expected) + 1
    for delimiter in ",;\t":
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter):
            assert not any(cell.strip().startswith(tuple("=+-@")) for cell in row)


def test_tables_are_chosen_by_name(database, everything):
    db = database(everything, "--table", "marks,threads", "--table", "notes")
    assert rows(db, "select name from sqlite_schema") == [("marks",), ("threads",), ("notes",)]
    for name, tables, complaint in [
        ("csv", "span", b"there is no table 'span'; the tables are spans, calls"),
        ("csv", "spans,waits", b"csv holds one table"),
        ("chrome", "spans", b"chrome has no tables"),
    ]:
        assert complaint in export(everything, name, "--table", tables, status=2).stderr


def test_an_empty_table_says_why(tmp_path):
    process = gpugen.Process()
    process.kernel("gemm", 100, 110, 150, 400)
    path = gpugen.write(tmp_path / "gpu.trace", [process], 1000)
    done = export(path, "csv")
    assert len(done.stdout.splitlines()) == 1 and b"try --table gpu_runs" in done.stderr
    assert list(read_csv(path, "gpu_runs").thread_name) == ["train"]


def test_a_database_leaves_nothing_behind_and_needs_a_temporary_folder(tmp_path):
    path, scratch = story().write(tmp_path / "run.trace"), tmp_path / "scratch"
    options = ["-o", tmp_path / "run.db"]
    environment = os.environ | {"TMPDIR": str(scratch)}
    assert b"set TMPDIR" in export(path, "sqlite", *options, env=environment, status=1).stderr
    assert not options[1].exists()
    scratch.mkdir()
    export(path, "sqlite", *options, env=environment)
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("name", ["csv", "sqlite", "chrome", "kutrace-json"])
def test_an_export_takes_less_memory_than_it_writes(tmp_path, name):
    path = periodic.write_repeated(periodic.period(cpus=2, epochs=2), 150, tmp_path / "long.trace")
    command = ["/usr/bin/time", "-f", "%M", BUILD / "bin/kutrace", "export", path, "--format", name]
    command += ["-o", tmp_path / "out", *["--table", "spans"] * (name == "sqlite")]
    peak_kib = int(subprocess.check_output(command, stderr=subprocess.STDOUT).split()[-1])
    assert peak_kib << 10 < 40 << 20 < (tmp_path / "out").stat().st_size
    (tmp_path / "out").unlink()


def test_a_build_without_sqlite_names_it(everything):
    command = [BUILD / "tests/kutrace_without_sqlite", "export", everything, "--format"]
    assert b"apt install libsqlite3-dev" in run(*command, "sqlite", status=1).stderr
    assert run(*command, "csv").stdout == export(everything, "csv").stdout
