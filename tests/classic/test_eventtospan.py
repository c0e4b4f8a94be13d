"""eventtospan on event text written by hand, as from a trace of ours."""

import json
import os
import pty
import re
import subprocess

import pytest

from eventtext import (
    READ,
    RETURN,
    RUNNABLE,
    SCHED,
    USER,
    WRITE,
    line,
    outline,
    schedule,
    spans_in,
    switch,
)
from tools import BUILD, SAMPLES, run
from tracegen import Trace

HEAD = "# ## RECORDER: kutrace-ng\n# [1] 2024-02-03_04:05:06.000007 cpu 00 flags 83 block 0\n"
SPAN_LINE = re.compile(rb'\[[ \d]{2}\d\.\d{8}, \d+\.\d{8}(, -?\d+){7}, "[^ "\\]{0,60}"\],')


def text_of(*lines):
    return (HEAD + "-1 1 34 7 seven\n-1 1 34 8 eight\n" + "".join(lines)).encode()


def spans_of(*lines):
    return spans_in(run("eventtospan", input=text_of(*lines)).stdout)


def c_sort(text):
    env = {**os.environ, "LC_ALL": "C"}
    return subprocess.run(["sort"], input=text, env=env, capture_output=True).stdout


SIMPLE = (
    switch(100, 7),
    line(200, READ, "read", arg=3),
    line(300, READ | RETURN, "/read", retval=5),
    line(400, WRITE, "write", dur=50, arg=1, retval=2),
)


def test_the_whole_output_byte_for_byte():
    names = "-1 1 290 0 6.6.36\n-1 1 291 0 Model\n-1 1 292 0 host\n"
    text = text_of(names, *SIMPLE, line(450, 0x218, "mbs", arg=2500), "# ## FLAGS: 131\n")
    done = run("eventtospan", 'a "b" </script>\n', input=text)
    assert done.stderr == b"eventtospan: 4 spans\n"
    assert re.sub(r'(randomid" : )\d+', r"\g<1>1", done.stdout.decode()).splitlines() == [
        "  {",
        ' "Comment" : "V2 with IPC field",',
        ' "axisLabelX" : "Time (sec)",',
        ' "axisLabelY" : "CPU Number",',
        ' "cpuModelName" : "Model",',
        ' "flags" : 131,',
        ' "hostName" : "host",',
        ' "kernelVersion" : "6.6.36",',
        ' "mbit_sec" : 2500,',
        ' "randomid" : 1,',
        ' "shortMulX" : 1,',
        ' "shortUnitsX" : "s",',
        ' "thousandsX" : 1000,',
        r' "title" : "a \"b\" \u003c/script\u003e\u000a",',
        ' "tracebase" : "2024-02-03_04:05:00",',
        ' "version" : 3,',
        '"events" : [',
        '[  0.00000100, 0.00000100, 0, 7, 0, 65543, 0, 0, 0, "seven.7"],',
        '[  0.00000200, 0.00000100, 0, 7, 0, 2048, 3, 5, 0, "read"],',
        '[  0.00000300, 0.00000100, 0, 7, 0, 65543, 0, 0, 0, "seven.7"],',
        '[  0.00000400, 0.00000050, 0, 7, 0, 2049, 1, 2, 0, "write"],',
        '[999.0, 0.0, 0, 0, 0, 0, 0, 0, 0, ""]',
        "]}",
    ]
    assert c_sort(done.stdout) == done.stdout


def test_layout_and_keys_are_those_of_a_real_file():
    path = SAMPLES / "kutrace" / "hello_world_demo.json"
    if not path.exists():
        pytest.skip(f"{path} is absent")
    real = path.read_bytes()
    ours = run("eventtospan", input=text_of("-1 1 290 0 6\n-1 1 291 0 M\n", *SIMPLE)).stdout
    assert sum(bool(SPAN_LINE.fullmatch(row)) for row in real.splitlines()) == 38_695
    assert sum(bool(SPAN_LINE.fullmatch(row)) for row in ours.splitlines()) == 4
    real, ours = json.loads(real), json.loads(ours)
    assert list(ours) == [key for key in real if key not in ("extra", "savedview")]
    for key in ("Comment", "axisLabelX", "axisLabelY", "mbit_sec", "thousandsX", "version"):
        assert ours[key] == real[key]


def test_long_spans_keep_their_length_and_order():
    times = [5 * 10**8, 50 * 10**8, 500 * 10**8, 999 * 10**8 - 2]
    marks = [line(time, 0x20A, "mark_a=m") for time in times]
    output = run("eventtospan", input=text_of(*marks)).stdout
    assert c_sort(output) == output
    assert outline(spans_in(output)) == [(times[i], times[i + 1], "seven.7") for i in range(3)]


def test_nested_events_split_the_outer_span():
    assert spans_of(
        switch(100, 7),
        line(200, READ, "read", arg=3, ipc=1),
        line(300, 0x5EC, "local_timer_vector", ipc=2),
        line(400, 0x5FF, "BH:timer", arg=1, dur=20, ipc=0x43),
        line(450, 0x5FF, "BH:rcu", arg=9, dur=20),
        line(500, 0x7EC, "/local_timer_vector"),
        line(600, READ | RETURN, "/read", retval=65527, ipc=5),
    ) == [
        (100, 200, 0, 7, 0, USER + 7, 0, 0, 1, "seven.7"),
        (200, 300, 0, 7, 0, READ, 3, 0, 2, "read"),
        (300, 400, 0, 7, 0, 0x5EC, 0, 0, 3, "local_timer_vector"),
        (400, 420, 0, 7, 0, 0x5FF, 1, 0, 4, "BH:timer"),
        (420, 450, 0, 7, 0, 0x5EC, 0, 0, 0, "local_timer_vector"),
        (450, 470, 0, 7, 0, 0x5FF, 9, 0, 0, "BH:rcu"),
        (470, 500, 0, 7, 0, 0x5EC, 0, 0, 0, "local_timer_vector"),
        (500, 600, 0, 7, 0, READ, 0, 65527, 5, "read"),
    ]


@pytest.mark.parametrize("sched", [SCHED, 0x9FF])
def test_a_wakeup_across_cpus(sched):
    assert spans_of(
        switch(100, 7),
        switch(100, 8, cpu=1),
        line(200, READ, "read", arg=3),
        schedule(300, 7, 0, event=sched),
        line(400, WRITE, "write", cpu=1, pid=8),
        line(500, RUNNABLE, "runnable.7", cpu=1, pid=8, arg=7),
        line(510, 0x207, "sendipi", cpu=1, pid=8, arg=0),
        schedule(600, 0, 7, event=sched),
        line(700, READ | RETURN, "/read", retval=1),
    ) == [
        (100, 200, 0, 7, 0, USER + 7, 0, 0, 0, "seven.7"),
        (100, 400, 1, 8, 0, USER + 8, 0, 0, 0, "eight.8"),
        (200, 300, 0, 7, 0, READ, 3, 0, 0, "read"),
        (300, 310, 0, 7, 0, sched, 0, 0, 0, "-sched-"),
        (310, 320, 0, 0, 0, sched, 0, 0, 0, "-sched-"),
        (311, 500, -1, 7, 0, 0x30F, 0, 0, 0, "wait_pipe"),
        (320, 600, 0, 0, 0, USER, 0, 0, 0, "-idle-"),
        (400, 700, 1, 8, 0, WRITE, 0, 0, 0, "write"),
        (500, 501, 1, 8, 0, RUNNABLE, 7, 0, 0, "runnable.7"),
        (500, 620, 1, 8, 0, -3, 0, 7, 0, "-wakeup-"),
        (501, 610, -1, 7, 0, 0x302, 0, 0, 0, "wait_cpu"),
        (510, 511, 1, 8, 0, 0x207, 0, 0, 0, "sendipi"),
        (510, 600, 1, -1, -1, -7, 0, 0, 0, "-ipi-"),
        (600, 610, 0, 0, 0, sched, 0, 0, 0, "-sched-"),
        (610, 620, 0, 7, 0, sched, 0, 0, 0, "-sched-"),
        (620, 700, 0, 7, 0, READ, 0, 1, 0, "read"),
    ]


def waits(spans):
    return [(s[0], s[1], s[3], s[5], s[9]) for s in spans if s[2] == -1]


@pytest.mark.parametrize(
    ("waker", "expected"),
    [
        (line(300, 0x5FF, "BH:block", pid=8), [(0x303, "wait_disk")]),
        (line(300, 0x5FF, "BH:taskl", pid=8), [(0x30A, "wait_task")]),
        (line(300, 0x8CA, "futex", pid=8), [(0x30B, "wait_lock")]),
        (line(300, 0x40E, "page_fault", pid=8), [(0x30C, "wait_mem")]),
        (line(300, 0x5FF, "BH:rx", pid=8), [(0x30D, "wait_net")]),
        (line(300, 0x5FF, "BH:sched", pid=8), [(0x312, "wait_sche")]),
        (line(300, 0x5EC, "local_timer_vector", pid=8), [(0x313, "wait_time")]),
        ("300 1 50 8 kworker/0:1\n", [(0x30F, "wait_pipe")]),
        (line(300, 0x9C1, "futex_waitv", pid=8), []),
        (
            line(300, 0x8CA, "futex", cpu=1, pid=9) + line(310, 0x21E, "mon_st", cpu=1, pid=9),
            [(0x30B, "wait_lock")],
        ),
    ],
)
def test_the_waker_gives_the_reason(waker, expected):
    spans = spans_of(schedule(100, 7, 8), waker, line(400, RUNNABLE, "runnable.7", pid=8, arg=7))
    assert waits(spans) == [(111, 400, 7, *reason) for reason in expected]


def test_which_waits_are_written():
    spans = spans_of(
        line(50, WRITE, "write"),
        line(60, RUNNABLE, "runnable.7", arg=7),  # still running
        line(70, RUNNABLE, "runnable.8", arg=8),  # not seen before
        schedule(100, 7, 8),
        schedule(200, 8, 7),  # it was preempted
        line(225, RUNNABLE, "runnable.8", arg=8),
        switch(234, 8),  # under 100 ns
    )
    assert waits(spans) == [
        (71, 110, 8, 0x302, "wait_cpu"),
        (111, 210, 7, 0x302, "wait_cpu"),
        (211, 225, 8, 0x30F, "wait_pipe"),
    ]


def test_unbalanced_events_are_repaired():
    spans = spans_of(
        line(100, 0x817, "select", dur=10),  # no switch has said who runs
        line(200, READ | RETURN, "/read"),  # no entry
        line(300, READ, "read"),  # no return
        line(400, WRITE, "write", dur=500),  # lasts beyond the next event
        line(500, SCHED, "-sched-"),
        switch(600, 8),  # a new thread, which does not return from the scheduler
        line(700, 0x40E, "page_fault", pid=8, dur=50),
        line(900, 0x20A, "mark_a=end", pid=8),
    )
    assert outline(spans) == [
        (100, 110, "select"),
        (110, 200, "read"),
        (200, 300, "seven.7"),
        (300, 400, "read"),
        (400, 500, "write"),
        (500, 600, "-sched-"),
        (600, 700, "eight.8"),
        (700, 750, "page_fault"),
        (750, 900, "eight.8"),
    ]


def test_marks_and_rpcs_split_spans_and_other_points_do_not():
    spans = spans_of(
        switch(100, 7),
        line(200, 0x20A, "mark_a=pseud", arg=11592776),
        line(300, 0x201, "Work.9", arg=0x400009),
        line(400, 0x210, "try_lock", arg=4),
        line(420, 0x215, "tx.0000", arg=-1),
        line(500, 0x201, "Work.0"),
    )
    assert spans == [
        (100, 200, 0, 7, 0, USER + 7, 0, 0, 0, "seven.7"),
        (200, 201, 0, 7, 0, 0x20A, 11592776, 0, 0, "mark_a=pseud"),
        (200, 300, 0, 7, 0, USER + 7, 0, 0, 0, "seven.7"),
        (300, 301, 0, 7, 0, 0x201, 0x400009, 0, 0, "Work.9"),
        (300, 500, 0, 7, 9, USER + 7, 0, 0, 0, "seven.7"),
        (400, 401, 0, 7, 9, 0x210, 4, 0, 0, "try_lock"),
        (420, 421, 0, 7, 9, 0x215, 0xFFFFFFFF, 0, 0, "tx.0000"),
        (500, 501, 0, 7, 9, 0x201, 0, 0, 0, "Work.0"),
    ]


def test_samples_and_frequencies_reach_back_to_the_one_before():
    spans = spans_of(
        switch(100, 7),
        line(200, 0x281, "PC=ffffffff81000000", arg=5),
        line(210, 0x209, "-freq-", arg=800),
        line(300, 0x280, "PC=401000", arg=6),
        line(310, 0x209, "-freq-", arg=900),
        line(400, 0x21C, "-21c-", arg=1000),
        line(500, 0x21C, "-21c-", arg=1100),
    )
    assert [span for span in spans if span[5] < 0x400] == [
        (200, 300, 0, 7, 0, 0x280, 6, 0, 0, "PC=401000"),
        (210, 310, 0, 0, 0, 0x209, 900, 0, 0, "-freq-"),
        (310, 400, 0, 0, 0, 0x209, 900, 0, 0, "-freq-"),
        (400, 500, 0, 0, 0, 0x209, 1000, 0, 0, "-freq-"),
    ]


def test_a_renamed_thread_gets_a_row_label():
    spans = spans_of(
        "100 1 34 7 bash\n",
        switch(100, 7),
        line(200, 0x83B, "execve"),
        "250 1 34 7 bash\n260 1 34 7 ash\n",
        line(300, 0xA3B, "/execve"),
        line(400, READ, "read"),
    )
    assert [name for _, _, name in outline(spans)] == ["bash.7", "execve", "ash.7"]
    assert [s for s in spans if s[5] == 0x20E] == [
        (100, 101, 0, 7, 0, 0x20E, 0, 0, 0, "bash+ash.7")
    ]


def test_names_stay_text_and_short():
    names = b'-1 1 34 5 a "b" \\\xff\x01 1 2\n-1 1 34 6 ' + "é".encode() * 40 + b"\n"
    text = text_of() + names + (switch(1, 5) + switch(2, 6) + switch(3, 9) + switch(4, 0)).encode()
    assert [s[9] for s in spans_in(run("eventtospan", input=text).stdout)] == [
        "a_b____1_2.5",
        "é" * 29 + ".6",
        "-unknown-.9",
    ]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.rstrip(b"\n"),
        lambda text: text.replace(b"\n", b"\n \n\n"),
        lambda text: re.sub(rb" 0( \S+ \(\w+\))", rb"\1", text),
    ],
    ids=["crlf", "bom", "no-final-newline", "blank-lines", "no-ipc-column"],
)
def test_harmless_variations(change):
    text = text_of(*SIMPLE)
    assert run("eventtospan", input=change(text)).stdout == run("eventtospan", input=text).stdout


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        ("hello\n", "expected a time"),
        ("250 x\n", "expected a duration"),
        ("250 0 2048 0  7 0\n", "expected 'time dur event"),
        ("250 0 2048 0  7 0  0 0 0 rea\n", "the line is cut"),
        ("250 1 34 seven\n", "expected 'time 1 event number name'"),
        ("\0\xff\0\n", "expected a time"),
        ("9" * 30 + " 0 2048\n", "expected a time"),
        ("x" * 200_000 + "\n", "the line is far too long"),
        (line(250, 0x1000, "big"), "the event number is above"),
        (line(250, READ, "read", cpu=8192), "the CPU number"),
        (line(-1, READ, "read"), "only a name"),
        (line(999 * 10**8, READ, "read"), "it ends 999 s"),
        (line(50, READ, "early"), "out of time order; skipping it (pass the text through"),
        (line(10**9, READ, "late"), "out of time order"),
    ],
    ids=lambda value: value[:20].strip().replace("\0", ""),
)
def test_a_bad_line_is_named_and_the_rest_kept(bad, fault):
    done = run("eventtospan", input=text_of(*SIMPLE[:2], bad, *SIMPLE[2:]), status=1)
    assert f"line 7: {fault}" in done.stderr.decode()
    assert b"skipped 1 of 9 lines" in done.stderr
    assert spans_in(done.stdout) == spans_of(*SIMPLE)


def test_many_bad_lines_make_few_messages():
    done = run("eventtospan", input=text_of(*SIMPLE, "?\n" * 5000), status=1)
    assert len(done.stderr.splitlines()) == 12
    assert b"skipped 5,000 of" in done.stderr


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", b"the input is empty"),
        (text_of(), b"the input has no events"),
        (Trace(cpus=1, end=100).encode(), b"run 'rawtoevent FILE | eventtospan'"),
    ],
    ids=["empty", "names-only", "trace-file"],
)
def test_input_without_events_is_refused(data, message):
    done = run("eventtospan", input=data, status=1)
    assert not done.stdout
    assert message in done.stderr and len(done.stderr.splitlines()) == 1


def test_a_missing_date_is_not_made_up():
    done = run("eventtospan", input="".join(SIMPLE).encode())
    assert "tracebase" not in json.loads(done.stdout)
    assert b"base minute" in done.stderr


def test_a_large_input_spills_to_tmpdir(tmp_path):
    calls = 150_000
    text = text_of(
        switch(0, 8, cpu=1), *(line(100 * n, READ, "read", dur=30) for n in range(calls))
    )
    output = run("eventtospan", input=text, env={"TMPDIR": tmp_path}).stdout
    assert not list(tmp_path.iterdir())
    assert c_sort(output) == output
    spans = spans_in(output)
    assert outline(spans, cpu=1) == [(0, 100 * calls - 70, "eight.8")]
    assert [s[0] for s in outline(spans)] == [
        n // 2 * 100 + n % 2 * 30 for n in range(2 * calls - 1)
    ]
    done = run("eventtospan", input=text, env={"TMPDIR": tmp_path / "absent"}, status=1)
    assert not done.stdout
    assert b"set TMPDIR" in done.stderr


def test_command_line():
    assert run("eventtospan", "--help").stdout.startswith(b"usage: eventtospan")
    assert b"unknown option '-x'" in run("eventtospan", "-x", input=b"", status=2).stderr
    assert b"expected one title" in run("eventtospan", "a", "b", input=b"", status=2).stderr
    master, terminal = pty.openpty()
    with open(master), open(terminal):
        assert b"pipe event text in" in run("eventtospan", stdin=terminal, status=2).stderr


def test_a_failed_write_is_reported():
    command = [BUILD / "bin" / "eventtospan"]
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command, input=text_of(*SIMPLE), stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert b"No space left on device" in done.stderr
