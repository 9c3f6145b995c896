"""The one place that decides what is left alone: by who writes and where, since a tenant can set any label."""

from webhook.api.context import Context
from webhook.api.feature import Feature, SystemPods
from webhook.api.match import AnnotationUse
from webhook.engine import check_index
from webhook.engine.check_index import CheckIndex
from webhook.kube.pods import Pod

_ACCOUNT = "system:serviceaccount:"


def is_exempt_namespace(namespace: str, context: Context) -> bool:
    return namespace in context.settings.exempt_namespaces


def is_exempt_writer(user: str, context: Context) -> bool:
    """A kubelet, or an operator's account."""
    if not user.startswith(_ACCOUNT):
        return user.startswith("system:node:")
    namespace, _, account = user.removeprefix(_ACCOUNT).partition(":")
    operators = context.registry.operators
    return any(
        account.startswith(each.account_prefixes) and namespace in each.namespaces(context) for each in operators
    )


def steps_for(pod: Pod, context: Context) -> CheckIndex | None:
    """What runs on a pod. None if it is left alone.

    An operator's pods make the hardware ready, so one that waited for it would deadlock its node.
    """
    if pod.namespace in context.derived(_system_namespaces):
        is_claimed = any(_claims(feature, pod) for feature in context.registry.enabled(context.settings))
        return context.derived(_system_steps) if is_claimed else None
    return None if pod.namespace == context.settings.namespace else context.derived(check_index.enabled)


def is_immutable(pod: Pod) -> bool:
    """A mirror pod only depicts a static pod, which no patch would reach."""
    return "kubernetes.io/config.mirror" in pod.annotations


def spared_namespaces(context: Context) -> set[str]:
    """Where a pod that no feature claims is left alone."""
    return {*context.derived(_system_namespaces), context.settings.namespace, *context.settings.exempt_namespaces}


def _system_namespaces(context: Context) -> set[str]:
    return {"kube-system", *(name for each in context.registry.operators for name in each.namespaces(context))}


def _system_steps(context: Context) -> CheckIndex:
    features = context.registry.enabled(context.settings)
    return CheckIndex([feature for feature in features if feature.system_pods is not SystemPods.SPARED])


def _claims(feature: Feature, pod: Pod) -> bool:
    if feature.system_pods is not SystemPods.CLAIMED:
        return False
    if any(each.use is AnnotationUse.CONFIG and each.name in pod.annotations for each in feature.annotations):
        return True
    limits = [name for _, container in pod.all_containers() for name in container.resources.limits]
    return any(name in family for family in feature.resources for name in limits)
