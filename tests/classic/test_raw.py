"""rawtoevent, checktrace and kuod on raw files generated from the description of KUtrace's."""

import gzip
import os
import signal
import struct
import subprocess
from collections import namedtuple

import pytest

import rawgen
from rawgen import IPC, LLC, PAGE_FAULT, READ, SOFTIRQ, TIMER, WRAP, WRITE, RawTrace
from tools import BUILD, run
from tracegen import Trace

Line = namedtuple("Line", "time dur event cpu pid rpc arg retval ipc name")
UTC = {**os.environ, "TZ": "UTC"}
START = 10**8  # a generated trace starts one second into its minute; a tick is two units


def convert(data, *args, status=0):
    return run("rawtoevent", "-", *args, input=data, status=status, env=UTC)


def events_in(done, since=START):
    rows = [row.split() for row in done.stdout.decode().splitlines() if row.endswith(")")]
    rows = [row for row in rows if row[0] != "#"]
    return [Line(int(row[0]) - since, *map(int, row[1:9]), row[9]) for row in rows]


def events_of(trace, **options):
    """Without the switch that a CPU's first block gives."""
    lines = events_in(convert(trace.pack(**options)))
    return [line for line in lines if (line.event, line.dur) != (rawgen.SWITCH, 1)]


def started(model="Test CPU", **options):
    trace = RawTrace(**options)
    cpu = trace.cpu(0, 7, "cat")
    trace.standard_names(model=model)
    return trace, cpu


def near(lines, times):
    """Times are truncated, so one may come out a unit early."""
    return len(lines) == len(times) and all(
        0 <= time - line.time <= 1 for line, time in zip(lines, times, strict=True)
    )


def busy(calls=300, **options):
    """Call n has the argument n, at 10 (n + 1) microseconds, on CPU n % 3."""
    trace, _ = started(block_entries=80, **options)
    for n in range(calls):
        cpu = trace.cpu(n % 3, 7 + n % 3, "cat")
        cpu.call(trace.at(10 * n + 10), READ, arg=n, fold=5, side=n % 256)
    return trace


def test_the_text_byte_for_byte():
    trace = RawTrace(flags=IPC, ticks_per_us=64)
    cpu = trace.cpu(2, 70_000, "my cat", mhz=1500)
    cpu.give_name(trace.at(0), rawgen.CALL_NAME, 0, "read")
    cpu.call(trace.at(1), READ, arg=3, fold=32, value=-9, side=0x43)
    cpu.call(trace.at(2), READ, arg=0x1FFFF, side=1)
    cpu.ret(trace.at(3), READ, -11, side=2)
    done = convert(trace.pack())
    assert done.stderr == b"rawtoevent: 3 events\n"
    assert done.stdout.decode().splitlines() == [
        "# ## VERSION: 3",
        "# [0] 0200010000000000 cpu 02 block 0",
        "# [1] 2023-11-14_22:14:01.000000 cpu 02 flags 83 block 0",
        "# TS DUR EVENT CPU  PID RPC  ARG RETVAL IPC NAME (t and dur multiples of 10ns)",
        "-1 1 34 4464 mycat",
        "-1 1 40 0 read",
        "100000000 1 34 4464 mycat",
        "100000000 1 40 0 read",
        "100000000 1 512 2  4464 0  4464 0 0 mycat.4464 (200)",
        "100000000 1 521 2  4464 0  1500 0 0 -freq- (209)",
        "100000100 50 2048 2  4464 0  3 65527 67 read (800)",
        "100000200 0 2048 2  4464 0  65535 0 1 read (800)",
        "100000300 0 2560 2  4464 0  0 65525 2 /read (a00)",
        "# ## FLAGS: 131",
        "# ## TIMES: 1.00000000 1.00000300",
    ]


@pytest.mark.parametrize(
    ("event", "arg", "expected"),
    [
        (0x200, 9, (0, 9, "-unknown-.9")),
        (0x200, 0, (0, 0, "-idle-.0")),
        (0x201, 0x640005, (1, 0x640005, "ping.5")),
        (0x202, 0x640000, (1, 0, ".0")),
        (0x203, 0x640005, (1, 5, "ping.5")),
        (0x206, 9, (1, 9, "runnable.9")),
        (0x207, 3, (1, 3, "sendipi")),
        (0x208, 0x40, (1, 0x40, "mwait")),
        (0x208, 254, (1, 254, "wfi")),
        (0x20A, 11592776, (1, 11592776, "mark_a=pseud")),
        (0x20C, rawgen.base40("/a-9.z"), (1, rawgen.base40("/a-9.z"), "mark_c=/a-9.z")),
        (0x20D, 100_000, (1, 100_000, "mark_d")),
        (0x210, 6, (1, 6, "try_db.cc:12")),
        (0x212, 8, (1, 8, "rel_8")),
        (0x214, 1030645311, (1, 1030645311, "rx.5B51")),
        (0x217, 20, (1, 20, "utx.0014")),
        (0x218, 100_000, (1, 100_000, "mbs")),
        (0x21A, 0x10002, (1, 2, "enq")),
        (0x21C, 600, (1, 600, "-21c-")),
        (0x21E, 1, (1, 1, "mon_st")),
        (0x246, 0x10002, (1, 2, "-246-")),
        (0x3F0, 1, (0, 1, "-3f0-")),
        (0x403, 0, (0, 0, "trp#3")),
        (0x526, 0, (0, 0, "irq#38")),
        (0x5FF, 3, (0, 3, "BH:rx")),
        (0x5FF, 15, (0, 15, "BH:ast")),
        (0x5F1, 1, (0, 1, "BH:timer")),
        (0x9FF, 0, (0, 0, "-sched-")),
        (0xFFF, 0, (0, 0, "/-sched-")),
        (0xA20, 0, (0, 0, "/sys#32")),
        (0xC01, 0, (0, 0, "high")),
        (0xC02, 0, (0, 0, "compat")),
        (0xC03, 0, (0, 0, "s32#3")),
    ],
)
def test_each_event_has_its_name_even_if_that_comes_later(event, arg, expected):
    trace, cpu = started()
    cpu.entry(trace.at(1), event, arg)
    for name in [(3, 5, "ping"), (7, 6, "db.cc:12"), (5, 0xF1, "BH"), (8, 513, "high")]:
        cpu.give_name(trace.at(2), *name)
    cpu.give_name(trace.at(2), 0x00C, 2, "compat")
    (line,) = events_of(trace)
    assert (line.event, line.dur, line.arg, line.name) == (event, *expected)


def test_a_later_name_replaces_an_earlier_one():
    trace, cpu = started()
    cpu.switch(trace.at(1), 9, "bash")
    cpu.switch(trace.at(2), 9, 'l s"1 2\\')
    cpu.call(trace.at(3), SOFTIRQ, arg=4)
    cpu.ret(trace.at(4), SOFTIRQ)
    assert [e.name for e in events_of(trace)] == ["bash.9", "ls_1_2_.9", "BH:block", "/BH:block"]


def test_a_sample_goes_before_its_timer_interrupt():
    trace, cpu = started(flags=IPC, ticks_per_us=64)
    cpu.call(trace.at(1), TIMER, fold=9)
    cpu.sample(trace.at(2), 0xFFFFFFFFB1721E8F, mhz=900)
    cpu.call(trace.at(3), TIMER, fold=9)
    cpu.entry(trace.at(4), 0x101, 0, 0xEE, [0x401040])
    assert [(e.time, e.event, e.arg, e.ipc, e.name) for e in events_of(trace)] == [
        (99, 0x281, 51322, 0, "PC=ffffffffb1721e8f"),
        (99, 0x209, 900, 0, "-freq-"),
        (100, TIMER, 0, 0, "local_timer_vector"),
        (299, 0x280, 0x41, 0, "PC=000000401040"),
        (300, TIMER, 0, 0, "local_timer_vector"),
    ]


def test_words_that_are_no_entries():
    trace, cpu = started()
    for n, words in enumerate([[0], [0xFFFFFFFF00000005], [0x192 << 32], [0x003 << 32]]):
        cpu.store(words, trace.at(n))
        cpu.call(trace.at(n), READ, arg=n)
    cpu.entry(trace.at(5), 0x036, 0, payload=[READ << 32, READ << 32])
    cpu.store([2**64 - 1], trace.at(5))
    cpu.call(trace.at(6), WRITE)
    assert [(e.event, e.arg) for e in events_of(trace)] == [(READ, n) for n in range(4)]


@pytest.mark.parametrize("options", [{}, {"block_entries": 41}, {"header_lag": 9}])
@pytest.mark.parametrize("start_ticks", [1 << 40, (1 << 40) - 55])
def test_gaps_and_late_stores(options, start_ticks):
    """The gaps pass the stamp's 21 ms, and 2,000,000,000 ticks, which KUtrace reads as negative."""
    trace, cpu = started(start_ticks=start_ticks, **options)
    times = [1, 30_000, 29_999, 30_002, 1_000_000, 46_000_000, 45_999_998, 46_000_001]
    for n, us in enumerate(times):
        cpu.call(trace.at(us), READ, arg=n)
    lines = events_of(trace)
    assert [times[line.arg] for line in lines] == sorted(times)
    assert near(lines, [100 * us for us in sorted(times)])


@pytest.mark.parametrize("event", [READ, rawgen.TSDELTA])
def test_a_block_whose_first_stamp_is_before_a_wrap_of_the_header(event):
    trace, _ = started(header_lag=4, ticks_per_us=64)
    ticks = trace.start_ticks + (3 << 20) - 2
    cpu = trace.cpu(1)
    cpu.entry(ticks, event, 0x7000)
    cpu.call(ticks + 66, WRITE)
    assert events_of(trace)[-1][:3] == (((3 << 20) + 64) * 100 // 64, 0, WRITE)


def test_an_old_file_has_no_threads_in_its_headers_and_no_deltas():
    trace, cpu = started(version=2, tsdelta=False, block_entries=45)
    cpu.switch(trace.at(1), 9, "old")
    for n in range(60):
        cpu.call(trace.at(10_000 * n + 20), TIMER, fold=1)
        cpu.call(trace.at(10_000 * n + 19), READ, arg=n)
    done = convert(trace.pack())
    lines = events_in(done)
    assert len(trace.blocks) > 2 and b"# ## FLAGS: 2\n" in done.stdout
    assert [e.name for e in lines] == ["old.9"] + ["read", "local_timer_vector"] * 60
    assert {e.pid for e in lines} == {9}
    assert near(lines[1::2], [10**6 * n + 1900 for n in range(60)])


@pytest.mark.parametrize(
    ("options", "has_side"),
    [({}, 0), ({"flags": IPC}, 1), ({"flags": LLC}, 1), ({"flags": IPC | LLC}, 1)]
    + [({"flags": LLC, "side_blocks": False}, 0), ({"flags": WRAP, "ring": 99}, 0)],
)
def test_side_blocks_and_a_ring_that_did_not_wrap(options, has_side):
    lines = events_of(busy(**options))
    assert [(e.arg, e.cpu, e.pid, e.ipc) for e in lines] == [
        (n, n % 3, 7 + n % 3, n % 256 * has_side) for n in range(300)
    ]


@pytest.mark.parametrize("flags", [WRAP, WRAP | IPC])
def test_a_wrapped_file_gives_its_last_blocks_and_the_names_of_block_0(flags):
    trace = busy(3000, flags=flags, ring=8)
    kept = sorted(word & 0xFFFF for block in trace.blocks[1:] for word in block.words)
    assert [block.ticks for block in trace.blocks] != sorted(block.ticks for block in trace.blocks)
    lines = events_of(trace)
    assert [(e.arg, e.name) for e in lines] == [(n, "read") for n in kept]
    assert near(lines, [1000 * n + 1000 for n in kept])


def test_a_ring_that_ran_for_hours_counts_from_its_own_minute():
    trace, cpu = started(flags=WRAP, ring=3, block_entries=50, ticks_per_us=64)
    for n in range(400):
        cpu.call(trace.at(7200 * 10**6 + n), READ, arg=n)
    done = convert(trace.pack())
    assert events_in(done)[-1].time == 399 * 100
    dates = [row[6:22] for row in done.stdout.splitlines() if row.startswith(b"# [1] ")]
    assert min(dates) == b"2023-11-15_00:14"


def test_what_lies_past_999_seconds_is_counted():
    trace, cpu = started(ticks_per_us=1)
    for second in (997, 998, 999):
        cpu.call(trace.at(second * 10**6), READ)
    done = convert(trace.pack(), status=1)
    assert len(events_in(done)) == 2 and b"left out 2 events" in done.stderr


def test_the_short_counter_of_a_raspberry_pi():
    trace, cpu = started("Raspberry Pi 4", ticks_per_us=54, start_ticks=2**32 - 999)
    trace.block_entries = 1
    times = [1, 50, 150]
    for n, second in enumerate(times):
        trace.cpu(n + 1).call(trace.at(second * 10**6), READ)
    lines = events_of(trace, counter=lambda ticks: ticks % 2**32)
    assert near(lines, [second * 10**8 for second in times])


def test_the_stray_bit_and_slow_clock_of_a_risc_v():
    trace, cpu = started("sifive,u74-mc", ticks_per_us=1, start_ticks=5000)
    cpu.call(trace.at(100), READ, fold=1)
    cpu.call(trace.at(200), READ, fold=2)
    lines = events_of(trace, stop_us=1000, counter=lambda t: t | (t == trace.at(1000)) << 32)
    assert [(e.time, e.dur) for e in lines] == [(10_000, 35), (20_000, 200)]


def test_freebsd_ids():
    trace = RawTrace()
    cpu = trace.cpu(0, 100_009, "sh")
    trace.standard_names(kernel="14.0 FreeBSD 14.0-CURRENT")
    cpu.call(trace.at(1), READ)
    cpu.switch(trace.at(2), 3, "idle: cpu0")
    trace.cpu(1, 100_004, "idle: cpu1").call(trace.at(3), TIMER)
    assert [e.pid for e in events_of(trace)] == [9, 0, 0]


def test_files_pipes_and_gzip_agree_and_sort_changes_nothing(tmp_path):
    data = busy(flags=IPC).pack()
    (tmp_path / "a").write_bytes(data)
    (tmp_path / "a.gz").write_bytes(gzip.compress(data))
    text = convert(data).stdout
    assert convert(gzip.compress(data)).stdout == text
    for name in ("a", "a.gz"):
        assert run("rawtoevent", tmp_path / name, env=UTC).stdout == text
        with open(tmp_path / name) as file:
            assert run("rawtoevent", stdin=file, env=UTC).stdout == text
    body = b"".join(row for row in text.splitlines(True) if row[:1] != b"#")
    assert subprocess.check_output(["sort", "-n"], input=body, env={"LC_ALL": "C"}) == body


def test_options():
    trace = busy()
    data = trace.pack()
    calls = sum(word >> 32 & 0xFFF == READ for block in trace.blocks[:2] for word in block.words)
    assert sum(e.event == READ for e in events_in(convert(data, "-maxblock", 2))) == calls
    chatty = convert(data, "-v", "-h")
    assert events_in(chatty) == events_in(convert(data))
    assert b"50.0000 ticks a microsecond" in chatty.stdout
    assert f"# [1.0006] {trace.blocks[1].words[0]:016x}\n".encode() in chatty.stdout
    assert b"not 'x'" in convert(data, "-maxblock", "x", status=2).stderr
    assert run("rawtoevent", "-h").stdout.startswith(b"usage:")


def args_in(done):
    return {e.arg for e in events_in(done) if e.event == READ}


def args_of(*blocks):
    return {w & 0xFFFF for block in blocks for w in block.words if w >> 32 & 0xFFF == READ}


def test_a_cut_file_gives_its_whole_entries():
    trace = busy()
    cut = 2 * rawgen.BLOCK_BYTES + 8 * (6 + 5) + 3
    done = convert(trace.pack()[:cut], status=1)
    assert f"block 2, at byte {cut}: the file is cut".encode() in done.stderr
    trace.blocks[2].words[5:] = []
    assert args_in(done) == args_of(*trace.blocks[:3])
    done = convert(gzip.compress(busy().pack())[:-9], status=1)
    assert b"gzip stream is cut" in done.stderr and len(args_in(done)) == 300


@pytest.mark.parametrize("filler", [b"\0", b"\xa5"])
def test_a_damaged_block_costs_only_itself(filler):
    trace = busy(flags=IPC)
    data, stride = bytearray(trace.pack()), rawgen.BLOCK_BYTES + rawgen.SIDE_BYTES
    data[stride : stride + 100] = filler * 100
    done = convert(bytes(data), status=1)
    assert f"block 1, at byte {stride}: its header is damaged".encode() in done.stderr
    assert args_in(done) == args_of(trace.blocks[0], *trace.blocks[2:])


@pytest.mark.parametrize("flags", [0, IPC])
@pytest.mark.parametrize("lost", [1, 8, 4096])
def test_lost_bytes_cost_only_their_block(flags, lost):
    trace = busy(flags=flags)
    data, stride = trace.pack(), rawgen.BLOCK_BYTES + (rawgen.SIDE_BYTES if flags else 0)
    done = convert(data[: stride + 80] + data[stride + 80 + lost :], status=1)
    assert f"block 1, at byte {stride}: it lacks {lost} bytes".encode() in done.stderr
    assert args_in(done) == args_of(trace.blocks[0], *trace.blocks[2:])


def test_a_first_block_that_lost_bytes_still_gives_its_names():
    trace = busy()
    data = trace.pack()
    done = convert(data[:60_000] + data[60_003:], status=1)
    assert b"skipping all but its names" in done.stderr and b" read (800)" in done.stdout
    assert args_in(done) == args_of(*trace.blocks[1:])


def test_bytes_between_blocks_cost_nothing():
    trace = busy()
    data, at = trace.pack(), 2 * rawgen.BLOCK_BYTES
    done = convert(data[:at] + b"junk\n" + data[at:], status=1)
    assert f"at byte {at}: its header is damaged; skipping 5 bytes".encode() in done.stderr
    assert args_in(done) == args_of(*trace.blocks)


def test_an_entry_that_runs_past_its_block():
    data = bytearray(busy().pack())
    struct.pack_into("<Q", data, rawgen.BLOCK_BYTES - 8, 0x082 << 32)
    done = convert(bytes(data), status=1)
    assert b"block 0, at byte 65528: an entry runs past" in done.stderr
    assert len(args_in(done)) == 300


@pytest.mark.parametrize(
    ("offset", "words", "message"),
    [
        (16, (0, 0), b"'kutrace_control 1'"),
        (32, (1 << 50,), b"ticks a"),
        (40, (5,), b"stops before"),
    ],
)
def test_a_file_without_a_clock_is_refused(offset, words, message):
    data = bytearray(busy().pack())
    struct.pack_into(f"<{len(words)}Q", data, offset, *words)
    done = convert(bytes(data), status=1)
    assert not done.stdout and message in done.stderr
    assert run("checktrace", "-", input=bytes(data), status=1).stdout == b"FAIL -\n"
    assert run("kuod", input=bytes(data)).stdout.count(b"\nblock ") == len(data) // 65536 - 1


def verdict(tmp_path, data, *args, status=0):
    path = tmp_path / "a.trace"
    path.write_bytes(data)
    *findings, last = run("checktrace", path, *args, status=status).stdout.decode().splitlines()
    assert last == f"{'FAIL' if status else 'PASS'} {path}"
    return "\n".join(findings)


def test_checktrace(tmp_path):
    trace = busy()
    assert "no page faults" in verdict(tmp_path, trace.pack(), status=1)
    assert "300 events" in verdict(tmp_path, trace.pack(), "-nopf")
    trace.cpu(0).call(trace.at(4000), PAGE_FAULT, fold=3)
    sound = trace.pack()
    assert verdict(tmp_path, sound, "-q") == ""
    assert verdict(tmp_path, sound, "-v", "-h").count("block 2: ") == 2
    assert "cut or damaged" in verdict(tmp_path, sound[:-8], status=1)
    late = bytearray(sound)
    late[rawgen.BLOCK_BYTES + 11] ^= 1
    assert "block 1 has a date" in verdict(tmp_path, late, status=1)
    for n in range(100):
        trace.cpu(0).call(trace.at(4001 + n), WRITE)
    assert "100 entries and returns of system calls" in verdict(tmp_path, trace.pack(), status=1)


def own_trace():
    trace = Trace(cpus=1, end=1000)
    trace.thread(7, "worker", cpu=0)
    return trace.encode()


def test_checktrace_on_our_files(tmp_path):
    assert verdict(tmp_path, own_trace())
    assert verdict(tmp_path, own_trace(), "-q") == ""
    verdict(tmp_path, own_trace()[:-30], status=1)
    verdict(tmp_path, b"", status=1)
    assert b"missing FILE" in run("checktrace", status=2).stderr


def words_in(dump):
    rows = [row for row in dump.decode().splitlines() if row.startswith("[")]
    return b"".join(struct.pack("<Q", int(w, 16)) for row in rows for w in row[9:76].split())


@pytest.mark.parametrize("flags", [0, IPC, LLC])
def test_kuod(tmp_path, flags):
    trace = busy(flags=flags)
    (tmp_path / "a").write_bytes(trace.pack())
    assert words_in(run("kuod", tmp_path / "a", "x").stdout) == trace.pack()
    rows = run("kuod", tmp_path / "a", env=UTC).stdout.decode().splitlines()
    assert [row[:34] for row in rows if row.startswith("block")] == [
        f"block {n}: cpu {block.cpu}, flags {flags | 3 * (n == 0):02x}, 2023-11-"
        for n, block in enumerate(trace.blocks)
    ]
    assert rows[3].endswith("  ........ ........ cat..... ........")
    assert "..." in rows and not any(row[9:76] == " ".join(["0" * 16] * 4) for row in rows)


def test_kuod_on_other_files():
    dump = run("kuod", "-", "-all", input=own_trace()).stdout
    assert words_in(dump) == own_trace() and b"chunk of type 1 (session)" in dump
    assert run("kuod", input=b"hello").stdout.split() == [
        b"[000000]",
        b"0000006f6c6c6568",
        b"hello",
    ]
    assert b"cannot open" in run("kuod", "/no/such", status=1).stderr


@pytest.mark.parametrize("program", ["rawtoevent", "eventtospan", "kuod"])
def test_a_closed_pipe_is_no_error(program):
    data = busy(3000).pack()
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as closed:
        done = subprocess.run(
            [BUILD / "bin" / program],
            input=convert(data).stdout if program == "eventtospan" else data,
            stdout=closed,
            stderr=subprocess.PIPE,
            restore_signals=False,
        )
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")
