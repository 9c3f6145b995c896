"""Small views of a pod or pod template. Patches go against the raw object, so unknown fields survive."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from webhook.core import quantity
from webhook.core.findings import Json, Path
from webhook.core.quantity import Quantity


class Variable(BaseModel):
    name: str = ""
    value: str | None = None


class Mount(BaseModel):
    name: str = ""
    path: str = Field("", alias="mountPath")


class Resources(BaseModel):
    limits: dict[str, Quantity] = Field(default_factory=dict)
    requests: dict[str, Quantity] = Field(default_factory=dict)


_NO_RESOURCES = Resources()


class Container(BaseModel):
    name: str = ""
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    env: tuple[Variable, ...] = ()
    resources: Resources = Field(default_factory=lambda: _NO_RESOURCES)
    mounts: tuple[Mount, ...] = Field((), alias="volumeMounts")
    restart_policy: str = Field("", alias="restartPolicy")
    security_context: Json | None = Field(None, alias="securityContext")

    def variable(self, name: str) -> tuple[int, Variable] | None:
        """The entry that takes effect, which is the last of that name."""
        for index in range(len(self.env) - 1, -1, -1):
            if self.env[index].name == name:
                return index, self.env[index]
        return None

    def amounts(self, prefix: str | tuple[str, ...]) -> dict[str, int]:
        """Non-zero extended resources. The limit is the amount, since the request must equal it."""
        return {
            name: amount
            for name, limit in self.resources.limits.items()
            if name.startswith(prefix) and (amount := quantity.whole(limit))
        }


class Spec(BaseModel):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = Field((), alias="initContainers")
    volumes: tuple[Json, ...] = ()
    tolerations: tuple[Json, ...] = ()
    node_selector: dict[str, str] = Field(default_factory=dict, alias="nodeSelector")
    runtime_class: str | None = Field(None, alias="runtimeClassName")
    restart_policy: str = Field("", alias="restartPolicy")


class Metadata(BaseModel):
    labels: dict[str, str] = Field(default_factory=dict)
    annotations: dict[str, str] = Field(default_factory=dict)


class _Template(BaseModel):
    metadata: Metadata = Field(default_factory=Metadata)
    spec: Spec


@dataclass(slots=True)
class Pod:
    raw: Json
    namespace: str
    labels: dict[str, str]
    annotations: dict[str, str]
    spec: Spec

    @classmethod
    def of(cls, raw: Json, namespace: str) -> "Pod":
        """Raises ValidationError for a field that the API server could not decode either."""
        try:
            view = _Template.model_validate(raw)
        except ValidationError:
            view = _Template.model_validate(_without_nulls(raw))
        return cls(raw, namespace, view.metadata.labels, view.metadata.annotations, view.spec)

    def all_containers(self) -> Iterator[tuple[Path, Container]]:
        for index, container in enumerate(self.spec.containers):
            yield ("spec", "containers", index), container
        for index, container in enumerate(self.spec.init_containers):
            yield ("spec", "initContainers", index), container


def _without_nulls(value: Any) -> Any:
    """Go reads a null field as absent, and a null list item as empty."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return ["" if item is None else _without_nulls(item) for item in value] if isinstance(value, list) else value
