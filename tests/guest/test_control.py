"""The commands that record, and what they say when something is wrong."""

import re
import stat

import pytest

from machine import Guest
from spans import Dump
from tools import thread_named


def test_stop_writes_both_files_and_prints_their_paths(guest):
    output = guest("""
        kutrace_control go && kutrace_control stop
        kutrace_control gowrap && kutrace_control stop named
        kutrace_control go && kutrace_control stop --no-html bare.trace
    """).split()
    assert re.fullmatch(r"ku_\d{8}_\d{6}_guest_\d+\.trace", output[0])
    assert output[1:] == [output[0][:-5] + "html", "named.trace", "named.html", "bare.trace"]
    assert sorted(path.name for path in guest.folder.iterdir()) == sorted(output)
    assert {stat.S_IMODE((guest.folder / name).stat().st_mode) for name in output} == {0o600}
    assert guest.summary(output[0])["lost"] == guest.summary("named.trace")["lost"] == 0


def test_under_sudo_the_files_are_the_user_s(guest):
    owners = guest("""
        kutrace_control go
        SUDO_UID=1234 SUDO_GID=5678 kutrace_control stop /tmp/t >/dev/null
        stat -c %u:%g:%a /tmp/t.trace /tmp/t.html
    """)
    assert owners.split() == ["1234:5678:600"] * 2


@pytest.fixture(scope="module")
def refusals(request, tmp_path_factory):
    guest = Guest(request.config.getoption("--kernel"), tmp_path_factory.mktemp("refusals"))
    guest("""
        cp "$(command -v kutrace_control)" /tmp
        try idle-stop kutrace_control stop
        try idle-mark kutrace mark nothing
        try nobody as_nobody /tmp/kutrace_control go
        chmod 666 /dev/kutrace
        try nobody-with-access as_nobody /tmp/kutrace_control go
        try perfmon as_nobody --inh-caps +perfmon --ambient-caps +perfmon /tmp/kutrace_control stat
        try huge kutrace_control go --buffer 100G
        try no-command kutrace record -o x.trace -- /no/such/program
        try no-folder kutrace record -o /no/such/x.trace -- touch ran

        kutrace_control go
        try second-go kutrace_control gowrap
        try long-mark kutrace mark "$(printf %01025d 0)"
        try bad-place kutrace_control stop /no/such/x
        try unsaved kutrace_control go
        try unsaved-record kutrace record -- true
        kutrace_control reset

        kutrace_control go
        /run/guest/rmmod kutrace_mod
        try no-module kutrace_control go
        try no-module-mark kutrace mark x
        /run/guest/insmod $KUTRACE_MODULE
        try reloaded kutrace record -o reloaded.trace -- true
        echo confidentiality >/sys/kernel/security/lockdown
        try lockdown kutrace_control go
    """)
    return guest


@pytest.mark.parametrize(
    "case, cause, remedy",
    [
        ("idle-stop", "no trace is running", "kutrace_control go"),
        ("idle-mark", "no trace is running", "kutrace_control go"),
        ("nobody", "no permission", "sudo"),
        ("nobody-with-access", "no permission", "CAP_PERFMON"),
        ("huge", "cannot spare 100.0 GiB", "--buffer"),
        ("no-command", "cannot run /no/such/program", "nothing was recorded"),
        ("no-folder", "No such file", "-o"),
        ("second-go", "already running", "kutrace_control stop"),
        ("unsaved-record", "stopped trace", "kutrace_control stop FILE"),
        ("long-mark", "1025 bytes", "shorten"),
        ("bad-place", "No such file", "still in the kernel"),
        ("unsaved", "stopped trace", "kutrace_control stop FILE"),
        ("no-module", "module is not loaded", "insmod"),
        ("no-module-mark", "module is not loaded", "insmod"),
        ("lockdown", "lockdown", "lockdown=integrity"),
    ],
)
def test_a_refusal_names_cause_and_remedy(refusals, case, cause, remedy):
    status, message = refusals.outcome(case)
    assert status == 1 and cause in message and remedy in message


def test_refusals_leave_the_tracer_usable(refusals):
    assert refusals.outcome("perfmon")[0] == refusals.outcome("reloaded")[0] == 0
    assert not (refusals.folder / "ran").exists() and not (refusals.folder / "x.trace").exists()


def test_a_failed_write_loses_nothing(guest):
    listing = guest("""
        mkdir /tmp/small && mount -t tmpfs -o size=64k none /tmp/small
        echo precious >/tmp/small/old.trace
        kutrace_control go
        scenario calls caller 20000
        try full kutrace_control stop /tmp/small/old.trace
        try device kutrace_control stop /dev/full
        try limit sh -c 'ulimit -f 8; exec kutrace_control stop limited'
        kutrace_control stop --no-html t >/dev/null
        test -c /dev/full; ls -A /tmp/small; cat /tmp/small/old.trace
    """)
    assert listing.split() == ["old.trace", "precious"]
    for case, cause in [("full", "No space"), ("device", "No space"), ("limit", "too large")]:
        status, message = guest.outcome(case)
        assert status == 1 and cause in message and "still in the kernel" in message
    assert [path.name for path in guest.folder.glob("*trace*")] == ["t.trace"]
    assert thread_named(guest.summary(), "caller")["syscalls"]["getppid"] == 20000


def test_record_passes_on_status_output_and_signals(guest):
    guest("""
        try exit kutrace record -o exit.trace --html -- sh -c 'echo out; exit 7'
        kutrace record -o killed.trace -- sh -c 'touch /tmp/up; exec sleep 100' &
        until test -e /tmp/up; do sleep 0.05; done
        kill $!
        try killed wait $!
    """)
    assert guest.outcome("exit") == (7, "exit.trace\nexit.html\n")
    assert guest.text("exit.out") == "out\n"
    assert guest.outcome("killed")[0] == 128 + 15 and guest.summary("killed.trace")["events"]


def test_the_shared_library(guest):
    guest("library_user t.trace")
    tid = thread_named(guest.summary(), "library_user")["tid"]
    marks = [(mark.label, mark.tid) for mark in Dump(guest.folder / "t.trace").marks()]
    assert marks == [("from the library", tid), ("after closing", tid)]


def test_a_trace_can_go_to_standard_output(guest):
    guest("""
        kutrace_control go && kutrace_control stop /dev/stdout >redirected.trace
        kutrace record -o - -- true | cat >piped.trace
        echo kept >page && kutrace html piped.trace -o /dev/stdout >>page
    """)
    assert guest.summary("redirected.trace")["events"] and guest.summary("piped.trace")["events"]
    assert guest.text("page").lower().startswith("kept\n<!doctype html>")
    assert len(list(guest.folder.iterdir())) == 3


def test_anyone_may_mark_within_a_rate(guest):
    writer, refused = guest("""
        cp "$(command -v scenario)" /tmp
        echo unheard >/dev/kutrace_mark
        kutrace_control go
        as_nobody sh -c 'echo $$; echo "by nobody" >/dev/kutrace_mark'
        printf %01024d 0 >/dev/kutrace_mark
        echo 100 >/sys/module/kutrace_mod/parameters/mark_rate
        as_nobody /tmp/scenario marks flooder 5000
        kutrace mark "root has its own budget"
        kutrace_control stop --no-html t >/dev/null
    """).split()
    marks = Dump(guest.folder / "t.trace").marks()
    assert (marks[0].label, marks[0].tid) == ("by nobody", int(writer))
    assert marks[1].label == "0" * 1024 and marks[-1].label == "root has its own budget"
    assert guest.summary()["lost"] == int(refused) > 4000
    assert sum(mark.label == "flood" for mark in marks) == 5000 - int(refused)
