"""Empty, cut and damaged traces and pages."""

import re
import subprocess
from urllib.parse import urlencode
from xml.etree import ElementTree

import pytest

from browser.page import Page, chromium_flags, wait_until
from browser.traces import HOSTILE, calls, story
from tools import run
from tracegen import Trace


@pytest.fixture
def html(tmp_path):
    run("kutrace", "html", calls(1000).write(tmp_path / "run.trace"))
    return tmp_path / "run.html"


@pytest.mark.parametrize("end", [0, 1000])
def test_an_empty_trace_says_so(open_trace, end):
    page = open_trace(Trace(cpus=1, end=end))
    assert page.texts("#notes li")[0].startswith("This trace is empty")


def test_a_damaged_trace_shows_the_damage_and_what_is_whole(open_trace):
    page = open_trace(story().encode()[:-10], status=1)
    assert "cut or damaged" in page.texts("#notes.damaged li")[0]
    assert page.kind_at("CPU 0", 3300) == "Fault"


@pytest.mark.parametrize("inside", [b"kutrace: ready", b'kutrace/tile">', b'"labels":'])
def test_a_cut_page_says_so(driver, html, inside):
    whole = html.read_bytes()
    html.write_bytes(whole[: whole.rindex(inside) + len(inside) + 2])
    page = Page(driver, html)
    assert "file is cut" in page.script("return document.body.innerText")
    assert "kutrace: ready" not in page.messages()


def test_a_damaged_page_says_so(driver, html):
    html.write_text(re.sub(r'(tile">.{100}).{8}', r"\1AAAAAAAA", html.read_text(), count=1))
    page = Page(driver, html)
    page.wait_for_message()
    assert page.script("return document.body.innerText").startswith("This file is damaged")
    assert "kutrace: ready" not in page.messages()


def test_gets_ready_in_a_browser_that_nothing_drives(chromium, html, tmp_path):
    flags = [f"--user-data-dir={tmp_path / 'profile'}", "--enable-logging=stderr"]
    flags += ["--virtual-time-budget=5000", "--dump-dom", html.as_uri()]
    done = subprocess.run(
        [chromium, *chromium_flags(), *flags], capture_output=True, timeout=300, check=True
    )
    assert done.stderr.count(b'"kutrace: ready"') == 1
    assert b">caller</span>" in done.stdout


NONSENSE = ["<img src=x onerror=alert(1)>", "__proto__", "-1,1e999,c3", "9,3", "%", "[[[", "7"]
NONSENSE += ['[null,[1,2],["a","b"],{"length":9}]', "constructor,toString", "x" * 5000]
FIELDS = "y tab theme sel measure pin fold unfold sort size group notes views".split()


def test_nonsense_in_the_address_is_harmless(open_trace):
    page = open_trace(story())
    rows = page.row_names()
    for text in NONSENSE:
        page.script("location.hash = arguments[0]", urlencode(dict.fromkeys(FIELDS, text)))
        wait_until(lambda: page.address() == {"from": "0", "to": "10000"})
        assert (page.view(), page.row_names()) == ((0, 10_000), rows)
    page.reopen(urlencode({"filter": NONSENSE[0]}) + "&%=%zz&=")
    assert page.script("return [filter.value, document.images.length]") == [NONSENSE[0], 0]
    assert [url.partition("#")[0] for url in page.requests()] == [page.path.as_uri()]


@pytest.mark.parametrize("end", [0, 1000])
def test_an_empty_page_takes_every_key(open_trace, end):
    page = open_trace(Trace(cpus=1, end=end))
    page.press(*"wsad0t[]b.,fml")
    page.click((600, 400), count=2)
    assert "This trace is empty" in page.script("return document.body.innerText")


def test_names_stay_text_in_groups_breakdowns_and_pictures(open_trace, tmp_path):
    trace = Trace(cpus=len(HOSTILE), end=1000)
    for cpu, name in enumerate(HOSTILE):
        trace.thread(cpu + 1, name, cpu=cpu, pid=1)
    page = open_trace(trace)
    names = list(HOSTILE.values())
    assert page.texts(".group .name") == names[:1]
    picture = ElementTree.parse(page.download("Save as SVG", tmp_path / "saved"))
    texts = {element.text for element in picture.iter()}
    assert {f"{name} {tid}" for tid, name in enumerate(names, 1)} < texts
    page.press("b")
    wait_until(lambda: page.table("#tab-selection .names"))
    assert set(page.table("#tab-selection .names")) == set(names)
