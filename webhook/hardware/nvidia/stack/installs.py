"""Reads one install of one of NVIDIA's programs, whether from a chart's values, a custom resource or a DaemonSet."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

from webhook.api.implied import UNKNOWN
from webhook.fields import FieldPath, Json, dig, value_at
from webhook.kube.merging import merged
from webhook.model.nodes import NodeInfo
from webhook.yamlkit.scalars import key_text

# A template has yet to fill such a value in, or a snapshot has left it out. No real setting that we read has these.
_UNSETTLED = re.compile(r"[$<(]|\{\{|%\{")


class Program(Enum):
    OPERATOR = "the operator"  # under a ClusterPolicy
    DRA_OPERATOR = "the operator with a GPUCluster"
    DRIVER = "the driver"
    PLUGIN = "a device plugin"
    DISCOVERY = "Node Feature Discovery"
    DRA = "the DRA driver"


class Setting(NamedTuple):
    value: Any  # the default, if it is not written
    path: FieldPath
    is_written: bool
    is_said: bool  # it is written, or missing from a list that is: a list replaces another whole

    @property
    def is_unsettled(self) -> bool:
        return bool(_UNSETTLED.search(str(self.value)))

    @property
    def text(self) -> str | None:
        """Gives None for a value that we cannot know."""
        return None if self.is_unsettled else "" if self.value is None else key_text(self.value).strip()


class Pods(NamedTuple):
    """Names the settings that place the pods of one DaemonSet."""

    title: str
    section: str  # it has `tolerations`, and with `selects` also `nodeSelector` and `affinity`
    selects: bool = True
    own_tolerations: Sequence[Json] = ()  # that no setting replaces
    tolerations_if_none: Sequence[Json] = ()


@dataclass(frozen=True, kw_only=True)
class Install:
    program: Program
    written: Json
    root: FieldPath  # of `written` in its object
    defaults: Json
    is_whole: bool = True
    version: str = ""  # the operator's
    namespace: str = ""
    prefix: str = ""  # what its author writes before the name of a setting
    renamed: Mapping[str, str] = field(default_factory=dict)
    blamed_if_unwritten: Mapping[str, FieldPath] = field(default_factory=dict)
    pods: Sequence[Pods] = ()
    has_one_image: bool = False  # for all its nodes, whatever their systems
    labels_nodes: bool = False  # it brings Node Feature Discovery
    is_for: Callable[[NodeInfo], bool] = lambda _node: True

    def setting(self, name: str) -> Setting:
        """Follows a name such as `toolkit.env.RUNTIME_CONFIG`, in which an item of a list goes by its `name`."""
        default, path, is_in_list = dig(self.defaults, *name.split(".")), self.root, False
        value: Any = self.written
        for step in self.renamed.get(name, name).split("."):
            if isinstance(value, str) and value:
                return Setting(UNKNOWN, path, is_written=True, is_said=True)
            is_in_list |= isinstance(value, list)
            if (key := _key_of(step, value)) is None:
                return Setting(default, self.blamed_if_unwritten.get(name, path), False, is_in_list)
            path, value = (*path, key), value_at(value, (key,))
        if isinstance(path[-1], int):
            path, value = (*path, "value"), UNKNOWN if value.get("valueFrom") else value.get("value")
        if isinstance(value, dict):  # Helm merges it into the chart's own
            value = merged(default, value)
        return Setting(value, path, is_written=True, is_said=True)

    def is_on(self, name: str) -> bool:
        return self.setting(name).value is True

    def is_sure_of(self, setting: Setting) -> bool:
        return setting.is_said or self.is_whole

    def title_of(self, name: str) -> str:
        _, is_variable, variable = self.renamed.get(name, name).partition(".env.")
        return variable if is_variable else self.prefix + name


def _key_of(step: str, holder: Any) -> str | int | None:
    if isinstance(holder, list):  # of two variables with one name, the last counts
        return max((index for index, item in enumerate(holder) if dig(item, "name") == step), default=None)
    return step if isinstance(holder, dict) and step in holder else None
