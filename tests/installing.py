"""Runs make as a user would, and knows the release."""

import os
import re
import subprocess

from tools import TOP

PROGRAMS = [line.split()[0] for line in (TOP / "packaging/programs").read_text().splitlines()]
RELEASE = re.search(r'KT_RELEASE "(.*)"', (TOP / "module/uapi/kutrace_version.h").read_text())[1]


def shell(script, *args, cwd=TOP, status=0, **variables):
    """Its output and errors together. The make that runs the tests is hidden from it."""
    hidden = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "BUILD")
    environment = {name: text for name, text in os.environ.items() if name not in hidden}
    done = subprocess.run(
        ["bash", "-ec", script, "bash", *map(str, args)],
        cwd=cwd,
        env=environment | {name: str(text) for name, text in variables.items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def make(*args, **options):
    return shell('make -s "$@"', *args, **options)
