"""A timeline that is joined to another has all that it had alone."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import gpugen
import tracegen as t
from browser.gpu_traces import kernel_side, trainer
from browser.shop import shop
from browser.traces import calls
from stackgen import Stacks
from tools import run

SHIFT_NS = 5_000_000_123


def sampled(function):
    trace = t.Trace(cpus=1, end=10_000)
    trace.thread(7, "app", cpu=0)
    stacks = Stacks(trace)
    stacks.sample(0, 2000, ["main", function]).call(4000, t.READ)
    stacks.schedule(0, 4500, 4600, 4700, 0, f"main;{function}", "schedule", blocked=True)
    return trace


def other_gpu(path):
    process = gpugen.Process(pid=5)
    process.device()
    process.kernel("another", 10, 20, 30, 40, stream=3)
    gpugen.write(path, [process], kernel=shop())


WRITERS = {
    "shop": lambda path: shop().write(path),
    "gpu": lambda path: gpugen.write(path, [trainer()], kernel=kernel_side()),
    "other gpu": other_gpu,
    "hash": lambda path: sampled("hash").write(path),
    "parse": lambda path: sampled("parse").write(path),
    "several levels": lambda path: calls(3000).write(path),
}


def data_of(name, folder):
    WRITERS[name](folder / "t")
    page = run("kutrace", "html", folder / "t", "-o", "-").stdout.decode()
    manifest = json.loads(page.rpartition('id="manifest">')[2].removesuffix("</script>\n"))
    return {"manifest": manifest, "tiles": re.findall(r'tile">([\w+/=]+)</script>', page)}


@pytest.fixture(scope="module")
def probe():
    esbuild = shutil.which("esbuild") or pytest.skip("esbuild is not on PATH")
    script = Path(__file__).with_name("join_probe.js")
    return subprocess.check_output([esbuild, "--bundle", script], text=True)


@pytest.mark.parametrize(
    "first, second, telling",
    [
        ("gpu", "shop", "tracks marks wakeups paths"),
        ("other gpu", "gpu", "gpu links ranges hangs"),
        ("hash", "parse", "samples"),
        ("shop", "several levels", "cpus threads"),
    ],
)
def test_the_second_timeline_reads_as_it_did_alone(driver, probe, tmp_path, first, second, telling):
    driver.get("about:blank")
    script = f"{probe}; return probeJoin(...arguments)"
    pages = [data_of(name, tmp_path) for name in (first, second)]
    before, alone, joined = json.loads(driver.execute_script(script, *pages, SHIFT_NS))
    assert all(alone["content"][part] for part in telling.split())
    assert joined["content"] == alone["content"]
    assert joined["count"] == before["count"] + alone["count"]
    # Hits that start together come in the order of their tiles' numbers.
    assert sorted(joined["hits"])[:150] == sorted(alone["hits"])[:150] != []
