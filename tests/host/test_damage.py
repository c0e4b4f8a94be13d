"""Cut, damaged and foreign files."""

import gzip
import json
import random
import struct

import pytest

import tracegen
from reports import READERS
from spans import Dump
from tools import run, summary
from tracegen import GETPID, Trace

CALLS = 20_000  # on each CPU, which makes three blocks


@pytest.fixture(scope="module")
def whole():
    trace = Trace(cpus=2, end=100 * CALLS)
    for cpu in range(2):
        trace.thread(7 + cpu, f"caller{cpu}", cpu=cpu)
        for call in range(CALLS):
            trace.cpu(cpu).folded(100 * call, GETPID, 30)
    return trace.encode()


@pytest.fixture(scope="module")
def small():
    trace = Trace(cpus=1, end=1000)
    trace.thread(7, "t", cpu=0)
    trace.cpu(0).folded(10, GETPID, 5).mark(20, "m")
    return trace.encode()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.trace"


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]


def blocks(data):
    return [chunk for chunk in tracegen.split(data) if chunk.kind == tracegen.BLOCK]


def calls_in(block):
    words = struct.iter_unpack("<Q", block.payload[64:])
    return sum(word >> 32 & 0xFFF == 0x800 + GETPID for (word,) in words)


def test_every_byte_is_under_a_checksum(small):
    run("kutrace", "check", "-", input=small)
    for at in range(len(small)):
        assert run("kutrace", "check", "-", input=flip(small, at), status=1).stderr, at


def test_every_cut_is_noticed(small):
    for length in range(len(small)):
        message = run("kutrace", "summary", "-", input=small[:length], status=1).stderr
        assert (b"cut" if length else b"empty") in message, length


@pytest.mark.parametrize("where", [2, 24 + 500], ids=["header", "payload"])
def test_one_bad_block_costs_only_itself(whole, path, where):
    bad = blocks(whole)[1]
    begin, end = struct.unpack_from("<QQ", bad.payload, 16)
    path.write_bytes(flip(whole, bad.offset + where))
    assert str(bad.offset).encode() in run("kutrace", "summary", path, status=1).stderr
    report = summary(path, status=1)
    assert report["damaged"] and report["syscalls"] == {"getpid": 2 * CALLS - calls_in(bad)}
    assert [cpu["time_ns"]["unknown"] for cpu in report["cpus"]] == [end - begin, 0]
    Dump(path).assert_tiled(report)


def test_bytes_missing_from_the_middle_cost_one_block(whole, path):
    bad = blocks(whole)[1]
    path.write_bytes(whole[: bad.offset + 100] + whole[bad.offset + 1103 :])
    assert summary(path, status=1)["syscalls"] == {"getpid": 2 * CALLS - calls_in(bad)}


def test_a_cut_file_keeps_its_whole_chunks(whole, path):
    path.write_bytes(whole[: blocks(whole)[4].offset + 1000])
    report = summary(path, status=1)
    first_block = calls_in(blocks(whole)[3])
    assert report["syscalls"] == {"getpid": CALLS + first_block} and report["lost"] is None


@pytest.mark.parametrize("kind", [None, tracegen.SESSION, tracegen.SLICE, tracegen.THREADS])
def test_no_one_chunk_holds_the_events_hostage(whole, path, kind):
    at = next(c.offset + 30 for c in tracegen.split(whole) if c.kind == kind) if kind else 0
    path.write_bytes(flip(whole, at))
    assert summary(path, status=1)["syscalls"] == {"getpid": 2 * CALLS}


def test_two_files_in_one_are_not_mixed(small, path):
    path.write_bytes(small + small)
    assert summary(path, status=1)["syscalls"] == {"getpid": 1}


@pytest.mark.parametrize("words", READERS.values(), ids=READERS)
def test_every_reader_uses_what_is_whole_and_names_the_damage_once(whole, path, words):
    bad = blocks(whole)[1]
    path.write_bytes(flip(whole, bad.offset + 500))
    done = run("kutrace", *words, path, status=1)
    assert b"caller0" in done.stdout or b"getpid" in done.stdout
    assert done.stderr.decode().count(f"{path}: the block chunk at byte {bad.offset}") == 1


@pytest.mark.parametrize("command", ["check", "html", "view", *READERS])
@pytest.mark.parametrize(
    "content, words",
    [
        (b"", "empty"),
        (b'{"events": []}', "no spans"),
        (b"<!DOCTYPE html>", "HTML with no span JSON"),
        (gzip.compress(b"x" * 100), "gunzip"),
        (random.Random(1).randbytes(70_000), "not a kutrace-ng trace"),
        (tracegen.signature(version=99), "upgrade"),
    ],
    ids=["empty", "json", "html", "gzip", "noise", "newer"],
)
def test_a_foreign_file_is_named_for_what_it_is(path, command, content, words):
    path.write_bytes(content)
    done = run("kutrace", *READERS.get(command, [command]), path, status=1)
    assert words in done.stderr.decode()
    assert list(path.parent.iterdir()) == [path]


def mutate(rng, data):
    """Spoils payloads and gives them sound checksums, so that the reader has to look inside."""
    chunks = tracegen.split(data)
    out = tracegen.signature()
    for chunk in chunks:
        payload = bytearray(chunk.payload)
        for _ in range(rng.choice([0, 0, 1, 20])):
            payload[rng.randrange(len(payload))] = rng.choice([0, 1, 0xFF, rng.randrange(256)])
        out += tracegen.chunk(chunk.kind, bytes(payload), chunk.number)
    return out


def random_events(rng):
    trace = Trace(cpus=3, end=3000)
    numbers = [0x200, 0x200, 0x206, *range(0x220, 0x227), 0x40E, 0x5EC, 0x5FF, 0x60E, 0x7EC]
    numbers += [0x7FF, 0x800, 0xA00, 0xC14, 0xDFF, 0xFFF]
    for cpu in range(3):
        trace.thread(1 + cpu, "t", cpu=cpu)
        for stream, count in ((trace.cpu(cpu), 150), (trace.nmi(cpu), 5)):
            for time in sorted(rng.randrange(3000) for _ in range(count)):
                if rng.random() < 0.05:
                    who = {"pid": rng.randrange(6), "start_ns": rng.randrange(2)}
                    stream.task(time, rng.randrange(5), rng.randrange(6), "born", **who)
                else:
                    flags = rng.choice([0, 0, 1, 1, 9]) << 22
                    stream.word(time, rng.choice(numbers), rng.randrange(6) | flags)
    return trace.encode()


def test_spans_tile_whatever_the_file_says():
    for seed in range(300):
        rng = random.Random(seed)
        data = mutate(rng, random_events(rng)) if seed % 2 else random_events(rng)
        done = run("kutrace", "check", "--json", "-", input=data, status=None)
        assert done.returncode in (0, 1), seed
        assert done.stdout or seed % 2, seed
        if done.stdout:
            assert json.loads(done.stdout)["gaps_and_overlaps"] == 0, seed
            assert json.loads(
                run("kutrace", "summary", "--json", "-", input=data, status=None).stdout
            )
