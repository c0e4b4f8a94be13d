"""A search counts and visits exactly the spans that the trace has."""

import re

import pytest

import gpugen
import periodic
import tracegen
from browser.page import Page, wait_until
from browser.traces import HOSTILE, story
from serving import View
from spans import Dump
from tools import run
from tracegen import FUTEX, GETPID, Trace

UNITS = {"ns": 1, "µs": 10**3, "ms": 10**6, "s": 10**9}
TIME = r"(-?[\d.\u202f]+) (ns|µs|ms|s)"


def to_ns(number, unit):
    return round(float(number.replace("\u202f", "")) * UNITS[unit])


class Search:
    def __init__(self, page):
        self.page = page
        page.script("location.hash = 'tab=search'")
        wait_until(lambda: not page.script("return document.getElementById('tab-search').hidden"))

    def wait(self):
        busy = "return document.getElementById('tab-search').ariaBusy"
        wait_until(lambda: self.page.script(busy) == "false")

    def type(self, pattern, least="", most=""):
        self.page.script(
            """for (const [i, field] of document.querySelectorAll("#tab-search input").entries()) {
                field.value = arguments[i];
                field.dispatchEvent(new Event("input", {bubbles: true}));
            }""",
            pattern,
            least,
            most,
        )

    def summary(self, *fields):
        if fields:
            self.type(*fields)
        self.wait()
        return self.page.texts("#search-summary")[0]

    def total(self, *fields):
        """How many hits, and their nanoseconds."""
        text = self.summary(*fields)
        if text.startswith("No hits"):
            return 0, 0
        count, *time = re.fullmatch(rf"([\d,]+) hits?, {TIME} in all", text).groups()
        return int(count.replace(",", "")), to_ns(*time)

    def hit(self):
        """The start, duration and row of the present one."""
        self.wait()
        text = self.page.texts("#search-hit")[0]
        found = re.search(rf" at {TIME}(?: for {TIME})?(?: on (.*))?$", text).groups()
        return to_ns(*found[:2]), to_ns(*found[2:4]) if found[2] else 0, found[4]

    def step(self, button="next"):
        self.page.script("document.getElementById(arguments[0]).click()", f"search-{button}")
        return self.hit()

    def walk(self, count, button="next"):
        self.page.script("document.activeElement.blur()")
        self.page.press("0")
        return [self.step(button) for _ in range(count)]

    def table(self):
        cells = "[...document.querySelectorAll('#tab-search tbody tr')].map(r => [...r.cells])"
        return self.page.script(f"return {cells}.map(row => row.map(cell => cell.textContent))")


def test_names_durations_and_both(open_trace):
    search = Search(open_trace(story()))
    assert search.total("^write$") == (1, 1000)
    assert search.total("^(WRITE|getpid)$") == (2, 1003)
    assert search.total("^read$") == (3, 600 + 500 + 300)
    assert search.total("^read$", "500ns") == (2, 1100)
    assert search.total("^read$", "0.501 us") == (1, 600)
    assert search.total("^read$", "", "500ns") == (2, 800)
    assert search.total("^read$", "500ns", "500ns") == (1, 500)
    assert search.total("", "10us") == (2, 20_000), "the offline CPU, and the sleeper"
    assert search.total("^server$") == (1, 3700), "user code goes by its thread"
    assert search.total("half") == (1, 0)
    assert search.summary("half", "1ns").endswith("but none of that duration.")
    assert search.summary("nothing like it") == "No hits: no name matches."


def test_keys_lead_through_the_hits_and_round(open_trace):
    page = open_trace(story())
    search = Search(page)
    page.press("0", "/")
    page.driver.switch_to.active_element.send_keys("^read$\n")
    assert search.hit() == (2900, 500, "CPU 1")
    page.driver.switch_to.active_element.send_keys("\ue00c")  # Escape
    for key, expected in [("n", 4100), ("n", 7100), ("n", 2900), ("N", 7100), ("N", 4100)]:
        page.press(key)
        assert search.hit()[0] == expected
    page.settle()
    from_ns, to_ns = page.view()
    assert from_ns <= 4100 and to_ns >= 4700
    wait_until(lambda: "q=%5Eread%24" in page.script("return location.hash"))


def test_hits_are_underlined(open_trace):
    page = open_trace(story())
    search = Search(page)
    page.press("0")

    def underlined():
        page.settle()
        y = page.band_top("CPU 0") + 18
        return [page.pixels(page.x_of(time), y) for time in (1800, 4400)]

    plain = underlined()
    search.total("^write$")
    write, read = underlined()
    assert write != plain[0] and read == plain[1]


def test_the_address_restores_a_search_as_text(open_trace):
    trace = Trace(cpus=1, end=1000)
    trace.thread(1, "marker", cpu=0)
    for time, name in enumerate(HOSTILE):
        trace.cpu(0).mark(100 + time, name)
    page = open_trace(trace)
    search = Search(page)
    search.total("", "", "0")
    assert sorted(row[0] for row in search.table()) == sorted(HOSTILE.values())
    page.script("location.hash = 'tab=search&q=' + encodeURIComponent('</script><b>')")
    wait_until(lambda: search.summary().startswith("1 hit,"))
    assert page.texts("#tab-search b") == []


def test_bad_searches_are_refused_and_the_next_works(open_trace):
    trace = story()
    trace.cpu(0).mark(9000, "a" * 100 + "!")
    search = Search(open_trace(trace))
    assert search.summary("read(").startswith("This is no regular expression: Unterminated group.")
    assert search.summary("read", "5").startswith('"5" is no duration. Give a number and ns, us')
    assert search.summary("read", "2ms", "1ms").startswith("Nothing lasts at least 2.00 ms and")
    assert search.summary("^(a+)+$").startswith("This pattern takes too long, and was stopped.")
    assert search.total("^a+!$") == (1, 0)


def test_an_empty_trace_has_no_hits(open_trace):
    assert Search(open_trace(Trace(cpus=1, end=1000))).total("read") == (0, 0)


def test_hits_that_start_together_each_get_a_turn(open_trace):
    trace = Trace(cpus=20, end=1000)
    for cpu in range(20):
        trace.thread(cpu + 1, "same", cpu=cpu)
        trace.cpu(cpu).folded(100, GETPID, 50)
    trace.cpu(0).mark(200, "getpid").mark(200, "getpid")
    search = Search(open_trace(trace))
    assert search.total("getpid") == (22, 1000)
    hits = search.walk(23)
    assert sorted(hits[:20]) == sorted((100, 50, f"CPU {cpu}") for cpu in range(20))
    assert hits[20:] == [(200, 0, "same (1)")] * 2 + hits[:1]
    assert [search.step("previous") for _ in range(22)] == hits[-2::-1]


def test_gpu_work_counts_with_its_true_times(open_trace, tmp_path):
    """They overlap, so the rows show only parts of some, and have no room for others."""
    runs = [(100, 400), (390, 700), (800, 800)] + [(1000, 2000)] * 10 + [(3000, 3100)]
    process = gpugen.Process()
    for number, (start, end) in enumerate(runs):
        process.kernel("void ns::gemm(float*)", number, number + 1, start, end)
    process.mark("gemm step", 50, 2500)
    search = Search(open_trace(gpugen.write(tmp_path / "gpu.trace", [process], end=5000)))
    expected = [(start, end - start) for start, end in runs]
    assert search.total(r"^void ns::gemm\(") == (len(runs), sum(ns for _, ns in expected))
    assert [hit[:2] for hit in search.walk(len(runs) + 1)] == expected + expected[:1]
    assert search.total("^gemm$", "300ns", "300ns") == (1, 300)
    assert [hit[:2] for hit in search.walk(2)] == [(100, 300)] * 2
    assert search.total("^cuLaunchKernel") == (len(runs), len(runs))
    assert search.total("step", "2us") == (1, 2450)
    assert search.step()[:2] == (50, 2450)


def test_waits_and_intervals(open_trace):
    trace = Trace(cpus=1, end=10_000)
    trace.thread(1, "worker", cpu=0)
    cpu = trace.cpu(0).mark(100, "parse").mark(400, "/parse")
    cpu.request(500, tracegen.BEGIN, 7, "GET /").call(600, FUTEX)
    cpu.schedule(700, 800, 900, 0, blocked=True).wakeup(3000, 1).schedule(3100, 3200, 3300, 1)
    cpu.ret(3400).request(4500, tracegen.END_REQUEST, 7)
    search = Search(open_trace(trace))
    assert search.total("futex", "1us") == (1, 2200)
    assert search.step() == (800, 2200, "worker (1)")
    assert search.total("runnable") == (1, 200)
    assert search.total("^parse$", "1ns") == (1, 300)
    assert search.step()[:2] == (100, 300)
    assert search.total("^GET /$", "4us")[0] >= 1
    assert search.step()[:2] == (500, 4000)


COPIES = 60


@pytest.fixture(scope="module")
def long_trace(tmp_path_factory):
    """Over a million spans, and so several chapters of the index, with the spans of a period."""
    folder = tmp_path_factory.mktemp("search")
    period = periodic.period(cpus=3, epochs=6)
    spans = [span for span in Dump(period.write(folder / "period.trace")).spans if span.cpu >= 0]
    assert len(spans) * COPIES > 10**6
    return periodic.write_repeated(period, COPIES, folder / "long.trace"), spans, period.end


@pytest.mark.parametrize("served", [False, True])
def test_a_long_trace_is_searched_exactly(driver, long_trace, served):
    path, spans, period_ns = long_trace
    with View(path) as view:
        if not served:
            run("kutrace", "html", path)
        page = Page(driver, view if served else path.with_suffix(".html"))
        page.wait_for_message()
        search = Search(page)
        assert len(page.script("return JSON.parse(manifest.text).lists.chapters")) > 1

        def matching(labels, least, most):
            found = ((s.start, s.end - s.start, f"CPU {s.cpu}") for s in spans if s.label in labels)
            return sorted(hit for hit in found if least <= hit[1] <= most)

        for labels, least, most in [
            (["write"], 0, 10**9),
            (["futex", "page_fault"], 777, 10**9),
            (["getpid", "local_timer_vector"], 300, 301),
        ]:
            hits = matching(labels, least, most)
            total = search.total(f"^({'|'.join(labels)})$", f"{least}ns", f"{most}ns")
            assert total == (COPIES * len(hits), COPIES * sum(ns for _, ns, _ in hits))

        longest = max(ns for _, ns, _ in matching(["write"], 0, 10**9))
        rare = [
            (start + copy * period_ns, ns, row)
            for copy in range(COPIES)
            for start, ns, row in matching(["write"], longest, longest)
        ]
        search.total("^write$", f"{longest}ns")
        assert search.walk(len(rare)) == rare
        assert [search.step("previous") for _ in range(3)] == rare[-2:-5:-1]

        search.total("^write$")
        page.script("document.querySelector('#tab-search td button').click()")
        assert search.hit() == rare[0]
        assert page.messages() == ["kutrace: ready"]
