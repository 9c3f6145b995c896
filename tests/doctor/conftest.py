import pytest

from tools.harness import install


@pytest.fixture(scope="module")
def installed(api, tmp_path_factory):
    api.define("nvidia.com", "ClusterPolicy", "clusterpolicies", "Cluster")
    with install.installed(api, tmp_path_factory.mktemp("hwadmit")) as running:
        yield running
