"""Drives a timeline as a user would, and reads back what it shows."""

import json
import os
import time
from urllib.parse import parse_qsl

PATIENCE_S = 120
BAND_HEIGHT = 20
CONTROL, SHIFT = 2, 8
# The browser acts on these itself only if it gets their codes.
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "Backspace": 8}


def chromium_flags():
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--window-size=1400,900"]
    return flags + ["--no-sandbox"] * (os.geteuid() == 0)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "the page never got there"
        time.sleep(0.02)


def nanoseconds(text):
    """Of a time as the page writes it in full."""
    number, unit = text.replace("\u202f", "").split()
    return round(float(number) * 1000 ** ["ns", "µs", "ms", "s"].index(unit))


class Page:
    """Places are CSS pixels in the window, and rows go by their names."""

    def __init__(self, driver, path, address=""):
        self.driver = driver
        self.load(path, address)

    def load(self, path, address):
        driver, self.path, self.log = self.driver, path, []
        driver.get("about:blank")
        driver.get_log("browser")
        driver.get_log("performance")
        driver.get(path.as_uri() + (address and f"#{address}"))

    def script(self, body, *args):
        return self.driver.execute_script(body, *args)

    def messages(self):
        """The console's lines. What the page did not log itself stays whole."""
        for entry in self.driver.get_log("browser"):
            own = entry["source"] == "console-api"
            text = entry["message"]
            self.log.append(json.loads(text[text.index('"') :]) if own else text)
        return self.log

    def wait_for_message(self):
        wait_until(self.messages)

    def requests(self):
        log = self.driver.get_log("performance")
        events = (json.loads(entry["message"])["message"] for entry in log)
        sent = (event for event in events if event["method"] == "Network.requestWillBeSent")
        return [event["params"]["request"]["url"] for event in sent]

    def settle(self):
        """Lets a frame deliver pending events, then waits for the drawing to be complete."""
        self.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        wait_until(lambda: self.script("return plot.ariaBusy") == "false")

    def texts(self, selector):
        return self.script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
        )

    def facts(self, selector):
        return dict(zip(self.texts(f"{selector} dt"), self.texts(f"{selector} dd"), strict=True))

    def box(self, selector, text=""):
        return self.script(
            """return [...document.querySelectorAll(arguments[0])]
                .find(e => e.textContent.startsWith(arguments[1])).getBoundingClientRect()""",
            selector,
            text,
        )

    def row_names(self):
        return self.texts(".row .name")

    def view(self):
        return tuple(self.script("return [+plot.dataset.fromNs, +plot.dataset.toNs]"))

    def tiles_read(self):
        return self.script("return +plot.dataset.tilesRead")

    def show(self, from_ns, to_ns):
        # The address lags behind the view, and setting it to what it is would do nothing.
        change = "history.replaceState(null, '', '#'); location.hash = arguments[0]"
        self.script(change, f"from={from_ns}&to={to_ns}")
        wait_until(lambda: self.view() == (from_ns, to_ns))
        self.settle()

    def x_of(self, time_ns):
        (from_ns, to_ns), plot = self.view(), self.box("#plot")
        return int(plot["left"] + plot["width"] * (time_ns - from_ns) / (to_ns - from_ns))

    def band_top(self, row):
        return self.box(".row", row)["bottom"] - BAND_HEIGHT

    def place(self, row, time_ns):
        return self.x_of(time_ns), self.band_top(row) + BAND_HEIGHT // 2

    def pixels(self, x, y, width=1, height=1):
        """Colours as CSS writes them, a line after another."""
        return self.script(
            """const [x, y, width, height] = arguments, box = plot.getBoundingClientRect();
            const copy = new OffscreenCanvas(width, height).getContext("2d");
            copy.drawImage(plot, Math.round(box.left - x), Math.round(box.top - y));
            const {data} = copy.getImageData(0, 0, width, height);
            return Array.from({length: width * height},
                (_, i) => `rgb(${data.slice(4 * i, 4 * i + 3).join(", ")})`);""",
            x,
            y,
            width,
            height,
        )

    def swatches(self, selector):
        """The colour beside each text."""
        return self.script(
            """return Object.fromEntries([...document.querySelectorAll(arguments[0])].map(e => [
                e.nextSibling.textContent, e.style.backgroundColor]))""",
            f"{selector} .swatch",
        )

    def kinds_in_column(self, row, time_ns):
        """The legend's word for each pixel of a band at one time, from the top."""
        kinds = {color: kind for kind, color in self.swatches("#legend").items()}
        column = self.pixels(self.x_of(time_ns), self.band_top(row), height=BAND_HEIGHT)
        return [kinds.get(color, color) for color in column]

    def kind_at(self, row, time_ns):
        """From the band's top line, which no caption reaches."""
        return self.kinds_in_column(row, time_ns)[0]

    def captions(self):
        """The texts on the canvas, caught while it is drawn once more."""
        self.script(
            """const context = plot.getContext("2d");
            context.putImageData = () => { window.drawn = []; };
            context.fillText = text => window.drawn.push(text);
            dispatchEvent(new Event("resize"));"""
        )
        self.settle()
        drawn = self.script(
            """const context = plot.getContext("2d");
            delete context.putImageData;
            delete context.fillText;
            dispatchEvent(new Event("resize"));
            return window.drawn;"""
        )
        self.settle()
        return drawn

    def mouse(self, kind, place, **fields):
        event = {"type": kind, "x": place[0], "y": place[1], **fields}
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", event)
        self.settle()

    def hover(self, place):
        """The tooltip's facts, with its heading as "title", or None if there is none."""
        self.mouse("mouseMoved", place)
        if self.script("return tooltip.hidden"):
            return None
        return {"title": self.texts("#tooltip h2")[0], **self.facts("#tooltip")}

    def hover_on_mark(self, time_ns):
        title = self.box("#marks-title")
        return self.hover((self.x_of(time_ns) + 3, title["top"] + title["height"] / 2))

    def click(self, place, count=1, shift=False):
        self.mouse("mouseMoved", place)
        for nth in range(1, count + 1):
            for kind in ("mousePressed", "mouseReleased"):
                self.mouse(kind, place, button="left", clickCount=nth, modifiers=SHIFT * shift)

    def click_on(self, selector, text="", shift=False):
        box = self.box(selector, text)
        self.click((box["left"] + 5, box["top"] + 5), shift=shift)

    def click_on_label(self, label):
        """Clicks the control that a screen reader would call that."""
        box = self.box(f"[aria-label={json.dumps(label, ensure_ascii=False)}]")
        self.click((box["left"] + box["width"] / 2, box["top"] + box["height"] / 2))

    def drag(self, start, end, shift=False):
        held = {"button": "left", "modifiers": SHIFT * shift}
        self.mouse("mousePressed", start, clickCount=1, **held)
        self.mouse("mouseMoved", end, **held)
        self.mouse("mouseReleased", end, clickCount=1, **held)

    def wheel(self, place, dx=0, dy=0, shift=False, control=False):
        modifiers = SHIFT * shift + CONTROL * control
        self.mouse("mouseWheel", place, deltaX=dx, deltaY=dy, modifiers=modifiers)

    def press(self, *keys, **fields):
        for key in keys:
            event = {"type": "keyDown", "key": key, **fields}
            if key in KEY_CODES:
                event["windowsVirtualKeyCode"] = KEY_CODES[key]
            if key == "Enter":
                event["text"] = "\r"
            self.driver.execute_cdp_cmd("Input.dispatchKeyEvent", event)
        self.settle()

    def type(self, text):
        """Into whatever has the focus."""
        self.driver.execute_cdp_cmd("Input.insertText", {"text": text})
        self.settle()

    def choose(self, selector, text):
        self.script(
            """const select = document.querySelector(arguments[0]);
            select.selectedIndex = [...select.options].findIndex(o => o.text === arguments[1]);
            select.dispatchEvent(new Event("change"));""",
            selector,
            text,
        )
        self.settle()

    def table(self, selector):
        """The other cells of each line, by its first."""
        lines = self.script(
            """return [...document.querySelectorAll(arguments[0])].map(
                line => [...line.cells].map(cell => cell.textContent))""",
            f"{selector} tbody tr",
        )
        return {first: rest for first, *rest in lines}

    def address(self, *holding):
        """The fields after the "#", once the page has written those that are named."""

        def fields():
            return dict(parse_qsl(self.script("return location.hash.slice(1)")))

        wait_until(lambda: set(holding) <= set(fields()))
        return fields()

    def link(self):
        """What Share gives, after the "#"."""
        self.click_on("#show-share")
        link = self.script("return link.value")
        self.press("Escape")
        return link.partition("#")[2]

    def reopen(self, address="", path=None):
        """As a colleague would. The console's lines so far must be as usual."""
        assert self.messages() == ["kutrace: ready"]
        self.load(path or self.path, address)
        self.wait_for_message()
        self.settle()

    def download(self, button, folder):
        """Uses a button of Share, and returns the file."""
        folder.mkdir()
        behaviour = {"behavior": "allow", "downloadPath": str(folder)}
        self.driver.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)
        self.click_on("#show-share")
        self.click_on("#share button", button)
        wait_until(lambda: self.texts("#share-outcome") != [""])
        (outcome,) = self.texts("#share-outcome")
        assert outcome.startswith("Saved as ")
        path = folder / outcome.removeprefix("Saved as ").removesuffix(".")
        wait_until(lambda: list(folder.iterdir()) == [path] and path.stat().st_size)
        self.press("Escape")
        return path
