"""Compressed files: they follow docs/format.md, read as plain ones do, and fail chunk by chunk."""

import ctypes
import io
import random
import struct
import subprocess

import pytest

import tracegen
from tools import BUILD, TOP, run, summary
from tracegen import BLOCK, END, GETPID, INDEX, NAMES, READ, THREADS, Trace, chunk, signature, split

PLAIN, ZSTD, COLUMNS = range(3)
CPUS = 3


def busy_trace():
    """Two blocks on each of the first CPUs, and a short one on the last."""
    trace, rng = Trace(cpus=CPUS, end=10**8), random.Random(1)
    for cpu in range(CPUS):
        trace.thread(7 + cpu, f"worker{cpu}", cpu=cpu)
        stream, time = trace.cpu(cpu), 0
        for turn in range(3000 if cpu < CPUS - 1 else 20):
            time += rng.randrange(900, 1000) if turn % 500 else 3_000_000
            stream.folded(time, GETPID, rng.randrange(20, 24), value=7)
            stream.call(time + 100, READ, 3).ret(time + 500, turn % 400 if turn > 2000 else 16)
            if turn % 100 == 0:
                stream.mark(time + 600, f"turn {turn}")
    return trace


def join(chunks):
    return signature() + b"".join(chunks)


def unzstd(stored):
    zstd, data = ctypes.CDLL("libzstd.so.1"), b""
    out = ctypes.create_string_buffer(1 << 20)
    while stored and stored[0]:
        size = zstd.ZSTD_findFrameCompressedSize(stored, ctypes.c_size_t(len(stored)))
        got = zstd.ZSTD_decompress(out, ctypes.c_size_t(len(out)), stored, ctypes.c_size_t(size))
        assert got > 0
        data, stored = data + out[:got], stored[size:]
    assert not any(stored)
    return data


def join_columns(data):
    """A block from its columns, by the manual alone."""
    heads, calls, fars = struct.unpack_from("<3H", data)
    sizes = heads, calls, heads, fars, fars
    extras, rest = io.BytesIO(data[6 : -sum(sizes)]), io.BytesIO(data[-sum(sizes) :])
    codes, folds, nears, highs, lows = (iter(rest.read(size)) for size in sizes)

    def extra(size):
        return int.from_bytes(extras.read(size), "little")

    block, keys, gaps = extras.read(64), [0] * 255, {}
    time = epoch = previous = learnt = 0
    for code, near in zip(codes, nears, strict=True):
        key, payload = extra(6) if code == 255 else keys[code], b""
        if 0x340 <= key >> 32 <= 0x3FF:
            payload = extras.read(8 * (key >> 24 & 0xFF))
        if code == 255 and not payload:
            code, learnt = learnt % 255, learnt + 1
            keys[code] = key
        context, previous = 8 * previous + code, code
        error = near - 0x7F
        if near == 255:
            high = next(highs)
            error = 256 * (extra(2) if high == 255 else high) + next(lows) - 0x7F80
        gaps[context] = gaps.get(context, 0) + error
        time = (time + gaps[context]) % (1 << 20)
        if key >> 32 & 0xA00 == 0x800:
            key |= next(folds) << 24
        if key == 0x340 << 32 | 1 << 24:
            epoch += int.from_bytes(payload, "little")
            payload = struct.pack("<Q", (epoch + time) % (1 << 64))
        block += struct.pack("<Q", time << 44 | key) + payload
    return block


def expand(each):
    data = unzstd(each.payload) if each.encoding else each.payload
    return join_columns(data) if each.encoding == COLUMNS else data


def compress(plain, path):
    """merge compresses from the first compressed chunk on, and the names come early."""
    seed = path.with_suffix(".seed")
    seed.write_bytes(
        join(
            chunk(NAMES, tracegen.zstd_frame(each.payload), encoding=ZSTD)
            if each.kind == NAMES
            else each.raw
            for each in split(plain.read_bytes())
        )
    )
    run("kutrace", "merge", "-o", path, seed)
    return path


@pytest.fixture(scope="module", params=["generated", "recorded"])
def files(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("codec")
    plain = TOP / "tests/recordings/version-1.trace"
    if request.param == "generated":
        plain = busy_trace().write(folder / "plain.trace")
    return plain, compress(plain, folder / "small.trace")


def test_the_encoding_is_the_manuals(files):
    plain, small = (
        [each for each in split(path.read_bytes()) if each.kind not in (INDEX, END)]
        for path in files
    )
    assert [expand(each) for each in small] == [each.payload for each in plain]
    assert {(NAMES, ZSTD), (THREADS, ZSTD), (BLOCK, COLUMNS)} <= {
        (each.kind, each.encoding) for each in small
    }
    assert all(len(each.payload) % 8 == 0 for each in small)
    assert files[1].stat().st_size < files[0].stat().st_size / 2


def test_it_reads_as_the_plain_file_does(files):
    plain, small = files
    run("kutrace", "check", small)
    assert summary(small) == summary(plain)
    events = run("rawtoevent", input=small.read_bytes()).stdout
    assert events == run("rawtoevent", input=plain.read_bytes()).stdout


def test_merge_keeps_a_file_as_it_was_stored(files, tmp_path):
    for path in files:
        run("kutrace", "merge", "-o", tmp_path / "again.trace", path)
        assert (tmp_path / "again.trace").read_bytes() == path.read_bytes()


def test_a_cut_is_compressed_if_its_input_was(files, tmp_path):
    cuts = [tmp_path / "plain.trace", tmp_path / "small.trace"]
    third = summary(files[0])["duration_ns"] // 3
    for path, cut in zip(files, cuts, strict=True):
        run("kutrace", "cut", path, "-o", cut, f"--from={third}ns", f"--to=-{third}ns")
        run("kutrace", "check", cut)
    assert cuts[1].stat().st_size < cuts[0].stat().st_size
    assert summary(cuts[1]) == summary(cuts[0])


def flipped(each):
    return each.raw[:40] + bytes([each.raw[40] ^ 1]) + each.raw[41:]


def restamped(payload, encoding=COLUMNS):
    """A spoiler whose chunk has sound checksums."""
    return lambda each: chunk(BLOCK, payload(each.payload), each.number, encoding)


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (flipped, b"wrong checksum"),
        (restamped(lambda stored: stored[:-16]), b"does not expand"),
        (restamped(lambda stored: b""), b"does not expand"),
        (restamped(lambda stored: tracegen.zstd_frame(b"\xff" * 100)), b"does not expand"),
        (restamped(lambda stored: tracegen.zstd_frame(b"odd"), ZSTD), b"does not expand"),
        (restamped(lambda stored: stored, 99), b"needs a newer kutrace"),
    ],
)
def test_damage_costs_only_its_chunk(files, tmp_path, spoil, says):
    plain, small = (split(path.read_bytes()) for path in files)
    victim = next(i for i, each in enumerate(small) if each.encoding == COLUMNS)
    spoilt, without = tmp_path / "spoilt.trace", tmp_path / "without.trace"
    raws = [each.raw for each in small]
    spoilt.write_bytes(join([*raws[:victim], spoil(small[victim]), *raws[victim + 1 :]]))
    without.write_bytes(join(each.raw for i, each in enumerate(plain) if i != victim))

    stderr = run("kutrace", "summary", spoilt, status=1).stderr
    assert b"block chunk at byte %d " % small[victim].offset in stderr and says in stderr
    got, wanted = summary(spoilt, status=1), summary(without, status=1)
    assert got["events"] > 0
    for field in "events", "cpus", "threads":
        assert got[field] == wanted[field]


def test_a_build_without_zstd_says_what_it_lacks(tmp_path):
    program = tmp_path / "rawtoevent"
    parts = ["postproc/cli/rawtoevent.c", "codec/frame.c", *TOP.glob("symbols/*.c")]
    parts += [BUILD / "obj/libpostproc.a", "-lz"]
    subprocess.run(["cc", "-D_GNU_SOURCE", "-I.", "-o", program, *parts], cwd=TOP, check=True)
    plain = busy_trace().write(tmp_path / "plain.trace")
    run(program, input=plain.read_bytes())
    stderr = run(program, input=compress(plain, tmp_path / "z.trace").read_bytes(), status=1).stderr
    assert b"lacks zstd" in stderr and b"apt install libzstd-dev" in stderr
    assert b"record again" not in stderr


@pytest.mark.parametrize("library", ["libkutrace.so", "libkutrace_cuda.so"])
def test_the_libraries_need_no_zstd(library):
    needs = subprocess.check_output(["ldd", BUILD / "lib" / library])
    assert b"libc.so" in needs and b"zstd" not in needs
