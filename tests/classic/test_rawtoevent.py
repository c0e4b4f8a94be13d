"""rawtoevent on synthetic traces, against text worked out by hand.

The traces start 20 s into a minute, so time 0 is 2000000000 in units of 10 ns.
"""

import os
import pty
import re
import subprocess

import pytest

import tracegen
from tools import BUILD, run
from tracegen import BIRTH, GETPID, NMI, READ, RENAME, WRITE, Trace

ZERO = 2_000_000_000
UTC = {**os.environ, "TZ": "UTC0"}


def convert(trace, status=0):
    return run("rawtoevent", input=trace.encode(), status=status, env=UTC)


def lines_of(trace):
    return convert(trace).stdout.decode().splitlines()


def events(lines):
    """The event lines, with times counted from the start of the trace."""
    pairs = (line.split(" ", 1) for line in lines if line.endswith(")") and line[0] != "#")
    return [f"{int(time) - ZERO} {rest}" for time, rest in pairs]


def thread_names(lines, timeless=True):
    """(pid, name) for each name line of a thread other than idle."""
    found = (re.fullmatch(r"(-1|\d+) 1 (?:18|34|50) ([1-9]\d*) (\S*)", line) for line in lines)
    return [(int(m[2]), m[3]) for m in found if m and (m[1] == "-1") == timeless]


def sort_n(text):
    env = {**os.environ, "LC_ALL": "C"}
    return subprocess.run(["sort", "-n"], input=text, env=env, capture_output=True).stdout


def uncommented(text):
    return [line for line in text.splitlines() if not line.startswith(b"#")]


def worker_trace(end=10_000, **options):
    trace = Trace(cpus=1, end=end, **options)
    trace.thread(7, "worker", cpu=0)
    return trace


def test_comments_and_names_frame_the_events():
    done = convert(worker_trace())
    lines = done.stdout.decode().splitlines()
    assert lines[:2] == [
        "# ## VERSION: 3",
        "# [1] 2023-11-14_22:13:20.000000 cpu 00 flags 03 block 0",
    ]
    assert lines[-2:] == ["# ## FLAGS: 3", "# ## TIMES: 20.00000000 20.00001000"]
    body = [line for line in lines if line[0] != "#"]
    timeless = [line for line in body if line.startswith("-1 ")]
    assert body[: len(timeless)] == timeless
    assert {
        "-1 1 34 7 worker",
        "-1 1 34 0 -idle-",
        "-1 1 40 0 read",
        "-1 1 44 20 getpid",
        "-1 1 44 511 -sched-",
        "-1 1 52 14 page_fault",
        "-1 1 69 236 local_timer_vector",
        "-1 1 290 0 6.12.0",
        "-1 1 291 0 Test",
        "-1 1 292 0 testhost",
    } <= set(timeless)
    assert {line.replace("-1", str(ZERO), 1) for line in timeless} <= set(body)
    assert done.stderr.endswith(b"rawtoevent: 2 event lines\n")


def test_calls_and_returns():
    trace = worker_trace()
    cpu = trace.cpu(0)
    cpu.folded(100, GETPID, 50, value=7).folded(200, WRITE, 0, value=-9, arg=99)
    cpu.call(1000, READ, arg=3).ret(2000, 100_000)
    cpu.call(3000, 20, compat=True).ret(3100, 7)
    cpu.call(4000, 999).ret(4100, -38)
    cpu.call(5000, 400).ret(5100, -38)
    assert events(lines_of(trace)) == [
        "0 1 512 0  7 0  7 8192 0 worker.7 (200)",
        "10 5 2087 0  7 0  0 7 0 getpid (827)",
        "20 1 2049 0  7 0  99 65527 0 write (801)",
        "100 0 2048 0  7 0  3 0 0 read (800)",
        "200 0 2560 0  7 0  0 100000 0 /read (a00)",
        "300 0 3092 0  7 0  0 0 0 getpid (c14)",
        "310 0 3604 0  7 0  0 7 0 /getpid (e14)",
        "400 0 2558 0  7 0  0 0 0 syscall_999 (9fe)",
        "410 0 3070 0  7 0  0 65498 0 /syscall_999 (bfe)",
        "500 0 2448 0  7 0  0 0 0 syscall_400 (990)",
        "510 0 2960 0  7 0  0 65498 0 /syscall_400 (b90)",
        "1000 1 531 0  7 0  0 0 0 -end- (213)",
    ]


def test_interrupts_and_the_events_that_kutrace_lacks():
    trace = worker_trace()
    cpu = trace.cpu(0)
    cpu.irq(100, 0x21, user=True).handler(200, 300, 4).softirq(400, 3).softirq_exit(500, 3)
    cpu.irq_exit(600, 0x21, user=True).exit_work(700).exit_work_exit(800)
    cpu.trap(900).word(1000, 0x225).word(1100, 0x226).trap_exit(1200)
    cpu.irq(1300, 0xFE, user=True).irq_exit(1400, 0xFE, user=True)
    cpu.ipi(1500, 3).mark(1600, "Pseud").word(1700, 0x208, 1).word(1800, 0x21F)
    assert events(lines_of(trace))[1:-1] == [
        "10 0 1313 0  7 0  0 0 0 vector_33 (521)",
        "20 0 1534 0  7 0  4 0 0 irq4ttyS0 (5fe)",
        "30 0 2046 0  7 0  0 0 0 /irq4ttyS0 (7fe)",
        "40 0 1535 0  7 0  3 0 0 BH:rx (5ff)",
        "50 0 2047 0  7 0  0 0 0 /BH:rx (7ff)",
        "60 0 1825 0  7 0  0 0 0 /vector_33 (721)",
        "70 0 3582 0  7 0  0 0 0 -exit_work- (dfe)",
        "80 0 4094 0  7 0  0 0 0 /-exit_work- (ffe)",
        "90 0 1038 0  7 0  0 0 0 page_fault (40e)",
        "100 0 1278 0  7 0  0 0 0 -swapin- (4fe)",
        "110 0 1790 0  7 0  0 0 0 /-swapin- (6fe)",
        "120 0 1550 0  7 0  0 0 0 /page_fault (60e)",
        "130 0 1281 0  7 0  0 0 0 vector_254 (501)",
        "140 0 1793 0  7 0  0 0 0 /vector_254 (701)",
        "150 1 519 0  7 0  3 0 0 sendipi (207)",
        "160 1 522 0  7 0  11592776 0 0 mark_a=Pseud (20a)",
    ]


def test_an_nmi_unfolds_the_call_that_it_interrupts():
    trace = worker_trace()
    trace.cpu(0).folded(100, GETPID, 200, value=7)
    trace.nmi(0).trap(150, NMI, user=False).trap_exit(200, NMI, user=False)
    assert events(lines_of(trace))[1:-1] == [
        "10 0 2087 0  7 0  0 0 0 getpid (827)",
        "15 0 1026 0  7 0  0 0 0 nmi (402)",
        "20 0 1538 0  7 0  0 0 0 /nmi (602)",
        "30 0 2599 0  7 0  0 7 0 /getpid (a27)",
    ]


def test_an_nmi_that_lost_its_return_ends_at_the_next_event():
    trace = worker_trace()
    trace.nmi(0).trap(150, NMI, user=False)
    trace.cpu(0).mark(300, "a")
    assert [line.split()[-2] for line in events(lines_of(trace))[1:-1]] == [
        "nmi",
        "/-trap-",
        "mark_a=a",
    ]


def test_threads_that_are_inside_a_call_at_the_start():
    trace = Trace(cpus=1, end=10_000)
    trace.thread(7, "writer", cpu=0, call=WRITE)
    trace.thread(8, "reader", call=READ)
    trace.thread(9, "sleeper", call=READ)
    trace.cpu(0).wakeup(100, 8).schedule(200, 300, 400, 8).ret(500, 1)
    lines = lines_of(trace)
    assert thread_names(lines) == [(7, "writer"), (8, "reader"), (9, "sleeper")]
    assert events(lines)[:-1] == [
        f"0 1 512 0  7 0  7 {0x2801} 0 writer.7 (200)",
        "10 1 518 0  7 0  8 0 0 runnable.8 (206)",
        "20 0 3583 0  7 0  0 0 0 -sched- (dff)",
        f"30 1 512 0  8 0  8 {0x3800} 0 reader.8 (200)",
        "40 0 4095 0  8 0  0 0 0 /-sched- (fff)",
        "50 0 2560 0  8 0  0 1 0 /read (a00)",
    ]


def test_a_rename_is_a_second_timed_name():
    trace = worker_trace()
    trace.cpu(0).task(500, RENAME, 7, "again")
    lines = lines_of(trace)
    assert thread_names(lines) == [(7, "worker")]
    assert thread_names(lines, timeless=False) == [(7, "worker"), (7, "again")]
    assert f"{ZERO + 50} 1 34 7 again" in lines


@pytest.mark.parametrize(
    ("raw", "clean"),
    [
        (b"</script><b>'\"\\", "</script><b>'__"),
        (b"two\nlines", "two_lines"),
        (b"\xff\xfe", "__"),
        (b"a b 1 2", "ab1_2"),
        ("é\u0085".encode() + b"\xe2\x82", "é____"),
        (b"", ""),
    ],
)
def test_names_stay_text(raw, clean):
    trace = Trace(cpus=1, end=1000)
    trace.thread(7, raw, cpu=0)
    lines = lines_of(trace)
    assert thread_names(lines) == [(7, clean)]
    assert events(lines)[0].endswith(f" {clean}.7 (200)")


def test_a_long_mark_is_cut_between_characters():
    trace = worker_trace()
    trace.cpu(0).mark(100, "é" * 500)
    assert events(lines_of(trace))[1].split()[-2] == "mark_a=" + "é" * 26


def test_large_and_reused_tids_get_ids_of_their_own():
    trace = Trace(cpus=1, end=10_000)
    trace.thread(4_000_000, "large", cpu=0)
    trace.thread(65535, "top")
    trace.thread(4_000_000 & 0xFFFF, "low")
    trace.thread(7, "first")
    cpu = trace.cpu(0)
    cpu.schedule(100, 200, 300, 7).schedule(400, 500, 600, 4_000_000, dead=True)
    cpu.task(700, BIRTH, 7, "second").task(800, BIRTH, 65534, "late").wakeup(900, 7)
    done = convert(trace)
    lines = done.stdout.decode().splitlines()
    assert sorted(thread_names(lines)) == [
        (7, "first"),
        (2304, "low"),
        (65532, "late"),
        (65533, "second"),
        (65534, "large"),
        (65535, "top"),
    ]
    assert [line for line in lines if "REMAPPED" in line] == [
        "# ## REMAPPED: tid 4000000 is pid 65534",
        "# ## REMAPPED: tid 7 is pid 65533",
        "# ## REMAPPED: tid 65534 is pid 65532",
    ]
    assert "90 1 518 0  65534 0  65533 0 0 runnable.65533 (206)" in events(lines)
    assert b"3 threads are not under the true tid" in done.stderr


def test_a_thread_keeps_its_id_when_exec_changes_its_tid():
    trace = worker_trace()
    trace.thread(6, "leader")
    trace.cpu(0).word(100, 0x220, 6).schedule(200, 300, 400, 0).schedule(500, 600, 700, 6)
    lines = lines_of(trace)
    assert "60 1 512 0  7 0  7 0 0 worker.7 (200)" in events(lines)
    assert "# ## REMAPPED: tid 6 is pid 7" in lines


def test_more_threads_than_ids_are_refused():
    trace = worker_trace(end=100_000)
    for number in range(65535):
        trace.cpu(0).wakeup(number, 100_000 + number)
    done = convert(trace, status=1)
    assert not done.stdout
    assert b"65,536 threads" in done.stderr and b"kutrace html" in done.stderr


def test_the_999_second_limit_counts_from_the_minute_of_the_window():
    second = 10**9
    begin = 3600 * second
    lines = lines_of(worker_trace(begin=begin, end=begin + 979 * second - 20))
    assert lines[1].startswith("# [1] 2023-11-14_23:13:20.000000")
    assert lines[-1] == "# ## TIMES: 20.00000000 998.99999998"
    done = convert(worker_trace(begin=begin, end=begin + 979 * second), status=1)
    assert not done.stdout
    assert b"999 s" in done.stderr and b"kutrace html" in done.stderr


def test_lost_and_offline_cpus_say_so():
    trace = Trace(cpus=300, end=1000)
    trace.missing.add(1)
    trace.offline.add(299)
    found = events(lines_of(trace))
    assert "0 0 1277 1  0 0  0 0 0 -lost- (4fd)" in found
    assert "0 0 1276 299  0 0  0 0 0 -offline- (4fc)" in found
    switched = {int(line.split()[3]) for line in found if line.endswith("(200)")}
    assert switched == set(range(299)) - {1}


def test_events_whose_order_matters_never_share_a_time():
    trace = Trace(cpus=2, end=1000)
    trace.thread(7, "mover", cpu=1)
    trace.cpu(1).word(100, 0xDFF).word(101, 0x200, 1 << 22).wakeup(102, 7)
    trace.cpu(0).schedule(103, 104, 105, 7)
    text = convert(trace).stdout
    assert uncommented(sort_n(text)) == uncommented(text)
    found = [line.split() for line in events(text.decode().splitlines())[2:-1]]
    assert [(int(line[0]), int(line[3]), line[-2]) for line in found] == [
        (10, 0, "-sched-"),
        (10, 1, "-sched-"),
        (11, 1, "-idle-.0"),
        (12, 1, "runnable.7"),
        (13, 0, "mover.7"),
        (14, 0, "/-sched-"),
    ]


def test_a_large_trace_spills_to_tmpdir(tmp_path):
    calls = 100_000
    trace = Trace(cpus=2, end=100 * calls + 100)
    for cpu in range(2):
        trace.thread(7 + cpu, "worker", cpu=cpu)
        for number in range(1, calls + 1):
            trace.cpu(cpu).folded(100 * number, GETPID, 30, value=7)
    data = trace.encode()
    text = run("rawtoevent", input=data, env={"TMPDIR": tmp_path}).stdout
    assert not list(tmp_path.iterdir())
    assert events(text.decode().splitlines())[2:-1] == [
        f"{10 * number} 3 2087 {cpu}  {7 + cpu} 0  0 7 0 getpid (827)"
        for number in range(1, calls + 1)
        for cpu in range(2)
    ]
    done = run("rawtoevent", input=data, env={"TMPDIR": tmp_path / "absent"}, status=1)
    assert not done.stdout
    assert b"absent: No such file or directory; set TMPDIR" in done.stderr


def test_a_cut_file_gives_its_whole_slices():
    first, second = worker_trace(end=1000), worker_trace(begin=1000, end=2000)
    first.cpu(0).mark(100, "kept")
    second.cpu(0).mark(1100, "cut")
    data = tracegen.assemble(first.head(), [first.slice(1), second.slice(2)])
    last_block = [chunk for chunk in tracegen.split(data) if chunk.kind == tracegen.BLOCK][-1]
    done = run("rawtoevent", input=data[: last_block.offset + 30], status=1)
    assert b"cut" in done.stderr
    assert [line.split()[-2] for line in events(done.stdout.decode().splitlines())] == [
        "worker.7",
        "mark_a=kept",
        "-lost-",
        "-end-",
    ]


def test_command_line(tmp_path):
    path = worker_trace().write(tmp_path / "a.trace")
    assert run("rawtoevent", path).stdout == run("rawtoevent", "-", input=path.read_bytes()).stdout
    assert run("rawtoevent", "--help").stdout.startswith(b"usage: rawtoevent")
    assert b"unknown option '--fast'" in run("rawtoevent", "--fast", path, status=2).stderr
    assert b"expected one trace file" in run("rawtoevent", path, path, status=2).stderr
    assert b"absent" in run("rawtoevent", tmp_path / "absent", status=1).stderr
    assert not run("rawtoevent", input=b"some text\n" * 9, status=1).stdout


def test_a_terminal_gets_a_hint():
    master, terminal = pty.openpty()
    with open(master), open(terminal):
        assert b"name a trace file" in run("rawtoevent", stdin=terminal, status=2).stderr


def test_a_failed_write_is_reported(tmp_path):
    command = [BUILD / "bin" / "rawtoevent", worker_trace().write(tmp_path / "a.trace")]
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert b"No space left on device" in done.stderr
