"""Small views of a pod or pod template. Patches go against the raw object, so unknown fields survive."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from webhook.fields import FieldPath, Json, mappings_at
from webhook.kube import quantity
from webhook.kube.memo import Memo
from webhook.kube.quantity import Quantity

_Raw = dict[Any, Any]  # passed on as it is

# These are dataclasses that pydantic fills: reading a BaseModel's attribute takes several times as long.


@dataclass(slots=True)
class Variable:
    name: str = ""
    value: str | None = None
    source: Annotated[_Raw | None, Field(alias="valueFrom")] = None


@dataclass(slots=True)
class Mount:
    name: str = ""
    path: Annotated[str, Field(alias="mountPath")] = ""


@dataclass(slots=True)
class Resources:
    limits: dict[str, Quantity] = field(default_factory=dict)
    requests: dict[str, Quantity] = field(default_factory=dict)


@dataclass(slots=True)
class Container:
    name: str = ""
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    env: tuple[Variable, ...] = ()
    resources: Resources = field(default_factory=Resources)
    mounts: Annotated[tuple[Mount, ...], Field(alias="volumeMounts")] = ()
    restart_policy: Annotated[str, Field(alias="restartPolicy")] = ""
    security_context: Annotated[Json | None, Field(alias="securityContext")] = None
    termination_log: Annotated[str, Field(alias="terminationMessagePath")] = ""
    lifecycle: Any = None

    def variable(self, name: str) -> tuple[int, Variable] | None:
        """The entry that takes effect, which is the last of that name."""
        for index in range(len(self.env) - 1, -1, -1):
            if self.env[index].name == name:
                return index, self.env[index]
        return None

    @property
    def is_privileged(self) -> bool:
        return bool(self.security_context and self.security_context.get("privileged") is True)

    def amounts(self, prefix: str | tuple[str, ...]) -> dict[str, int]:
        """Non-zero extended resources. The limit is the amount, since the request must equal it."""
        found = {}
        for name, limit in self.resources.limits.items():
            if name.startswith(prefix) and (amount := quantity.whole(limit)):
                found[name] = amount
        return found


@dataclass(slots=True)
class Spec:
    containers: tuple[Container, ...] = ()
    init_containers: Annotated[tuple[Container, ...], Field(alias="initContainers")] = ()
    ephemeral_containers: Annotated[tuple[Container, ...], Field(alias="ephemeralContainers")] = ()
    volumes: tuple[_Raw, ...] = ()
    tolerations: tuple[_Raw, ...] = ()
    node_selector: Annotated[dict[str, str], Field(alias="nodeSelector")] = field(default_factory=dict)
    runtime_class: Annotated[str | None, Field(alias="runtimeClassName")] = None
    restart_policy: Annotated[str, Field(alias="restartPolicy")] = ""


@dataclass(slots=True)
class _Metadata:
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class _Template:
    spec: Spec
    metadata: _Metadata = field(default_factory=_Metadata)


@cache
def _reader() -> Callable[[Json], _Template]:
    """Built on first use: a check of configs alone never needs it."""
    return TypeAdapter(_Template).validator.validate_python


@dataclass(slots=True)
class Pod(Memo):
    raw: Json
    namespace: str
    labels: dict[str, str]
    annotations: dict[str, str]
    spec: Spec
    holder: Json  # the object that it is a template of, or else the pod itself

    @classmethod
    def of(cls, raw: Json, namespace: str, holder: Json | None = None) -> "Pod":
        """Raises ValidationError for a field that the API server could not decode either."""
        try:
            view = _reader()(raw)
        except ValidationError:
            view = _reader()(_without_nulls(raw))
        return cls(raw, namespace, view.metadata.labels, view.metadata.annotations, view.spec, holder or raw)

    def all_containers(self) -> Iterator[tuple[FieldPath, Container]]:
        for index, container in enumerate(self.spec.containers):
            yield ("spec", "containers", index), container
        for index, container in enumerate(self.spec.init_containers):
            yield ("spec", "initContainers", index), container

    def new_ephemeral_containers(self, old: Json) -> Iterator[tuple[FieldPath, Container]]:
        """Those that the `old` pod has are immutable."""
        known = {each.get("name") for each in mappings_at(old, "spec", "ephemeralContainers")}
        for index, container in enumerate(self.spec.ephemeral_containers):
            if container.name not in known:
                yield ("spec", "ephemeralContainers", index), container

    def totals(self, amounts_of: Callable[[Container], Mapping[str, int]]) -> Counter[str]:
        """The most that the pod holds at any one time, as the scheduler and quotas count it."""
        running: Counter[str] = Counter()
        init_peak: dict[str, int] = {}
        for container in self.spec.init_containers:
            if container.restart_policy == "Always":
                running.update(amounts_of(container))
                continue
            for name, amount in amounts_of(container).items():  # beside the sidecars before it
                init_peak[name] = max(init_peak.get(name, 0), running[name] + amount)
        for container in self.spec.containers:
            running.update(amounts_of(container))
        return running | Counter(init_peak)


def _without_nulls(value: Any) -> Any:
    """Go reads a null field as absent, and a null list item as empty."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return ["" if item is None else _without_nulls(item) for item in value] if isinstance(value, list) else value
