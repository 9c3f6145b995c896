"""Holds small views of a pod or pod template. Patches go against the raw object, so unknown fields survive."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

from msgspec import Struct, field

from webhook.fields import FieldPath, Json, mappings_at
from webhook.kube import decoding, quantity
from webhook.kube.memo import Memo
from webhook.kube.quantity import Quantity

_Raw = dict[Any, Any]  # passed on as it is


class Variable(Struct):
    name: str = ""
    value: str | None = None
    source: _Raw | None = field(default=None, name="valueFrom")


class Mount(Struct):
    name: str = ""
    path: str = field(default="", name="mountPath")


class Resources(Struct):
    limits: dict[str, Quantity] = field(default_factory=dict)
    requests: dict[str, Quantity] = field(default_factory=dict)


class Container(Struct):
    name: str = ""
    image: Any = ""
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    env: tuple[Variable, ...] = ()
    resources: Resources = field(default_factory=Resources)
    mounts: tuple[Mount, ...] = field(default=(), name="volumeMounts")
    restart_policy: str = field(default="", name="restartPolicy")
    security_context: Json | None = field(default=None, name="securityContext")
    termination_log: str = field(default="", name="terminationMessagePath")
    lifecycle: Any = None

    def variable(self, name: str) -> tuple[int, Variable] | None:
        """Returns the entry that takes effect, which is the last of that name."""
        if not self.env:
            return None
        for index in range(len(self.env) - 1, -1, -1):
            if self.env[index].name == name:
                return index, self.env[index]
        return None

    @property
    def is_privileged(self) -> bool:
        return bool(self.security_context and self.security_context.get("privileged") is True)

    def amounts(self, prefix: str | tuple[str, ...]) -> dict[str, int]:
        """Returns non-zero extended resources. The limit is the amount, since the request must equal it."""
        found = {}
        for name, limit in self.resources.limits.items():
            if name.startswith(prefix) and (amount := quantity.whole(limit)):
                found[name] = amount
        return found

    def named(self) -> dict[str, FieldPath]:
        """Finds the extended resources whose amount is not zero, even if it is no number, each at its limit if any."""
        sides = ("requests", self.resources.requests), ("limits", self.resources.limits)
        return {
            name: ("resources", side, name)
            for side, amounts in sides
            for name, amount in amounts.items()
            if "/" in name and quantity.whole(amount) != 0
        }


class Spec(Struct):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = field(default=(), name="initContainers")
    ephemeral_containers: tuple[Container, ...] = field(default=(), name="ephemeralContainers")
    volumes: tuple[_Raw, ...] = ()
    tolerations: tuple[_Raw, ...] = ()
    node_selector: dict[str, str] = field(default_factory=dict, name="nodeSelector")
    runtime_class: str | None = field(default=None, name="runtimeClassName")
    restart_policy: str = field(default="", name="restartPolicy")


class _Metadata(Struct):
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)


class _Template(Struct):
    spec: Spec
    metadata: _Metadata = field(default_factory=_Metadata)


class Additions(NamedTuple):
    """Holds what our own mutation adds to a pod, as far as the scheduler cares."""

    tolerations: Sequence[Json] = ()
    runtime_class: str | None = None
    cpu_requests: Mapping[str, Quantity] = MappingProxyType({})  # by container


NO_ADDITIONS = Additions()


@dataclass(slots=True)
class Pod(Memo):
    raw: Json
    namespace: str
    labels: dict[str, str]
    annotations: dict[str, str]
    spec: Spec
    holder: Json  # the object that it is a template of, or else the pod itself
    additions: Additions = NO_ADDITIONS

    @classmethod
    def of(cls, raw: Json, namespace: str, holder: Json | None = None) -> "Pod":
        """Raises DecodeError for a field that the API server could not decode either."""
        view = decoding.decode(raw, _Template)
        return cls(raw, namespace, view.metadata.labels, view.metadata.annotations, view.spec, holder or raw)

    @property
    def runtime_class(self) -> str:
        """Names the class that it will run under, be that its author's or ours."""
        return self.spec.runtime_class or self.additions.runtime_class or ""

    def all_containers(self) -> Sequence[tuple[FieldPath, Container]]:
        return self.derived(_all_containers)

    def new_ephemeral_containers(self, old: Json) -> Iterator[tuple[FieldPath, Container]]:
        """Yields the ephemeral containers that are being added. Those that the `old` pod has are immutable."""
        known = {container.get("name") for container in mappings_at(old, "spec", "ephemeralContainers")}
        for index, container in enumerate(self.spec.ephemeral_containers):
            if container.name not in known:
                yield ("spec", "ephemeralContainers", index), container

    def totals(self, amounts_of: Callable[[Container], Mapping[str, int]]) -> Counter[str]:
        """Returns the most that the pod holds at any one time, as the scheduler and quotas count it."""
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


def _all_containers(pod: Pod) -> Sequence[tuple[FieldPath, Container]]:
    lists = ("containers", pod.spec.containers), ("initContainers", pod.spec.init_containers)
    return [(("spec", name, index), container) for name, listed in lists for index, container in enumerate(listed)]
