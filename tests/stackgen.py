"""Adds samples and stacks to a tracegen.Trace, following docs/stacks.md and none of the C code.

    stacks = Stacks(trace)
    stacks.sample(0, 100, "main;work")  # a tick on CPU 0
    stacks.schedule(0, 200, 210, 220, 8, "main;read", "ksys_read;schedule", blocked=True)

Frames come outermost first, as a list or with semicolons between. A user's frame is a symbol in
BINARY, or else (path, symbol) or (path, offset) for a frame that has no name. A trace with PC
samples alone is made by Stacks(trace, recorded=False), with one frame in each sample.
"""

import struct

from tracegen import chunk

CODE = 11
SAMPLE, STACK = 0x360, 0x361
SESSION_STACKS = 256
BINARY = "/no/such/bin/app"
PIECE_WORDS, MORE = 255, 0x100

KERNEL_WORD, CODE_WORD, LINK_WORD, SKIP_WORD = range(4)
KERNEL, FILE, VDSO, MEMORY = range(4)
READ, COMPLETE = 1, 2
NONE, SP, FP, CFA, LINK_REGISTER = range(5)


def word(kind, origin=0, offset=0, gap=0):
    return kind << 62 | gap << 57 | origin << 32 | offset


def rule(cfa, returns=(CFA, -8), fp=(NONE, 0), stored=False):
    """Each place is (base, offset)."""
    return struct.pack("<3i4B", cfa[1], returns[1], fp[1], cfa[0], returns[0], fp[0], stored)


def _entry(origin, kind, body, name):
    name = name if isinstance(name, bytes) else name.encode()
    body += name + bytes(8 - len(name) % 8)
    return struct.pack("<IHH", origin, 8 + len(body), kind) + body


def identity(stat):
    return struct.pack("<2Q2qQ", stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, 0)


def origin_entry(number, kind, name, flags=0, known=bytes(40), build_id=b"", base=0):
    body = struct.pack("<II40sIHH32s", kind, base, known, 0, flags, len(build_id), build_id)
    return _entry(number, 0, body, name)


def site_entry(origin, offset, name="", unwinding=bytes(16)):
    return _entry(origin, 1, struct.pack("<II", offset, 0) + unwinding, name)


def _frames(frames):
    return frames.split(";") if isinstance(frames, str) and frames else list(frames)


class Stacks:
    def __init__(self, trace, recorded=True, hz=250):
        self.trace, self.hz = trace, hz
        self.entries = []
        self._origins, self._offsets = {}, {}
        trace.flags |= SESSION_STACKS if recorded else 0
        head = trace.head
        trace.head = lambda: head() + self.chunks()

    def chunks(self):
        entries = self.entries
        parts = (entries[at : at + 200] for at in range(0, len(entries), 200))
        return b"".join(chunk(CODE, b"".join(part)) for part in parts)

    def origin(self, kind, name, flags=READ | COMPLETE, **more):
        if (kind, name) not in self._origins:
            self._origins[kind, name] = number = len(self._origins) + 1
            self.entries.append(origin_entry(number, kind, name, flags, **more))
        return self._origins[kind, name]

    def kernel_word(self, symbol):
        return word(KERNEL_WORD, self.origin(KERNEL, f"{symbol}+0x1a/0x80", 0))

    def user_word(self, frame, unwinding=bytes(16)):
        path, symbol = frame if isinstance(frame, tuple) else (BINARY, frame)
        origin, named = self.origin(FILE, path), not isinstance(symbol, int)
        if (path, symbol) not in self._offsets:
            self._offsets[path, symbol] = offset = 1 << 30 | len(self._offsets) if named else symbol
            self.entries.append(site_entry(origin, offset, symbol if named else "", unwinding))
        return word(CODE_WORD, origin, self._offsets[path, symbol])

    def words(self, user=(), kernel=()):
        """The user's frames lie end to end, chained by frame pointers."""
        words = [self.kernel_word(symbol) for symbol in reversed(_frames(kernel))]
        for depth, frame in enumerate(reversed(_frames(user))):
            if depth == 1:
                words.append(word(LINK_WORD, offset=0))
            if depth:
                words.append(word(LINK_WORD, offset=2 * depth))
            words.append(self.user_word(frame))
        return words

    def record(self, cpu, time, event, words):
        for piece, at in enumerate(range(0, len(words), PIECE_WORDS)):
            part, more = words[at : at + PIECE_WORDS], at + PIECE_WORDS < len(words)
            payload = struct.pack(f"<{len(part)}Q", *part)
            self.trace.cpu(cpu).record(time, event, self.hz << 9 | more * MORE | piece, payload)
        return self.trace.cpu(cpu)

    def sample(self, cpu, time, user=(), kernel=()):
        return self.record(cpu, time, SAMPLE, self.words(user, kernel))

    def stack(self, cpu, time, user=(), kernel=()):
        """It belongs between the entry into the scheduler and the switch."""
        return self.record(cpu, time, STACK, self.words(user, kernel))

    def schedule(self, cpu, enter, switch, leave, tid, user=(), kernel=(), **departure):
        """As Stream.schedule(), with the stack of the thread that leaves."""
        stream = self.trace.cpu(cpu).schedule(enter, switch, leave, tid, **departure)
        after = stream.records[-2:]
        del stream.records[-2:]
        self.stack(cpu, enter, user, kernel).records.extend(after)
        return stream
