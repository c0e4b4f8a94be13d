import pytest

from fakecuda import Cuda


@pytest.fixture
def cuda(tmp_path):
    runner = Cuda(tmp_path)
    yield runner
    for trial in runner.trials:
        trial.kill()
