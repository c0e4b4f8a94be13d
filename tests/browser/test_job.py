"""A job's page: its heat map, and the timelines that its cells open."""

import re
import shlex
from itertools import combinations, product

import pytest
from pytest import approx

from browser.colors import VISIONS, channels, difference
from browser.page import Page, nanoseconds, wait_until
from jobgen import Job, columns, rows
from tools import run

MS = 10**6
LATE_RANK, LATE_STEP, DELAY_NS = 5, 7, 6 * MS


def planted(hosts=4, steps=12, **options):
    job = Job(hosts=hosts, steps=steps, **options)
    return job.delay(LATE_RANK, [LATE_STEP], DELAY_NS)


class JobPage(Page):
    def settle(self):
        self.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        wait_until(lambda: self.script("return ![map, plot].some(e => e.ariaBusy == 'true')"))

    def go_to(self, rank, step):
        self.click_on("#go-to")
        self.script("document.getElementById('go-to').value = ''")
        self.type(f"{rank},{step}")
        self.press("Enter")

    def cursor(self):
        box = self.box("#map-cursor")
        return box["left"] + box["width"] / 2, box["top"] + box["height"] / 2

    def meaning_at_cursor(self):
        """The title and the words that the legend has for the colour on the canvas."""
        return self.script(
            """const [x, y] = arguments, box = map.getBoundingClientRect();
            const copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(map, Math.round(box.left - x), Math.round(box.top - y));
            const color = `rgb(${copy.getImageData(0, 0, 1, 1).data.slice(0, 3).join(", ")})`;
            const item = [...document.querySelectorAll("#job-legend .swatch")].find(
                ({style}) => (style.backgroundColor + style.backgroundImage).includes(color));
            const title = item.closest("ul").querySelector(".title");
            return title?.textContent ?? item.nextSibling.textContent""",
            *self.cursor(),
        )

    def loads(self, method, **event):
        """Sends input that makes the page load anew, and waits for that."""
        count = len(self.messages())
        self.driver.execute_cdp_cmd(f"Input.{method}", event)
        wait_until(lambda: len(self.messages()) > count)
        self.settle()

    def click_to_load(self, place):
        event = {"x": place[0], "y": place[1], "button": "left", "clickCount": 1}
        self.mouse("mousePressed", place, button="left", clickCount=1)
        self.loads("dispatchMouseEvent", type="mouseReleased", **event)

    def press_to_load(self, key):
        self.loads("dispatchKeyEvent", type="keyDown", key=key)

    def earliness_ns(self):
        """How long before the first rank the second came to the collective that ends the step."""
        from_ns, to_ns = self.view()
        x = self.x_of(from_ns + 1.094 / 1.2 * (to_ns - from_ns))
        late, early = (self.hover((x, y)) for y in self.middles_of("Collectives")[:2])
        assert late["title"] == early["title"] == "MPI_Allreduce"
        return nanoseconds(late["Start"]) - nanoseconds(early["Start"])

    def middles_of(self, name):
        return self.script(
            """return [...document.querySelectorAll(".row")]
                .filter(e => e.textContent.startsWith(arguments[0]))
                .map(e => e.getBoundingClientRect().bottom - 10).sort((a, b) => a - b)""",
            name,
        )


@pytest.fixture
def open_job(driver, tmp_path):
    """Opens the page of the job in tmp_path/job. Any console error fails the test."""
    pages = []

    def open_page(*options, status=0):
        run("kutrace", "html", tmp_path / "job", *options, status=status)
        pages.append(JobPage(driver, tmp_path / "job.html"))
        pages[-1].wait_for_message()
        pages[-1].settle()
        return pages[-1]

    yield open_page
    for page in pages:
        assert set(page.messages()) == {"kutrace: ready"}


def test_the_map_says_who_was_late_and_a_click_shows_the_hosts_on_one_clock(open_job, tmp_path):
    truth = planted().write(tmp_path / "job")
    page = open_job()
    assert re.search(r"[Rr]ank 5\b.*hog", " ".join(page.texts("#answer p")))
    facts = page.facts("#job-facts")
    assert (facts["Ranks"], facts["Hosts"], facts["Steps"]) == ("8", "4", "12, marked")
    bound_ns = nanoseconds(facts["Clocks"].removeprefix("within "))
    assert 0 < bound_ns < MS
    assert page.texts("#cell h2") == ["Rank 5 on host002, step 7"]
    assert nanoseconds(page.facts("#cell")["Late by"]) == approx(DELAY_NS, rel=0.02)
    assert page.meaning_at_cursor() == "Late"
    page.press("ArrowLeft")
    assert page.meaning_at_cursor().startswith("under ")
    page.press("ArrowRight", *["ArrowUp"] * 4)
    assert page.meaning_at_cursor() == "Waited"
    waited, awaited = page.hover(page.cursor())["Waited"].split(", most for ")
    assert nanoseconds(waited) == approx(truth.waited_ns(1, LATE_STEP), rel=0.02)
    assert awaited == "rank 5 on host002"

    page.click_to_load(page.cursor())
    hosts = page.facts("#facts")["Hosts"].split(", ")
    assert hosts[:2] == ["host002", "host000"] and len(hosts) == 4
    assert page.texts("#trigger-title") == ["Step 7"]
    begin, end = truth.steps[LATE_RANK][LATE_STEP]
    from_ns, to_ns = page.view()
    assert to_ns - from_ns == approx(1.2 * (end - begin), rel=0.02)
    assert page.hover(page.place("CPU 1 on host002", from_ns + 3 * MS))["Thread"].startswith("hog")

    # The wall clocks are seconds apart, and the arrivals are as far apart as they truly were.
    late, early = (truth.turns[rank][LATE_STEP].enter for rank in (LATE_RANK, 1))
    assert page.earliness_ns() == approx(late - early, abs=bound_ns)

    link = page.link()
    page.press_to_load("h")
    assert page.texts("#cell h2") == ["Rank 1 on host000, step 7"]
    page.load(page.path, link)
    page.wait_for_message()
    assert page.view() == approx((from_ns, to_ns), abs=1)


def test_what_is_unknown_is_not_zero_and_bad_files_are_named(open_job, tmp_path):
    folder = tmp_path / "job"
    paths = planted(marks=None, name="</script><b>").write(folder).paths
    paths[3].unlink()
    (folder / "<b>.trace").write_text("no trace")
    page = open_job(status=1)
    problems = " ".join(page.texts("#job-notes .problem"))
    assert "<b>.trace" in problems and "6" in problems and page.texts("b") == []
    facts = page.facts("#job-facts")
    assert facts["Ranks"] == "6 of 8" and facts["Steps"].endswith("inferred")
    assert "inferred step" in page.texts("#cell h2")[0]
    page.press("ArrowDown")
    assert page.meaning_at_cursor() == "unknown"
    assert page.texts("#cell p") == ["Unknown: no file has this rank."]
    page.press_to_load("Enter")
    assert page.facts("#facts")["Hosts"].startswith("host002")


def test_a_page_keeps_to_its_size_and_gives_the_command_for_the_rest(open_job, tmp_path):
    job = planted(hosts=12, steps=60, queued=True, calls=20, phases=[rows(24, 2), columns(24, 2)])
    job.write(tmp_path / "job")
    page = open_job("--max-size", "300K")
    assert page.path.stat().st_size <= 300 << 10
    assert any("has timelines of" in note for note in page.texts("#job-notes li"))
    page.press_to_load("Enter")
    assert page.facts("#facts")["Hosts"].startswith("host002, ")
    assert page.hover(page.place("train", page.view()[0] + 3 * MS))["Held by"].startswith("hog")

    page.press_to_load("h")
    page.go_to(23, 41)
    page.click(page.cursor())
    (command,) = page.texts("#cell code")
    made = run(*shlex.split(command), cwd=tmp_path).stdout.decode().strip()
    page.load(tmp_path / made, "")
    page.wait_for_message()
    assert page.texts("#trigger-title") == ["Step 41"]
    assert "host011" in page.facts("#facts")["Hosts"]


def test_one_late_cell_shows_among_thousands(open_job, tmp_path):
    job = Job(hosts=4, ranks_per_host=64, steps=12, kernel=False, marks="gpu")
    truth = job.delay(201, [9], DELAY_NS).write(tmp_path / "job")
    page = open_job("--max-size", "600K")
    bound_ns = nanoseconds(page.facts("#job-facts")["Clocks"].removeprefix("within "))
    assert page.texts("#pooling")[0].startswith("A block is the worst of ")
    assert page.meaning_at_cursor() == "Late"
    place = page.cursor()
    page.press("Home", "PageUp")
    assert page.hover(place)["title"] == "Rank 201 on host003, step 9"
    page.press("n", "w", "w")
    assert page.texts("#pooling") == [""] and page.meaning_at_cursor() == "Late"
    page.choose("#order", "Costliest first")
    page.press("PageUp", "PageUp")
    assert page.texts("#cell h2") == ["Rank 201 on host003, step 9"]

    # These timelines are cuts, of files with no kernel events.
    page.press_to_load("Enter")
    assert nanoseconds(page.facts("#facts")["Duration"]) < 3 * DELAY_NS
    turn = truth.turns[201][9]
    early_ns = turn.enter - truth.turns[0][9].enter
    assert page.earliness_ns() == approx(early_ns, abs=bound_ns + job.jitter_ns)
    from_ns, to_ns = page.view()
    assert to_ns - from_ns == approx(1.2 * (turn.finish - turn.begin), rel=0.02)


def test_on_one_host_a_rank_that_waited_is_unfolded_too(open_job, tmp_path):
    job = planted(hosts=1, ranks_per_host=12, kernel=False, marks="gpu")
    job.write(tmp_path / "job")
    page = open_job()
    page.press_to_load("Enter")
    assert len(page.middles_of("Collectives")) == 2
    assert page.earliness_ns() == approx(DELAY_NS, abs=2 * job.jitter_ns)


def test_a_hang_has_a_colour_of_its_own_and_all_colours_differ(open_job, tmp_path):
    planted(work_ns=100 * MS).hang(2, 9).write(tmp_path / "job")
    page = open_job()
    assert page.texts("#cell h2") == ["Rank 2 on host001, step 9"]
    assert page.meaning_at_cursor() == "never arrived"
    themes = []
    for _ in range(2):
        colors = page.script(
            "return [...document.querySelectorAll('#job-legend .swatch')]"
            ".filter(e => !e.style.backgroundImage).map(e => e.style.backgroundColor)"
        )
        pairs = product(combinations(map(channels, colors), 2), VISIONS)
        assert len(colors) == 10 and min(difference(*pair, vision) for pair, vision in pairs) > 7
        themes.append(colors)
        page.press("l")
    assert themes[0] != themes[1]
    page.press("ArrowUp")
    assert page.meaning_at_cursor() == "Waited"
    assert page.facts("#cell")["Took"] == "it never ended"
    page.press_to_load("Enter")
    assert page.texts("#trigger-text")[0].startswith("Rank 2 on host001 never arrived, and 7 ranks")
    from_ns, to_ns = page.view()
    assert page.hover(page.place("train", (from_ns + to_ns) / 2))["Reason"] == "a disk"


def test_the_command_refuses_what_makes_no_sense(tmp_path):
    folder = tmp_path / "job"
    first = planted().write(folder).paths[0]

    def refusal(status, *words):
        return run("kutrace", "html", *words, status=status).stderr.decode()

    assert "a rank and a step" in refusal(2, folder, "--cell", "5")
    assert "its ranks go from 0 to 7" in refusal(1, folder, "--cell", "8,0")
    assert "take a job's folder" in refusal(2, first, "--cell", "1,1")
    assert "one of the job's files" in refusal(2, folder, "-o", first)
    assert "the heat map alone" in refusal(1, folder, "--max-size", "10K")
    assert not folder.with_suffix(".html").exists()
