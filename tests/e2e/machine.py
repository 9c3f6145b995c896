"""Shows the kubelet a made-up machine: 16 CPUs, 2 NUMA nodes, 2 threads a core.

That proves admission and assignment only, since a container whose CPUs do not exist cannot start.
"""

import json
from contextlib import contextmanager

from tests.e2e.lab import sh

NODES, ONLINE = "/sys/devices/system/node", "/sys/devices/system/cpu/online"


@contextmanager
def made_up_machine(lab):
    """Gives a function that configures the kubelet. In the end the real machine and the usual settings are back."""
    nodes, config = lab.folder / "numa", lab.folder / "kubelet.json"
    for cpu in range(16):
        node = nodes / f"node{cpu // 8}"
        (topology := node / f"cpu{cpu}/topology").mkdir(parents=True, exist_ok=True)
        (topology / "core_id").write_text(f"{cpu % 8 // 2}\n")
        (topology / "physical_package_id").write_text(f"{cpu // 8}\n")
        (node / "hugepages").mkdir(exist_ok=True)
        (node / "meminfo").write_text(f"Node {cpu // 8} MemTotal: 8000000 kB\n")
        (node / "distance").write_text("10 20\n" if cpu < 8 else "20 10\n")
    (online := lab.folder / "online").write_text("0-15\n")
    usual = json.loads(config.read_text())

    def configure(**settings):
        """The usual settings with these, for the kubelet's next start."""
        config.write_text(json.dumps(usual))
        lab.configure_kubelet(**settings)

    sh(f"mount --bind {nodes} {NODES} && mount --bind {online} {ONLINE}")  # only this mount namespace sees them
    try:
        yield configure
    finally:
        configure()
        sh(f"umount {NODES} {ONLINE}")
        lab.restart_kubelet()
        lab.start_plugin()
