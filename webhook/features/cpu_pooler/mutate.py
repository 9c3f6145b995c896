"""Gives pool containers their quota and environment, and wraps the pinned ones."""

from webhook.api.mutation import Mutation
from webhook.features.cpu_pooler import demand, post_start, quota, starters
from webhook.features.cpu_pooler.pod_checks import RESERVED_VARIABLE
from webhook.fields import FieldPath
from webhook.hardware.cpu.pooler.settings import PoolerSettings
from webhook.kube.pods import Container
from webhook.text import quote


def mutate(mutation: Mutation) -> None:
    settings, asking = PoolerSettings.of(mutation.context), demand.asking(mutation.pod)
    if not (asking and settings.cpu.mutate):
        return
    quota.apply(mutation, asking)
    hooked = post_start.holding_up(mutation.pod, settings)
    for asker in asking:
        path, container = asker.path, asker.container
        if asker.wrapped:
            starters.restore_installer(mutation, container)
            continue
        if asker.needs_starter:
            if settings.process_starter_path is None:
                starters.wrap_with_ours(mutation, path, container, asker.entry, hooked[asker.position])
                named = not container.variable("CONTAINER_NAME")  # our starter does not read it
            else:
                named = starters.wrap_with_nodes(mutation, path, container, asker.entry, settings.process_starter_path)
            if named:
                _set_variable(mutation, path, container, "CONTAINER_NAME", container.name)
        _set_variable(mutation, path, container, "CPU_POOLS", asker.demand.kinds)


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
