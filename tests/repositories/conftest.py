import pytest

from tests.support.repository import Repository


@pytest.fixture
def repository(tmp_path):
    """With no renderer on the PATH until a test installs one."""
    return Repository(tmp_path)
