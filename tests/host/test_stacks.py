"""Reading stacks: unwinding, pieces, symbols found later, and files that mean harm."""

import os
import random
import re
import shutil
import struct
import subprocess

import pytest

import stackgen
from stackgen import (
    CFA,
    CODE_WORD,
    FILE,
    FP,
    LINK_REGISTER,
    LINK_WORD,
    NONE,
    SAMPLE,
    SKIP_WORD,
    SP,
    STACK,
    Stacks,
    rule,
    word,
)
from stacklist import Listing
from tools import BUILD, run
from tracegen import READ, Trace, assemble, chunk

NESTED = BUILD / "tests/nested"


def busy_trace(begin=0, end=10_000):
    trace = Trace(cpus=1, begin=begin, end=end)
    trace.thread(7, "worker", cpu=0)
    return trace, Stacks(trace)


def listing_of(trace, folder, status=0):
    return Listing(trace.write(folder / "t.trace"), status)


def sampled(trace, folder):
    return [";".join(use.user) for use in listing_of(trace, folder).of("worker", "sample")]


def test_stacks_that_read_the_same_have_one_id(tmp_path):
    trace, stacks = busy_trace()
    stacks.sample(0, 100, "main;_Z4worki", "ksys_read;copy")
    stacks.entries.append(stackgen.site_entry(stacks.origin(FILE, stackgen.BINARY), 5, "_Z4worki"))
    words = stacks.words("main;_Z4worki", "ksys_read;copy")
    words[2] = words[2] >> 32 << 32 | 5
    stacks.record(0, 200, SAMPLE, words)
    stacks.sample(0, 300, ["main", ("/no/libc.so.6", 0x1A2B)])
    listing = listing_of(trace, tmp_path)
    first, second, third = listing.of("worker", "sample")
    assert first.id == second.id != third.id
    assert (first.user, first.kernel) == (["main", "work(int)"], ["ksys_read", "copy"])
    assert (third.user[1], third.files[1]) == ("libc.so.6+0x1a2b", "/no/libc.so.6")
    assert listing.sample_ns == 4_000_000


def test_a_wait_has_the_stack_of_its_own_switch_or_none(tmp_path):
    trace, stacks = busy_trace()
    cpu = trace.cpu(0).call(50, READ)
    stacks.schedule(0, 100, 110, 120, 0, "main;read", "schedule", blocked=True)
    cpu.wakeup(200, 7).schedule(300, 310, 320, 7)
    cpu.word(400, 0xDFF)
    stacks.stack(0, 410, "main;no_switch").word(420, 0xFFF)
    cpu.schedule(500, 510, 520, 0, blocked=True)
    waits = [(use.kind, use.user) for use in listing_of(trace, tmp_path).uses]
    assert waits == [("blocked", ["main", "read"]), ("runnable", ["main", "read"]), ("blocked", [])]


def test_rules_pass_over_stale_return_addresses(tmp_path):
    trace, stacks = busy_trace()
    leaf = stacks.user_word("leaf", rule((SP, 8 * 102), fp=(CFA, -16)))
    framed = stacks.user_word("framed", rule((FP, 16), fp=(CFA, -16)))
    signal = stacks.user_word("signal", rule((SP, 8), (SP, 16), stored=True))
    start = stacks.user_word("start", rule((SP, 8), returns=(NONE, 0)))
    stale = stacks.user_word("stale")

    def after(gap, slot):
        return slot | gap << 57

    words = [leaf, word(LINK_WORD, offset=2), after(3, stale)]  # the register is no frame pointer
    words += [word(SKIP_WORD, offset=96), word(LINK_WORD, offset=110), framed]  # slots 100 and 101
    words += [stale, after(8, signal)]  # 102 and 111
    words += [after(1, word(LINK_WORD, offset=120)), start]  # 113 and 114
    words += [after(5, stale)]  # 120
    stacks.record(0, 100, SAMPLE, words)
    assert sampled(trace, tmp_path) == ["start;signal;framed;leaf"]


def test_on_arm64_a_leaf_returns_by_the_link_register(tmp_path):
    trace, stacks = busy_trace()
    leaf = stacks.user_word("leaf", rule((SP, 0), returns=(LINK_REGISTER, 0)))
    caller = stacks.user_word("caller", rule((SP, 32), returns=(CFA, -24), fp=(CFA, -32)))
    start = stacks.user_word("start", rule((SP, 0), returns=(NONE, 0)))
    stacks.record(0, 100, SAMPLE, [leaf, caller, start | 2 << 57])  # slot 1
    stacks.record(0, 101, SAMPLE, [caller, leaf, start | 2 << 57])  # the register is stale
    assert sampled(trace, tmp_path) == ["start;caller;leaf", "start;caller"]


def test_on_arm64_a_frame_pointer_does_not_tell_the_stack_pointer(tmp_path):
    trace, stacks = busy_trace()
    compiled, stale, main = map(stacks.user_word, ["compiled", "stale", "main"])
    caller = stacks.user_word("caller", rule((SP, 16), fp=(CFA, -16)))
    words = [compiled, word(CODE_WORD), word(LINK_WORD, offset=0)]
    words += [word(LINK_WORD, offset=6), caller, stale | 1 << 57]  # slots 0, 1 and 3
    words += [main | 3 << 57]  # 7
    stacks.record(0, 100, SAMPLE, words)
    assert sampled(trace, tmp_path) == ["main;caller;compiled"]


def test_a_stack_that_lacks_a_piece_is_none(tmp_path):
    trace, stacks = busy_trace()
    frames = [f"f{depth}" for depth in range(300)]
    for missing in (0, 1, 2, None):
        records = stacks.sample(0, 100, frames).records
        if missing is not None:
            del records[missing - 3]
    assert sampled(trace, tmp_path) == [";".join(frames)]


def test_an_origin_that_is_defined_again_loses_its_sites(tmp_path):
    slices = []
    for number, name in enumerate(["before", "after"]):
        trace, stacks = busy_trace(number * 1000, number * 1000 + 1000)
        stacks.sample(0, number * 1000 + 100, name)
        slices += [stacks.chunks(), trace.slice(number + 1)]
    (tmp_path / "t.trace").write_bytes(assemble(Trace.head(trace), slices))
    assert [use.user for use in Listing(tmp_path / "t.trace").uses] == [["before"], ["after"]]


def test_a_cut_keeps_the_stack_of_a_wait_that_began_before_it(tmp_path):
    slices = []
    for number in range(3):
        trace = Trace(cpus=1, begin=number * 1000, end=number * 1000 + 1000)
        stacks = Stacks(trace)
        trace.thread(7, "worker", cpu=None if number else 0, call=READ)
        if not number:
            stacks.schedule(0, 100, 110, 120, 0, "main;read", "schedule", blocked=True)
            head = trace.head()
        slices.append(trace.slice(number + 1))
    whole, cut, again = (tmp_path / name for name in ("whole", "cut", "again"))
    whole.write_bytes(assemble(head, slices))
    run("kutrace", "cut", whole, "--from", "2200ns", "-o", cut)
    run("kutrace", "cut", cut, "--from", "200ns", "-o", again)
    for path in (whole, cut, again):
        (wait,) = Listing(path).of("worker", "blocked")
        assert (wait.user, wait.kernel) == (["main", "read"], ["schedule"])


def binutils(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def offset_of(symbol):
    """In a position-independent program, the addresses of code are its offsets."""
    return int(re.search(rf"(\w+) [tT] {symbol}\n", binutils("nm", NESTED))[1], 16) + 4


def unread(binaries, offsets, **origin):
    """A trace as libkutrace saves one, with a sample at each offset of each file."""
    trace, stacks = busy_trace()
    for path in binaries:
        known = {"flags": 0, "known": stackgen.identity(path.stat())} | origin
        number = stacks.origin(FILE, str(path), **known)
        for offset in offsets:
            stacks.entries.append(stackgen.site_entry(number, offset))
            stacks.record(0, 100, SAMPLE, [word(CODE_WORD, number, offset)])
    return trace


@pytest.fixture
def binary(tmp_path):
    return shutil.copy(NESTED, tmp_path / "app")


def test_a_reader_names_what_the_writer_did_not(binary, tmp_path):
    trace = unread([binary], [offset_of("inner"), offset_of("_ZN5shape4drawEv"), 0x10, 1 << 30])
    assert sampled(trace, tmp_path) == ["inner", "shape::draw()", "app+0x10", "app+0x40000000"]


@pytest.mark.parametrize("change", ["removed", "rewritten", "fifo", "folder", "device"])
def test_a_file_that_is_no_longer_the_one_gives_offsets(binary, tmp_path, change):
    offset, before = offset_of("inner"), binary.stat()
    trace = unread([binary], [offset], build_id=b"another build")
    if change == "rewritten":
        # Only its change time tells, and that moves in steps.
        while binary.stat().st_ctime_ns == before.st_ctime_ns:
            binary.write_bytes(NESTED.read_bytes().replace(b"inner\0", b"wrong\0"))
            os.utime(binary, ns=(before.st_atime_ns, before.st_mtime_ns))
    else:
        binary.unlink()
    make = {"fifo": os.mkfifo, "folder": os.mkdir, "device": lambda at: at.symlink_to("/dev/zero")}
    make.get(change, str)(binary)
    listing = listing_of(trace, tmp_path)
    assert listing.uses[0].user == [f"app+{offset:#x}"]
    assert "missing, changed or unreadable" in listing.notes


def test_a_copy_with_the_same_build_id_will_do(binary, tmp_path):
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", binutils("readelf", "-n", NESTED))[1])
    trace = unread([binary], [offset_of("inner")], known=bytes(40), build_id=build_id)
    assert sampled(trace, tmp_path) == ["inner"]


def test_a_debug_file_that_comes_later(binary, tmp_path):
    debug, offset = tmp_path / "app.debug", offset_of("inner")
    binutils("objcopy", "--only-keep-debug", binary, debug)
    binutils("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", binary)
    trace = unread([binary], [offset], flags=stackgen.READ)
    assert sampled(trace, tmp_path) == ["inner"]
    binutils("objcopy", "--only-keep-debug", BUILD / "tests/nested_bare", debug)
    assert sampled(trace, tmp_path) == [f"app+{offset:#x}"]
    debug.unlink()
    os.mkfifo(debug)
    assert sampled(trace, tmp_path) == [f"app+{offset:#x}"]


def test_damaged_binaries_spoil_only_their_own_names(binary, tmp_path):
    binutils("objcopy", "--strip-debug", binary)
    chance, whole, paths = random.Random(1), binary.read_bytes(), []
    for number in range(200):
        data = bytearray(whole)
        for _ in range(1 << number % 10):
            end = chance.choice([0x400, len(data)])
            data[chance.randrange(max(end - 0x5000, 0), end)] = chance.choice([0, 1, 0x7F, 0xFF])
        paths.append(tmp_path / f"damaged{number}")
        paths[-1].write_bytes(data[: chance.randrange(len(data))] if number % 7 == 0 else data)
    names = sampled(unread([*paths, binary], [offset_of("inner")]), tmp_path)
    assert len(names) == 201 and names[-1] == "inner"
    assert any(name.startswith("damaged") for name in names)


def test_a_symbol_that_would_demangle_for_ever_is_left_as_it_is(tmp_path):
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    bomb = "_Z1f1AIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits)
    trace, stacks = busy_trace()
    stacks.sample(0, 100, [bomb])
    assert sampled(trace, tmp_path) == [bomb]


def test_random_words_and_rules(tmp_path):
    chance = random.Random(2)
    trace, stacks = busy_trace()

    def place():
        return chance.randrange(5), chance.choice([0, 8, -8, 16, -16, 3, 2**31 - 1, -(2**31)])

    sites = [stacks.user_word(f"f{n}", rule(place(), place(), place(), n % 2)) for n in range(200)]
    for _ in range(1000):
        others = [word(LINK_WORD, offset=chance.randrange(40)) for _ in range(20)]
        words = chance.choices(sites, k=20) + others + [chance.getrandbits(64)]
        chance.shuffle(words)
        stacks.record(0, 100, chance.choice([SAMPLE, STACK]), [chance.choice(sites), *words])
    depths = [len(use.user) for use in listing_of(trace, tmp_path).uses]
    assert min(depths) == 1 < max(depths) <= 1024


@pytest.mark.parametrize("length", [0, 12, 32, 0xFFF8])
def test_a_malformed_entry_is_a_fault_that_keeps_those_before(tmp_path, length):
    trace, stacks = busy_trace()
    stacks.sample(0, 100, "main")
    bad = struct.pack("<IHH", 1, length, 1) + b"x" * 32
    entries = chunk(stackgen.CODE, b"".join(stacks.entries) + bad)
    stacks.chunks = lambda: entries
    listing = listing_of(trace, tmp_path, status=1)
    assert "malformed" in listing.errors and listing.uses[0].user == ["main"]
