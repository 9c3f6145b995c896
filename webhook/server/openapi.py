"""Schemas for the bodies that FastAPI never parses."""

from webhook.admission.decide import Route
from webhook.admission.review import VERSIONS
from webhook.api.findings import Severity
from webhook.fields import Json
from webhook.report.render import MEDIA_TYPES
from webhook.server import service


def _object(required: Json, optional: Json | None = None) -> Json:
    return {"type": "object", "required": list(required), "properties": required | (optional or {})}


def _json(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


_TEXT: Json = {"type": "string"}
_NUMBER: Json = {"type": ["integer", "null"]}
_ANY_OBJECT: Json = {"type": ["object", "null"]}
_BOOLEAN: Json = {"type": "boolean"}
_FINDING = _object(
    dict.fromkeys(("rule", "message", "help", "file", "path"), _TEXT)
    | {"severity": {"enum": list(Severity)}, "line": _NUMBER, "column": _NUMBER}
    | {"object": {"type": ["string", "null"]}, "fixable": _BOOLEAN}
)
_REPORT = _object({"allowed": _BOOLEAN, "findings": {"type": "array", "items": _FINDING}, "objects": {"type": "array"}})
_REFUSALS = {
    status: _json(description, _object({"error": _TEXT}))
    for status, description in {"400": "Malformed", "413": "Past a limit", "503": "Not ready, or busy"}.items()
}
_ENVELOPE = {"apiVersion": {"enum": list(VERSIONS)}}
_KIND = {"kind": {"const": "AdmissionReview"}}
_REQUEST = _object({"uid": _TEXT}, {"object": _ANY_OBJECT, "oldObject": _ANY_OBJECT})
_RESPONSE = _object(
    {"uid": _TEXT, "allowed": _BOOLEAN}, {"patch": _TEXT, "warnings": {"type": "array", "items": _TEXT}}
)
_SUMMARIES = {
    Route.MUTATE: "Mutate a pod",
    Route.VALIDATE: "Validate a write",
    Route.BOTH: "Validate and mutate in one call, as CPU-Pooler does",
}

DRY_RUN: Json = {
    "requestBody": {
        "required": True,
        "content": {
            "application/yaml": {"schema": {}},
            "application/json": {"schema": {}},
            "multipart/form-data": {"schema": _object({"file": {"type": "string", "format": "binary"}})},
        },
    }
}


def complete(description: Json, reviews: bool) -> None:
    paths = description["paths"]
    if service.DRY_RUN in paths:
        content = {media_type: {} for media_type in MEDIA_TYPES.values()} | _json("", _REPORT)["content"]
        verdicts = {
            "200": {"description": "Allowed", "content": content},
            "422": {"description": "Refused", "content": content},
        }
        paths[service.DRY_RUN]["post"]["responses"] = verdicts | _REFUSALS
    for route in Route if reviews else ():
        request = _json("An AdmissionReview", _object(_ENVELOPE | {"request": _REQUEST}, _KIND))
        answer = _json("The verdict, in the request's version", _object(_ENVELOPE | _KIND | {"response": _RESPONSE}))
        operation = {"summary": _SUMMARIES[route], "requestBody": request | {"required": True}}
        paths[route.value] = {"post": operation | {"responses": {"200": answer} | _REFUSALS}}
