import pytest

from machine import Guest


@pytest.fixture
def guest(request, tmp_path):
    return Guest(request.config.getoption("--kernel"), tmp_path)
