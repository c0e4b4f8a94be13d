"""Seeded schedules on several CPUs, with books of what each CPU and thread did."""

import random
from collections import Counter
from dataclasses import dataclass, field

import tracegen
from tracegen import FUTEX, GETPID, READ, WRITE, Trace

CALLS = {READ: "read", WRITE: "write", GETPID: "getpid", FUTEX: "futex", 600: "syscall_600"}
# Around what still folds, and past the wrap of a word's 20 bits of time.
GAPS = [1, 2, 40, 254, 255, 3000, (1 << 20) - 1, 1 << 20, 1 << 33]


@dataclass(eq=False)
class Thread:
    tid: int
    name: str
    state: str  # a key of time_ns, or "running" or "dead"
    resume: str = "call"  # what it was switched out of
    time_ns: Counter = field(default_factory=Counter)
    syscalls: Counter = field(default_factory=Counter)
    counts: Counter = field(default_factory=Counter)


class Cpu:
    """Its life is a generator, which yields after each event what it is doing from then on."""

    def __init__(self, world, number):
        self.world, self.rng, self.number = world, world.rng, number
        self.thread, self.doing, self.time_ns = None, "idle", Counter()
        self.life, self.due = self.live(), self.rng.randrange(1, 100)

    def emit(self, method, *args, events=1, **options):
        getattr(self.world.trace.cpu(self.number), method)(self.world.now, *args, **options)
        self.world.events += events

    def outside(self):
        return "user" if self.thread else "idle"

    def live(self):
        while True:
            choices = [self.interrupt, self.preempt]
            if self.thread:
                choices += [self.call, self.call, self.folded_call, self.fault]
            yield from self.rng.choice(choices)()

    def wake_one(self, level):
        if thread := self.world.pick("blocked"):
            thread.state = "runnable"
            self.emit("wakeup", thread.tid, level)
            yield "kernel"

    def interrupt(self, nested=False):
        user = bool(self.thread) and not nested
        self.emit("irq", user=user)
        yield "kernel"
        yield from self.wake_one(2)
        if self.rng.random() < 0.3:
            self.emit("softirq", 1)
            yield "kernel"
            self.emit("softirq_exit", 1)
            yield "kernel"
        self.emit("irq_exit", user=user)
        yield "kernel" if nested else self.outside()

    def fault(self, nested=False):
        self.thread.counts["page_faults"] += 1
        self.emit("trap", user=not nested)
        yield "kernel"
        self.emit("trap_exit", user=not nested)
        yield "kernel" if nested else "user"

    def folded_call(self):
        duration = self.rng.choice([1, 40, 254])
        self.thread.syscalls["getpid"] += 1
        self.emit("folded", GETPID, duration, self.rng.randrange(-128, 128), events=2)
        self.due = self.world.now + duration
        yield "kernel"
        yield "user"

    def call(self):
        number, chance = self.rng.choice(list(CALLS)), self.rng.random()
        self.thread.syscalls[CALLS[number]] += 1
        self.thread.resume = "call"
        self.emit("call", number)
        yield "kernel"
        if chance < 0.1:
            yield from self.fault(nested=True)
        elif chance < 0.2:
            yield from self.interrupt(nested=True)
        elif chance < 0.4:
            yield from self.wake_one(0)
        elif chance < 0.5:
            child = self.world.add_thread("blocked")
            self.emit("task", tracegen.BIRTH, child.tid, child.name, events=0)
            yield "kernel"
        elif chance < 0.57:
            self.emit("task", tracegen.EXIT, *self.identity(), events=0)
            yield "kernel"
            yield from self.schedule("dead")
            return
        elif chance < 0.8:
            yield from self.schedule("blocked")
            return
        yield from self.resume()

    def identity(self):
        return self.thread.tid, self.thread.name

    def preempt(self):
        if self.thread:
            self.thread.resume = "exit work"
            self.emit("exit_work")
            yield "kernel"
        yield from self.schedule("runnable")

    def schedule(self, fate):
        self.emit("word", 0xDFF)
        yield "kernel"
        old, new = self.thread, self.world.pick("runnable")
        if new or fate != "runnable":
            flags = (fate != "runnable") << 22 | (fate == "dead") << 25
            self.emit("word", 0x200, (new.tid if new else 0) | flags)
            self.world.switches += 1
            self.thread = new
            if old:
                old.state = fate
                old.counts[
                    "involuntary_switches" if fate == "runnable" else "voluntary_switches"
                ] += 1
            if new:
                new.state = "running"
            yield "kernel"
        self.emit("word", 0xFFF)
        yield "kernel" if self.thread else "idle"
        if self.thread:
            yield from self.resume()

    def resume(self):
        if self.thread.resume == "call":
            self.emit("ret", self.rng.randrange(1 << 31))
        else:
            self.emit("exit_work_exit")
        yield "user"


class World:
    def __init__(self, seed, steps):
        self.rng = random.Random(seed)
        self.trace = Trace(cpus=self.rng.choice([1, 2, 3, 8]), end=0)
        self.cpus = [Cpu(self, number) for number in range(len(self.trace.streams))]
        self.threads, self.living, self.now, self.events, self.switches = [], [], 0, 0, 0
        for cpu in self.cpus[::2]:
            cpu.thread, cpu.doing = self.add_thread("running"), "user"
            self.trace.thread(*cpu.identity(), cpu=cpu.number)
        for state, name in [(tracegen.BLOCKED, "blocked"), (tracegen.RUNNABLE, "runnable")] * 2:
            thread = self.add_thread(name)
            self.trace.thread(thread.tid, thread.name, state=state, call=FUTEX)
        for _ in range(steps):
            self.step()
        # The end must not fall inside a folded call.
        end = min(cpu.due for cpu in self.cpus)
        while any(self.is_folding(cpu) for cpu in self.cpus) or end == self.now:
            self.step()
            end = min(cpu.due for cpu in self.cpus)
        self.pass_time(end)
        self.trace.end = end

    def is_folding(self, cpu):
        time, event, arg, _ = (self.trace.cpu(cpu.number).records or [(0, 0, 0, b"")])[-1]
        return event == 0x800 + GETPID and arg >> 24 and cpu.doing == "kernel"

    def add_thread(self, state):
        """A dead thread's tid soon goes to another."""
        taken = {thread.tid for thread in self.living}
        tids = (tid for tid in [(1 << 22) - 1, *range(1, len(taken) + 2)] if tid not in taken)
        self.threads.append(Thread(next(tids), f"t{len(self.threads)}", state))
        self.living.append(self.threads[-1])
        return self.threads[-1]

    def pick(self, state):
        threads = [thread for thread in self.living if thread.state == state]
        return self.rng.choice(threads) if threads else None

    def pass_time(self, until):
        ns, self.now = until - self.now, until
        self.living = [thread for thread in self.living if thread.state != "dead"]
        for thread in self.living:
            if thread.state != "running":
                thread.time_ns[thread.state] += ns
        for cpu in self.cpus:
            cpu.time_ns[cpu.doing] += ns
            if cpu.thread:
                cpu.thread.time_ns[cpu.doing] += ns

    def step(self):
        """Of CPUs that are due at once, the lowest goes first, as in the reader."""
        cpu = min(self.cpus, key=lambda cpu: cpu.due)
        self.pass_time(cpu.due)
        cpu.due += self.rng.choice(GAPS if self.rng.random() < 0.01 else GAPS[:6])
        cpu.doing = next(cpu.life)


def nonzero(figures):
    return {key: value for key, value in figures.items() if value}


def assert_agrees(report, world):
    totals = [report[key] for key in ("events", "switches", "duration_ns", "lost")]
    assert totals == [world.events, world.switches, world.now, 0]
    assert report["syscalls"] == sum((thread.syscalls for thread in world.threads), Counter())
    assert [nonzero(cpu["time_ns"]) for cpu in report["cpus"]] == [
        nonzero(cpu.time_ns) for cpu in world.cpus
    ]
    rows = {row["name"]: row for row in report["threads"]}
    assert len(rows) == len(report["threads"]) == len(world.threads)
    for thread in world.threads:
        row = rows[thread.name]
        assert (row["tid"], row["syscalls"]) == (thread.tid, thread.syscalls)
        assert nonzero(row["time_ns"]) == nonzero(thread.time_ns)
        for key in ("page_faults", "voluntary_switches", "involuntary_switches"):
            assert row[key] == thread.counts[key]
