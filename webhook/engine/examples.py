"""Reads each rule's examples: `examples/RULE.fail.yaml` breaks it and no other, and `RULE.pass.yaml` breaks none."""

import difflib
from typing import NamedTuple

from webhook.engine import registry
from webhook.fields import Json
from webhook.yamlkit import yamltree

_SETTINGS = "# settings: "  # on the first line


class Example(NamedTuple):
    failing: bytes
    passing: bytes

    @property
    def settings(self) -> Json:
        first = self.passing.decode().partition("\n")[0]
        return (
            yamltree.plain(yamltree.compose(first.removeprefix(_SETTINGS)).root) if first.startswith(_SETTINGS) else {}
        )

    def difference(self, context: int | None = None) -> str:
        """Shows both examples in one: `-` marks the failing one's own lines, and `+` the passing one's."""
        failing, passing = (text.decode(errors="replace").splitlines() for text in self)
        lines = difflib.unified_diff(failing, passing, n=len(failing) if context is None else context)
        shown = [" ..." if line.startswith("@@") else line.rstrip() for line in list(lines)[3:]]
        return "".join(f"{line}\n" for line in shown)


def of(rule: str) -> Example:
    for folder in registry.folders():
        failing, passing = (folder / "examples" / f"{rule}.{outcome}.yaml" for outcome in ("fail", "pass"))
        if failing.exists():
            return Example(failing.read_bytes(), passing.read_bytes())
    raise LookupError(f"no feature has examples/{rule}.fail.yaml")
