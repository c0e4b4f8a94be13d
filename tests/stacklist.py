"""A trace's samples and waits with their stacks, as postproc/stacks/ gives them to reports."""

import json
import subprocess
from dataclasses import dataclass

from tools import BUILD


@dataclass
class Use:
    kind: str  # sample, blocked or runnable
    thread: str
    tid: int
    time: int
    id: int
    user: list[str]  # outermost first
    kernel: list[str]
    files: list[str]


class Listing:
    def __init__(self, path, status=0):
        command = [BUILD / "tests/list_stacks", path]
        result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
        assert result.returncode == status, result.stderr
        listed = json.loads(result.stdout)
        self.notes, self.sample_ns = " ".join(listed["notes"]), listed["sample_ns"]
        self.recorded, self.errors = bool(listed["recorded"]), result.stderr
        stacks = [
            (
                [name for name, _, kernel in frames if not kernel],
                [name for name, _, kernel in frames if kernel],
                [file for _, file, _ in frames],
            )
            for frames in listed["stacks"]
        ]
        self.uses = [Use(*use, *stacks[use[-1]]) for use in listed["uses"]]

    def of(self, thread, kind):
        return [use for use in self.uses if (use.thread, use.kind) == (thread, kind)]

    def naps(self, thread):
        """The different user stacks with which it slept, each as one line."""
        uses = self.of(thread, "blocked")
        return {";".join(use.user) for use in uses if "hrtimer_nanosleep" in use.kernel}
