"""Fills a view from a raw object. msgspec is fast but stops at the first wrong type; pydantic then finds them all."""

from functools import cache
from typing import Any, TypeVar, get_args, get_origin

import msgspec
from pydantic import StrictFloat, StrictInt, StrictStr, create_model

from webhook.fields import Json
from webhook.kube.quantity import Quantity

View = TypeVar("View", bound=msgspec.Struct)


def decode(raw: Json, view: type[View]) -> View:
    """Raises pydantic's ValidationError for a field that the API server could not decode either."""
    try:
        return msgspec.convert(raw, view)
    except msgspec.ValidationError:
        raw = _without_nulls(raw)
    _for_pydantic(view).model_validate(raw)
    return msgspec.convert(raw, view)


@cache
def _for_pydantic(kind: Any) -> Any:
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        fields: Json = {
            each.encode_name: (_for_pydantic(each.type), ... if each.required else None)
            for each in msgspec.structs.fields(kind)
        }
        return create_model(kind.__name__, **fields)
    if get_origin(kind) in (tuple, dict):
        return get_origin(kind)[tuple(map(_for_pydantic, get_args(kind)))]
    return StrictStr | StrictInt | StrictFloat if kind == Quantity else kind  # pydantic would read `true` as 1


def _without_nulls(value: Any) -> Any:
    """Go reads a null field as absent, and a null list item as empty."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return ["" if item is None else _without_nulls(item) for item in value] if isinstance(value, list) else value
