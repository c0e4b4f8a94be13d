"""Writes KUtrace's raw traces, from the description of their format.

    trace = RawTrace(flags=IPC)
    cpu = trace.cpu(0, pid=7, name="cat")
    trace.standard_names()
    cpu.call(trace.at(10), READ, arg=3, fold=20, value=5)
    path.write_bytes(trace.pack())

Times are counter values; `at` gives the one so many microseconds after the start. Entries are
stored in the order of the calls, so an earlier time makes a late store.
"""

import struct

IPC, WRAP, LLC = 0x80, 0x40, 0x20
WORDS = 8192
BLOCK_BYTES, SIDE_BYTES = 8 * WORDS, WORDS
LATE_STORE = 0xE0000

PID_NAME, METHOD_NAME, TRAP_NAME, IRQ_NAME, LOCK_NAME, CALL_NAME = 2, 3, 4, 5, 7, 8
KERNEL_NAME, MODEL_NAME, HOST_NAME, QUEUE_NAME = 0x102, 0x103, 0x104, 0x105
SWITCH, REQUEST, RESPONSE, RESUME = 0x200, 0x201, 0x202, 0x203
WAKEUP, IPI, MWAIT = 0x206, 0x207, 0x208
MARK_A, MARK_D, LINK_SPEED, ENQUEUE, DEQUEUE, TSDELTA = 0x20A, 0x20D, 0x218, 0x21A, 0x21B, 0x21D
PAGE_FAULT, TIMER, SOFTIRQ, SCHED, OLD_SCHED = 0x40E, 0x5EC, 0x5FF, 0xDFF, 0x9FF
READ, WRITE, GETPID, CLONE, FUTEX = 0x800, 0x801, 0x827, 0x838, 0x8CA
RETURN = 0x200

MINUTE_US = 1_700_000_040_000_000  # 2023-11-14 22:14:00 UTC


def base40(label):
    digits = "abcdefghijklmnopqrstuvwxyz0123456789-./"
    return sum((digits.index(c) + 1) * 40**i for i, c in enumerate(label))


class Block:
    def __init__(self, cpu, ticks, header_words):
        self.cpu, self.ticks, self.pid, self.name = cpu.number, ticks, cpu.pid, cpu.name
        self.mhz = 0 if cpu.block else cpu.mhz
        self.room = min(WORDS - header_words, cpu.trace.block_entries)
        self.words, self.side = [], []


class Cpu:
    def __init__(self, trace, number, pid, name, mhz):
        self.trace, self.number, self.pid, self.name, self.mhz = trace, number, pid, name, mhz
        self.block = self.previous = None

    def store(self, words, ticks, side=0):
        """Stores words as they are. A new block is opened `header_lag` ticks after `ticks`."""
        if not self.block or len(self.block.words) + len(words) > self.block.room:
            self.block = self.trace.open_block(self, ticks + self.trace.header_lag)
        self.block.words += words
        self.block.side += [side] + [0xEE] * (len(words) - 1)

    def entry(self, ticks, event, arg=0, side=0, payload=()):
        stamp = (ticks & 0xFFFFF) << 44
        gap = 0 if self.previous is None else ticks - self.previous
        if self.trace.tsdelta and not 0 <= gap <= LATE_STORE:
            self.store([stamp | TSDELTA << 32 | gap & 0xFFFFFFFF], ticks, 0xEE)
        self.previous = ticks
        self.store([stamp | event << 32 | arg & 0xFFFFFFFF, *payload], ticks, side)

    def give_name(self, ticks, kind, number, text):
        text = text.encode() if isinstance(text, str) else text
        count = (len(text) + 7) // 8
        payload = struct.unpack(f"<{count}Q", text.ljust(8 * count, b"\0"))
        self.entry(ticks, kind | (count + 1) << 4, number, 0xEE, payload)

    def call(self, ticks, event, arg=0, fold=0, value=0, side=0):
        """A call, trap or interrupt. With `fold`, its return so many ticks later is folded in."""
        self.entry(ticks, event, fold << 24 | (value & 0xFF) << 16 | arg & 0xFFFF, side)

    def ret(self, ticks, event, value=0, side=0):
        self.entry(ticks, event | RETURN, value & 0xFFFF, side)

    def switch(self, ticks, pid, name=None):
        if name:
            self.give_name(ticks, PID_NAME, pid & 0xFFFF, name)
            self.trace.names[pid] = name
        self.entry(ticks, SWITCH, pid & 0xFFFF)
        self.pid, self.name = pid, self.trace.names.get(pid, f"swapper/{self.number}")

    def schedule(self, ticks, pid, name=None, event=SCHED):
        """The scheduler's entry, a switch 10 ticks later, and its return 10 after that."""
        self.call(ticks, event)
        self.switch(ticks + 10, pid, name)
        self.ret(ticks + 20, event)

    def sample(self, ticks, address, mhz=0):
        self.entry(ticks, 0x280, mhz, 0xEE, [address])


class RawTrace:
    """`ring` is the number of blocks after which block 1 is reused, and needs the flag WRAP.

    `block_entries` closes blocks early. `tsdelta=False` writes a file from before 2023.
    """

    def __init__(self, flags=0, version=3, ticks_per_us=50, start_ticks=1 << 40, **options):
        self.flags, self.version = flags, version
        self.ticks_per_us, self.start_ticks = ticks_per_us, start_ticks
        self.start_us = options.pop("start_us", MINUTE_US + 1_000_000)
        self.ring = options.pop("ring", None)
        self.block_entries = options.pop("block_entries", WORDS)
        self.header_lag = options.pop("header_lag", 0)
        self.tsdelta = options.pop("tsdelta", True)
        self.side_blocks = options.pop("side_blocks", bool(flags & (IPC | LLC)))
        assert not options
        self.blocks, self.opened, self.cpus, self.names = [], 0, {}, {}

    def at(self, us):
        return self.start_ticks + round(us * self.ticks_per_us)

    def cpu(self, number, pid=0, name=None, mhz=0):
        if number not in self.cpus:
            self.cpus[number] = Cpu(self, number, pid, name or f"swapper/{number}", mhz)
            if name:
                self.names[pid] = name
        return self.cpus[number]

    def standard_names(self, cpu=None, model="Test CPU", kernel="6.6.36 #1 SMP", host="box"):
        """What a trace opens with. Without `cpu`, CPU 0 stores it, so make that CPU first."""
        names = [(KERNEL_NAME, 0, kernel), (MODEL_NAME, 0, model), (HOST_NAME, 0, host)]
        names += [(PID_NAME, 0, "-idle-"), (TRAP_NAME, 14, "page_fault")]
        names += [(IRQ_NAME, 0xEC, "local_timer_vector"), (IRQ_NAME, 0xFF, "BH")]
        calls = {READ: "read", WRITE: "write", GETPID: "getpid", CLONE: "clone", FUTEX: "futex"}
        names += [(CALL_NAME, event & 0x1FF, text) for event, text in calls.items()]
        for kind, number, text in [*names, (CALL_NAME, 1023, "-sched-")]:
            if text:
                (cpu or self.cpu(0)).give_name(self.start_ticks, kind, number, text)

    def open_block(self, cpu, ticks):
        header_words = (2 if self.opened else 8) + (4 if self.version >= 3 else 0)
        block = Block(cpu, ticks, header_words)
        if self.ring and self.opened >= self.ring:
            self.blocks[1 + (self.opened - 1) % (self.ring - 1)] = block
        else:
            self.blocks.append(block)
        self.opened += 1
        return block

    def us_of(self, ticks):
        return self.start_us + int((ticks - self.start_ticks) // self.ticks_per_us)

    def pack(self, stop_us=None, counter=lambda ticks: ticks):
        """Stops `stop_us` after the start, or a little after the last entry.

        `counter` turns each counter value of the headers into what a faulty port would store.
        """
        if stop_us is None:
            last = max(cpu.previous or 0 for cpu in self.cpus.values())
            stop_us = (self.us_of(last) - self.start_us) // 1000 * 1000 + 2000
        out = bytearray()
        for block in self.blocks:
            flags, pairs = self.flags, []
            if not out:
                flags = flags & ~(WRAP if self.opened == len(self.blocks) else 0) | self.version
                pairs = [counter(self.start_ticks), self.start_us]
                pairs += [counter(self.at(stop_us)), self.start_us + stop_us, 0, 0]
            words = [block.cpu << 56 | counter(block.ticks), flags << 56 | self.us_of(block.ticks)]
            words += pairs
            if self.version >= 3:
                name = struct.unpack("<2Q", block.name.encode()[:16].ljust(16, b"\0"))
                words += [block.mhz << 32 | block.pid, 0, *name]
            side = bytes([0xEE] * len(words) + block.side)
            words += block.words
            out += struct.pack(f"<{len(words)}Q", *words).ljust(BLOCK_BYTES, b"\0")
            if self.side_blocks:
                out += side.ljust(SIDE_BYTES, b"\xee")
        return bytes(out)
