"""Keeps of command lines and variables only the parts that our rules read."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from webhook.api.excerpts import Excerpts
from webhook.cluster.recorded import LEFT_OUT
from webhook.engine.registry import REGISTRY
from webhook.fields import Json, mapping_at, mappings_at, text_at
from webhook.snapshot import rules
from webhook.snapshot.rules import Cut, Fields, kept

SECURITY = kept("capabilities seccompProfile appArmorProfile seLinuxOptions supplementalGroups procMount")
_HOOK = kept("sleep")
_SOURCE = kept("fieldRef resourceFieldRef secretKeyRef configMapKeyRef")  # these hold names alone
_VARIABLE: Fields = {"name": rules.keep, "valueFrom": _SOURCE, rules.OTHERS: rules.leave_out}
_FIELDS: Fields = kept("name image imagePullPolicy resources restartPolicy ports targetContainerName") | {
    **kept("terminationMessagePath terminationMessagePolicy command args env"),  # the last three are trimmed already
    "envFrom": kept("secretRef configMapRef"),
    "volumeMounts": kept("name mountPath mountPropagation"),
    "securityContext": SECURITY,
    "lifecycle": {"postStart": _HOOK, "preStop": _HOOK},
}
_COMMENT = re.compile(r"(?m)^[ \t]*#.*")
_REFERENCE = re.compile(r"\$[({]?(\w+)")
_COUNT = re.compile(r"[0-9]{1,6}")


def trim_each(containers: Any, cut: Cut) -> Any:
    if type(containers) is not list or not all(type(container) is dict for container in containers):
        return rules.leave_out(containers, cut)
    return [rules.apply(_FIELDS, container | _with_excerpts(container, cut), cut) for container in containers]


def _with_excerpts(container: Json, cut: Cut) -> Json:
    limits = mapping_at(container, "resources", "limits")
    read = [
        excerpts
        for excerpts in REGISTRY.all_of(Excerpts)
        if not excerpts.resource or any(name.startswith(excerpts.resource) for name in limits)
    ]
    command, args = (_items(container.get(field)) for field in ("command", "args"))
    # The empty item keeps the first argument from passing for the program.
    items = of_command([*(command or [""]), *args], [one for excerpts in read for one in excerpts.of_commands], cut)
    start = max(len(command), 1)
    patterns = [one for excerpts in read for one in excerpts.of_variables]
    trimmed = {"command": items[: len(command)], "args": items[start:]}
    trimmed["env"] = of_variables(container.get("env"), patterns, cut, referred_to_in=items)
    return {field: value for field, value in trimmed.items() if field in container}


def _items(value: Any) -> list[str]:
    return list(map(str, value)) if type(value) is list else []


def of_command(items: Sequence[str], patterns: Iterable[re.Pattern[str]], cut: Cut) -> list[str]:
    """Trims the items together, since an option's value may be the next item."""
    text = _COMMENT.sub(lambda comment: "\0" * len(comment[0]), "\n".join(items))
    is_read, start, trimmed = _is_read(text, patterns), 0, []
    for item in items:
        trimmed.append(_excerpt(item, is_read[start : start + len(item)], cut))
        start += len(item) + 1
    return trimmed


def of_variables(
    env: Any, patterns: Sequence[re.Pattern[str]], cut: Cut, referred_to_in: Sequence[str] = ()
) -> list[Any]:
    written = mappings_at({"env": env}, "env")
    cut.variables.update(text_at(variable, "name") for variable in written)
    values = [_of_variable(variable, patterns) for variable in written]
    counts = set(_REFERENCE.findall(" ".join([*referred_to_in, *values])))
    trimmed = []
    for variable, value in zip(written, values, strict=True):
        whole = text_at(variable, "value")
        is_whole = value == whole or (text_at(variable, "name") in counts and _COUNT.fullmatch(whole))
        cut.texts.update([] if is_whole else [whole])
        rest = {field: inner for field, inner in variable.items() if field != "value" or not whole}
        trimmed.append(rules.apply(_VARIABLE, rest, cut) | ({"value": whole if is_whole else value} if whole else {}))
    return trimmed


def _of_variable(variable: Json, patterns: Iterable[re.Pattern[str]]) -> str:
    name, value = text_at(variable, "name"), text_at(variable, "value")
    return _excerpt(value, _is_read(f"{name}={value}", patterns)[len(name) + 1 :], Cut())


def _is_read(text: str, patterns: Iterable[re.Pattern[str]]) -> bytearray:
    marks = bytearray(len(text))
    for pattern in patterns:
        for match in pattern.finditer(text):
            marks[match.start() : match.end()] = b"\1" * len(match[0])
    return marks


def _excerpt(text: str, is_read: bytearray, cut: Cut) -> str:
    if all(is_read):
        return text
    cut.texts.add(text)
    if not any(is_read):
        return LEFT_OUT
    runs = groupby(zip(is_read, text, strict=True), key=lambda pair: pair[0])
    return " ".join("".join(letter for _, letter in run) if is_kept else LEFT_OUT for is_kept, run in runs)
