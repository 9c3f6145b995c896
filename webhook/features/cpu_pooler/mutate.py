"""Gives pool containers their quota and environment, and wraps the pinned ones."""

from webhook.api.mutation import Mutation
from webhook.features.cpu_pooler import demand, post_start, quota, starters
from webhook.features.cpu_pooler.demand import Demand
from webhook.features.cpu_pooler.pod_checks import RESERVED_VARIABLE
from webhook.features.cpu_pooler.quota import Asking
from webhook.fields import FieldPath
from webhook.kube.pods import Container
from webhook.text import quote


def mutate(mutation: Mutation) -> None:
    pod = mutation.pod
    demands = [(index, each, asked) for index, each in enumerate(pod.spec.containers) if (asked := Demand.of(each))]
    if not demands:
        return
    annotation = demand.annotation_of(pod)
    entries = annotation.first_entries() if annotation else {}
    asking = [
        Asking(("spec", "containers", index), each, asked, entries.get(each.name), demand.is_wrapped(each))
        for index, each, asked in demands
    ]
    quota.apply(mutation, asking)
    hooked = post_start.holding_up(pod, mutation.context)
    node_starter = mutation.context.settings.process_starter_path
    for path, container, asked, entry, wrapped in asking:
        if wrapped:
            starters.restore_installer(mutation, container)
            continue
        if entry or (asked.exclusive and container.command):
            if node_starter is None:
                starters.wrap_with_ours(mutation, path, container, entry, hooked[int(path[2])])
                named = not container.variable("CONTAINER_NAME")  # our starter does not read it
            else:
                named = starters.wrap_with_nodes(mutation, path, container, entry, node_starter)
            if named:
                _set_variable(mutation, path, container, "CONTAINER_NAME", container.name)
        _set_variable(mutation, path, container, "CPU_POOLS", asked.kinds)


def _set_variable(mutation: Mutation, path: FieldPath, container: Container, name: str, value: str) -> None:
    variable = {"name": name, "value": value}
    found = container.variable(name)
    if found is None:
        mutation.patch.append((*path, "env"), variable)
    elif found[1].value != value:
        place = (*path, "env", found[0])
        mutation.patch.put(place, variable)
        message = f"`{name}` of container {quote(container.name)} is replaced by {quote(value)}"
        mutation.findings.append(RESERVED_VARIABLE.at(place, message))
