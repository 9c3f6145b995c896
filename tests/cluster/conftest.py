import pytest

from tests.support.doctor import Stage


@pytest.fixture
def stage(api):
    staged = Stage(api)
    yield staged
    staged.remove()
