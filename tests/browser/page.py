"""Drives a timeline as a user would, and reads back what it shows."""

import json
import os
import time

PATIENCE_S = 120
BAND_HEIGHT = 20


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


class Page:
    """Places are CSS pixels in the window, and rows go by their names."""

    def __init__(self, driver, path):
        self.driver, self.path, self.log = driver, path, []
        driver.get("about:blank")
        driver.get_log("browser")
        driver.get_log("performance")
        driver.get(path.as_uri())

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
        self.script("location.hash = arguments[0]", f"from={from_ns}&to={to_ns}")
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
                self.mouse(kind, place, button="left", clickCount=nth, modifiers=8 * shift)

    def click_on(self, selector, text="", shift=False):
        box = self.box(selector, text)
        self.click((box["left"] + 5, box["top"] + 5), shift=shift)

    def drag(self, start, end):
        self.mouse("mousePressed", start, button="left", clickCount=1)
        self.mouse("mouseMoved", end, button="left")
        self.mouse("mouseReleased", end, button="left", clickCount=1)

    def wheel(self, place, dx=0, dy=0, shift=False):
        self.mouse("mouseWheel", place, deltaX=dx, deltaY=dy, modifiers=8 * shift)

    def press(self, *keys):
        for key in keys:
            self.driver.execute_cdp_cmd("Input.dispatchKeyEvent", {"type": "keyDown", "key": key})
        self.settle()
