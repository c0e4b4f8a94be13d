import subprocess

import pytest

from machine import Guest
from tools import BUILD, TOP


@pytest.fixture
def guest(request, tmp_path):
    return Guest(request.config.getoption("--kernel"), tmp_path)


@pytest.fixture(scope="session")
def module_guest(request, tmp_path_factory):
    """Makes a guest with a folder of its own, for a boot that several tests share."""
    return lambda name: Guest(request.config.getoption("--kernel"), tmp_path_factory.mktemp(name))


@pytest.fixture(scope="session")
def standins(request):
    """The folder of the stand-in drivers, built for the guest's kernel."""
    kernel = request.config.getoption("--kernel")
    tree = subprocess.check_output([TOP / "tests/vm/build-kernel", kernel], text=True).strip()
    folder = BUILD / "guest" / f"{kernel}-standins"
    subprocess.run([TOP / "tests/drivers/build-standins", tree, folder, "-s"], check=True)
    return folder
