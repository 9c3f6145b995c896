from contextlib import closing

import pytest

from tests.support.fleet import Fleet, control_plane


@pytest.fixture(scope="module")
def controlled(api):
    with control_plane(api):
        yield api


@pytest.fixture
def fleet(controlled, tmp_path):
    with closing(Fleet(controlled, tmp_path)) as made:
        made.settle()
        yield made
