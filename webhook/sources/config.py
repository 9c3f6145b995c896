"""Loads the settings: a file, then `HWADMIT_*` variables, then flags."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from webhook.engine import registry
from webhook.engine.settings import Settings
from webhook.errors import UserError
from webhook.fields import Json
from webhook.text import Lines, did_you_mean, quote
from webhook.yamlkit import yamltree

_PREFIX = "HWADMIT_"
CONFIG_VARIABLE = "HWADMIT_CONFIG"
# Kubernetes sets these in every pod of a namespace that has a Service named hwadmit or hwadmit-something.
_SERVICE_LINK = re.compile(r"HWADMIT_(?:[A-Z0-9]+_)*(?:SERVICE_(?:HOST|PORT(?:_\w+)?)|PORT(?:_\d+_\w+)?)")


def load(file: Path | None, flags: Json | None = None, defaults: Json | None = None) -> Settings:
    """Merges and checks the settings. Flags that are None were not given."""
    layers = [defaults or {}, _from_file(file) if file else {}, _from_environment(), flags or {}]
    merged: Json = {}
    for layer in layers:
        merged = _overlay(merged, layer)
    try:
        settings = Settings.model_validate(merged)
    except ValidationError as failure:
        raise UserError("bad settings: " + "; ".join(_explain(failure))) from None
    for rule in (*settings.rules, *(rule for rules in settings.paths.values() for rule in rules)):
        registry.rule(rule)
    return settings


def _from_file(file: Path) -> Json:
    try:
        text = file.read_text(encoding="utf-8-sig")
        tree = yamltree.compose(text)
        if (rest := tree.dropped or tree.later_document) is not None:
            raise yamltree.YamlError("the settings must be one YAML document", rest)
        value = yamltree.plain(tree.root)
    except (OSError, UnicodeDecodeError) as failure:
        raise UserError(f"cannot read the settings in {file}: {failure}") from None
    except yamltree.YamlError as failure:
        raise UserError(f"{file}:{Lines(text).position(failure.offset)[0] + 1}: {failure.problem}") from None
    if not isinstance(value, dict | None):
        raise UserError(f"{file} must hold a mapping of settings")
    return value or {}


def _from_environment() -> Json:
    names = [name for name in os.environ if name.startswith(_PREFIX) and name != CONFIG_VARIABLE]
    names = [name for name in names if not _SERVICE_LINK.fullmatch(name)]
    if not names:
        return {}
    for name in names:  # pydantic-settings passes over unknown variables
        section = name.removeprefix(_PREFIX).lower().split("__")[0]
        if section not in Settings.model_fields:
            hint = did_you_mean(name, [_PREFIX + field.upper() for field in Settings.model_fields])
            raise UserError(f"bad settings: {name} is no setting; {hint}")
    from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError  # slow to import, and seldom needed

    class FromEnvironment(BaseSettings, Settings):  # type: ignore[misc]
        pass

    try:
        return EnvSettingsSource(FromEnvironment, env_prefix=_PREFIX, env_nested_delimiter="__")()
    except SettingsError as failure:
        raise UserError(f"bad settings: {failure}; write a list or a mapping as JSON") from None


def _overlay(base: Json, layer: Json) -> Json:
    merged = dict(base)
    for key, value in layer.items():
        if isinstance(value, dict):
            merged[key] = _overlay(base[key] if isinstance(base.get(key), dict) else {}, value)
        elif value is not None or key not in base:
            merged[key] = value
    return merged


def _explain(failure: ValidationError) -> Iterator[str]:
    for problem in failure.errors():
        name = quote(".".join(map(str, problem["loc"])))
        if problem["type"] != "extra_forbidden":
            yield f"{name}: {problem['msg']}"
            continue
        section: Any = Settings
        for step in problem["loc"][:-1]:
            section = section.model_fields[step].annotation if _is_model(section) else None
        hint = did_you_mean(str(problem["loc"][-1]), section.model_fields) if _is_model(section) else None
        yield f"{name} is no setting" + (f"; {hint}" if hint else "")


def _is_model(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)
