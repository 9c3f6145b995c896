"""Decides what is left alone, as no other module does.

It goes by who writes and where, since a tenant can set any label.
"""

from collections.abc import Sequence

from webhook.api.context import Context
from webhook.api.feature import Feature, Operator
from webhook.api.match import Match, SystemPods
from webhook.api.names import AnnotationUse
from webhook.engine import check_index
from webhook.engine.check_index import CheckIndex
from webhook.kube.pods import Pod

_ACCOUNT = "system:serviceaccount:"


def is_exempt_namespace(namespace: str, context: Context) -> bool:
    return namespace in context.settings.exempt_namespaces


def is_exempt_writer(user: str, context: Context) -> bool:
    """Returns whether the writer is a kubelet, or an operator's account."""
    if not user.startswith(_ACCOUNT):
        return user.startswith("system:node:")
    namespace, _, account = user.removeprefix(_ACCOUNT).partition(":")
    operators = context.registry.all_of(Operator)
    return any(
        account.startswith(operator.account_prefixes) and namespace in operator.namespaces(context)
        for operator in operators
    )


def checks_for(pod: Pod, features: Sequence[Feature], context: Context) -> CheckIndex | None:
    """Gives what runs on a pod, of these features. None if it is left alone.

    An operator's pods make the hardware ready, so one that waited for it would deadlock its node.
    """
    if pod.namespace not in context.derived(_system_namespaces):
        return None if pod.namespace == context.settings.namespace else check_index.of(tuple(features))
    if not any(_claims(feature.match, pod) for feature in features):
        return None
    return check_index.of(tuple(feature for feature in features if feature.match.system_pods is not SystemPods.SPARED))


def is_immutable(pod: Pod) -> bool:
    """Recognises a mirror pod, which only depicts a static pod that no patch would reach."""
    return "kubernetes.io/config.mirror" in pod.annotations


def spared_namespaces(context: Context) -> set[str]:
    """Names the namespaces where a pod that no feature claims is left alone."""
    return {*context.derived(_system_namespaces), context.settings.namespace, *context.settings.exempt_namespaces}


def _system_namespaces(context: Context) -> set[str]:
    return {
        "kube-system",
        *(name for operator in context.registry.all_of(Operator) for name in operator.namespaces(context)),
    }


def _claims(match: Match, pod: Pod) -> bool:
    if match.system_pods is not SystemPods.CLAIMED:
        return False
    if any(one.use is AnnotationUse.CONFIG and one.name in pod.annotations for one in match.annotations):
        return True
    limits = [name for _, container in pod.all_containers() for name in container.resources.limits]
    return any(name in family for family in match.resources for name in limits)
