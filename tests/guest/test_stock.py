"""One boot of Debian's own kernel. `make test-matrix` runs the exact counts there too."""

import json
from types import SimpleNamespace

import pytest

from machine import Guest
from spans import LAST, Dump
from stacklist import Listing
from tools import findings, run, thread_named

SCRIPT = r"""
kutrace doctor --json >doctor
kutrace_control gowrap
echo 0 >/sys/devices/system/cpu/cpu1/online
echo 1 >/sys/devices/system/cpu/cpu1/online
kutrace status --json >status
kutrace record --stacks -o followed.trace -- scenario nap napper 20
counted 1 >worker
scenario refused refused 40
taskset 2 i386_getpid
kutrace snapshot -o t.trace
kutrace events --off all
kutrace events --on all
taskset 2 scenario calls late 10
kutrace_control stop --no-html changed

printf '[snapshots]\nfolder = /tmp/s\n[trigger slow]\nkind = throttle\nthreshold = 1ms\n' >conf
mkfifo /tmp/log
kutrace daemon --config conf 2>/tmp/log &
{ sed /ready/q >daemon; kill $!; cat >/dev/null; } </tmp/log
wait
/run/guest/rmmod kutrace_mod
kutrace doctor --json >unloaded || :
"""


@pytest.fixture(scope="module")
def stock(request, tmp_path_factory):
    guest = Guest(request.config.getoption("--kernel"), tmp_path_factory.mktemp("stock"))
    if not guest.is_stock:
        guest.kernel = "stock-6.12"
    guest(SCRIPT)
    return SimpleNamespace(guest=guest, report=guest.summary(), dump=Dump(guest.folder / "t.trace"))


def test_counts_are_exact_and_spans_tile(stock):
    own = json.loads(stock.guest.text("worker"))
    ours = thread_named(stock.report, "worker")
    assert (ours["syscalls"], ours["page_faults"]) == (own["syscalls"], own["faults"])
    assert ours["voluntary_switches"] == own["voluntary"] + 1
    assert thread_named(stock.report, "refused")["syscalls"]["getppid"] == 40
    assert thread_named(stock.report, "i386_getpid")["syscalls"]["getpid"] == 1000
    stock.dump.assert_tiled(stock.report)


def test_faults_end_on_a_cpu_that_came_back_and_after_their_class_did(stock):
    report, dump = stock.guest.summary("changed.trace"), Dump(stock.guest.folder / "changed.trace")
    for name in "i386_getpid", "late":
        spans = dump.of(thread_named(report, name)["tid"])
        assert any(s.label == "page_fault" and s.cpu == 1 and s.flags & LAST for s in spans)


def test_a_sleep_has_its_stack(stock):
    assert Listing(stock.guest.folder / "followed.trace").naps("napper")


@pytest.mark.parametrize("name", ["t.trace", "changed.trace", "followed.trace"])
def test_every_kind_of_file_declares_the_mode(stock, name):
    assert stock.guest.summary(name)["from_tracepoints"]


def test_doctor_says_what_a_report_says(stock):
    text = run("kutrace", "summary", stock.guest.folder / "t.trace").stdout.decode()
    loaded, unloaded = (findings(stock.guest.text(name)) for name in ("doctor", "unloaded"))
    _, unseen = loaded["patch"]["finding"].split("cannot see")
    assert loaded["patch"]["verdict"] == "warning" and f"cannot see{unseen}." in text
    assert json.loads(stock.guest.text("doctor"))["can_trace"]
    assert unloaded["module"]["verdict"] == "fault"
    assert unloaded["patch"] == loaded["patch"] or not stock.guest.kernel.startswith("stock")


def test_status_and_the_daemon_name_the_mode(stock):
    assert json.loads(stock.guest.text("status"))["from_tracepoints"]
    assert "trigger 'slow' will never fire" in stock.guest.text("daemon")
