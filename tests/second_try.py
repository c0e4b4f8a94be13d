"""A pytest plugin that gives a failed test of a guest one more boot, with the machine to itself.

An emulated CPU stops whenever the host prefers another process, while the guest's clock runs on,
so a busy host can upset any test that plants a cause or a delay. What the kernel reports is never
the host's doing, and neither are many failures at once.
"""

import subprocess
import sys

import pytest

MOST_FAILURES = 8
KERNEL_PROBLEM = "the guest's kernel reported a problem"


def may_be_the_host(report):
    return report.nodeid.startswith("tests/guest/") and KERNEL_PROBLEM not in report.longreprtext


def failures(stats):
    return stats.get("failed", []) + stats.get("error", [])


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_sessionfinish(session):
    yield
    config = session.config
    if hasattr(config, "workerinput") or not config.getoption("--second-try"):
        return
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    failed = failures(terminal.stats)
    # The tests that share a boot fail together with it.
    causes = {report.nodeid if report.when == "call" else report.fspath for report in failed}
    if session.exitstatus != pytest.ExitCode.TESTS_FAILED or len(causes) > MOST_FAILURES:
        return
    if not all(map(may_be_the_host, failed)):
        return

    names = list(dict.fromkeys(report.nodeid for report in failed))
    command = [sys.executable, "-m", "pytest", "--kernel", config.getoption("--kernel"), *names]
    again = subprocess.run(command, cwd=config.rootpath, capture_output=True, text=True)
    if not again.stdout.endswith(f"\n{len(names)} passed, 0 failed, 0 skipped\n"):
        terminal.write_line(f"A second try failed too:\n{again.stdout}")
        return
    for name in names:
        terminal.write_line(f"UNSTEADY {name}: failed as shown above, and passed when run alone")
    terminal.stats.setdefault("passed", []).extend(names)
    terminal.stats["failed"] = terminal.stats["error"] = []
    session.exitstatus = pytest.ExitCode.OK
