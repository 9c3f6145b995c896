"""Makes of a cluster's objects and logs what a snapshot may hold."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from webhook.api.context import Context
from webhook.cluster.recorded import LEFT_OUT
from webhook.fields import Json, mapping_at, mappings_at, text_at
from webhook.kube.metadata import name_of
from webhook.kube.status import statuses
from webhook.snapshot import allowed, config_maps, logs, messages, metadata, rules
from webhook.snapshot.messages import Echoes
from webhook.snapshot.rules import Cut

_Key = tuple[str, str, str]  # the kind, the namespace and the name
_RUNTIME_WROTE_IT = ("StartError", "ContainerCannotRun", "ContainerStatusUnknown")


class Trimmer:
    """Trims objects. It must get what an object owns before the object, and events last."""

    def __init__(self, context: Context, keeps_logs: bool = False) -> None:
        self.context = context  # which says what the operator takes for a config
        self._keeps_logs = keeps_logs
        self._cuts: dict[_Key, Cut] = defaultdict(Cut)
        self._trimmed: dict[_Key, Json] = {}
        self._of_storage = Cut()
        self._handles: dict[str, int] = {}

    def trim(self, raw: Json) -> Json:
        kind = f"{text_at(raw, 'apiVersion').rpartition('/')[0]}/{raw['kind']}"
        if kind == "/Event":
            return self._event(rules.apply(allowed.BY_KIND[kind], raw, Cut()))
        if kind == "/ConfigMap":
            raw = config_maps.with_keys_read(raw, self.context)
        key = _key(raw)
        cut = self._of_storage if raw["kind"] in ("PersistentVolume", "StorageClass") else self._cuts[key]
        trimmed: Json = rules.apply(allowed.BY_KIND.get(kind, allowed.OF_OTHER_KINDS), raw, cut)
        self._trimmed[key] = trimmed
        metadata.add_records(raw, trimmed)
        if kind == "/PersistentVolume" and (handle := text_at(raw, "spec", "csi", "volumeHandle")):
            # The model counts the different handles on a node.
            trimmed["spec"]["csi"]["volumeHandle"] += f" {self._handles.setdefault(handle, len(self._handles))}"
        for owner in mappings_at(raw, "metadata", "ownerReferences"):  # its conditions repeat those of what it owns
            self._cuts[text_at(owner, "kind"), key[1], text_at(owner, "name")].texts |= cut.texts
        self._go_over_messages(trimmed, Echoes(cut, trimmed))
        return trimmed

    def trim_log(self, text: str, namespace: str, name: str, container: str) -> str:
        if self._keeps_logs:
            return text
        key = "Pod", namespace, name
        return logs.trimmed(text, self._trimmed[key], container, Echoes(self._cuts[key], self._trimmed[key]))

    def _go_over_messages(self, trimmed: Json, echoes: Echoes) -> None:
        written_by_programs = set()
        for status in statuses(trimmed):
            for end in (mapping_at(status, state, "terminated") for state in ("state", "lastState")):
                if text_at(end, "message") and end.get("reason") not in _RUNTIME_WROTE_IT:
                    end["message"] = self.trim_log(end["message"], *_key(trimmed)[1:], status["name"])
                    written_by_programs.add(id(end))
        for holder in _with_a_message(trimmed.get("status")):
            if id(holder) not in written_by_programs:
                is_output = text_at(holder, "reason").endswith("HookError")
                holder["message"] = LEFT_OUT if is_output else echoes.removed_from(text_at(holder, "message"))

    @cached_property
    def _words_of_storage(self) -> set[str]:
        return messages.words_in(self._of_storage)

    def _event(self, event: Json) -> Json:
        about = mapping_at(event, "involvedObject")
        key = text_at(about, "kind"), text_at(about, "namespace"), text_at(about, "name")
        found = self._trimmed.get(key)
        # An earlier object of that name may have had other values. A kubelet gives its Node's name as the UID.
        is_known = found and text_at(about, "uid") in ("", key[2], text_at(found, "metadata", "uid"))
        if not found and key[0] == "Pod":  # a Job that fails deletes its pods, and its template cannot have changed
            jobs = (("Job", key[1], key[2].rsplit("-", parts)[0]) for parts in (1, 2))
            key = next((job for job in jobs if job in self._trimmed), key)
            is_known = found = self._trimmed.get(key)
        of_storage = self._words_of_storage if messages.is_about_storage(event) else ()
        echoes = Echoes(self._cuts[key], found, of_storage) if found and is_known else None
        return event | {"message": messages.of_event(event, echoes)}


def _key(raw: Json) -> _Key:
    return raw["kind"], text_at(raw, "metadata", "namespace"), name_of(raw)


def _with_a_message(value: Any) -> Iterator[Json]:
    if type(value) is dict and value.get("message"):
        yield value
    for inner in value.values() if type(value) is dict else value if type(value) is list else ():
        if type(inner) in (dict, list):
            yield from _with_a_message(inner)
