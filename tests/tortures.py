"""Runs tests/guest/torture, and holds what it leaves to account."""

import json

from tools import TOP


def torture(guest, seconds, afterwards=""):
    """Returns what `afterwards` printed."""
    script = f"'{TOP}/tests/guest/torture' {seconds}\n{afterwards}"
    printed = guest(script, "--cpus", 4, "--timeout", seconds + 1200)
    ledgers = [json.loads(path.read_text()) for path in guest.folder.glob("*/ledger.json")]
    for ledger in ledgers:
        assert ledger["written"] == ledger["read"] + ledger["lost"] + ledger["overwritten"]
    assert all(any(ledger[part] for ledger in ledgers) for part in ("lost", "overwritten"))
    traces = list(guest.folder.rglob("*.trace"))
    for trace in traces:
        guest.summary(trace)
    events = sum(ledger["written"] for ledger in ledgers)
    print(f"{len(ledgers)} rounds, {len(traces)} traces, {events} events")
    return printed
