"""Finds the object that was named, and the controllers and pods that descend from it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote as in_path

from webhook.cluster.discovery import Paths, resource_spelt
from webhook.cluster.reader import ABSENT, ApiError
from webhook.cluster.recorded import NOT_IN_FILES, Dump
from webhook.engine.objects import KubeObject
from webhook.errors import UserError
from webhook.fields import Json, mapping_at, mappings_at, text_at
from webhook.kube.label_selectors import selects
from webhook.kube.metadata import label_of, labels_of, name_of
from webhook.model.usage import namespace_of
from webhook.text import did_you_mean, quote
from webhook.why.reads import PATHS, Reads, path_of

_SHORT_NAMES = {
    "Pod": "po",
    "Deployment": "deploy",
    "ReplicaSet": "rs",
    "StatefulSet": "sts",
    "DaemonSet": "ds",
    "Job": "job",
    "CronJob": "cj",
    "ReplicationController": "rc",
}
_BETWEEN = {"Deployment": ["ReplicaSet"], "CronJob": ["Job"]}  # a built-in kind and its pods
_Key = tuple[str, str, str]  # the group, the kind and the name


@dataclass(frozen=True)
class Family:
    head: Json
    controllers: list[Json]  # the head too, unless it is a pod
    pods: list[Json]

    def children(self, owner: Json) -> list[Json]:
        """Lists the controllers and pods that it owns itself."""
        return [raw for raw in self._by_owner.get(_key(owner, name_of(owner)), ()) if is_owned_by(raw, owner)]

    @cached_property
    def _by_owner(self) -> dict[_Key, list[Json]]:
        found = defaultdict(list)
        for raw in (*self.controllers, *self.pods):
            for reference in mappings_at(raw, "metadata", "ownerReferences"):
                found[_key(reference, reference["name"])].append(raw)
        return found


def find(reads: Reads, kind: str, name: str, namespace: str) -> Json:
    collection = _collection(reads, kind, namespace)
    try:
        return reads.evidence.client.call("GET", f"{collection}/{in_path(name, safe='')}")
    except ApiError as failure:
        if failure.status != ABSENT and str(failure) != NOT_IN_FILES:
            raise
    others = [name_of(raw) for raw in reads.evidence.known(collection) or ()]
    help = did_you_mean(name, others, "there are") or "is `--namespace` right?"
    help += "; for a workload, give its kind, as in `deployment/NAME`" if kind == "pod" else ""
    raise UserError(f"there is no {kind} {quote(name)} in the namespace {quote(namespace)}; {help}")


def _collection(reads: Reads, spelling: str, namespace: str) -> str:
    """Takes a kind as kubectl does: singular, plural or short, in any case, and with or without its group."""
    word, _, qualifier = spelling.lower().partition(".")
    for kind, short in _SHORT_NAMES.items():
        *group, version = PATHS[kind][0].split("/")[2:-1]
        qualifiers = "", ".".join(group), ".".join([version, *group]), f"{version}."
        if word in (kind.lower(), f"{kind.lower()}s", short) and qualifier in qualifiers:
            return path_of(kind, in_path(namespace, safe=""))
    if found := resource_spelt(reads.evidence.client, word, qualifier):
        return f"{found[0]}/namespaces/{in_path(namespace, safe='')}/{found[1]}"
    known = [kind.lower() for kind in _SHORT_NAMES]
    raise UserError(f"the cluster has no workload kind {quote(spelling)}; {did_you_mean(word, known)}")


def is_built_in(raw: Json) -> bool:
    kind = text_at(raw, "kind")
    return kind in _SHORT_NAMES and PATHS[kind][0].rpartition("/")[0].split("/", 2)[2] == raw.get("apiVersion")


def is_owned_by(raw: Json, owner: Json) -> bool:
    return any(_is_reference_to(reference, owner) for reference in mappings_at(raw, "metadata", "ownerReferences"))


def _is_reference_to(reference: Json, raw: Json) -> bool:
    uids = {reference.get("uid"), text_at(raw, "metadata", "uid")} - {None, label_of(raw)}  # a file may lack them
    return _key(reference, reference["name"]) == _key(raw, name_of(raw)) and len(uids) <= 1


def _key(raw: Json, name: str) -> _Key:
    return text_at(raw, "apiVersion").rpartition("/")[0], text_at(raw, "kind"), name


def of(reads: Reads, head: Json) -> Family:
    if is_built_in(head) and head["kind"] == "Pod":
        return Family(head, [], [head])
    namespace, status = namespace_of(head), mapping_at(head, "status")
    pods = reads.all("Pod", namespace)
    why = NOT_IN_FILES if pods is not None else reads.evidence.unread["pods"]
    found = _with_pods(reads, head, pods) if why == NOT_IN_FILES else None
    # Files without its pods are whole if it has none, as when their creation is refused.
    has_some = any(status.get(field) for field in ("replicas", "active", "currentNumberScheduled"))
    if found is None or (has_some and not found.pods and (pods is None or isinstance(reads.evidence.client, Dump))):
        raise UserError(f"cannot tell without the pods in {quote(namespace)}: {why}")
    return found


def _with_pods(reads: Reads, head: Json, pods: list[Json] | None) -> Family:
    namespace = namespace_of(head)
    kinds = _BETWEEN.get(head["kind"], []) if is_built_in(head) else list(_SHORT_NAMES)[1:]
    lists = [reads.all(kind, namespace) for kind in kinds]
    if is_built_in(head) and head["kind"] == "Deployment" and lists == [None]:
        selector = mapping_at(head, "spec", "selector")
        return Family(head, [head], [pod for pod in pods or () if selector and selects(selector, labels_of(pod))])
    between = [raw for listed in lists for raw in listed or ()]
    descent = _Descent(reads, head, between)
    own_pods = list(filter(descent.is_below_head, pods or ()))
    return Family(head, [head, *filter(descent.is_below_head, [*between, *descent.fetched])], own_pods)


class _Descent:
    """Climbs owner references. Below another project's kind, it gets the owners that are not of Kubernetes' own."""

    def __init__(self, reads: Reads, head: Json, between: list[Json]) -> None:
        self._reads, self._head, self._paths = reads, head, Paths(reads.evidence.client)
        self._owners: dict[_Key, Json | None] = {_key(raw, name_of(raw)): raw for raw in between}
        self._answers: dict[int, bool] = {}
        self.fetched: list[Json] = []

    def is_below_head(self, raw: Json) -> bool:
        if id(raw) not in self._answers:
            self._answers[id(raw)] = False  # owners may form a ring
            owners = map(self._owner, mappings_at(raw, "metadata", "ownerReferences"))
            self._answers[id(raw)] = is_owned_by(raw, self._head) or any(map(self.is_below_head, filter(None, owners)))
        return self._answers[id(raw)]

    def _owner(self, reference: Json) -> Json | None:
        key = _key(reference, reference["name"])
        if key not in self._owners and not is_built_in(self._head) and not is_built_in(reference):
            self._owners[key] = found = self._fetch(reference)
            self.fetched += [found] if found else []
        owner = self._owners.get(key)
        return owner if owner and _is_reference_to(reference, owner) else None

    def _fetch(self, reference: Json) -> Json | None:
        path = self._paths.of(KubeObject(reference | {"metadata": reference}, namespace_of(self._head)))
        return self._reads.get(path, f"{reference['kind']} objects") if path else None
