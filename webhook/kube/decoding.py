"""Fills a view from a raw object, or lists every field that has the wrong type."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import inspect

from webhook.fields import FieldPath, Json

View = TypeVar("View", bound=msgspec.Struct)

TEXT, QUANTITY, LIST, MAPPING = "text", "a quantity", "a list", "a mapping"


class WrongType(NamedTuple):
    """Describes a field that the API server could not decode either."""

    path: FieldPath
    expected: str  # as a message would say it
    given: Any  # for a missing field, the mapping that lacks it


class DecodeError(ValueError):
    """An object does not fit its view."""

    def __init__(self, wrong_types: list[WrongType]) -> None:
        super().__init__(wrong_types)
        self.wrong_types = wrong_types


def decode(raw: Json, view: type[View]) -> View:
    """Returns `raw` as a `view`, or raises DecodeError."""
    try:
        return msgspec.convert(raw, view)
    except msgspec.ValidationError:  # it names only the first wrong type, and counts a null as one
        raw = _without_nulls(raw)
    if wrong_types := list(_wrong_types(raw, _schema(view), ())):
        raise DecodeError(wrong_types)
    return msgspec.convert(raw, view)


_schema = cache(inspect.type_info)


def _wrong_types(value: Any, schema: inspect.Type, path: FieldPath) -> Iterator[WrongType]:
    match schema:
        case inspect.StructType() | inspect.DictType() if not isinstance(value, dict):
            yield WrongType(path, MAPPING, value)
        case inspect.StructType(fields=fields):
            for field in fields:
                if field.encode_name in value:
                    yield from _wrong_types(value[field.encode_name], field.type, (*path, field.encode_name))
                elif field.required:
                    yield WrongType((*path, field.encode_name), MAPPING, value)
        case inspect.DictType(value_type=item_schema):
            for key, item in value.items():
                yield from _wrong_types(item, item_schema, (*path, key))
        case inspect.VarTupleType() if not isinstance(value, list | tuple):
            yield WrongType(path, LIST, value)
        case inspect.VarTupleType(item_type=item_schema):
            for index, item in enumerate(value):
                yield from _wrong_types(item, item_schema, (*path, index))
        case inspect.StrType() if not isinstance(value, str):
            yield WrongType(path, TEXT, value)
        case inspect.UnionType(types=(optional, inspect.NoneType())):
            yield from _wrong_types(value, optional, path)
        case inspect.UnionType() if isinstance(value, bool) or not isinstance(value, str | int | float):
            yield WrongType(path, QUANTITY, value)  # the views' only other union


def _without_nulls(value: Any) -> Any:
    """Drops nulls as Go does, which reads a null field as absent and a null list item as empty."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return ["" if item is None else _without_nulls(item) for item in value] if isinstance(value, list) else value
