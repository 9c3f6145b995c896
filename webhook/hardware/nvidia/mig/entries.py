"""Reads one entry of a named MIG config."""

import re
from dataclasses import dataclass, field

from webhook.api import grammar
from webhook.api.findings import Severity, error, warning
from webhook.api.grammar import ConfigField, Reader
from webhook.hardware.nvidia.mig import profiles
from webhook.hardware.nvidia.mig.geometry import Layout
from webhook.hardware.nvidia.mig.gpus import NVIDIA_VENDOR
from webhook.hardware.nvidia.mig.profiles import Profile
from webhook.text import quote
from webhook.yamlkit import scalars, yamltree
from webhook.yamlkit.faults import Damage
from webhook.yamlkit.yamltree import YamlMapping, YamlNode, YamlScalar, YamlSequence

WHOLE_FILE = "mig-parted then rejects the whole file, so every config in it stops working, even `all-disabled`."
PROFILE_NAME = error(
    id="mig-profile-name",
    summary="A MIG profile name is malformed or impossible",
    why="A profile is `<n>g.<n>gb`, with an optional `<n>c.` before it and one of `+me`, `+me.all`, `+gfx` or `-me` "
    "after it. Resource and config names write `+` as `.`; profiles do not.",
    fix="write it like `1g.5gb` or `1g.5gb+me`",
)
DISABLED_LAYOUT = error(
    id="mig-disabled-with-devices",
    summary="An entry disables MIG but lists MIG devices",
    why=WHOLE_FILE,
    fix="set `mig-enabled: true`, or remove `mig-devices`",
)
NO_MATCH = warning(
    id="mig-matches-nothing",
    summary="An entry's `devices` or `device-filter` does not select what it seems to",
    why="A filter that is no PCI id, an empty list and a negative index match no GPU, and the node still reports "
    "success. A null index is read as GPU 0.",
    fix='write a filter as "0x20B010DE" (device, then vendor), and `devices` as `all` or a list of indices',
)
NEVER_SETTLES = warning(
    id="mig-never-settles",
    summary="A layout never equals the GPU's live state",
    why="With a zero count or a name such as `1c.1g.5gb`, mig-parted destroys and rebuilds the instances on every run.",
    fix="remove the zero count, or use the canonical name",
)
RULES = (PROFILE_NAME, DISABLED_LAYOUT, NO_MATCH, NEVER_SETTLES)

_ENTRY_KEYS = ("devices", "mig-enabled", "mig-devices", "device-filter")
_RANGE = re.compile(r"([0-9]{1,2}) ?- ?([0-9]{1,2})")


@dataclass(slots=True)
class Entry:
    start: int
    devices: frozenset[int] | None = None  # None: all
    filters: frozenset[int] | None = None  # None: any GPU; empty: none
    subsystems: frozenset[tuple[int, int]] = frozenset()  # where a filter narrows an id
    enabled: bool = False
    layout: Layout = ()
    starts: dict[Profile, int] = field(default_factory=dict)


def read(reader: Reader, what: str, node: YamlNode) -> Entry | None:
    """Reads an entry, or returns None if it is too broken to judge further."""
    earlier = reader.errors
    fields = reader.mapping(node, what, repeats="if a new entry begins here, start it with `- `")
    if fields is None:
        return None
    enabled = fields.get("mig-enabled")
    entry = Entry(node.start, enabled=enabled is not None and yamltree.scalar(enabled.value) is True)
    needs_layout = entry.enabled and any(name not in _ENTRY_KEYS and "dev" in name.lower() for name in fields)
    reader.known_keys(fields, what, _ENTRY_KEYS, _ENTRY_KEYS[: 2 + needs_layout], node.start, _entry_hint)
    if "devices" in fields:
        entry.devices = _devices(reader, what, fields["devices"].value)
    if "device-filter" in fields:
        _filter(reader, what, fields["device-filter"].value, entry)
    if enabled:
        _mode(reader, what, enabled, fields.get("mig-devices"), entry, needs_layout)
    elif "mig-devices" in fields and isinstance(counts := fields["mig-devices"].value, YamlMapping):
        _layout(reader, what, reader.mapping(counts, what) or {}, entry)  # `mig-enabled` may have slipped into it
    return entry if reader.errors == earlier else None


def _entry_hint(name: str) -> str | None:
    return "a profile belongs under `mig-devices`" if profiles.parse(name) else None


def _mode(
    reader: Reader, what: str, enabled: ConfigField, layout: ConfigField | None, entry: Entry, misspelt: bool
) -> None:
    value = enabled.value
    if yamltree.is_null(value):
        message = f"`mig-enabled` is empty in {what}, which is read as false"
        reader.report(
            reader.grammar.wrong_type, enabled.key.start, message, "write `true` or `false`", severity=Severity.WARNING
        )
    elif not isinstance(value, YamlScalar) or not isinstance(value.value, bool):
        reader.wrong_type(value, f"`mig-enabled` in {what}", "a boolean", "write `true` or `false`, without quotes")
        return
    if layout is None or yamltree.is_null(layout.value):
        if entry.enabled and not misspelt:
            message = f"{what} enables MIG but has no `mig-devices`"
            reader.missing((layout or enabled).key.start, message, "list the profiles, or write `mig-devices: {}`")
        return
    counts = reader.mapping(layout.value, f"`mig-devices` in {what}")
    if counts and not entry.enabled:
        reader.report(DISABLED_LAYOUT, enabled.key.start, f"{what} disables MIG but lists `mig-devices`")
    elif counts:
        _layout(reader, what, counts, entry)


def _devices(reader: Reader, what: str, node: YamlNode) -> frozenset[int] | None:
    if isinstance(node, YamlScalar) and node.value == "all":
        return None
    if not isinstance(node, YamlSequence):
        reader.wrong_type(node, f"`devices` in {what}", "`all` or a list of indices", _devices_help(node))
        return None
    if not node.items:
        reader.report(NO_MATCH, node.start, f"`devices` is empty in {what}, so the entry matches no GPU")
    indices: set[int] = set()
    for item in node.items:
        index = yamltree.scalar(item)
        if index is None:
            reader.report(NO_MATCH, item.start, f"an empty item of `devices` in {what} is read as GPU 0")
            index = 0
        elif type(index) is not int:
            reader.wrong_type(item, f"an item of `devices` in {what}", "an integer", _devices_help(item))
            continue
        elif index < 0:
            reader.report(NO_MATCH, item.start, f"the index {index} in {what} matches no GPU")
            continue
        elif index in indices:
            reader.report(NO_MATCH, item.start, f"GPU {index} is listed twice in {what}", "was another index meant?")
        indices.add(index)
    return frozenset(indices)


def _devices_help(node: YamlNode) -> str:
    text = node.text.strip() if isinstance(node, YamlScalar) else ""
    if span := _RANGE.fullmatch(text):
        return f"there are no ranges; write `devices: {list(range(int(span[1]), int(span[2]) + 1))}`"
    if re.fullmatch(r"[0-9, ]{1,40}", text):
        return f"write indices in brackets and without quotes, as in `devices: [{text}]`"
    return "write `devices: all`, or a list such as `devices: [0, 1]`"


def _filter(reader: Reader, what: str, node: YamlNode, entry: Entry) -> None:
    items = node.items if isinstance(node, YamlSequence) else [node]
    if not items or (isinstance(node, YamlScalar) and node.value in (None, "")):
        return
    whole, narrowed = set(), set()
    for item in items:
        if not isinstance(item, YamlScalar) or not isinstance(item.value, str | None):
            help = f'quote it: `"{item.text[:40]}"`' if isinstance(item, YamlScalar) else None
            reader.wrong_type(item, f"`device-filter` in {what}", "quoted text", help)
            continue
        parts = [scalars.go_integer(part) for part in item.text.split(":")]
        ids = [part for part in parts if part is not None and 0 <= part < 2**32]
        if len(ids) != len(parts) or len(ids) > 2 or ids[0] & 0xFFFF != NVIDIA_VENDOR:
            message = f"the filter {quote(item.text)} in {what} is no NVIDIA PCI id, so it matches no GPU"
            reader.report(NO_MATCH, item.start, message, _filter_help(item.text))
        elif len(ids) == 2:
            narrowed.add((ids[0], ids[1]))
        else:
            whole.add(ids[0])
    entry.filters = frozenset(whole | {device for device, _ in narrowed})
    entry.subsystems = frozenset(pair for pair in narrowed if pair[0] not in whole)


def _filter_help(text: str) -> str | None:
    digits = text.upper().replace("0X", "").replace(":", "").strip()
    device = digits.removesuffix("10DE") if digits.endswith("10DE") else digits.removeprefix("10DE")
    return f'did you mean `"0x{device}10DE"`?' if re.fullmatch("[0-9A-F]{4}", device) else None


def _layout(reader: Reader, what: str, counts: dict[str, ConfigField], entry: Entry) -> None:
    layout: dict[Profile, int] = {}
    for name, (key, node) in counts.items():
        profile = _profile(reader, what, name, key, node)
        if profile is None:
            continue
        count = 0 if yamltree.is_null(node) else yamltree.scalar(node)
        if type(count) is not int or count < 0:
            help = "write a whole number, without quotes"
            reader.wrong_type(node, f"the count of {quote(name)} in {what}", "a whole number from 0", help)
            continue
        layout[profile] = layout.get(profile, 0) + count
        entry.starts[profile] = key.start
    entry.layout = tuple(layout.items())
    unused = [profile for profile, count in entry.layout if not count]
    if unused and len(unused) == len(counts):
        help = "give a count, or write `mig-devices: {}`"
        reader.report(reader.grammar.wrong_type, entry.starts[unused[0]], f"every count in {what} is 0", help)
        return
    for profile in unused:
        message = f"the count of {quote(profile.name)} in {what} is 0, so the GPU is rebuilt on every run"
        reader.report(NEVER_SETTLES, entry.starts[profile], message, "remove the line")


def _profile(reader: Reader, what: str, name: str, key: YamlScalar, value: YamlNode) -> Profile | None:
    profile = profiles.parse(name)
    if profile is None and (name in _ENTRY_KEYS or not isinstance(value, YamlScalar) or value.value is None):
        message = f"{quote(name)} is under `mig-devices` in {what}, but is no profile"
        reader.report(PROFILE_NAME, key.start, message, damage=Damage.MISPLACED)
    elif profile is None:
        meant = profiles.respell(name)
        help = f"did you mean {quote(meant.name)}?" if meant else grammar.syntax_help(name)
        reader.report(PROFILE_NAME, key.start, f"{quote(name)} in {what} is not a profile name", help)
    elif not profile.is_possible:
        message = f"no GPU instance can be divided as {quote(name)} in {what} asks"
        reader.report(PROFILE_NAME, key.start, message, "`c` must equal `g`, or be at most half of `g` + 1")
        return None
    elif profile.name != name:
        message = f"{quote(name)} in {what} is not the canonical name, so the GPU is rebuilt on every run"
        reader.report(NEVER_SETTLES, key.start, message, f"write {quote(profile.name)}")
    return profile
