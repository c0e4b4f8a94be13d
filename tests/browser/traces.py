"""Traces whose spans are known."""

from tracegen import GETPID, READ, WRITE, Trace

SERVER, CLIENT, SLEEPER, KWORKER = 4_000_001, 20, 30, 40

# Names, and how they read.
HOSTILE = {
    b"</script><b>'\"\\": "</script><b>'\"\\",
    b"<!--<script>": "<!--<script>",
    b"two\nlines": "two\\x0alines",
    b"\xff\xfe": "\\xff\\xfe",
    "é漢".encode(): "é漢",
}


def story():
    """In 10 us, a client on CPU 0 wakes a server onto CPU 1, and a timer wakes a kernel thread."""
    trace = Trace(cpus=3, end=10_000)
    trace.offline.add(2)
    trace.thread(CLIENT, "client", cpu=0)
    trace.thread(SERVER, "server", call=READ)
    trace.thread(SLEEPER, "sleeper", call=READ)
    trace.thread(KWORKER, "kworker", kthread=True)

    cpu = trace.cpu(0)
    cpu.call(1000, WRITE, arg=5).wakeup(1500, SERVER).ret(2000, 100_000)
    cpu.trap(3100).trap_exit(3600)
    cpu.call(4100, READ, arg=99).ret(4700, -9)
    cpu.mark(5250, "half way")
    cpu.irq(6100, user=True).wakeup(6300, KWORKER, level=2).softirq(6500, 3)
    cpu.softirq_exit(6900, 3).irq_exit(6950, user=True)
    cpu.folded(8100, GETPID, 3, value=CLIENT)

    cpu = trace.cpu(1)
    cpu.schedule(2500, 2700, 2900, SERVER).ret(3400, 64)
    cpu.call(7100, READ, arg=3).schedule(7400, 7700, 7900, KWORKER, blocked=True)
    cpu.schedule(8800, 8900, 9000, 0, blocked=True)
    return trace


PERIOD_NS = 100


def calls(count):
    """One thread makes `count` calls, which return their index. Each starts a period, and takes
    a quarter of it in the first half of the trace, and three quarters in the second.
    """
    trace = Trace(cpus=1, end=count * PERIOD_NS)
    trace.thread(7, "caller", cpu=0)
    for i in range(count):
        start = i * PERIOD_NS
        trace.cpu(0).call(start, READ, arg=i % 1000).ret(start + (25 if i < count / 2 else 75), i)
    return trace


def ping_pong(turns):
    """On one CPU, two threads wake each other every microsecond: "user" spends its turn mostly in
    user mode, and "caller" mostly in a system call.
    """
    trace = Trace(cpus=1, end=turns * 1000)
    trace.thread(1, "user", cpu=0, call=READ)
    trace.thread(2, "caller", call=READ)
    for turn in range(turns):
        start, other = turn * 1000, 2 - turn % 2
        cpu = trace.cpu(0).ret(start + 5).call(start + (10 if turn % 2 else 985), READ)
        cpu.wakeup(start + 990, other)
        cpu.schedule(start + 995, start + 998, start + 1000, other, blocked=True)
    return trace


STALLED = 99


def stall(cpus, milliseconds, stall_ms, calls_per_ms):
    """Every CPU is busy with two threads. Halfway, "redis-server" waits for the last one."""
    trace = Trace(cpus=cpus, end=milliseconds * 10**6)
    woken = trace.end // 2
    ran = woken + stall_ms * 10**6
    text = f"redis-server ({STALLED}) waited {stall_ms} ms for a CPU; the limit is 1 ms"
    trace.trigger = (woken, ran, STALLED, text)
    trace.thread(STALLED, "redis-server", call=READ)
    period = 900_000 // calls_per_ms
    for number in range(cpus):
        cpu, tid = trace.cpu(number), 1000 + 2 * number
        trace.thread(tid, f"batch-{number}", cpu=number, call=READ)
        trace.thread(tid + 1, f"helper-{number}", call=READ)
        for start in range(0, trace.end, 10**6):
            if (number, start) == (cpus - 1, woken):
                cpu.wakeup(start, STALLED)
            if (number, start) == (cpus - 1, ran):
                cpu.schedule(start, start + 1, start + 2, STALLED).ret(start + 3)
                cpu.call(start + 40_000, READ)
                cpu.schedule(start + 40_001, start + 40_002, start + 40_003, tid, blocked=True)
            cpu.ret(start + 45_000)
            for time in range(start + 50_000, start + 950_000, period):
                cpu.folded(time, GETPID, min(period // 2, 250))
            tid ^= 1
            cpu.call(start + 960_000, READ).wakeup(start + 970_000, tid)
            cpu.schedule(start + 980_000, start + 985_000, start + 990_000, tid, blocked=True)
    return trace
