"""Says which pods are a feature's business. Dispatch, the file filter and the chart's CEL all derive from that."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from operator import attrgetter
from typing import Any

from webhook.api.context import Context
from webhook.api.kinds import Kind
from webhook.api.names import PodAnnotation, ResourceFamily
from webhook.api.settings import CoreSettings
from webhook.fields import Json, mapping_at, mappings_at

EACH = "*"  # in a path: each item of a list
KEYS = "{}"  # at its end: each key of a mapping
CONTAINERS = "<containers>"  # after `spec`: each container and init container
LIMITS, REQUESTS = (("spec", CONTAINERS, "resources", side, KEYS) for side in ("limits", "requests"))
_BEFORE_A_VALUE = (": ", ': "', ": '", '":"', '": "')  # in YAML and in JSON


class Reach(Enum):
    """What the API server sends us of the pods that have a field. All of these fail open."""

    FILES = auto()  # nothing, as it refuses the mistake itself, or the pod has hardware resources too
    VALIDATION = auto()
    MUTATION = auto()  # and validation


@dataclass(frozen=True)
class PodField:
    """A field that a pod has, or has with such a value in any letter case."""

    path: tuple[str, ...]
    starts: str = ""
    contains: str = ""
    reach: Reach = Reach.VALIDATION
    # CEL that spares us writes with nothing to judge. `x` is the item of the path's last list, or its key.
    sent_if: str = ""

    @property
    def pattern(self) -> re.Pattern[str] | None:
        """Matches the values that count, from their start. None if any does."""
        if not (self.starts or self.contains):
            return None
        return re.compile(f"(?={re.escape(self.starts)}).*?{re.escape(self.contains)}", re.IGNORECASE | re.DOTALL)

    @property
    def words(self) -> list[str]:
        """Lists words of which a file with such a pod has one."""
        name = self.path[-1]
        if self.contains or name == KEYS:
            return [self.contains or self.starts]
        return (
            [name + between + self.starts for between in _BEFORE_A_VALUE] if self.starts else [f"{name}:", f'{name}"']
        )


@dataclass(frozen=True, kw_only=True)
class EveryPod:
    """A state of the cluster in which a feature also checks the pods that match nothing."""

    when: Callable[[Context], bool]
    kinds: tuple[Kind[Any], ...]  # one object of one of these is what makes it so
    words: tuple[str, ...] = ()  # of such an object, if its kind has no `signs`


class SystemPods(Enum):
    """What a feature does in kube-system and the operators' namespaces, where pods are otherwise left alone."""

    CLAIMED = auto()  # a pod with its resources or config is judged and mutated there too
    FOLLOWED = auto()  # it judges the pods that another feature claims
    SPARED = auto()


@dataclass(frozen=True, kw_only=True)
class Match:
    """A pod matches by any one of these. It meets only the checks and mutators of the features that it matches."""

    resources: Sequence[ResourceFamily] = ()
    resources_added_by: str = ""  # a setting that lists more names, each of which may end in `*`
    annotations: Sequence[PodAnnotation] = ()  # on the pod, or by mistake on its workload
    fields: Sequence[PodField] = ()
    any_extended_resource: bool = False  # such a pod is judged in files, and not sent to us
    any_mention: bool = False  # of what any feature matches by, even in the wrong place
    every_pod: EveryPod | None = None
    system_pods: SystemPods = SystemPods.FOLLOWED

    def added_resources(self, settings: CoreSettings) -> list[ResourceFamily]:
        patterns: Sequence[str] = attrgetter(self.resources_added_by)(settings) if self.resources_added_by else ()
        return list(map(ResourceFamily.matching, patterns))

    @property
    def words(self) -> Iterator[str]:
        """Yields words in lower case, of which a file with a matching pod has one."""
        yield from (word for family in self.resources for word in family.words)
        yield from (start.lower() for annotation in self.annotations for start in annotation.starts)
        yield from (word.lower() for field in self.fields for word in field.words)


def resource_names(pod: Json) -> set[str]:
    containers = (*mappings_at(pod, "spec", "containers"), *mappings_at(pod, "spec", "initContainers"))
    return {
        name for one in containers for side in ("limits", "requests") for name in mapping_at(one, "resources", side)
    }
