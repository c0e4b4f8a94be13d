"""The choice of guest kernel, and one plain line of totals to close every run."""

import pytest

pytest_plugins = ["second_try"]
pytest.register_assert_rewrite(
    "debian_guest", "fakecuda", "foreign", "installing", "schedules", "tortures"
)


def pytest_addoption(parser):
    parser.addoption("--kernel", default="6.12", help="the guest kernel of tests/guest")
    parser.addoption("--second-try", action="store_true", help="see tests/second_try.py")


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):
        return
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        len(stats.get(outcome, [])) for outcome in ("passed", "failed", "error", "skipped")
    )
    print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
