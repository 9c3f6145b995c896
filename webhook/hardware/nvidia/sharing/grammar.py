"""Reads the device plugin's config file (api/config/v1).

It ignores unknown keys at every level, so typos turn things off.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from webhook.api import grammar
from webhook.api.configs import ConfigMap
from webhook.api.findings import Severity, error, warning
from webhook.api.formats import ConfigFormat, Signs
from webhook.api.grammar import ConfigField, Grammar, Reader
from webhook.hardware.nvidia.sharing import methods
from webhook.hardware.nvidia.sharing.methods import NO_EFFECT, Method
from webhook.text import near_miss, quote, suggest
from webhook.yamlkit import yamltree
from webhook.yamlkit.faults import Damage
from webhook.yamlkit.yamltree import YamlMapping, YamlNode, YamlScalar, YamlSequence

_NO_PLUGIN = "The device plugin exits on every node that selects this config, and offers no GPU there."
SYNTAX = error(
    id="sharing-yaml-syntax",
    summary="A device plugin config is not valid YAML",
    why=_NO_PLUGIN,
    fix="look for a missing colon, quote, bracket or dash on this line or the one before",
)
INDENT = error(
    id="sharing-yaml-indent",
    summary="A line of a device plugin config is indented wrongly",
    why="Where the result is still valid YAML the plugin ignores the misplaced key, and nothing is shared: a warning.",
    fix="move the line as the finding says, or run `hwadmit check --fix`",
)
WRONG_TYPE = error(
    id="sharing-wrong-type",
    summary="A value in a device plugin config has the wrong type",
    why=_NO_PLUGIN,
    fix="write the value as the finding says",
)
UNKNOWN_KEY = warning(
    id="sharing-unknown-key",
    summary="A device plugin config has a key that the plugin ignores",
    why="A misspelt or misplaced key silently turns its feature off. Letter case matters inside `timeSlicing` and "
    "`mps`.",
    fix="correct, move or remove the key",
)
MISSING_KEY = error(
    id="sharing-missing-key",
    summary="A device plugin config lacks a required key",
    why=f"`timeSlicing` and `mps` need a list of `resources`, each with `name` and `replicas`. {_NO_PLUGIN}",
    fix="add the key",
)
VALUE = error(
    id="sharing-value",
    summary="A device plugin setting has an unknown value",
    why=f"The version, and the strategies under `flags`, come from fixed lists. {_NO_PLUGIN} A value that a "
    "later plugin may know is a warning.",
    fix="use one of the values that the finding lists",
)

_SIGNS = Signs(
    words=("imeSlicing", " mps:"),
    rarer=(("migStrateg",), ("ListStrate",), ("sharing", "resources")),
    replaced=("replicas", "sharing"),
)

TOP_KEYS = ("version", "flags", "sharing", "resources", "imex")
_METHODS = ("timeSlicing", "mps")
_FLAGS = (
    *("migStrategy", "failOnInitError", "mpsRoot", "nvidiaDriverRoot", "nvidiaDevRoot", "gdsEnabled"),
    *("gdrcopyEnabled", "mofedEnabled", "useNodeFeatureAPI", "deviceDiscoveryStrategy", "plugin", "gfd"),
)
_PLUGIN_FLAGS = (
    *("passDeviceSpecs", "deviceListStrategy", "deviceIDStrategy", "cdiAnnotationPrefix", "nvidiaCTKPath"),
    *("containerDriverRoot", "sharedDevicesAllocationPolicy"),
)
_GFD_FLAGS = ("oneshot", "noTimestamp", "sleepInterval", "outputFile", "machineTypeFile")
_SECTIONS = {"flags": _FLAGS, "plugin": _PLUGIN_FLAGS, "gfd": _GFD_FLAGS, "imex": ("channelIDs", "required")}
_BOOLEANS = (
    *("failOnInitError", "gdsEnabled", "gdrcopyEnabled", "mofedEnabled", "useNodeFeatureAPI", "passDeviceSpecs"),
    *("oneshot", "noTimestamp", "required"),
)
CHOICES = {
    "migStrategy": ("none", "single", "mixed"),
    "deviceDiscoveryStrategy": ("auto", "nvml", "tegra"),
    "deviceListStrategy": ("envvar", "volume-mounts", "cdi-annotations", "cdi-cri"),
    "deviceIDStrategy": ("uuid", "index"),
    "sharedDevicesAllocationPolicy": ("distributed", "packed"),
}
_HOMES = {
    **dict.fromkeys(_FLAGS, "flags"),
    **dict.fromkeys(_PLUGIN_FLAGS, "flags.plugin"),
    **dict.fromkeys(_METHODS, "sharing"),
    **dict.fromkeys((*methods.OPTIONS, "resources"), "sharing.timeSlicing` or `sharing.mps"),
}
_OPENINGS = {name.lower() for name in ("version", "flags", "sharing", *_METHODS)}
_MENTION = re.compile(
    r"""(?im)^[^#\n]*?(?:\b(?:time.?slicing|mps|migStrategy|deviceListStrategy|deviceIDStrategy)["']?[ \t]*(?::|$)"""
    r"""|\bname["']?: *["']?nvidia\.com/)"""
)
_VERSION_OR_RESOURCES = re.compile(r"""\b(?:version["']?[ \t]*:[ \t]*["']?[vV]?\d["',]*\s|resources\b|flags["']?:)""")


# Go's time.ParseDuration.
_DURATION = re.compile(r"infinite|[-+]?(?:0|(?:(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:ns|[u\u00b5\u03bc]s|ms|s|m|h))++)")


class Flag(NamedTuple):
    start: int
    items: list[YamlScalar]  # several only for `deviceListStrategy`

    @property
    def text(self) -> str:
        return ",".join(map(yamltree.key_of, self.items))


@dataclass(slots=True)
class PluginConfig:
    method: Method | None = None
    flags: dict[str, Flag] = field(default_factory=dict)  # their values are validated later, as the plugin does


def _recognise(config_map: ConfigMap) -> dict[str, Grammar[PluginConfig]]:
    """Finds a ConfigMap's configs. Beside one sure config, every key that could be one is, even with only a version."""
    sure = {key for key, text in config_map.data.items() if _is_config(text)}
    if not sure:
        return {}
    return {key: GRAMMAR for key, text in config_map.data.items() if key in sure or _could_be_config(text)}


def _could_be_config(text: str) -> bool:
    """Returns whether a text could be a device plugin config.

    Another program's config that opens with `version` has keys of its own at the margin.
    """
    margin = {line.split(":")[0] for line in text.splitlines() if line[:1].isalpha()}
    return grammar.first_key(text) in TOP_KEYS and margin <= set(TOP_KEYS)


def _is_in_broken_manifest(text: str) -> bool:
    return "timeSlicing:" in text or "migStrategy:" in text or ("sharing:" in text and "mps:" in text)


def _is_config(text: str) -> bool:
    if not _SIGNS.are_in(text) or (grammar.first_key(text) or "").lower() not in _OPENINGS:
        return False
    mention = _MENTION.search(text)
    return bool(mention and _VERSION_OR_RESOURCES.search(text) and not grammar.is_inside_block(text, mention.start()))


def _read(reader: Reader, root: YamlNode | None) -> PluginConfig:
    config = PluginConfig()
    for name, (key, value) in _folded(reader, root, "the device plugin config", TOP_KEYS):
        if yamltree.is_null(value):
            continue
        if name == "version":
            _version(reader, value)
        elif name == "resources":
            _resources(reader, key, value)
        elif name == "sharing":
            _sharing(reader, value, config)
        else:
            _section(reader, name, value, config)
    return config


def _home(name: str) -> str | None:
    home = next((home for key, home in _HOMES.items() if key.lower() == name.lower()), None)
    return home and f"it belongs under `{home}`"


def _folded(reader: Reader, node: YamlNode | None, what: str, known: tuple[str, ...]) -> list[tuple[str, ConfigField]]:
    """Lists the known fields of a mapping whose keys match in any letter case, by their proper spelling.

    Each spelling is decoded, in the order of JSON's sorted keys, so all must parse and the last counts.
    """
    if node is None or yamltree.is_null(node):
        return []
    proper = {name.lower(): name for name in known}
    fields = {proper.get(name, name): value for name, value in (reader.mapping(node, what, fold=True) or {}).items()}
    reader.known_keys(fields, what, known, hint=_home)
    spellings = (
        {key.text: ConfigField(key, value) for key, value, _ in node.pairs()} if isinstance(node, YamlMapping) else {}
    )
    return [(proper[name.lower()], spellings[name]) for name in sorted(spellings) if name.lower() in proper]


def is_surely_no_choice(flag: str, value: str) -> bool:
    """Returns whether a value is surely none of a flag's choices.

    The plugin has had these two lists since 2020, and is still adding to the others.
    """
    return flag in ("migStrategy", "deviceIDStrategy") or near_miss(value, CHOICES[flag]) is not None


def _version(reader: Reader, node: YamlNode) -> None:
    if not isinstance(node, YamlScalar) or " " in node.text:
        reader.wrong_type(node, "`version`", "`v1`")
    elif node.text not in ("v1", ""):
        reader.report(VALUE, node.start, f"`version` cannot be {quote(node.text)}", suggest(node.text, ("v1",)))


def _resources(reader: Reader, key: YamlScalar, node: YamlNode) -> None:
    """Reads the top-level `resources`, which the plugin ignores, but only after it is parsed."""
    if not isinstance(node, YamlMapping):
        reader.misshapen(node, "the top-level `resources`", "a mapping", _home("resources"))
        return
    reader.report(NO_EFFECT, key.start, "the top-level `resources` is ignored", damage=Damage.MISPLACED)
    for name, items, _ in node.pairs():
        if name.text.lower() not in ("gpus", "mig") or yamltree.is_null(items):
            continue
        if not isinstance(items, YamlSequence):
            reader.misshapen(items, f"`resources.{name.text}`", "a list")
            continue
        for item in items.items:
            _renaming(reader, f"an item of `resources.{name.text}`", item)


def _renaming(reader: Reader, what: str, node: YamlNode) -> None:
    fields = reader.mapping(node, what)
    if fields is None:
        return
    for required in ("pattern", "name"):
        if required not in fields:
            reader.missing(node.start, f"{what} has no `{required}`", "remove `resources`, which is ignored anyway")
    if "pattern" in fields:
        _text(reader, "pattern", fields["pattern"].value)
    if "name" in fields:
        methods.resource_name(reader, fields["name"].value)


def _section(reader: Reader, section: str, node: YamlNode, config: PluginConfig) -> None:
    for name, (_, value) in _folded(reader, node, f"`{section}`", _SECTIONS[section]):
        if yamltree.is_null(value):
            continue
        if name in _SECTIONS:
            _section(reader, name, value, config)
            continue
        earlier = reader.errors
        items = value.items if isinstance(value, YamlSequence) and name == "deviceListStrategy" else [value]
        for item in items:
            _flag(reader, name, item)
        if reader.errors == earlier:
            config.flags[name] = Flag(value.start, [item for item in items if isinstance(item, YamlScalar)])


def _flag(reader: Reader, name: str, node: YamlNode) -> None:
    value = yamltree.scalar(node)
    if name in _BOOLEANS:
        methods.boolean(reader, name, node)
    elif name == "channelIDs":
        if not isinstance(node, YamlSequence) or any(yamltree.scalar(item) != 0 for item in node.items):
            reader.report(
                VALUE, node.start, "`channelIDs` can only be `[]` or `[0]`", "write `[0]`", severity=Severity.WARNING
            )
    elif name == "sleepInterval":
        if type(value) not in (int, float) and not (isinstance(value, str) and _DURATION.fullmatch(value)):
            help = "write it like `60s`, `5m` or `1h30m`"
            reader.wrong_type(node, f"`{name}`", "a duration or `infinite`", help)
    elif name in CHOICES:
        if not isinstance(value, str) or " " in value:
            reader.wrong_type(node, f"`{name}`", " or ".join(f"`{choice}`" for choice in CHOICES[name]))
    else:
        _text(reader, name, node)


def _text(reader: Reader, name: str, node: YamlNode) -> None:
    if not isinstance(yamltree.scalar(node), str | None):
        reader.wrong_type(node, f"`{name}`", "text", "write one value, in quotes")


def _sharing(reader: Reader, node: YamlNode, config: PluginConfig) -> None:
    given = {
        name: methods.read(reader, name, written)
        for name, written in _folded(reader, node, "`sharing`", _METHODS)
        if name != "mps" or not yamltree.is_null(written.value)
    }
    if len(given) == 2:
        message = "`timeSlicing` is ignored, because `mps` is given too"
        reader.report(NO_EFFECT, given["timeSlicing"].start, message, "keep one of them, or give each its own key")
    config.method = given.get("mps") or given.get("timeSlicing") or config.method


GRAMMAR = Grammar(_read, SYNTAX, INDENT, WRONG_TYPE, UNKNOWN_KEY, MISSING_KEY)
FORMAT = ConfigFormat(
    noun="device plugin config",
    grammar=GRAMMAR,
    rules=(VALUE, methods.REPLICAS, methods.RESOURCE_NAME, NO_EFFECT, methods.MPS_WITH_MIG),
    recognise=_recognise,
    signs=_SIGNS,
    is_in_broken_manifest=_is_in_broken_manifest,
    main_key="sharing",
    opening_keys=("version", "flags"),
)
