"""Shows an update of a stored object to the features' lookouts."""

from webhook.api.context import Context
from webhook.api.findings import Finding
from webhook.api.update_checks import RunningPods, Update, UpdateCheck
from webhook.engine import modes
from webhook.engine.objects import KubeObject


def of(subject: KubeObject, old: KubeObject, context: Context) -> Update | None:
    """With both versions from the review, since the watch may lag."""
    kind = subject.kind
    if kind is None or not context.table(kind).is_listed(subject.namespace):
        return None
    _, namespace, name = kind.identify(subject.name, subject.namespace)
    before, after = (
        context.with_tables({kind.id: context.table(kind).changed({(namespace, name): each.view})})
        for each in (old, subject)
    )
    return Update(kind, name, before, after)


def nodes_to_see(update: Update) -> tuple[str, ...]:
    return tuple({name: None for lookout in _lookouts(update.after) for name in lookout.nodes(update)})


def findings(update: Update, subject: KubeObject, running_pods: RunningPods) -> list[Finding]:
    found = [finding for lookout in _lookouts(update.after) for finding in lookout.run(update, running_pods)]
    return modes.apply(found, update.after.settings, subject.namespace, subject.waived)


def _lookouts(context: Context) -> list[UpdateCheck]:
    """Not those whose rules are off: nobody would read what listing the pods showed."""
    settings = context.settings
    every = (lookout for feature in context.registry.enabled(settings) for lookout in feature.lookouts)
    return [each for each in every if settings.rules.get(each.rules[0].id, settings.mode) != "off"]
