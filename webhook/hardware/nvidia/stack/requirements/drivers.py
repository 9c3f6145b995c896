"""Requires that the driver has an image for the node's system, and can run its cards."""

from functools import partial

from webhook.hardware.nvidia.stack import rules
from webhook.hardware.nvidia.stack.requirements import sources
from webhook.hardware.nvidia.stack.requirements.row import (
    DRIVER,
    OFF,
    Requirement,
    before,
    like,
    otherwise,
    since,
    unlike,
)

_BEFORE_TURING, _BLACKWELL = {"node.card": before("7.5")}, {"node.card": since("10")}

_image = partial(Requirement, rule=rules.DRIVER_IMAGE, of=DRIVER, setting="enabled", must=OFF)
_card = partial(Requirement, rule=rules.DRIVER_CARD, of=DRIVER, shows="node.card_name")
_open_modules = partial(
    _card,
    says="the open kernel modules need a card of Turing or later",
    source=sources.KERNEL_MODULES,
)

ROWS = [
    _image(
        where={
            "node.os": like("talos|bottlerocket|cos|amzn|debian|buildroot|azurelinux|nixos|arch|alpine"),
            "repository": like("nvcr.io/nvidia/?"),
        },
        unless={"version": like("sha256:.*")},  # the operator adds no system's name to a digest
        says="the driver's pod never starts, as NVIDIA publishes no driver image for the system",
        fix="set `driver.enabled: false`, and use the driver of the system's own vendor",
        source=sources.DRIVER_IMAGES,
        shows="node.os",
    ),
    _image(
        where={"node.systems": like(".*,.*")},
        says="a ClusterPolicy gives all GPU nodes the driver image of one system, and they run several",
        fix="use NVIDIADriver objects, with `driver.nvidiaDriverCRD.enabled: true`",
        source=sources.CONTROLLER,
        shows="node.systems",
    ),
    _card(
        where={"node.card": before("5")},
        setting="version",
        must=otherwise(since("471")),
        says="no driver after branch 470 runs a card of Kepler",
        fix="pin `driver.version` to a release of branch 470",
        source=sources.ARCHITECTURES,
    ),
    _card(
        where=_BEFORE_TURING,
        setting="version",
        must=otherwise(since("581")),
        says="no driver after branch 580 runs a card of Maxwell, Pascal or Volta",
        fix="pin `driver.version` to a release of branch 580, or give those nodes an NVIDIADriver of their own",
        source=sources.ARCHITECTURES,
    ),
    _card(
        where=_BLACKWELL,
        setting="version",
        must=otherwise(before("570")),
        says="no driver before branch 570 runs a card of Blackwell",
        fix="set a later `driver.version`",
        source=sources.SUPPORT,
    ),
    _open_modules(
        where=_BEFORE_TURING, setting="kernelModuleType", must=unlike("open"), fix="set `kernelModuleType: auto`"
    ),
    _open_modules(
        where={**_BEFORE_TURING, "operator.release": before("25.3")},
        setting="useOpenKernelModules",
        must=unlike("true"),
        fix="set `useOpenKernelModules: false`",
    ),
    _card(
        where=_BLACKWELL,
        setting="kernelModuleType",
        must=unlike("proprietary"),
        says="only the open kernel modules run a card of Blackwell",
        fix="set `kernelModuleType: auto`",
        source=sources.SUPPORT,
    ),
]
