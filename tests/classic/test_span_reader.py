"""The reader of span JSON and pages, seen through `spantotrim 0`, which changes nothing."""

import gzip
import json
import random
import re
import resource

import pytest

import spanjson
from spanjson import SAMPLE_SPANS, busy_cpus, page, parse, sample, span, text
from tools import run

SPANS = busy_cpus(700)
CLEAN = text(SPANS)


def copy(data, status=0, **options):
    return run("spantotrim", 0, input=data, status=status, **options)


def reordered(data):
    return json.dumps(dict(reversed(json.loads(data).items()))).encode()


VARIANTS = {
    "clean": lambda data: data,
    "pretty": lambda data: json.dumps(json.loads(data), indent="\t").encode(),
    "compact": lambda data: json.dumps(json.loads(data), separators=",:").encode(),
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "reordered": reordered,
    "gzip": gzip.compress,
    "all": lambda data: gzip.compress(b"\xef\xbb\xbf" + reordered(data).replace(b",", b",\r\n")),
    "page": page,
    "page-crlf-gzip": lambda data: gzip.compress(page(data).replace(b"\n", b"\r\n")),
    "page-of-megabytes": lambda data: page(data).replace(b"<p>", b"<p>" + b"x'" * 10**6),
    "page-after-text": lambda data: b"Copyright someone\n" + page(data),
    "no-marker": lambda data: data.replace(spanjson.END.encode(), b""),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_layout_gives_the_clean_file(variant):
    assert copy(VARIANTS[variant](CLEAN)).stdout == CLEAN


@pytest.mark.parametrize("name", SAMPLE_SPANS)
def test_a_sample_is_copied_whole(name):
    data = sample(f"{name}.json").read_bytes()
    done = copy(data)
    assert json.loads(done.stdout) == json.loads(data)
    assert f"{SAMPLE_SPANS[name]:,} spans".encode() in done.stderr
    # The spans' lines are KUtrace's own, byte for byte.
    lines = re.findall(rb'^\[.*"\],$', done.stdout, re.MULTILINE)
    assert len(lines) == SAMPLE_SPANS[name]
    assert b" ".join(lines) in data.replace(b"\n", b" ")


def test_sort_leaves_valid_json_even_with_saved_views():
    data = text(SPANS, savedview=[["a", {"k": 1.5, "x": None, "l": [True, []]}]], extra=[])
    lines = copy(reordered(data)).stdout.splitlines(keepends=True)
    whole = json.loads(b"".join(sorted(lines)))
    assert whole | {"events": 0} == json.loads(data) | {"events": 0}
    assert sorted(parse(b"".join(sorted(lines)))) == SPANS


def test_unsorted_lines_have_keys_among_and_after_the_spans():
    lines = CLEAN.splitlines(keepends=True)
    flags, title = lines.pop(2), lines.pop(2)
    assert copy(b"".join([*lines[:50], flags, *lines[50:], title])).stdout == CLEAN


def test_old_spans_keep_their_nine_fields():
    old = text([(1_000, 20, 1, 7, 0, 2048, 3, 4, "read")])
    assert copy(old).stdout == old


def test_times_and_numbers_are_exact():
    rows = '[123456789.000000001, 5e-8, -1, -1, -1, -3, -2147483648, 4294967295, 15, "a"]'
    out = copy(f'{{"events": [{rows}, [1, -0.5, 0, 0, 0, 0, 0, 0, 0, ""]]}}'.encode()).stdout
    assert [one[:2] + one[6:8] for one in parse(out)] == [
        (123456789_000000001, 50, -(2**31), 2**32 - 1),
        (10**9, -500_000_000, 0, 0),
    ]


def test_names_are_any_text():
    names = ['a"b', "back\\slash", "new\nline", "\0", "é😀", "[1, 2]", "it's", "x" * 1023]
    spans = [span(10 * i, 10, 2048, name) for i, name in enumerate(names)]
    assert parse(copy(text(spans)).stdout) == spans
    assert parse(copy(reordered(text(spans))).stdout) == spans
    assert parse(copy(text([span(0, 10, 2048, "y" * 100_000)])).stdout)[0].name == "y" * 1023


def test_a_page_of_kutraces_may_have_a_quote_in_its_title():
    data = text(SPANS, title="Dick's trace")
    assert copy(page(data)).stdout == data


def ends_of_spans(data):
    return [match.end() for match in re.finditer(rb'[^"]"\]', data)]


@pytest.mark.parametrize("wrap", [bytes, page])
def test_a_cut_file_gives_the_spans_before_the_cut(wrap):
    data = wrap(CLEAN)
    ends = ends_of_spans(data)
    for size in [*range(ends[1000], ends[1001] + 2), data.index(b"]}"), data.index(b"]}") + 1]:
        done = copy(data[:size], status=1)
        assert parse(done.stdout) == SPANS[: sum(end <= size for end in ends)]
        line = data[:size].count(b"\n") + 1
        assert f"the JSON is cut at byte {size} (line {line})".encode() in done.stderr


def test_a_cut_gzip_stream_is_named():
    done = copy(gzip.compress(CLEAN)[:8000], status=1)
    spans = parse(done.stdout)
    assert len(spans) > 100 and spans == SPANS[: len(spans)]
    assert b"the gzip stream is cut at byte 8000" in done.stderr


@pytest.mark.parametrize("wrap", [bytes, page])
@pytest.mark.parametrize("junk", [b"\0", b'\0"', b"\0]}", b"\0[", b"\0'"])
def test_damage_costs_only_the_spans_that_it_touches(wrap, junk):
    data, chance = wrap(CLEAN), random.Random(junk)
    places = [match.span() for match in re.finditer(rb'\[ *\d+\.\d{8},.*?"\]', data)]
    for size in (1, 1, 1, 2, 7, 30, 300, 20_000):
        at = chance.randrange(places[1][0], places[-2][0] - size)
        done = copy(data[:at] + (junk * size)[:size] + data[at + size :], status=1)
        whole = [SPANS[i] for i, (a, b) in enumerate(places) if b <= at or a >= at + size]
        assert parse(done.stdout) == whole
        named = int(re.search(rb"damaged .*?at byte (\d+)", done.stderr)[1])
        assert abs(named - at) < 80


def test_a_lost_quote_costs_one_span_and_names_its_line():
    lines = CLEAN.splitlines(keepends=True)
    lines[106] = lines[106].replace(b'"]', b"]")
    done = copy(b"".join(lines), status=1)
    assert parse(done.stdout) == SPANS[:99] + SPANS[100:] and b"(line 107)" in done.stderr


@pytest.mark.parametrize(
    "old, new", [(b'"a title"', b'"a title'), (b'"events" : [', b"\0\0\0"), (b"131,", b"131")]
)
def test_a_damaged_header_costs_no_span(old, new):
    done = copy(CLEAN.replace(old, new, 1), status=1)
    assert parse(done.stdout) == SPANS and b"damaged at byte" in done.stderr
    assert json.loads(done.stdout)["version"] == 3


@pytest.mark.parametrize("variant", ["clean", "pretty", "compact"])
@pytest.mark.parametrize("junk", [b"", b"X", b"\0", b"'"])
@pytest.mark.parametrize("size", [4, 4096])
def test_a_damaged_or_missing_start_costs_only_the_spans_there(variant, junk, size):
    data = VARIANTS[variant](CLEAN)
    lost = sum(match.start() < size for match in re.finditer(rb"\[\s*\d", data))
    done = copy(junk * size + data[size:], status=1)
    assert parse(done.stdout) == SPANS[lost:] and b"damaged at byte" in done.stderr


@pytest.mark.parametrize(
    "row",
    [
        '[1e30, 0, 0, 0, 0, 0, 0, 0, 0, "a"]',
        '[1.0, 0.0, 2147483648, 0, 0, 0, 0, 0, 0, "a"]',
        '[1.0, 0.0, 0, 0, 0, 0, 4294967296, 0, 0, "a"]',
        '[1, 0, 0, "a"]',
        '[NaN, 0, 0, 0, 0, 0, 0, 0, 0, "a"]',
        "[" * 100_000,
    ],
    ids=range(6),
)
def test_what_is_no_span_is_skipped(row):
    done = copy(CLEAN.replace(b'"events" : [\n', f'"events" : [\n{row},\n'.encode()), status=1)
    assert parse(done.stdout) == SPANS and b"(line 8)" in done.stderr


@pytest.mark.parametrize(
    "data, complaint",
    [
        (b"", "is empty"),
        (b"\x89KUTRACE", "neither span JSON nor a page"),
        (b'{"traceEvents": []}', 'no "events"'),
        (b"<html>hello</html>", "lacks <!-- selfcontained1 -->"),
        (CLEAN[:40], "cut at byte 40"),
        (CLEAN.decode().encode("utf-16"), "iconv -f UTF-16"),
        (b"see [1, 2, 3] and [4", "neither span JSON nor a page"),
    ],
    ids=range(7),
)
def test_other_input_is_refused(data, complaint):
    done = copy(data, status=1)
    assert complaint in done.stderr.decode() and not done.stdout


@pytest.mark.parametrize(
    "keys",
    [
        b'"deep": ' + b"[" * 70 + b"]" * 70 + b",",
        b'"long": [' + b'"%s",' % (b"x" * 1000) * 17_000 + b"0],",
        b"".join(b'"k%d": 1,' % i for i in range(300)),
    ],
    ids=["depth", "size", "count"],
)
def test_a_header_past_its_limits_costs_no_span(keys):
    done = copy(CLEAN.replace(b'"events"', keys + b'"events"'), status=1)
    assert parse(done.stdout) == SPANS and b"fewer or smaller keys" in done.stderr


def test_memory_does_not_grow_with_the_input():
    start, end = text([]).split(b"[999")
    data = start + "".join(map(spanjson.line, SPANS)).encode() * 500 + b"[999" + end
    limit = (32 << 20, 32 << 20)
    assert len(data) > 2 * limit[0]
    assert (
        copy(data, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limit)).stdout == data
    )
