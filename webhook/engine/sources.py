"""Says where each rule comes from. A feature's `sources.toml` names the upstream file that defines what it checks."""

import tomllib
from typing import NamedTuple

from webhook.engine import registry

_NO_FILE = "no-file"


class UpstreamSource(NamedTuple):
    name: str
    url: str = ""  # at the commit that was read


def by_rule() -> dict[str, UpstreamSource]:
    found: dict[str, UpstreamSource] = {}
    for file in (file for folder in registry.folders() for file in folder.glob("sources.toml")):
        tables = tomllib.loads(file.read_text(encoding="utf-8"))
        found |= {rule: UpstreamSource(text) for rule, text in tables.pop(_NO_FILE, {}).items()}
        for title, paths in tables.items():
            repository, _, commit = title.partition("@")
            for path, rules in paths.items():
                url = f"https://github.com/{repository}/blob/{commit}/{path}"
                found |= dict.fromkeys(rules, UpstreamSource(f"{repository}, {path}", url))
    return found
