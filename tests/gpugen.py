"""Writes GPU markers, following docs/format.md and none of the C code. Times are tracegen's.

process = Process(pid=7, rank=3)
process.kernel("gemm", enter=100, leave=110, start=150, end=400)
process.call(STREAM_SYNC, "cuStreamSynchronize", 120, 410, stream=7)

write(path, [process], end=1000)      # with no kernel events
write(path, [process], kernel=trace)  # as `kutrace merge` joins it with a tracegen.Trace
process.send(trace.cpu(0), 500)       # through the kernel's buffer, from the running thread
"""

import itertools
import struct

import tracegen
from tracegen import RAW_NS, WALL_NS

KERNEL, GRAPH, COPY, MEMSET, HOST_FUNCTION = range(5)
STREAM_SYNC, DEVICE_SYNC, EVENT_SYNC, EVENT_RECORD, MEMORY, OTHER_CALL, FENCE = range(5, 12)
UNFINISHED, CAPTURED, FILTERED, BLOCKING = 1, 2, 4, 8
BRACKETED, DRAINED, SHARED = 1, 2, 4
LOSSES = ["markers", "old_driver", "driver_error", "context", "exit", "cupti", "functions"]
ALL, FROM_ROOT, TO_ROOT, SEND, RECEIVE, LOOSE = range(6)
QUEUED, FAILED = 2, 4  # of a collective, beside UNFINISHED
NO_STREAM = NO_BOUND = NO_PEER = 0xFFFFFFFF
PACKET_BYTES = 2040

_instances = itertools.count(1)


def shape(grid=(1, 1, 1), block=(32, 1, 1), registers=0, shared=0):
    """The detail of a kernel. That of a copy, or of a call on an event, is a number."""
    return struct.pack("<3I4HI", *grid, *block, registers, shared)


def _detail(detail):
    return detail if isinstance(detail, bytes) else struct.pack("<Q16x", detail)


class Process:
    def __init__(self, pid=100, name="train", rank=-1, local_rank=-1, pid_ns=1, exits=True):
        self.pid, self.exits = pid, exits
        self.instance = next(_instances)
        ids = (pid, pid_ns, rank, local_rank)
        self.identity = struct.pack("<IIii16s", *ids, tracegen._bytes(name))
        self.records, self.names, self.calls, self.latest = [], {}, 0, 0

    def record(self, kind_of_record, body=b"", kind=0, flags=0, name=0):
        body += bytes(-len(body) % 8)
        head = struct.pack("<4BI", kind_of_record, 1 + len(body) // 8, kind, flags, name)
        self.records.append(head + body)

    def raw(self, time):
        self.latest = max(self.latest, time)
        return RAW_NS + time

    def name(self, text):
        if text is None:
            return 0
        if text not in self.names:
            self.names[text] = len(self.names) + 1
            data = tracegen._bytes(text)
            for at in range(0, len(data), 1024):
                piece = struct.pack("<II", len(data), at) + data[at : at + 1024]
                self.record(3, piece, name=self.names[text])
        return self.names[text]

    def device(self, number=0, model="Test GPU", uuid=b""):
        self.record(4, struct.pack("<II16s64s", number, 0, uuid, tracegen._bytes(model)))

    def call(self, kind, api, enter, leave, name=None, stream=NO_STREAM, **more):
        """Returns its id. Takes tid, device, result, flags, detail, and an earlier one's id."""
        self.calls += 1
        number = more.get("id", self.calls)
        body = struct.pack("<3Q", number, self.raw(enter), self.raw(leave))
        body += struct.pack("<3I", more.get("tid", self.pid), self.name(api), stream)
        body += struct.pack("<2H", more.get("device", 0), more.get("result", 0))
        body += _detail(more.get("detail", 0))
        self.record(1, body, kind, more.get("flags", 0), self.name(name))
        return number

    def next_call(self, kind, later, inside, name=None, flags=0, detail=None):
        """A call that is told from the one before it."""
        self.calls += 1
        body = struct.pack("<2I", later, inside) + (b"" if detail is None else _detail(detail))
        self.record(9, body, kind, flags, self.name(name))

    def run(self, call, start, end, name=None, kind=KERNEL, stream=7, error=0, **more):
        """Takes device, flags, seen, remark and detail."""
        seen = self.raw(more["seen"]) if "seen" in more else 0
        body = struct.pack("<4Q", call, self.raw(start), self.raw(end), seen)
        body += struct.pack("<3I", error, error, stream)
        body += struct.pack("<2H2I", more.get("device", 0), 0, self.name(more.get("remark")), 0)
        body += _detail(more.get("detail", 0))
        self.record(2, body, kind, more.get("flags", 0), self.name(name))

    def kernel(self, name, enter, leave, start=None, end=None, stream=7, **more):
        """A launch, and its run unless `start` is None. Takes error and run_flags too."""
        call = self.call(KERNEL, "cuLaunchKernel", enter, leave, name, stream, **more)
        if start is not None:
            place = {"device": more.get("device", 0), "flags": more.get("run_flags", 0)}
            self.run(call, start, end, name, KERNEL, stream, more.get("error", 0), **place)
        return call

    def mark(self, text, begin, end, tid=None):
        body = struct.pack("<2Q2I", self.raw(begin), self.raw(end), tid or self.pid, 0)
        self.record(5, body, name=self.name(text))

    def hang(self, suspect, since, noticed, last_finished=None, stream=7, device=0):
        body = struct.pack("<2Q3I", self.raw(since), self.raw(noticed), stream, device, 1)
        body += struct.pack("<2I12x", self.name(suspect), self.name(last_finished))
        self.record(6, body, name=self.name(suspect))

    def loss(self, reason, count):
        self.record(7, struct.pack("<Q", count), LOSSES.index(reason))

    def collective(self, name, communicator, sequence, member, members, enter, leave, **more):
        """Takes kind, flags, call, bytes, tid and peer."""
        body = struct.pack("<4Q", communicator, sequence, self.raw(enter), self.raw(leave))
        body += struct.pack("<2Q", more.get("call", 0), more.get("bytes", 0))
        body += struct.pack("<I", more.get("tid", self.pid))
        body += struct.pack("<3I", member, members, more.get("peer", NO_PEER))
        self.record(10, body, more.get("kind", ALL), more.get("flags", 0), self.name(name))

    def member(self, job, ranks, name=None, status=None):
        """The rank's command has started or, with `status`, ended."""
        body = struct.pack("<Q4I", job, ranks, self.pid, status or 0, 0)
        self.record(11, body, flags=status is not None, name=self.name(name))

    def packets(self, sent):
        """Takes out the records so far."""
        bodies = [b""]
        for record in self.records:
            if 64 + len(bodies[-1]) + len(record) > PACKET_BYTES:
                bodies.append(b"")
            bodies[-1] += record
        self.records = []
        times = struct.pack("<QQq", self.instance, RAW_NS + sent, 0)
        return [struct.pack("<II", 64 + len(b), 0) + times + self.identity + b for b in bodies]

    def send(self, stream, time):
        for packet in self.packets(time):
            stream.record(time, 0x347, 0, packet)

    def chunks(self, end=None):
        if self.exits:
            self.record(8)
        packets = self.packets(self.latest if end is None else end)
        parts = (b"".join(packets[at : at + 500]) for at in range(0, len(packets), 500))
        return b"".join(tracegen.chunk(tracegen.GPU, part) for part in parts)


def write(path, processes, end=None, kernel=None, boot="first-boot", host="testhost", clocks=None):
    """With no `kernel`, `clocks` may give the wall and raw clocks at the start."""
    chunks = b"".join(process.chunks(end) for process in processes)
    if kernel:
        data = tracegen.assemble(kernel.head(), [kernel.slice()], chunks)
    else:
        wall, raw = clocks or (WALL_NS, RAW_NS)
        session = struct.pack("<QQqQQdII48x", raw, 0, wall, raw, 1 << 32, 1, 0, 0)
        session += struct.pack("16s72s200x40s", b"x86_64", host.encode(), boot.encode())
        data = tracegen.signature() + tracegen.chunk(tracegen.SESSION, session) + chunks
        data += tracegen.chunk(tracegen.END, bytes(16))
    with open(path, "wb") as file:
        file.write(data)
    return path
