"""KUtrace's span JSON and pages, written and read from the format's description."""

import json
import random
from collections import namedtuple
from decimal import Decimal

import pytest

from tools import SAMPLES

# Times are in nanoseconds.
Span = namedtuple("Span", "start duration cpu pid rpc event arg retval ipc name")
USER, MARK_A, ROW_LABEL = 0x10000, 0x20A, 0x20E
END = '[999.0, 0.0, 0, 0, 0, 0, 0, 0, 0, ""]'
HEADER = {"Comment": "V2 with IPC field", "flags": 131, "title": "a title", "version": 3}
HEADER["tracebase"] = "2024-09-01_12:34:00"
SAMPLE_SPANS = {"hello_world_demo": 38_696, "queue-good": 16_593, "queue-bad": 15_377}
SAMPLE_SPANS["book-fig-21-1"] = 1_100
TEMPLATE = """<!DOCTYPE html>
<p>It's a template</p>
<!-- selfcontained0 -->
<script src="d3.v4.min.js"></script>
<script>
var before = 'one';
<!-- selfcontained1 -->
var data = JSON.parse(myString);
<!-- selfcontained2 -->
var after = 'two';
</script>
"""


def sample(name):
    path = SAMPLES / "kutrace" / name
    if not path.exists():
        pytest.skip(f"{path} is missing")
    return path


def span(start, duration, event, name, cpu=0, pid=7, rpc=0, arg=0, ipc=0):
    return Span(start, duration, cpu, pid, rpc, event, arg, 0, ipc, name)


def line(one):
    start, duration = (Decimal(ns) / 10**9 for ns in one[:2])
    numbers = ", ".join(map(str, one[2:-1]))
    name = json.dumps(one[-1], ensure_ascii=False)
    return f"[{start:12.8f}, {duration:.8f}, {numbers}, {name}],\n"


def text(spans, **keys):
    """In the layout that sort(1) gives."""
    header = "".join(f' "{k}" : {json.dumps(v)},\n' for k, v in sorted((HEADER | keys).items()))
    return f'  {{\n{header}"events" : [\n{"".join(map(line, spans))}{END}\n]}}\n'.encode()


def page(data):
    """As KUtrace's makeself writes it."""
    start, marker, end = TEMPLATE.encode().partition(b"<!-- selfcontained1 -->\n")
    return start + marker + b"var myString = '" + data.replace(b"\n", b" ") + b"';\n" + end


def rows_to_spans(rows):
    assert rows[-1] == json.loads(END)
    return [Span(int(row[0] * 10**9), int(row[1] * 10**9), *row[2:]) for row in rows[:-1]]


def parse(data, key="events"):
    return rows_to_spans(json.loads(data, parse_float=Decimal)[key])


def busy_cpus(count, cpus=3, seed=1):
    """Execution that tiles each CPU, with waits and marks, in time order."""
    chance, spans = random.Random(seed), []
    kernel = [(0x800, "read"), (0x40E, "page_fault"), (0x5FF, "BH:rx"), (0x5FF, "BH:timer")]
    for cpu in range(cpus):
        now = 9_999_000_000
        for _ in range(count):
            pid, rpc = chance.choice([0, 7, 8, 9]), chance.choice([0, 0, 5, 6])
            user = (USER + pid, f"worker.{pid}" if pid else "-idle-")
            event, name = chance.choice([*kernel, user, user])
            length = 10 * chance.choice([1, 3, 20, 50, 300, 4000])
            spans.append(span(now, length, event, name, cpu, pid, rpc))
            if chance.random() < 0.05:
                spans.append(span(now, 10, MARK_A, "mark_a=x", cpu, pid))
                spans.append(span(now, 3 * length, 0x302, "wait_cpu", -1, 8))
            now += length
    return sorted(spans)
