"""Runs shell scripts in a guest."""

import json
import os
import re
import shlex
import shutil
import subprocess
from functools import cache

from tools import BUILD, TOP, run, summary

PRELUDE = """set -eu
try() { name=$1; shift; code=0; "$@" >$name.out 2>$name.err || code=$?; echo $code >$name.code; }
as_nobody() { setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }
wait_until_in() { until grep -q "^$2 " /proc/$1/syscall; do sleep 0.05; done; }
"""


@cache
def files_of(word):
    """The program of that name, if there is one, and its libraries."""
    path = f"{BUILD}/bin:{BUILD}/tests:{BUILD}/tests/fake-cuda:/usr/sbin:/usr/bin"
    if not (program := shutil.which(word, path=path)):
        return []
    libraries = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    return [program, *re.findall(r"(/.*) \(0x", libraries)]


def warm_up(script):
    """Under --icount, the clock leaps to the next timer whenever all threads wait for the host.

    So that no program stops for a page of its own code, this reads in all that the script names.
    """
    files = {file for word in re.findall(r"[\w-]+", script) for file in files_of(word)}
    return f"cat {shlex.join(sorted(files))} </dev/null >/dev/null 2>&1 || true\n"


class Guest:
    """Each call boots a guest, whose working directory is `folder`."""

    def __init__(self, kernel, folder, track_leaks=False):
        self.kernel, self.folder = kernel, folder
        # A stack trace for each allocation nearly doubles the debug kernel's time.
        self.cmdline = "" if track_leaks else "kmemleak=off stack_depot_disable=on"

    @property
    def is_stock(self):
        """Whether the module records from tracepoints."""
        return self.kernel.startswith("stock") or os.environ.get("KUTRACE_TRACEPOINTS") == "y"

    @property
    def is_arm64(self):
        return self.kernel.endswith("arm64")

    def boot(self, *command, options=()):
        runner = [TOP / "tests/vm/run", "--kernel", self.kernel, "--share", self.folder]
        # Some scripts take thirty times as long under the debug kernel's checks.
        runner += ["--timeout", "600" if self.kernel == "6.12" else "3600"]
        runner += ["--append", self.cmdline, *map(str, options), "--", *command]
        return subprocess.run(runner, capture_output=True, check=False)

    def __call__(self, script, *options):
        if "--icount" in options and not self.is_arm64:
            script = warm_up(script) + script
        done = self.boot("sh", "-c", PRELUDE + script, options=options)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout.decode()

    def text(self, name):
        return (self.folder / name).read_text(errors="replace")

    def outcome(self, name):
        """Status and standard error of `try NAME COMMAND...`."""
        return int(self.text(f"{name}.code")), self.text(f"{name}.err")

    def summary(self, name="t.trace"):
        """The summary of a trace that must pass `kutrace check`."""
        check = run("kutrace", "check", "--json", self.folder / name, status=None)
        assert check.returncode == 0 and json.loads(check.stdout)["passed"], check.stdout
        return summary(self.folder / name)
