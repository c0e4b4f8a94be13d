"""A Debian 12 machine with systemd, and the commands that the docs give its user."""

import re
import subprocess
import time

from installing import shell
from machine import PRELUDE
from tools import TOP


def commands_of(page, heading):
    """The indented lines under a heading."""
    section = (TOP / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"^    (\S.*)", section, re.MULTILINE)


class Debian:
    """A copy of `disk`, which a boot changes. The guest has `share` as /mnt."""

    def __init__(self, disk, folder):
        self.disk, self.share = folder / "disk", folder / "share"
        shell('cp --sparse=always "$1" "$2"; mkdir -m 777 "$3"', disk, self.disk, self.share)

    def boot(self, *lines, qemu=()):
        """Runs the lines as a user with sudo, in their home. A reboot may be the last of them."""
        reboots = lines[-1] == "sudo reboot"
        job = [PRELUDE, "set -x", *lines[: len(lines) - reboots], "touch /mnt/done"]
        job += ["sudo reboot", "sleep infinity"] * reboots
        (self.share / "job").write_text("\n".join(job) + "\n")
        self.run(qemu)
        console = self.text("console")
        assert (self.share / "done").exists(), self.text("log") or console[-5000:]
        assert not re.search("WARNING:|BUG:|Kernel panic", console), console[-5000:]
        return self

    def run(self, qemu=(), typing=()):
        """`typing` is pairs of what to await on the console, and what to type then."""
        for name in ("done", "console", "log"):
            (self.share / name).unlink(missing_ok=True)
        command = [TOP / "tests/install/boot-disk", self.disk, self.share, *qemu]
        with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as machine:
            seen = 0
            for prompt, keys in typing:
                while (at := self.text("console").find(prompt, seen)) < 0:
                    assert machine.poll() is None, f"the console never showed {prompt}"
                    time.sleep(0.2)
                seen = at + len(prompt)
                machine.stdin.write(keys.encode())
            assert machine.wait() == 0, self.text("log")

    def text(self, name):
        path = self.share / name
        return path.read_text(errors="replace") if path.exists() else ""

    def outcome(self, name):
        """Status and all output of `try /mnt/NAME COMMAND...`."""
        return int(self.text(f"{name}.code")), self.text(f"{name}.out") + self.text(f"{name}.err")
