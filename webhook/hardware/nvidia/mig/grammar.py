"""Reads mig-parted's grammar (api/spec/v1). One bad entry makes it reject the whole file."""

import re
from dataclasses import dataclass

from webhook.api import grammar
from webhook.api.configs import ConfigMap
from webhook.api.findings import error, warning
from webhook.api.formats import ConfigFormat, Signs
from webhook.api.grammar import ConfigField, Grammar, Reader
from webhook.hardware.nvidia.mig import entries
from webhook.hardware.nvidia.mig.entries import WHOLE_FILE, Entry
from webhook.kube.metadata import is_label_value
from webhook.text import quote
from webhook.yamlkit.yamltree import YamlNode, YamlScalar, YamlSequence

SYNTAX = error(
    id="mig-yaml-syntax",
    summary="A MIG config is not valid YAML",
    why=f"Kubernetes stores the text without reading it. {WHOLE_FILE}",
    fix="look for a missing colon, quote, bracket or dash on this line or the one before",
)
INDENT = error(
    id="mig-yaml-indent",
    summary="A line of a MIG config is indented wrongly",
    why="The line breaks the YAML, lands in the wrong structure or falls out of the block scalar. hwadmit names the "
    "line whose move makes the config valid. It is a warning where mig-parted would only ignore something.",
    fix="move the line as the finding says, or run `hwadmit check --fix`",
)
WRONG_TYPE = error(
    id="mig-wrong-type",
    summary="A value in a MIG config has the wrong type",
    why=WHOLE_FILE,
    fix="write the value as the finding says",
)
UNKNOWN_KEY = error(
    id="mig-unknown-key",
    summary="A MIG config has a key that mig-parted does not know",
    why=f"Keys are case-sensitive, and not even a key that only holds anchors is allowed. {WHOLE_FILE}",
    fix="correct or remove the key",
)
MISSING_KEY = error(
    id="mig-missing-key",
    summary="A MIG config lacks a required key",
    why="The file needs `version` and `mig-configs`. An entry needs `devices` and `mig-enabled`, and with MIG enabled "
    "also `mig-devices`, even if only `{}`.",
    fix="add the key",
)
VERSION = error(
    id="mig-version",
    summary="A MIG config's version is not `v1`",
    why=WHOLE_FILE,
    fix="write `version: v1`",
)
CONFIG_NAME = warning(
    id="mig-config-name",
    summary="No node can select a MIG config by the name that was written",
    why="A node selects a config with a label, so the name must be a legal label value. YAML also turns unquoted "
    "names such as `on`, `010` and `1.10` into `true`, `8` and `1.1`.",
    fix="use at most 63 letters, digits and `-_.`, with a letter or digit at each end",
)

KEY = "config.yaml"
_SIGNS = Signs(words=("mig-config",), rarer=(("mig-enable",),), key=KEY)
_TOP_KEYS = ("version", "mig-configs")
_MENTION = re.compile(r"""(?m)^[^#\n]*?\bmig-(?:configs?|enabled?)["']?[ \t]*(?::|$)""")
_AT_MARGIN = re.compile(r"""(?m)^["']?mig-configs["']?[ \t]*:""")


@dataclass(slots=True)
class NamedConfig:
    start: int
    entries: list[Entry]


Configs = dict[str, NamedConfig]


def _recognise(config_map: ConfigMap) -> dict[str, Grammar[Configs]]:
    return {key: GRAMMAR for key, text in config_map.data.items() if _is_config(text, key)}


def _is_config(text: str, key: str) -> bool:
    """Returns whether a text is a MIG config.

    `key` is empty for a bare file. Other programs use `config.yaml` too, so the text decides.
    """
    if not _SIGNS.are_in(text) or not (mention := _MENTION.search(text)):
        return False
    opening = grammar.first_key(text) or ""
    opens_right = opening.lower() == "version" or opening.startswith("mig-config")
    at_margin = key in (KEY, "") and bool(_AT_MARGIN.search(text))
    return (opens_right or at_margin) and not grammar.is_inside_block(text, mention.start())


def _read(reader: Reader, root: YamlNode | None) -> Configs:
    if root is None:
        reader.missing(0, "the MIG config is empty, so no node can select anything", "add `version` and `mig-configs`")
        return {}
    fields = reader.mapping(root, "the MIG config")
    if fields is None:
        return {}
    reader.known_keys(fields, "the MIG config", _TOP_KEYS, _TOP_KEYS, root.start, lambda name: _top_hint(fields[name]))
    if version := fields.get("version"):
        if not isinstance(version.value, YamlScalar):
            reader.misshapen(version.value, "`version`", "`v1`")
        elif version.value.value != "v1":
            reader.report(VERSION, version.value.start, f"the version is {quote(version.value.text)}, not `v1`")
    if "mig-configs" not in fields:
        return {}
    named = reader.mapping(fields["mig-configs"].value, "`mig-configs`")
    if named == {}:
        reader.missing(fields["mig-configs"].key.start, "`mig-configs` holds no config", "add at least one")
    return {name: _named_config(reader, name, value) for name, value in (named or {}).items()}


def _top_hint(unknown: ConfigField) -> str | None:
    return "a named config belongs under `mig-configs`" if isinstance(unknown.value, YamlSequence) else None


def _named_config(reader: Reader, name: str, written: ConfigField) -> NamedConfig:
    key, node = written
    what = f"config {quote(key.text)}"
    if name != key.text:
        help = f'quote it: `"{key.text[:63]}":`'
        reader.report(CONFIG_NAME, key.start, f"YAML reads the name of {what} as {quote(name)}", help)
    elif not is_label_value(name):
        reader.report(CONFIG_NAME, key.start, f"no node can select {what}, as its name is no legal label value")
    if not isinstance(node, YamlSequence):
        reader.misshapen(node, what, "a list of entries", "start each entry with `- `")
        return NamedConfig(key.start, [])
    if not node.items:
        reader.missing(key.start, f"{what} has no entries", "add an entry, or remove the config")
    found = (entries.read(reader, f"an entry of {what}", item) for item in node.items)
    return NamedConfig(key.start, [entry for entry in found if entry])


GRAMMAR = Grammar(_read, SYNTAX, INDENT, WRONG_TYPE, UNKNOWN_KEY, MISSING_KEY)
FORMAT = ConfigFormat(
    noun="MIG config",
    grammar=GRAMMAR,
    rules=(VERSION, CONFIG_NAME, *entries.RULES),
    recognise=_recognise,
    signs=_SIGNS,
    is_in_broken_manifest=lambda text: "mig-configs" in text,
    main_key="mig-configs",
    opening_keys=("version",),
)
