"""makeself, unmakeself, eventtospan3 and postproc3.sh."""

import gzip
import json
import os
import re
import shutil
import subprocess

import pytest

from fuzz import seeds
from spanjson import SAMPLE_SPANS, TEMPLATE, busy_cpus, page, parse, sample, span, text
from tools import BUILD, run

SPANS = busy_cpus(50)
CLEAN = text(SPANS)
D3 = "var d3 = { it: 'is d3' };"
NO_BROWSER = os.environ | {"BROWSER": "true"}


@pytest.fixture
def viewer(tmp_path, monkeypatch):
    """The current directory, with a template and its library."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "show_cpu.html").write_text(TEMPLATE)
    (tmp_path / "d3.v4.min.js").write_text(D3)
    return tmp_path


def makeself(data, *files, status=0):
    return run("makeself", "show_cpu.html", *files, input=data, status=status)


def unmakeself(data, status=0):
    return run("unmakeself", input=data, status=status)


def test_each_form_of_the_command_fills_the_template(viewer):
    library = b'<script src="d3.v4.min.js"></script>'
    expected = page(CLEAN).replace(library, f"<script>\n{D3}\n</script>".encode())
    assert makeself(CLEAN).stdout == expected
    makeself(CLEAN, "two.html")
    (viewer / "in.json").write_bytes(gzip.compress(b"\xef\xbb\xbf" + CLEAN.replace(b"\n", b"\r\n")))
    makeself(b"", "in.json", "three.html")
    assert (viewer / "two.html").read_bytes() == (viewer / "three.html").read_bytes() == expected
    assert run("unmakeself", "two.html").stdout == CLEAN.replace(b"\n", b" ")


@pytest.mark.parametrize("name", SAMPLE_SPANS)
def test_a_sample_comes_back_from_the_template(viewer, name):
    data = sample(f"{name}.json").read_bytes()
    assert unmakeself(makeself(data).stdout).stdout == data.replace(b"\n", b" ")


def test_no_name_breaks_out_of_the_page(viewer):
    nasty = "</script><!--';\"\\ \\u0027"
    data = text([span(0, 10, 0x800, nasty)], title=nasty)
    html = makeself(data).stdout
    (literal,) = re.findall(rb"^var myString = '([^'\n]*)';$", html, re.MULTILINE)
    assert b"</" not in literal and b"<!" not in literal
    assert json.loads(literal.decode("unicode_escape")) == json.loads(data)
    assert unmakeself(html).stdout == data.replace(b"\n", b" ")


def test_the_order_is_checked_unless_a_key_says_not_to(viewer):
    spans = [span(20, 10, 0x800, "read"), span(10, 10, 0x800, "read")]
    assert b"span 2 starts before" in makeself(text(spans), status=1).stderr
    for key in ("unsorted", "presorted"):
        assert parse(unmakeself(makeself(text(spans, **{key: 1})).stdout).stdout) == spans


def test_cut_input_gives_a_valid_page_and_a_cut_page_valid_json(viewer):
    size = len(text(SPANS[:20])) - len(b'[999.0, 0.0, 0, 0, 0, 0, 0, 0, 0, ""]\n]}\n') + 9
    done = makeself(CLEAN[:size], status=1)
    assert f"cut at byte {size}".encode() in done.stderr
    assert parse(unmakeself(done.stdout).stdout) == SPANS[:20]
    html = page(CLEAN)
    assert parse(unmakeself(html[: html.index(b"  {") + size], status=1).stdout) == SPANS[:20]


@pytest.mark.parametrize(
    "spoil, data, complaint",
    [
        ("true", b"", "is empty"),
        ("rm d3.v4.min.js", CLEAN, "cannot read d3.v4.min.js in the current directory"),
        ("sed -i /selfcontained1/d show_cpu.html", CLEAN, "selfcontained1 --> is missing"),
    ],
    ids=range(3),
)
def test_a_failure_leaves_the_output_alone(viewer, spoil, data, complaint):
    (viewer / "out.html").write_text("precious")
    subprocess.run(spoil.split(), check=True)
    assert complaint in makeself(data, "out.html", status=1).stderr.decode()
    assert (viewer / "out.html").read_text() == "precious"


@pytest.mark.parametrize("output", ["in.json", "show_cpu.html", "d3.v4.min.js"])
def test_an_input_is_never_the_output(viewer, output):
    (viewer / "in.json").write_bytes(CLEAN)
    before = (viewer / output).read_bytes()
    assert b"would replace" in makeself(CLEAN, output, status=2).stderr
    assert (viewer / output).read_bytes() == before


def test_only_the_usual_template_may_be_absent(viewer):
    assert b"cannot read the template" in run("makeself", "mine.html", input=CLEAN, status=1).stderr


def test_without_a_template_the_page_is_our_timeline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    html = makeself(CLEAN).stdout
    assert b'id="manifest"' in html and b"kutrace: ready" in html
    assert unmakeself(html).stdout == CLEAN.replace(b"\n", b" ")
    summaries = [
        run("kutrace", "summary", "--json", "-", input=data).stdout for data in (CLEAN, html)
    ]
    assert summaries[0] == summaries[1]


def test_unmakeself_says_what_to_do_with_other_files():
    timeline = run("kutrace", "html", "-", "-o", "-", input=seeds.threads().encode()).stdout
    assert b"--format kutrace-json" in unmakeself(timeline, status=1).stderr
    assert b"span JSON already" in unmakeself(CLEAN, status=1).stderr


def test_eventtospan3_is_eventtospan_and_survives_sort():
    events = run("rawtoevent", input=seeds.threads().encode()).stdout
    out = run("eventtospan3", "-a title", "-v", "-t", "-rel0", input=events).stdout
    assert out == run("eventtospan", "--", "-a title", input=events).stdout
    assert out == b"".join(sorted(out.splitlines(keepends=True)))


def test_postproc3_trims_the_page_and_not_the_json(viewer):
    (viewer / "my run.trace").write_bytes(seeds.threads().encode())
    run("postproc3.sh", "my run.trace", "It's mine", "x", env=NO_BROWSER)
    data = (viewer / "my run.json").read_bytes()
    spans = parse(data)
    first, last = (i for i, one in enumerate(spans) if one.name in ("mark_a=x", "mark_a=/x"))
    assert json.loads(data)["title"] == "It's mine"
    assert parse(run("unmakeself", "my run.html").stdout) == spans[first : last + 1]
    assert len(list(viewer.iterdir())) == 5


def test_postproc3_takes_a_trace_of_kutraces_and_finds_programs_on_path(tmp_path):
    (tmp_path / "test.trace").symlink_to(sample("test.trace"))
    script = shutil.copy(BUILD / "bin/postproc3.sh", tmp_path)
    env = NO_BROWSER | {"PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"}
    subprocess.run([script, "test", "title"], cwd=tmp_path, env=env, check=True)
    data = (tmp_path / "test.json").read_bytes()
    assert {one.cpu for one in parse(data)} >= {0, 1, 2, 3}
    assert run("unmakeself", tmp_path / "test.html").stdout == data.replace(b"\n", b" ")


@pytest.mark.parametrize("words, status", [(["t"], 1), (["t", "1x"], 2)])
def test_postproc3_leaves_old_outputs_alone_if_it_fails(viewer, words, status):
    for ending in ("trace", "json", "html"):
        (viewer / f"run.{ending}").write_text("precious")
    run("postproc3.sh", "run", *words, status=status, env=NO_BROWSER)
    assert [path.read_text() for path in viewer.glob("run*")] == ["precious"] * 3
