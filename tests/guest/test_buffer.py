"""A full buffer, a wrapped ring, and files of several slices."""

from collections import Counter

import tracegen
from tools import summary, thread_named


def test_a_full_buffer_counts_every_loss(guest):
    stat = guest("""
        kutrace_control go --buffer 1M
        scenario calls caller 400000
        kutrace_control stat
        try stop kutrace_control stop --no-html t
    """)
    assert "buffer is full" in stat and "--buffer" in guest.outcome("stop")[1]
    report = guest.summary()
    kept = thread_named(report, "caller")["syscalls"]["getppid"]
    assert 0 < kept < 400000 and "filled up" in report["notes"][0]
    # All else that happens meanwhile is lost too.
    assert 2 * (400000 - kept) <= report["lost"] < 2 * (400000 - kept) + 100000


def test_one_node_s_cpu_can_use_every_node_s_blocks(guest):
    command = "kutrace record --buffer 4M -o t.trace -- taskset 1 scenario calls caller 600000"
    guest(command, "--nodes", 2)
    assert guest.summary()["buffer_bytes"] > 0.99 * (4 << 20)


def totals(report):
    """Everything in a summary that adds up over time."""
    counts = Counter({key: report[key] for key in ("events", "duration_ns", "switches")})
    for cpu in report["cpus"]:
        counts.update({(cpu["cpu"], key): n for key, n in cpu["time_ns"].items()})
    for thread in report["threads"]:
        for key, n in [*thread["time_ns"].items(), *thread["syscalls"].items()]:
            counts["tid", thread["tid"], key] += n
    return +counts


def test_slices_read_alone_add_up_to_the_whole(guest):
    """Under --icount calls are short enough to fold, so cuts fall inside folded words."""
    guest(
        """
        kutrace_control go
        echo 100 >/proc/sys/kernel/ns_last_pid
        sh -c 'scenario calls one 900000 & scenario calls two 900000; wait'
        counted 3 >/dev/null
        kutrace_control stop --no-html t
        """,
        "--icount",
    )
    whole = guest.summary()
    assert whole["syscalls"]["getppid"] >= 1800000
    chunks = tracegen.split((guest.folder / "t.trace").read_bytes())
    head = b"".join(c.raw for c in chunks if c.kind in (tracegen.SESSION, tracegen.NAMES))
    numbers = sorted({chunk.number for chunk in chunks} - {0})
    assert len(numbers) >= 3

    added = Counter()
    for number in numbers:
        alone = b"".join(chunk.raw for chunk in chunks if chunk.number == number)
        (guest.folder / "alone.trace").write_bytes(tracegen.assemble(head, [alone]))
        added += totals(guest.summary("alone.trace"))
    assert added == totals(whole)

    # Without one slice, its time is unknown and the others' counts stand.
    kept = b"".join(chunk.raw for chunk in chunks if chunk.number != numbers[1])
    (guest.folder / "holed.trace").write_bytes(tracegen.signature() + kept)
    holed = summary(guest.folder / "holed.trace", status=1)
    assert holed["duration_ns"] == whole["duration_ns"] and holed["cpus"][0]["time_ns"]["unknown"]
    assert 0 < holed["syscalls"]["getppid"] < whole["syscalls"]["getppid"]
    assert thread_named(holed, "one")["tid"] == thread_named(whole, "one")["tid"]


def test_a_thread_whose_exit_began_in_overwritten_time_has_its_name(guest):
    guest("kutrace record --ring -b 1M -o t.trace -- scenario slow-exit parent 400000")
    report = guest.summary()
    assert "wrapped" in report["notes"][0] and all(thread["name"] for thread in report["threads"])
    assert thread_named(report, "slow-to-die")["syscalls"] == {}
