"""Colours that share a row can be told apart in both themes, also by colour-blind people."""

import json
import shutil
import subprocess
from itertools import combinations, product

import pytest

from browser.colors import VISIONS, contrast, difference
from browser.shop import shop
from tools import TOP

AT_WORK = "user call ioctl kernel fault memoryStall sched softirq irq"
WAITS = "runnable throttled lockWait diskWait gpuWait peerWait blocked sleep"
GPU_WORK = "graph copy memset hostFunction streamIdle"
ROWS = [
    f"{AT_WORK} idle",
    f"{AT_WORK} {WAITS}",
    GPU_WORK,
    "launch sync memory otherCall failedCall",
    "request work queued marked",
    "lockHeld lockWanted",
    "deepIdle lightIdle",
]
CLEARLY_DIFFERENT = 12
READABLE = 4

REPORT = """
import * as palette from "./viewer/palette";
window.report = (theme) => {
    palette.setTheme(theme);
    const { LOOKS, KERNEL_SHADES, THEME, inkOn } = palette;
    const colors = [...Object.values(LOOKS).map(({ color }) => color), ...KERNEL_SHADES];
    const inks = colors.map((color) => [color, inkOn(color)]);
    return JSON.stringify({ LOOKS, KERNEL_SHADES, THEME, inks });
};
"""


def rgb(color):
    return list(color.to_bytes(3, "big"))


@pytest.fixture(params=["light", "dark"])
def palette(request, driver):
    esbuild = shutil.which("esbuild") or pytest.skip("esbuild is not on PATH")
    bundle = subprocess.check_output([esbuild, "--bundle"], input=REPORT, cwd=TOP, text=True)
    driver.get("about:blank")
    return json.loads(driver.execute_script(f"{bundle}; return report('{request.param}')"))


def test_the_simulation_confuses_what_dichromats_do():
    confused = {
        "protanopia": ((200, 60, 40), (95, 90, 40)),
        "deuteranopia": ((200, 60, 40), (130, 125, 35)),
        "tritanopia": ((0, 160, 230), (0, 175, 165)),
    }
    for vision, pair in confused.items():
        assert difference(*pair, vision) < CLEARLY_DIFFERENT
        assert difference(*pair, "typical") > 40


def test_colours_differ_for_every_vision_and_captions_can_be_read(palette):
    colors = {name: look["color"] for name, look in palette["LOOKS"].items()}
    shades = {f"shade {i}": color for i, color in enumerate(palette["KERNEL_SHADES"])}
    colors |= shades
    pairs = [pair for row in ROWS for pair in combinations(row.split(), 2)]
    pairs += product(GPU_WORK.split(), shades)
    alike = [
        (a, b, vision)
        for (a, b), vision in product(pairs, VISIONS)
        if difference(rgb(colors[a]), rgb(colors[b]), vision) < CLEARLY_DIFFERENT
    ]
    assert alike == []
    assert min(contrast(rgb(color), rgb(ink)) for color, ink in palette["inks"]) >= READABLE


def test_the_legend_and_the_rows_follow_the_theme(open_trace):
    page = open_trace(shop())
    light = page.swatches("#legend")
    assert page.texts("#legend .title") == ["Running", "Waiting", "Intervals", "CPU state"]
    assert "GPU" not in light
    page.press("l")
    dark = page.swatches("#legend")
    assert list(dark) == list(light) and dark["Idle"] != light["Idle"]
    assert [page.kind_at("CPU 0", ns) for ns in (1000, 5000)] == ["User", "Idle"]


def test_a_legends_title_stays_with_its_first_colour(open_trace):
    page = open_trace(shop())
    parted = page.script(
        """const top = (e) => e.getBoundingClientRect().top, parted = [];
        for (let width = 300; width < 1400; width += 10) {
            legend.style.width = `${width}px`;
            for (const title of legend.querySelectorAll(".title"))
                if (top(title.nextSibling) > top(title) + 5) parted.push(width);
        }
        return parted;"""
    )
    assert parted == []
