"""The device plugin's config file (api/config/v1). It ignores unknown keys at every level, so typos turn things off."""

import re
from dataclasses import dataclass

from webhook.core import grammar, yamltree
from webhook.core.findings import Damage, error, warning
from webhook.core.grammar import Dialect, Field, Reader
from webhook.core.text import quote, suggest
from webhook.core.yamltree import Mapping, Node, Scalar, Sequence
from webhook.sharing import methods
from webhook.sharing.methods import NO_EFFECT, Method

_NO_PLUGIN = "The device plugin exits on every node that selects this config, and offers no GPU there."
SYNTAX = error(
    "sharing-yaml-syntax",
    "A device plugin config is not valid YAML",
    _NO_PLUGIN,
    "look for a missing colon, quote, bracket or dash on this line or the one before",
)
INDENT = error(
    "sharing-yaml-indent",
    "A line of a device plugin config is indented wrongly",
    "Where the result is still valid YAML the plugin ignores the misplaced key, and nothing is shared: a warning.",
    "move the line as the finding says, or run `hwadmit check --fix`",
)
WRONG_TYPE = error(
    "sharing-wrong-type",
    "A value in a device plugin config has the wrong type",
    _NO_PLUGIN,
    "write the value as the finding says",
)
UNKNOWN_KEY = warning(
    "sharing-unknown-key",
    "A device plugin config has a key that the plugin ignores",
    "A misspelt or misplaced key silently turns its feature off. Letter case matters inside `timeSlicing` and `mps`.",
    "correct, move or remove the key",
)
MISSING_KEY = error(
    "sharing-missing-key",
    "A device plugin config lacks a required key",
    f"`timeSlicing` and `mps` need a list of `resources`, each with `name` and `replicas`. {_NO_PLUGIN}",
    "add the key",
)
VALUE = error(
    "sharing-value",
    "A device plugin setting has an unknown value",
    f"The version, and the strategies under `flags`, come from fixed lists. {_NO_PLUGIN}",
    "use one of the values that the finding lists",
)

# The webhook's matchConditions look for the same words.
HINTS = ("imeSlicing", "migStrateg", "ListStrate", " mps:")
HINT_PAIR = ("sharing", "resources")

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
_CHOICES = {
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


@dataclass(slots=True)
class PluginConfig:
    method: Method | None = None
    mig_strategy: Scalar | None = None


def recognises(text: str) -> bool:
    hinted = any(hint in text for hint in HINTS) or all(hint in text for hint in HINT_PAIR)
    if not hinted or (grammar.first_key(text) or "").lower() not in _OPENINGS:
        return False
    mention = _MENTION.search(text)
    return bool(mention and _VERSION_OR_RESOURCES.search(text) and not grammar.is_inside_block(text, mention.start()))


def _read(reader: Reader, root: Node | None) -> PluginConfig:
    config = PluginConfig()
    fields = _folded(reader, root, "the device plugin config", TOP_KEYS)
    if (version := fields.get("version")) and yamltree.scalar(version.value) not in (None, ""):
        _choice(reader, "version", version.value, ("v1",))
    for name in ("flags", "imex"):
        if name in fields:
            _section(reader, name, fields[name].value, config)
    if (resources := fields.get("resources")) and not yamltree.is_null(resources.value):
        if isinstance(resources.value, Mapping):
            reader.report(
                NO_EFFECT, resources.key.start, "the top-level `resources` is ignored", damage=Damage.MISPLACED
            )
        else:
            reader.misshapen(resources.value, "the top-level `resources`", "a mapping", _home("resources"))
    if "sharing" in fields:
        _sharing(reader, fields["sharing"].value, config)
    return config


def _home(name: str) -> str | None:
    home = next((home for key, home in _HOMES.items() if key.lower() == name.lower()), None)
    return home and f"it belongs under `{home}`"


def _folded(reader: Reader, node: Node | None, what: str, known: tuple[str, ...]) -> dict[str, Field]:
    """A mapping whose keys match in any letter case, by their proper spelling."""
    if node is None or yamltree.is_null(node):
        return {}
    proper = {name.lower(): name for name in known}
    fields = {proper.get(name, name): each for name, each in (reader.mapping(node, what, fold=True) or {}).items()}
    reader.known_keys(fields, what, known, hint=_home)
    return fields


def _section(reader: Reader, section: str, node: Node, config: PluginConfig) -> None:
    for name, (_, value) in _folded(reader, node, f"`{section}`", _SECTIONS[section]).items():
        if name not in _SECTIONS[section] or yamltree.is_null(value):
            continue
        if name in _SECTIONS:
            _section(reader, name, value, config)
        elif name in _BOOLEANS:
            methods.boolean(reader, name, value)
        elif name == "channelIDs":
            if not isinstance(value, Sequence) or any(yamltree.scalar(item) != 0 for item in value.items):
                reader.report(VALUE, value.start, "`channelIDs` can only be `[]` or `[0]`", "write `[0]`")
        elif name in _CHOICES:
            for item in value.items if isinstance(value, Sequence) and name == "deviceListStrategy" else [value]:
                _choice(reader, name, item, _CHOICES[name])
        elif not isinstance(value, Scalar):
            reader.misshapen(value, f"`{name}`", "a single value")
        if name == "migStrategy" and isinstance(value, Scalar):
            config.mig_strategy = value


def _choice(reader: Reader, name: str, node: Node, choices: tuple[str, ...]) -> None:
    if not isinstance(node, Scalar) or " " in node.text:
        reader.wrong_type(node, f"`{name}`", " or ".join(f"`{choice}`" for choice in choices))
    elif node.text not in choices:
        reader.report(VALUE, node.start, f"`{name}` cannot be {quote(node.text)}", suggest(node.text, choices))


def _sharing(reader: Reader, node: Node, config: PluginConfig) -> None:
    fields = _folded(reader, node, "`sharing`", _METHODS)
    if "mps" in fields and yamltree.is_null(fields["mps"].value):
        del fields["mps"]
    given = [methods.read(reader, name, fields[name]) for name in _METHODS if name in fields]
    if len(given) == 2:
        message = "`timeSlicing` is ignored, because `mps` is given too"
        reader.report(NO_EFFECT, given[0].start, message, "keep one of them, or give each its own key")
    config.method = given[-1] if given else None


DIALECT = Dialect(_read, SYNTAX, INDENT, WRONG_TYPE, UNKNOWN_KEY, MISSING_KEY)
