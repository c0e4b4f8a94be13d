"""Runs `kutrace view`."""

import signal
import subprocess
from urllib.parse import urlsplit

from tools import BUILD


class View:
    """It serves from when this is made until stop(), or the end of a `with`."""

    def __init__(self, trace, *options, **popen):
        command = [BUILD / "bin/kutrace", "view", trace, *map(str, options)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen(command, **pipes, **popen)
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.communicate()[1]
        self.address = urlsplit(self.url)

    def as_uri(self):
        """So that it can stand in for a page's path."""
        return self.url

    def stop(self, how=signal.SIGTERM):
        """Returns its status and its messages."""
        self.process.send_signal(how)
        messages = self.process.communicate(timeout=120)[1]
        return self.process.returncode, messages

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.stop(signal.SIGKILL)
