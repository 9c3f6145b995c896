"""Finds the impossible settings of a ClusterPolicy."""

from collections.abc import Iterator
from dataclasses import replace

from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, error, error_if
from webhook.fields import dig
from webhook.hardware.nvidia import images
from webhook.hardware.nvidia.policy import CLUSTER_POLICY, STRATEGIES, ClusterPolicy
from webhook.text import quote, suggest

POLICY_VALUE = error(
    id="policy-value",
    summary="The ClusterPolicy has an impossible setting",
    why="`mig.strategy` is `none`, `single` or `mixed`, and `migManager.config.default` is `all-disabled` or empty. "
    "`cdi.nriPluginEnabled` needs CDI and the toolkit, and `gds` and `gdrcopy` a driver that is not precompiled.",
    fix="use one of those values; nodes choose their config by label",
    in_fragments=True,
)


@check(on=CLUSTER_POLICY, rules=[POLICY_VALUE, images.POLICY_IMAGE])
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
    yield from _precompiled(policy)
    if not policy.is_of_values:  # a chart fills in the rest, which the check of its values allows for
        yield from images.of_policy(policy.spec)


def _precompiled(policy: ClusterPolicy) -> Iterator[Finding]:
    if dig(policy.spec, "driver", "usePrecompiled") is True:
        severity = error_if(not policy.is_of_values)  # values that we lack may turn the driver off
        for name in (name for name, *_ in images.running(policy.spec) if name in images.OF_THE_DRIVER):
            message = (
                f"the operator makes no driver pod while `{name}.enabled` and `driver.usePrecompiled` are both true"
            )
            finding = POLICY_VALUE.at(("spec", name, "enabled"), message, "turn one of them off", severity)
            yield replace(finding, in_fragments=False)
