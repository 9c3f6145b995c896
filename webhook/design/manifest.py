"""Writes MIG configs as a ConfigMap."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from textwrap import indent

from webhook.api.configs import ConfigMap
from webhook.hardware.nvidia.mig.entries import Entry
from webhook.hardware.nvidia.mig.grammar import GRAMMAR, KEY
from webhook.hardware.nvidia.node_states import Card
from webhook.text import printable

CONFIG_MAP = "custom-mig-config"  # its name, unless the cluster has one of its own
_ALWAYS = {"all-disabled": [Entry(0)]}  # the operator labels new nodes with it
_OPENING = re.compile(r"^mig-configs:.*\n(?=(?: *(?:#.*)?\r?\n)*(?P<margin> +))", re.MULTILINE)
_PLAIN_NAME = re.compile(r"[a-z][a-z0-9]*-[a-z0-9.-]*")  # with a dash, YAML takes it for no boolean or number


def named_config(cards: Sequence[Card]) -> tuple[str, list[Entry]]:
    """Builds the named config for a node's cards.

    The name follows from the content, since only a new label value makes mig-manager apply a config.
    """
    indices = defaultdict(list)
    for index, card in enumerate(cards):
        indices[card].append(index)
    entries = [
        Entry(0, frozenset(devices) if len(indices) > 1 else None, enabled=card.mig, layout=card.layout)
        for card, devices in indices.items()
    ]
    digest = hashlib.sha256("\n".join(line for entry in entries for line in _entry(entry)).encode())
    return f"design-{digest.hexdigest()[:8]}", entries


def config_map(name: str, namespace: str, configs: Mapping[str, list[Entry]], comments: Iterable[str]) -> str:
    lines = ["apiVersion: v1", "kind: ConfigMap", "metadata:", f"  name: {_text(name)}"]
    lines += [f"  namespace: {_text(namespace)}"] if namespace else []
    return commented(comments) + "\n".join([*lines, "data:", f"  {KEY}: |", indent(config_text(configs), "    ")])


def commented(comments: Iterable[str]) -> str:
    return "".join(f"# {printable(comment)}\n" for comment in comments)


def config_text(configs: Mapping[str, list[Entry]]) -> str:
    return "version: v1\nmig-configs:\n" + indent(_configs(_ALWAYS | dict(configs)), "  ")


def extended(text: str, configs: Mapping[str, list[Entry]]) -> str | None:
    """Adds the configs that a text lacks, and changes nothing else. None if it would not then have just these."""
    had = _read(text)
    wanted = _ALWAYS | had | dict(configs)
    if opening := _OPENING.search(text):
        added = _configs({name: entries for name, entries in wanted.items() if name not in had})
        text = text[: opening.end()] + indent(added, opening["margin"]) + text[opening.end() :]
    has = _read(text)
    is_right = has.keys() == wanted.keys() and _configs({name: has[name] for name in wanted}) == _configs(wanted)
    return text if is_right else None


def _read(text: str) -> dict[str, list[Entry]]:
    config = ConfigMap.bare(text).read("", GRAMMAR)
    return {} if config.refused else {name: named.entries for name, named in (config.model or {}).items()}


def _configs(configs: Mapping[str, list[Entry]]) -> str:
    lines = []
    for config, entries in configs.items():
        lines += [f"{_text(config)}:", *(f"  {line}" for entry in entries for line in _entry(entry))]
    return "".join(f"{line}\n" for line in lines)


def _text(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else json.dumps(name)


def _entry(entry: Entry) -> Iterator[str]:
    yield f"- devices: {'all' if entry.devices is None else sorted(entry.devices)}"
    if entry.filters is not None:
        ids = [f"0x{device_id:08X}" for device_id in sorted(entry.filters - {device for device, _ in entry.subsystems})]
        ids += [f"0x{device:08X}:0x{subsystem:08X}" for device, subsystem in sorted(entry.subsystems)]
        yield f"  device-filter: {json.dumps(ids or ['0x00000000'])}"  # an empty list would match every GPU
    yield f"  mig-enabled: {json.dumps(entry.enabled)}"
    if entry.enabled:
        yield "  mig-devices:" + ("" if entry.layout else " {}")
        yield from (f'    "{profile.name}": {amount}' for profile, amount in entry.layout)
