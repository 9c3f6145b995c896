"""Finds the values that break a chart's templates, that the API server refuses, or that are taken another way."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from webhook.api.findings import Finding, Help, error, error_if
from webhook.features.nvidia.values.keys import Key, Use
from webhook.features.nvidia.values.reading import BROKEN, Values, pasted, paths_in
from webhook.fields import path_text
from webhook.kube import quantity
from webhook.text import listing, near_miss, quote, suggest
from webhook.yamlkit import scalars

WRONG_TYPE = error(
    id="values-wrong-type",
    summary="A value of an NVIDIA chart has a type, or is a word, that the chart cannot use",
    why="The template fails, or the API server refuses what it renders. It is a warning where the install goes "
    'through: the chart passes the value over, or takes the text `"false"` for true.',
    fix="write it as the chart's own values.yaml does",
    in_fragments=True,
)

_DURATION = re.compile(r"0|(\d+y)?(\d+w)?(\d+d)?(\d+h)?(\d+m)?(\d+s)?(\d+ms)?")  # Prometheus's


def _is_quantity(value: Any) -> bool:
    return quantity.parse(value) is not None


TYPES: dict[str, tuple[str, Callable[[Any], object]]] = {
    "any": ("anything", lambda _: True),
    "mapping": ("a mapping", lambda value: isinstance(value, dict)),
    "list": ("a list", lambda value: isinstance(value, list)),
    "text": ("text", lambda value: isinstance(value, str)),
    "bool": ("`true` or `false`", lambda value: isinstance(value, bool)),
    "int": ("a whole number", lambda value: type(value) is int),
    "int-or-text": ("a whole number or text", lambda value: type(value) in (int, str)),
    "duration": ("a duration such as `15s`", lambda value: isinstance(value, str) and _DURATION.fullmatch(value)),
    "quantity": ("a quantity such as `512Mi`", _is_quantity),
    # A CRD takes no fraction as a number.
    "crd-quantity": (
        "a quantity such as `500m` or `512Mi`",
        lambda value: type(value) is not float and _is_quantity(value),
    ),
}


class _Fault(NamedTuple):
    what: str
    stops_install: bool
    help: Help = None


def findings(values: Values) -> Iterator[Finding]:
    for path, value, key, _ in values.walk():
        if key and values.is_read(key) and (fault := _fault(value, key, values)):
            is_lenient = values.is_newer or (key.fatal and values.version and values.version < key.fatal)
            is_certain = fault.stops_install and not is_lenient and all(map(values.holds, key.conditions))
            finding = WRONG_TYPE.at(path, f"{quote(path_text(path))} {fault.what}", fault.help, error_if(is_certain))
            yield replace(
                finding,
                other_paths=[path for condition in key.conditions for path in paths_in(condition)],
                in_fragments=value is not None,  # a template's directive leaves a key empty
            )


def _fault(value: Any, key: Key, values: Values) -> _Fault | None:
    if value is None:
        # Whether a null reaches Helm depends on the tools that it passes through.
        is_lost = key.children and "needed" in key.flags
        what = "is empty, so Helm drops its defaults too, and the templates fail"
        return _Fault(what, False, "remove the key, or write `{}`") if is_lost else None
    is_guarded = "needed" not in key.flags and (not key.is_copied or key.type in ("mapping", "list"))
    if not value and is_guarded:
        return None
    if key.use is Use.TESTED:
        is_meant_off = isinstance(value, str) and not scalars.resolve(value)
        what = f"is the text {quote(value)}, which the chart takes for true"
        return _Fault(what, False, "write `false`, without quotes") if is_meant_off else None
    if key.use in (Use.PASTED, Use.QUOTED):
        return _of_printed(value, key, values)
    fault = _of_type(value, value, key, values)
    return _Fault(f"{fault.what}, so the chart passes it over", False) if fault and key.use is Use.TYPED else fault


def _of_printed(value: Any, key: Key, values: Values) -> _Fault | None:
    """Judges a value that a template prints, which turns it into text."""
    if isinstance(value, dict | list):
        # Go prints a mapping as `map[a:b]`, which is text to YAML, and a list as `[a b]`.
        is_text = key.use is Use.QUOTED or isinstance(value, dict)
        fault = _of_type(value, value, key, values)
        return fault and fault._replace(stops_install=not (is_text and TYPES[key.type][1]("")) or bool(key.choices))
    read = scalars.key_text(value) if key.use is Use.QUOTED else pasted(value) if isinstance(value, str) else value
    if isinstance(value, str) and "\n" in value.strip():
        return _Fault("has several lines, where the chart takes a name", read is BROKEN, "write only the name here")
    if read is BROKEN:
        return _Fault("breaks the YAML that the chart prints it into", True, "put quotes inside the text too")
    fault = None if read is None else _of_type(read, value, key, values)
    if fault and key.use is Use.QUOTED and isinstance(value, bool):  # to kustomize, `off` is text
        return _Fault(fault.what, False, "put it in quotes, since Helm reads `on` and `off` as booleans")
    return fault


def _of_type(read: Any, written: Any, key: Key, values: Values) -> _Fault | None:
    expected, fits = TYPES[key.type]
    if not fits(read):
        wants_quotes = key.type == "text" and key.use is Use.PLAIN and not isinstance(read, dict | list)
        return _Fault(
            f"must be {expected}, but is {_described(read)}", True, "put it in quotes" if wants_quotes else None
        )
    if key.choices and read not in key.choices and (read or not key.is_copied):  # Kubernetes fills in an empty one
        is_certain = bool(values.version or near_miss(read, key.choices))  # an unknown version may have more
        what = f"must be one of {listing(key.choices)}, but is {_described(written)}"
        return _Fault(what, is_certain, suggest(read, key.choices))
    if key.least is not None and read < key.least:
        return _Fault(f"must be at least {key.least}", True)
    missing = (name for name, child in key.children.items() if "required" in child.flags and name not in read)
    return next((_Fault(f"has no `{name}`", True, f"add `{name}`") for name in missing), None)


def _described(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    kind = "text" if isinstance(value, str) else "boolean" if isinstance(value, bool) else "number"
    return f"the {kind} {quote(scalars.key_text(value))}"
