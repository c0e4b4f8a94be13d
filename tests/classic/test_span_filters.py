"""spantotrim, spantospan, spantoprof and samptoname_*, and what all the filters share."""

import json
import os
import subprocess
from collections import Counter, defaultdict
from itertools import pairwise

import pytest

from spanjson import MARK_A, ROW_LABEL, USER, busy_cpus, parse, sample, span, text
from tools import BUILD, RELEASE, run

PROGRAMS = ["eventtospan3", "spantotrim", "spantospan", "spantoprof", "samptoname_k"]
PROGRAMS += ["samptoname_u", "makeself", "unmakeself", "postproc3.sh"]
SPANS = busy_cpus(1000)


def through(spans, *command):
    return parse(run(*command, input=text(spans)).stdout)


@pytest.fixture(scope="module", params=["generated", "queue-bad.json", "hello_world_demo.json"])
def recording(request):
    data = text(SPANS) if request.param == "generated" else sample(request.param).read_bytes()
    return data, parse(data)


@pytest.mark.parametrize("program", PROGRAMS)
def test_help_and_version(program):
    assert run(program, "--help").stdout.startswith(f"usage: {program} ".encode())
    assert run(program, "--version").stdout == f"{program} (kutrace-ng) {RELEASE}\n".encode()
    assert b"unknown option" in run(program, "--no-such", status=2).stderr


@pytest.mark.parametrize(
    "line, complaint",
    [
        ("spantotrim", "missing START"),
        ("spantotrim 1x", "'1x'"),
        ("spantotrim 5 1", "before START"),
        ("spantotrim label 1", "follow a LABEL"),
        ("spantospan fine", "'fine'"),
        ("spantoprof -row -group", "choose one"),
        ("spantoprof in.json", "too many"),
        ("samptoname_k", "missing KALLSYMS"),
        ("makeself", "missing TEMPLATE"),
        ("eventtospan3 my title", "'title'"),
    ],
)
def test_wrong_usage(line, complaint):
    assert complaint in run(*line.split(), input=b"", status=2).stderr.decode()


@pytest.mark.parametrize("line", ["spantotrim 0", "spantospan 1", "spantoprof"])
def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not(line):
    name, *arguments = line.split()
    options = {"input": text(SPANS), "stderr": subprocess.PIPE, "restore_signals": False}
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed, open("/dev/full", "wb") as full:
        quiet, loud = (
            subprocess.run([BUILD / "bin" / name, *arguments], stdout=out, check=False, **options)
            for out in (closed, full)
        )
    assert quiet.stderr == b""
    assert loud.returncode == 1 and b"No space left" in loud.stderr


def test_trim_keeps_what_starts_in_the_time(recording):
    data, spans = recording
    start, stop = spans[500].start, spans[2000].start
    seconds = [f"{ns // 10**9}.{ns % 10**9:09}" for ns in (start, stop)]
    kept = parse(run("spantotrim", *seconds, input=data).stdout)
    assert kept == [one for one in spans if start <= one.start < stop]
    assert (
        parse(run("spantotrim", seconds[1], input=data).stdout)
        == spans[spans.index(kept[-1]) + 1 :]
    )


def test_an_empty_trim_explains_itself():
    done = run("spantotrim", ".5", "1", input=text(SPANS))
    assert parse(done.stdout) == [] and b"they start from 9.99900000 to" in done.stderr
    assert b"no mark is labelled 'y'" in run("spantotrim", "y", input=text(SPANS)).stderr


@pytest.mark.parametrize(
    "label, opener, closer",
    [
        ("run", "run", "/run"),
        ("My_label", "my.lab", "/my.la"),
        ("Long_text", "Long_text", "/Long_text"),
    ],
)
def test_trim_keeps_each_run_of_a_label(label, opener, closer):
    names = ["read", f"mark_a={opener}", "read", "mark_b=/ru", f"mark_c={closer}", "read"]
    names += ["mark_a=runs", f"mark_b={opener}", "read", f"mark_b={closer}", "read"]
    events = {"mark_a": MARK_A, "mark_b": MARK_A + 1, "mark_c": MARK_A + 2, "read": 0x800}
    spans = [span(10 * i, 10, events[name[:6]], name) for i, name in enumerate(names)]
    assert through(spans, "spantotrim", label) == spans[1:5] + spans[7:10]


def test_trim_to_a_label_of_a_sample():
    data = sample("hello_world_demo.json").read_bytes()
    spans = parse(data)
    first, last = (i for i, one in enumerate(spans) if one.event == MARK_A)
    assert parse(run("spantotrim", "hello", input=data).stdout) == spans[first : last + 1]


def totals(spans):
    sums = Counter()
    for one in spans:
        if one.event >= 0x400:
            sums[one.cpu, one.event, one.name] += one.duration
    return +sums


def test_coarsening_keeps_every_total_and_mark(recording):
    data, spans = recording
    coarse = parse(run("spantospan", 100, input=data).stdout)
    assert totals(coarse) == totals(spans) and len(coarse) < len(spans) / 3
    marks = [one for one in spans if one.event == MARK_A]
    assert sorted(one for one in coarse if one.event < 0x400) == sorted(marks)
    assert [one.start for one in coarse] == sorted(one.start for one in coarse)
    short = Counter((o.cpu, o.name) for o in coarse if o.event >= 0x400 and o.duration < 100_000)
    assert max(short.values()) == 1
    for cpu in {cpu for cpu, _, _ in totals(spans)}:
        old, new = (
            [o for o in all if o.cpu == cpu and o.event >= 0x400] for all in (spans, coarse)
        )
        assert new[0].start == old[0].start
        assert all(a.start + a.duration <= b.start for a, b in pairwise(new))


def test_coarsening_pools_to_the_grain_and_respects_a_gap():
    def spans(*rows):
        return [span(start, ns, 0x800 + ord(name), name) for start, ns, name in rows]

    fine = spans(
        (0, 600, "a"), (600, 100, "b"), (700, 600, "a"), (1300, 5000, "c"), (9000, 50, "b")
    )
    expected = spans((0, 1200, "a"), (1200, 5000, "c"), (6200, 100, "b"), (9000, 50, "b"))
    assert through(fine, "spantospan", 1) == expected
    assert through(SPANS, "spantospan", 0) == SPANS


def rows_of(profile):
    """By kind and label, in order."""
    rows = {}
    for one in profile:
        ((kind, number),) = ((kind, id) for kind, id in enumerate(one[2:5]) if id >= 0)
        if one.event == ROW_LABEL:
            row = rows[kind, one.name.strip()] = []
            row_number = number
        else:
            assert number == row_number
            row.append(one)
    return rows


def place_in_row(one):
    """None for what does not share the row's time."""
    if one.event in (USER, 2 * USER):
        return 2
    if 0x300 <= one.event < 0x400 or (one.event == 0x21A and one.cpu < 0):
        return 1
    return 0 if one.event >= 0x400 else None


def test_a_profile_has_each_rows_sums_end_to_end(recording):
    data, spans = recording
    expected = defaultdict(Counter)
    for one in spans:
        for kind, number in enumerate([one.cpu, one.pid, one.rpc or -1]):
            if number >= 0 and place_in_row(one) is not None and one.duration:
                expected[kind, number][one.name] += one.duration
    out = run("spantoprof", input=data).stdout
    found = {}
    for (kind, label), row in rows_of(parse(out)).items():
        timed = [o for o in row if o.event >= 0x300 or o.event == 0x21A]
        found[kind, int(label.split(".")[-1])] = {one.name: one.duration for one in timed}
        assert [o.start for o in timed] == [0, *(o.start + o.duration for o in timed)][:-1]
        order = [(place_in_row(one._replace(cpu=-1)), -one.duration) for one in timed]
        assert order == sorted(order)
    assert found == expected and "presorted" in json.loads(out)
    cpus = [one.cpu for one in parse(out) if one.event == ROW_LABEL and one.cpu >= 0]
    assert cpus == list(range(0x10000, 0x10000 + len(cpus)))


def test_samples_and_frequency_lie_over_a_rows_time():
    spans = [span(0, 300, USER + 7, "a.7", ipc=9), span(300, 100, USER + 7, "a.7", ipc=2)]
    spans += [span(0, 400, 0x280, "PC=f", arg=5), span(0, 10, 0x206, "runnable.8")]
    spans += [
        span(0, 100, 0x209, "freq", pid=0, arg=800),
        span(100, 300, 0x209, "freq", pid=0, arg=4000),
    ]
    row = rows_of(through(spans, "spantoprof", "-row"))[0, "0"]
    assert [(o.start, o.duration, o.name, o.arg, o.ipc) for o in row] == [
        (0, 400, "a.7", 0, 9),
        (0, 400, "PC=f", 5, 0),
        (0, 400, "freq", 3200, 0),
    ]


def test_groups_are_those_of_the_book():
    """The figure has KUtrace's own rows, and under another key its groups of them."""
    data = sample("book-fig-21-1.json").read_bytes()
    theirs = rows_of(parse(data, "event2"))
    ours = rows_of(parse(run("spantoprof", "-group", input=data).stdout))
    assert ours.keys() == theirs.keys()
    for key, row in theirs.items():
        times = Counter()
        for one in ours[key]:
            times[one.name] += one.duration
        for one in row:
            assert abs(times[one.name] - one.duration) <= 10, (key, one)


def test_a_point_with_no_name_leaves_an_rpc_its_label():
    spans = [
        span(0, 10, 0x201, "Work.5", arg=5),
        span(10, 100, USER + 7, "server.7", rpc=5),
        span(110, 10, 0x201, ".5", arg=5),
    ]
    profile = through(spans, "spantoprof")
    assert [one.name for one in profile if one.rpc > 0 and one.event == 0x20E] == ["Work.5"]


def test_all_keeps_the_groups_of_one_row():
    threads = {1: ("a", 1000), 2: ("a", 1980), 3: ("a", 2000), 4: ("b", 250_000)}
    spans = [
        span(0, ns, USER + pid, f"{name}.{pid}", -1, pid) for pid, (name, ns) in threads.items()
    ]

    def averages(*options):
        profile = through(spans, "spantoprof", "-group", *options)
        assert profile[0].pid == 0x20000
        return {label: sum(o.duration for o in row) for (_, label), row in rows_of(profile).items()}

    several = {"a_1us": 1490, "a_AVG": 1660}
    assert averages() == several
    assert averages("-all") == several | {"a_2us": 2000, "b_250us": 250_000, "b_AVG": 250_000}


def test_kernel_samples_get_the_names_and_hashes_of_the_book(tmp_path):
    table = tmp_path / "kallsyms"
    table.write_text(
        "ffffffffc0001000 t ip_rcv\t[net]\r\n1000 A per_cpu\nffffffff81000100 T do_idle\n"
    )
    names = ["PC=ffffffff81000100", "PC=ffffffffc0000fff", "PC=ffffffffc0001000"]
    names += ["PC=ffffffff810000ff", "PC=add"]
    spans = [span(0, 10, 0x281, name, arg=1) for name in names] + [span(0, 10, 0x280, names[0])]
    named = through(spans, "samptoname_k", table)
    idle, receive = ("PC=do_idle", 47527), ("PC=ip_rcv", 8669)
    assert [(one.name, one.arg) for one in named[:3]] == [idle, idle, receive]
    assert named[3:] == spans[3:]


@pytest.mark.parametrize(
    "program, table, complaint",
    [
        ("samptoname_k", "0000000000000000 T _stext\n", "only zeros"),
        ("samptoname_k", "hello\n", "no line like"),
        ("samptoname_k", None, "cannot open"),
        ("samptoname_u", "hello\n", "no line like"),
    ],
)
def test_a_useless_table_is_refused(tmp_path, program, table, complaint):
    if table:
        (tmp_path / "table").write_text(table)
    done = run(program, tmp_path / "table", input=text(SPANS), status=1)
    assert complaint in done.stderr.decode() and not done.stdout


SUBJECT = r"""
#include <stdio.h>
int sum(int n) __asm__("_ZN5Block8ChecksumEi");
int sum(int n) { return n + 1; }
int main(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	printf("%lx %lx\n", (long)main + 1, (long)sum + 1);
	for (int c; (c = getc(maps)) != EOF;)
		putchar(c);
}
"""


@pytest.mark.parametrize("flag", ["-pie", "-no-pie"])
def test_user_samples_get_their_functions_names(tmp_path, flag):
    program = tmp_path / "a program"
    subprocess.run(
        ["cc", "-fPIE", flag, "-xc", "-o", program, "-"], input=SUBJECT.encode(), check=True
    )
    addresses, maps = subprocess.check_output([program], text=True).split("\n", 1)
    other = "==== /proc/9/maps\n1000-2000 r-xp 00000000 08:01 5 /no/such/file\n"
    (tmp_path / "maps").write_text(f"==== /proc/{0x10007}/maps\n{maps}{other}")
    main, checksum = addresses.split()
    asked = [
        (7, main),
        (7, checksum),
        (8, main),
        (9, main),
        (9, "000000001000"),
        (7, "000000000010"),
    ]
    spans = [span(0, 10, 0x280, f"PC={address}", pid=pid) for pid, address in asked]
    named = through(spans, "samptoname_u", tmp_path / "maps")
    assert [one.name for one in named[:3]] == ["PC=main", "PC=Block::Checksum", "PC=main"]
    assert named[3:] == spans[3:]
