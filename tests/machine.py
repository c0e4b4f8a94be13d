"""Runs shell scripts in a guest."""

import json
import subprocess

from tools import TOP, run, summary

PRELUDE = """set -eu
try() { name=$1; shift; code=0; "$@" >$name.out 2>$name.err || code=$?; echo $code >$name.code; }
as_nobody() { setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }
wait_until_in() { until grep -q "^$2 " /proc/$1/syscall; do sleep 0.05; done; }
"""


class Guest:
    """Each call boots a guest, whose working directory is `folder`."""

    def __init__(self, kernel, folder, track_leaks=False):
        self.kernel, self.folder = kernel, folder
        # A stack trace for each allocation nearly doubles the debug kernel's time.
        self.cmdline = "" if track_leaks else "kmemleak=off stack_depot_disable=on"

    def boot(self, *command, options=()):
        runner = [TOP / "tests/vm/run", "--kernel", self.kernel, "--share", self.folder]
        # Some scripts take thirty times as long under the debug kernel's checks.
        runner += ["--timeout", "3600" if "debug" in self.kernel else "900"]
        runner += ["--append", self.cmdline, *map(str, options), "--", *command]
        return subprocess.run(runner, capture_output=True, check=False)

    def __call__(self, script, *options):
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
