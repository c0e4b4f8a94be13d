import pytest

from machine import Guest


@pytest.fixture
def guest(request, tmp_path):
    return Guest(request.config.getoption("--kernel"), tmp_path)


@pytest.fixture(scope="session")
def module_guest(request, tmp_path_factory):
    """Makes a guest with a folder of its own, for a boot that several tests share."""
    return lambda name: Guest(request.config.getoption("--kernel"), tmp_path_factory.mktemp(name))
