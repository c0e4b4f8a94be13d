"""Runs the built programs."""

import json
import os
import re
import subprocess
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
BUILD = TOP / os.environ.get("KUTRACE_BUILD", "build")
RELEASE = re.findall(r'KT_RELEASE "(.*)"', (TOP / "module/uapi/kutrace_version.h").read_text())[0]
SAMPLES = TOP.parent / "shared" / "samples"


def run(program, *args, status=0, timeout=300, **options):
    """Runs a program of build/bin, with bytes for output, and checks its status unless None."""
    command = [BUILD / "bin" / program, *map(str, args)]
    done = subprocess.run(command, capture_output=True, timeout=timeout, check=False, **options)
    if status is not None:
        assert done.returncode == status, done.stderr.decode(errors="replace")
    return done


def summary(trace, status=0):
    return json.loads(run("kutrace", "summary", trace, "--json", status=status).stdout)


def threads_named(report, name):
    return [thread for thread in report["threads"] if thread["name"] == name]


def thread_named(report, name):
    (thread,) = threads_named(report, name)
    return thread


def findings(output):
    """The checks of `kutrace doctor --json`, by name."""
    return {check["name"]: check for check in json.loads(output)["checks"]}
