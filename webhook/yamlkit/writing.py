"""Writes YAML that kubectl reads back as the same value."""

from typing import Any

import yaml

from webhook.yamlkit import scalars


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # PyYAML would leave `y` and `1e3` bare, and kubectl would not read them as text.
    style = "|" if "\n" in text else "'" if scalars.resolve(text) is not text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def dump(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**20)
