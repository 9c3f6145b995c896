"""Shows an update of a stored object to the features' update checks."""

from webhook.api.context import Context
from webhook.api.findings import Finding
from webhook.api.update_checks import RunningPods, Update, UpdateCheck
from webhook.engine import modes
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY


def of(subject: KubeObject, old: KubeObject, context: Context) -> Update | None:
    """Builds the update with both versions from the review, since the watch may lag."""
    kind = subject.kind
    if kind is None or not context.table(kind).is_listed(subject.namespace):
        return None
    _, namespace, name = kind.identify(subject.name, subject.namespace)
    before, after = (
        context.with_tables({kind.id: context.table(kind).changed({(namespace, name): version.view})})
        for version in (old, subject)
    )
    return Update(kind, name, before, after)


def nodes_to_see(update: Update) -> tuple[str, ...]:
    return tuple({name: None for check in _update_checks(update.after) for name in check.nodes(update)})


def findings(update: Update, subject: KubeObject, running_pods: RunningPods) -> list[Finding]:
    found = [finding for check in _update_checks(update.after) for finding in check.run(update, running_pods)]
    return modes.apply(found, update.after.settings, subject.namespace, subject.waived)


def _update_checks(context: Context) -> list[UpdateCheck]:
    """Leaves out those whose rules are off: nobody would read what listing the pods showed."""
    settings = context.settings
    every = REGISTRY.enabled_of(UpdateCheck, settings)
    return [check for check in every if settings.rules.get(check.rules[0].id, settings.mode) != "off"]
