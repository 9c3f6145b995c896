"""Defines what checks run on, and what the Context holds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from webhook.api.findings import Cause
from webhook.fields import FieldPath, Json

View = TypeVar("View")
ObjectId = tuple[str, str, str]  # the kind's id, the namespace and the name


@dataclass(frozen=True, eq=False, kw_only=True)
class CheckTarget(Generic[View]):
    """Names what checks run on. It need not be a kind of the API: `kubectl debug`'s containers are one."""

    name: str

    @cached_property
    def id(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False, kw_only=True)
class Kind(CheckTarget[View]):
    group: str
    plural: str
    namespaced: bool
    view: Callable[[Json], View]  # the few fields that checks read; it must take any JSON object
    version: str = "v1"
    older_versions: tuple[str, ...] = ()  # that the view also reads; they are admitted, and listed where need be
    template: FieldPath | None = None  # where it keeps its pod template
    # What a write may be refused for, besides its own mistakes, while other objects may still be on their way.
    refused_for: tuple[Cause, ...] = ()
    merge: Callable[[View, View], View] | None = None  # lays a file's object over the one that it replaces
    singleton: bool = False  # a file's object replaces the cluster's, whatever their names
    in_api: bool = True  # if not, it is a program's config file: it gets no watch, right or webhook
    may_be_forbidden: bool = False  # `check --cluster` and `doctor` go on without it, and say so
    signs: tuple[str, ...] | None = None  # a chart or kustomization with one is rendered; by default, its group

    @property
    def words(self) -> tuple[str, ...]:
        by_group = (f"{self.group}/",) if "." in self.group else ()
        return by_group if self.signs is None else self.signs

    @cached_property
    def id(self) -> str:
        return f"{self.group}/{self.name}"

    def identify(self, name: str, namespace: str = "") -> ObjectId:
        return self.id, namespace if self.namespaced else "", name

    @property
    def versions(self) -> tuple[str, ...]:
        return self.version, *self.older_versions

    def path(self, namespace: str = "", version: str = "") -> str:
        """Returns the path of the kind's collection in the API."""
        root = f"{f'/apis/{self.group}' if self.group else '/api'}/{version or self.version}"
        return f"{root}/namespaces/{namespace}/{self.plural}" if namespace else f"{root}/{self.plural}"
