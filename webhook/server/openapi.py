"""Describes the bodies that FastAPI never parses, from models."""

from typing import Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from webhook.admission.decide import Route
from webhook.admission.review import Version
from webhook.fields import Json
from webhook.report.model import DryRunReport
from webhook.report.render import MEDIA_TYPES
from webhook.server import service


class AdmissionRequest(BaseModel):
    uid: str
    object: Json | None = None
    old_object: Json | None = Field(None, alias="oldObject")


class AdmissionResponse(BaseModel):
    uid: str
    allowed: bool
    patch: str = Field("", description="A JSON patch, in base64.")
    warnings: list[str] = []


class Question(BaseModel):
    version: Version = Field(alias="apiVersion")
    kind: Literal["AdmissionReview"] = "AdmissionReview"
    request: AdmissionRequest


class AnsweredReview(BaseModel):
    version: Version = Field(alias="apiVersion")
    kind: Literal["AdmissionReview"]
    response: AdmissionResponse


class Upload(BaseModel):
    file: str = Field(json_schema_extra={"format": "binary"})


class ErrorBody(BaseModel):
    error: str


_MODELS: tuple[type[Any], ...] = (Question, AnsweredReview, Upload, ErrorBody, DryRunReport)
_REFERENCE = "#/components/schemas/{model}"
_SUMMARIES = {
    Route.MUTATE: "Mutate a pod",
    Route.VALIDATE: "Validate a write",
    Route.BOTH: "Validate and mutate in one call, as CPU-Pooler does",
}


def _content(model: type[Any], media_type: str = "application/json") -> Json:
    return {media_type: {"schema": {"$ref": _REFERENCE.format(model=model.__name__)}}}


def complete(description: Json, reviews: bool) -> None:
    adapters = [(model.__name__, "validation", TypeAdapter(model)) for model in _MODELS]
    schemas = TypeAdapter.json_schemas(adapters, ref_template=_REFERENCE)[1]["$defs"]  # type: ignore[arg-type]
    description.setdefault("components", {}).setdefault("schemas", {}).update(schemas)
    causes = {"400": "Malformed", "413": "Past a limit", "503": "Not ready, or busy"}
    refusals = {status: {"description": cause, "content": _content(ErrorBody)} for status, cause in causes.items()}
    paths = description["paths"]
    if service.DRY_RUN in paths:
        manifests: Json = {"application/yaml": {"schema": {}}, "application/json": {"schema": {}}}
        report: Json = {media_type: {} for media_type in MEDIA_TYPES.values()} | _content(DryRunReport)
        verdicts = {"200": "Allowed", "422": "Refused"}
        paths[service.DRY_RUN]["post"] |= {
            "requestBody": {"required": True, "content": manifests | _content(Upload, "multipart/form-data")},
            "responses": {status: {"description": text, "content": report} for status, text in verdicts.items()}
            | refusals,
        }
    for route in Route if reviews else ():
        answer = {"description": "The verdict, in the request's version", "content": _content(AnsweredReview)}
        paths[route.value] = {
            "post": {
                "summary": _SUMMARIES[route],
                "requestBody": {"description": "An AdmissionReview", "required": True, "content": _content(Question)},
                "responses": {"200": answer} | refusals,
            }
        }
