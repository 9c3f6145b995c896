"""Finds the impossible settings of a ClusterPolicy."""

from collections.abc import Iterator

from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, error
from webhook.hardware.nvidia.policy import CLUSTER_POLICY, STRATEGIES, ClusterPolicy
from webhook.text import quote, suggest

POLICY_VALUE = error(
    id="policy-value",
    summary="The ClusterPolicy has an impossible setting",
    why="`mig.strategy` is `none`, `single` or `mixed`, and `migManager.config.default` is `all-disabled` or empty. "
    "`cdi.nriPluginEnabled` needs CDI and the toolkit.",
    fix="use one of those values; nodes choose their config by label",
    in_fragments=True,
)


@check(on=CLUSTER_POLICY, rules=[POLICY_VALUE])
def check_values(policy: ClusterPolicy, _: Context) -> Iterator[Finding]:
    if policy.mig_strategy not in ("", *STRATEGIES):
        message = f"{quote(policy.mig_strategy)} is not a MIG strategy"
        yield POLICY_VALUE.at(("spec", "mig", "strategy"), message, suggest(policy.mig_strategy, STRATEGIES))
    if policy.mig_default not in ("", "all-disabled"):
        message = f"the default MIG config can only be `all-disabled` or empty, not {quote(policy.mig_default)}"
        yield POLICY_VALUE.at(("spec", "migManager", "config", "default"), message)
    if policy.nri and (policy.cdi is False or not policy.toolkit):
        needed = "cdi" if policy.cdi is False else "toolkit"
        message = f"the operator refuses the NRI plugin while `{needed}.enabled` is false"
        yield POLICY_VALUE.at(("spec", "cdi", "nriPluginEnabled"), message, f"enable `{needed}`, or turn NRI off")
