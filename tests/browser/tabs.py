"""Reads and drives the Details, Findings and Flame graph tabs."""

from browser.page import wait_until


def settle(page, tab):
    page.settle()
    wait_until(
        lambda: page.script(f"return document.querySelector('#tab-{tab}').ariaBusy") != "true"
    )
    page.settle()


def press(page, tab, text, selector="button"):
    """Clicks what starts with `text`, even if the tab would have to scroll to it."""
    page.script(
        """[...document.querySelectorAll(arguments[0])]
            .find(e => e.textContent.startsWith(arguments[1])).click()""",
        f"#tab-{tab} {selector}",
        text,
    )
    settle(page, tab)


def open_tab(page, tab):
    page.click_on(f"#show-{tab}")
    settle(page, tab)


def details(page):
    settle(page, "details")
    return {"title": page.texts("#tab-details h2")[0], **page.facts("#tab-details")}


def details_at(page, row, time_ns):
    page.click(page.place(row, time_ns))
    return details(page)


def follow(page, text):
    """The details after a jump, which may first have to read tiles."""
    before = details(page)
    press(page, "details", text)
    wait_until(lambda: details(page) != before)
    return details(page)


def table(page, selector):
    return page.script(
        """return [...document.querySelectorAll(arguments[0] + " tbody tr")]
            .map(line => [...line.cells].map(cell => cell.textContent))""",
        selector,
    )


def flames(page):
    """The time of each frame by its path, as the places of the boxes have it."""
    settle(page, "flame")
    boxes = page.script(
        """return [...document.querySelectorAll("#tab-flame .graph button")].map(({style, title}) =>
            [parseFloat(style.top), parseFloat(style.left), parseFloat(style.width), title])"""
    )
    found = {}
    for top, left, width, title in boxes:
        middle = left + width / 2
        above = sorted(box for box in boxes if box[0] <= top and box[1] < middle < box[1] + box[2])
        path = ";".join(box[3].rsplit(": ", 1)[0] for box in above[1:])
        found[path] = title.rsplit(": ", 1)[1].split(" (")[0]
    return found
