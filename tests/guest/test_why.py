"""Causes that are planted in real programs, one at a time, beside a busy bystander."""

import pytest

from fakecuda import FAKE
from tools import TOP, run
from whyreport import causes, why

DISK_LIMITS = "throttling.iops-read=100,throttling.bps-write=2000000"


@pytest.fixture(scope="module")
def planted(module_guest, standins):
    guest = module_guest("planted")
    disk = guest.folder / "disk"
    with open(disk, "wb") as file:
        file.truncate(64 << 20)
    seconds = 6 if "debug" in guest.kernel else 2
    guest(
        f"""export PATH='{FAKE}':$PATH LD_LIBRARY_PATH='{FAKE}'
        '{TOP}/tests/why/plant' '{standins}/storm.ko' {seconds}""",
        *("--drive", f"if=virtio,format=raw,cache=unsafe,file={disk},{DISK_LIMITS}"),
    )
    return guest.folder


@pytest.mark.parametrize(
    "plant, first, words",
    [
        ("hog", ("gzip", "runnable", "hog"), "waited for a CPU that hog"),
        ("quota", ("gzip", "throttled"), "quota on or above /limited/below"),
        ("mutex", ("holder", "running"), "waited for it to release lock 0x"),
        ("pipes", ("gzip", "running"), "on a pipe"),
        ("read", ("dd", "disk"), "waited for the disk in read until irq"),
        ("fsync", ("dd", "disk"), "waited for the disk in fsync"),
        ("peer", ("redis-server", "sleep"), "while redis-cli"),
        ("swap", ("planted", "swap"), "swapped in"),
        ("reclaim", ("fallocate", "reclaim"), "cgroup reclaim"),
        ("storm", ("gzip", "interrupt"), "local_timer"),
        ("sleep", ("sleep", "sleep"), "clock_nanosleep until a timer woke it"),
        ("gpu", ("cuda_script", "gpu"), "to run long_gemm"),
    ],
)
def test_the_planted_cause_ranks_first(planted, plant, first, words):
    trace = planted / f"{plant}.trace"
    report = why(trace, "--mark", "slow")
    assert next(iter(causes(report))) == first, report["causes"][:4]
    assert report["blamed"] == 0 and words in report["causes"][0]["sentence"]
    text = run("kutrace", "why", trace, "--mark", "slow").stdout.decode()
    assert f"Why: {report['causes'][0]['sentence']}.\n" in text


def test_a_healthy_run_blames_nothing(planted):
    report = why(planted / "healthy.trace", "--mark", "slow")
    assert next(iter(causes(report))) == ("gzip", "running") and report["blamed"] is None


def test_a_timer_wakes_the_sleeper_and_not_the_thread_that_it_interrupts(planted):
    report = why(planted / "timer.trace", "--mark", "slow")
    assert causes(report)["sleep", "sleep"] > 0.95e9
    assert ("sleep", "runnable", "bystander") in causes(report), "they shared a CPU"
    assert "bystander" not in {cause["thread"] for cause in report["causes"]}


def test_a_throttled_thread_does_not_wait_for_a_busy_cpu(planted):
    report = why(planted / "quota.trace", "--mark", "slow")
    spent = causes(report)
    waiting = sum(ns for (_, kind, *_), ns in spent.items() if kind == "runnable")
    assert spent["gzip", "throttled"] > 0.6 * report["duration_ns"] > 4 * waiting
