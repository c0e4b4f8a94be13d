"""Writes and takes apart .trace files, following docs/format.md and none of the C code.

One tick is one nanosecond, and times count from the session's start:

    trace = Trace(cpus=1, end=1000)
    trace.thread(7, "worker", cpu=0)
    trace.cpu(0).call(100, READ).ret(400, 5)
    trace.write(path)
"""

import struct
from dataclasses import dataclass

ORIGIN_TICKS = 5 << 20
WALL_NS = 1_700_000_000 * 10**9  # 2023-11-14 22:13:20 UTC
RAW_NS = 7 * 10**9
BLOCK_WORDS = 8184

SESSION, NAMES, SLICE, THREADS, BLOCK, INDEX, END, GPU, CLOCKS, TRIGGER = range(1, 11)
RUNNING, RUNNABLE, BLOCKED = 1, 2, 3
READ, WRITE, GETPID, FUTEX = 0, 1, 39, 202
NMI, PAGE_FAULT, TIMER = 2, 14, 0xEC
BIRTH, EXEC, RENAME, EXIT, DYING, MOVE = range(6)
DIRECT, CGROUP, NODE = range(3)
PIPE, SOCKET, FILE, TERMINAL, EVENT, KERNEL_LOCK, WORK = range(1, 8)
UNINTERRUPTIBLE, IOWAIT, MEMSTALL = 1 << 23, 1 << 24, 1 << 26
BEGIN, END_REQUEST, RESUME, ENQUEUE, DEQUEUE = range(5)
WAIT, ACQUIRE, RELEASE, GIVE_UP = range(4)
IDLE_STATE_NAMES, CGROUP_NAMES = 8, 9
FILLED, WRAPPED, EXCERPT, CLASSES_CHANGED = 2, 4, 1 << 17, 1 << 18
COUNTS_IPC, COUNTS_LLC = 2048, 4096
TRACEPOINTS, NO_IPI_SENDS, NO_FORK_RETURNS = 1024, 8192, 16384
SYSCALLS, FAULTS, INTERRUPTS, IDLE, FENCES, MARKS, SAMPLES = (1 << bit for bit in range(7))

NAME_TABLE = {
    (0, READ): "read",
    (0, WRITE): "write",
    (0, 20): "writev",
    (0, GETPID): "getpid",
    (0, FUTEX): "futex",
    (1, 20): "getpid",
    (2, NMI): "nmi",
    (2, PAGE_FAULT): "page_fault",
    (3, TIMER): "local_timer_vector",
    (4, 1): "timer",
    (4, 3): "net_rx",
    (5, 4): "ttyS0",
}


def _crc_entry(crc):
    for _ in range(8):
        crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc


_CRC_TABLE = [_crc_entry(byte) for byte in range(256)]


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ _CRC_TABLE[(crc ^ byte) & 0xFF]
    return crc ^ 0xFFFFFFFF


def _with_crc(data):
    return data + struct.pack("<I", crc32c(data))


def signature(version=1):
    return _with_crc(b"\x89KUTRACE" + struct.pack("<I", version))


def chunk(kind, payload, number=0, encoding=0):
    header = struct.pack("<IHHII", 0x6B6368F5, kind, encoding, len(payload), number)
    header += struct.pack("<I", crc32c(payload))
    return _with_crc(header) + payload


def zstd_frame(data, run=0):
    """A padded frame that stores `data`, of at most 128 KiB, and then `run` zeros."""
    frame = b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(data) + run)
    frame += (len(data) << 3).to_bytes(3, "little") + data
    for at in range(0, run, 1 << 17):
        frame += (min(run - at, 1 << 17) << 3 | 2).to_bytes(3, "little") + b"\0"
    frame += b"\1\0\0"
    return frame + bytes(-len(frame) % 8)


@dataclass
class Chunk:
    kind: int
    number: int
    offset: int
    raw: bytes

    @property
    def encoding(self):
        return struct.unpack_from("<H", self.raw, 6)[0]

    @property
    def payload(self):
        return self.raw[24:]


def split(data):
    """The chunks of a whole file."""
    chunks, at = [], 16
    while at < len(data):
        kind, _, size, number = struct.unpack_from("<HHII", data, at + 4)
        chunks.append(Chunk(kind, number, at, data[at : at + 24 + size]))
        at += 24 + size
    return chunks


def assemble(head, slices, tail=b""):
    """A file from the chunks before the slices, the bytes of each slice, and the chunks after.

    Among the slices may be chunks that lie between them.
    """
    data, index = bytearray(signature() + head), b""
    for raw in slices:
        if raw[4] == SLICE:
            index += struct.pack("<Q", len(data)) + raw[24 + 56 : 24 + 72]
        data += raw
    data += tail
    end = struct.pack("<QQ", len(data), len(index) // 24)
    return bytes(data) + chunk(INDEX, index) + chunk(END, end)


def _bytes(text):
    return text if isinstance(text, bytes) else text.encode()


def names(table):
    entries = (struct.pack("<II40s", *key, _bytes(text)) for key, text in table.items())
    return chunk(NAMES, b"".join(entries))


def clocks(time, wall_step=0):
    """The four clocks at `time`, after the wall clock was set forward by `wall_step`."""
    wall = WALL_NS + time + wall_step
    return struct.pack("<QQqQ", ORIGIN_TICKS + time, time, wall, RAW_NS + time)


def cgroup_names(number, path):
    """The entries of a table of names that hold one cgroup's path."""
    path = _bytes(path) + b"\0"
    pieces = range(0, len(path), 40)
    return {(CGROUP_NAMES | at // 40 << 16, number): path[at : at + 40] for at in pieces}


def _task(tid, name, pid=None, kthread=False, start_ns=0, cgroup=1, rank=None, ns=None):
    """`ns` is (tid, pid, inode) in the thread's own pid namespace."""
    pid = pid or tid
    flags = kthread | (0 if rank is None else rank + 1 << 4)
    ids = (tid, pid, *(ns or (tid, pid, 1)))
    return struct.pack("<6I2Q16s", *ids, flags, cgroup, start_ns, _bytes(name))


class Stream:
    """One CPU's events, which must be added in time order."""

    def __init__(self):
        self.records = []
        self.tid = 0
        self.context = 2

    def word(self, time, event, arg=0):
        self.records.append((time, event, arg & 0xFFFFFFFF, b""))
        return self

    def record(self, time, event, arg, payload):
        payload += bytes(-len(payload) % 8)
        self.records.append((time, event, len(payload) // 8 << 24 | arg, payload))
        return self

    def call(self, time, number, arg=0, compat=False):
        if not 0 <= number < 510:
            return self.record(time, 0x341, arg, struct.pack("<iI", number, compat))
        return self.word(time, (0xC00 if compat else 0x800) + number, arg)

    def folded(self, time, number, duration, value=0, arg=0):
        assert duration <= 254 and -128 <= value <= 127
        return self.word(time, 0x800 + number, duration + 1 << 24 | (value & 0xFF) << 16 | arg)

    def ret(self, time, value=0, wide=False):
        return self.word(time, 0xA00 + wide, value)

    def call_ends(self, time, number, compat=False):
        return self.word(time, 0x231 + compat, number)

    def trap(self, time, vector=PAGE_FAULT, user=True):
        return self.word(time, 0x400 + vector, user)

    def trap_exit(self, time, vector=PAGE_FAULT, user=True, major=False):
        return self.word(time, 0x600 + vector, user | major << 1)

    def swapin(self, time):
        return self.word(time, 0x225)

    def swapin_exit(self, time):
        return self.word(time, 0x226)

    def reclaim(self, time, kind=DIRECT):
        return self.word(time, 0x229, kind)

    def reclaim_exit(self, time):
        return self.word(time, 0x22A)

    def compaction(self, time):
        return self.word(time, 0x22B)

    def compaction_exit(self, time):
        return self.word(time, 0x22C)

    def irq(self, time, vector=TIMER, user=False):
        return self.word(time, 0x500 + vector, user)

    def irq_exit(self, time, vector=TIMER, user=False):
        return self.word(time, 0x700 + vector, user)

    def handler(self, time, end, irq):
        return self.word(time, 0x223, irq).word(end, 0x224, irq)

    def softirq(self, time, number):
        return self.word(time, 0x5FF, number)

    def softirq_exit(self, time, number):
        return self.word(time, 0x7FF, number)

    def exit_work(self, time):
        return self.word(time, 0x221)

    def exit_work_exit(self, time):
        return self.word(time, 0x222)

    def schedule(self, enter, switch, leave, tid, blocked=False, dead=False, awaits=0, flags=0):
        """A pass through the scheduler that switches to `tid`. `awaits` and `flags` block too."""
        flags |= bool(blocked or dead or awaits or flags) << 22 | dead << 25 | awaits << 28
        return self.word(enter, 0xDFF).word(switch, 0x200, tid | flags).word(leave, 0xFFF)

    def wakeup(self, time, tid, level=0, timer=False):
        return self.word(time, 0x206, tid | level << 22 | timer << 24)

    def migrate(self, time, tid, from_cpu, to_cpu):
        return self.record(time, 0x34C, tid, struct.pack("<II", from_cpu, to_cpu))

    def throttle(self, time, cpu, cgroup):
        return self.record(time, 0x345, cpu, struct.pack("<Q", cgroup))

    def unthrottle(self, time, cpu, cgroup):
        return self.record(time, 0x346, cpu, struct.pack("<Q", cgroup))

    def idle(self, time, state):
        return self.word(time, 0x208, state)

    def idle_exit(self, time):
        return self.word(time, 0x21F)

    def frequency(self, time, cpu, mhz):
        return self.word(time, 0x209, mhz | cpu << 16)

    def steal(self, time, ns):
        return self.word(time, 0x22D, ns)

    def counts(self, time, cycles=None, instructions=0, misses=None):
        """What the counters gained since the last counts. None is unknown."""
        known = (cycles is not None) | (misses is not None) << 1
        payload = struct.pack("<QQQ", cycles or 0, instructions, misses or 0)
        return self.record(time, 0x34F, known, payload)

    def request(self, time, change, number, name=""):
        return self.record(time, 0x34D, change, struct.pack("<Q32s", number, _bytes(name)))

    def lock(self, time, change, address, holder=0, name=""):
        return self.record(
            time, 0x34E, change, struct.pack("<QI4x32s", address, holder, _bytes(name))
        )

    def ipi(self, time, cpu):
        return self.word(time, 0x207, cpu | 1 << 16)

    def task(self, time, change, tid, name, **identity):
        if change == BIRTH:
            identity.setdefault("start_ns", time)
        return self.record(time, 0x342, change, _task(tid, name, **identity))

    def mark(self, time, text):
        return self.record(time, 0x343, len(_bytes(text)), _bytes(text))

    def classes(self, time, off):
        return self.word(time, 0x227, off)

    def oom_kill(self, time, tid):
        return self.word(time, 0x228, tid)

    def blocks(self, begin, end):
        """Yields (begin, end, words) for each block."""
        words, epoch = bytearray(), (ORIGIN_TICKS + begin) >> 20
        for time, event, arg, payload in self.records:
            ticks = ORIGIN_TICKS + time
            if len(words) + len(payload) + 24 > 8 * BLOCK_WORDS:
                yield begin, time, words
                begin, words, epoch = time, bytearray(), ticks >> 20
            low = (ticks & 0xFFFFF) << 44
            if ticks >> 20 != epoch:
                epoch = ticks >> 20
                words += struct.pack("<QQ", low | 0x340 << 32 | 1 << 24, ticks)
            words += struct.pack("<Q", low | event << 32 | arg) + payload
        yield begin, end, words


class Trace:
    """A trace of one slice. A CPU starts out idle unless a thread is put on it."""

    def __init__(self, cpus, end, begin=0, flags=0, lost=(0, 0, 0), host="testhost"):
        self.begin, self.end, self.flags, self.lost, self.host = begin, end, flags, lost, host
        self.streams = [(Stream(), Stream()) for _ in range(cpus)]
        self.boot = "first-boot"
        self.classes_off = 0
        self.tick_ns = 1
        self.origin = 0  # the time that the file counts from
        self.stop = bytes(32)
        self.trigger = None  # (begin, end, tid, text)
        self.threads = []
        self.names = {}  # beside NAME_TABLE
        self.offline = set()
        self.missing = set()  # CPUs that get no blocks, so that their time is unknown

    def cpu(self, number):
        return self.streams[number][0]

    def nmi(self, number):
        return self.streams[number][1]

    def thread(self, tid, name, cpu=None, state=BLOCKED, call=None, awaited=0, **identity):
        """A thread at the start: running on `cpu`, or else waiting; inside `call`, if given."""
        frames = [] if call is None else [(call, 0)]
        if cpu is None:
            frames.append((0, 7))
        else:
            state = RUNNING
            self.cpu(cpu).tid = tid
            self.cpu(cpu).context = 1 if call is None else 0x800 + call
        switch_flags = 1 << 22 | awaited << 28 if awaited else 0
        record = _task(tid, name, **identity)
        record += struct.pack("<IIHBBI", 0, switch_flags, cpu or 0, state, 1, len(frames))
        record += b"".join(struct.pack("<IHBB", number, 0, kind, 0) for number, kind in frames)
        self.threads.append(record.ljust(160, b"\0"))

    def cgroup(self, number, path):
        self.names.update(cgroup_names(number, path))

    def idle_state(self, index, name):
        self.names[IDLE_STATE_NAMES, index] = name

    def basis(self):
        tick = struct.pack("<Qd", int(self.tick_ns * 2**32), self.tick_ns)
        shape = struct.pack("<HHI", len(self.streams), self.classes_off, self.flags)
        return clocks(self.origin) + tick + shape

    def _blocks(self):
        for cpu, streams in enumerate(self.streams):
            for kind, stream in enumerate(streams):
                if cpu in self.missing or (kind and not stream.records):
                    continue
                flags = 4 if cpu in self.offline else 0
                for number, (begin, end, words) in enumerate(stream.blocks(self.begin, self.end)):
                    begin, end = ORIGIN_TICKS + begin, ORIGIN_TICKS + end
                    header = struct.pack("<HBBI", cpu, kind, flags, len(words) // 8)
                    header += struct.pack("<5Q", number + 1, begin, end, begin, 0)
                    yield header + struct.pack("<IIQ", stream.tid, stream.context, 0) + words

    def head(self):
        session = self.basis() + self.stop + struct.pack("<QQ", 10**6, 0)
        session += struct.pack("16s72s136s64s", b"x86_64", _bytes(self.host), b"6.12.0", b"Test")
        session += struct.pack("40s", _bytes(self.boot))
        head = chunk(SESSION, session) + names(NAME_TABLE | self.names)
        if self.trigger:
            *place, text = self.trigger
            head += chunk(TRIGGER, struct.pack("<QQI4x488s", *place, _bytes(text)))
        return head

    def slice(self, number=1):
        blocks = list(self._blocks())
        bounds = struct.pack("<QQ", ORIGIN_TICKS + self.begin, ORIGIN_TICKS + self.end)
        counts = struct.pack("<II3Q", len(self.threads), len(blocks), *self.lost)
        chunks = [chunk(SLICE, self.basis() + bounds + counts, number)]
        for first in range(0, len(self.threads), 4096):
            chunks.append(chunk(THREADS, b"".join(self.threads[first : first + 4096]), number))
        return b"".join(chunks + [chunk(BLOCK, bytes(block), number) for block in blocks])

    def encode(self):
        return assemble(self.head(), [self.slice()])

    def write(self, path):
        with open(path, "wb") as file:
            file.write(self.encode())
        return path
