"""Says what holds up a node's driver upgrade."""

from typing import NamedTuple

from webhook.api.diagnosis import Evidence, last_line
from webhook.api.leads import is_failing, lead_of
from webhook.fields import Json, dig, mapping_at, mappings_at, text_at
from webhook.hardware.nvidia import drivers, operands
from webhook.hardware.nvidia.policy import CLUSTER_POLICY
from webhook.kube.label_selectors import selects
from webhook.kube.metadata import controller_of, label_of, labels_of, name_of
from webhook.kube.status import is_down, is_ready

RESTARTING = "pod-restart-required"
_EMPTYING = ("pod-deletion-required", "drain-required", drivers.FAILED)
_MOST_NAMED = 3


class Obstacle(NamedTuple):
    words: str
    next: str
    is_lasting: bool = False  # waiting will not help


def of(evidence: Evidence, node: Json, state: str) -> Obstacle:
    name = name_of(node)
    step = f"see `kubectl get events -n default --field-selector involvedObject.name={name}` and the operator's log"
    if is_down(node):
        return Obstacle("the node is not Ready", f"see `kubectl describe node {name}`")
    if not operands.are_visible(evidence):
        return Obstacle("", step)
    found = _unready(evidence, name, operands.is_driver, "the driver's pod")
    if state == "validation-required":
        found = found or _unready(evidence, name, operands.VALIDATOR, "the validator")
    elif state == "wait-for-jobs-required":
        found = _awaited_jobs(evidence)
    elif state in _EMPTYING and not (found and state == drivers.FAILED):
        found = _staying_pods(evidence, name, state)
    return found or Obstacle(_last_complaint(evidence, node), step)


def _unready(evidence: Evidence, node: str, operand: operands.Operand, title: str) -> Obstacle | None:
    pod = operands.find(evidence, node, operand)
    if pod and "deletionTimestamp" in pod["metadata"]:
        return Obstacle(f"{title} does not terminate", f"look for a process that still uses a GPU on `{node}`")
    if not pod or is_ready(pod):
        return None
    lead = lead_of(evidence, pod)
    # A validator fails a few times while the operands come back.
    is_lasting = operands.is_driver(pod) and is_failing(pod, evidence.now)
    return Obstacle(f"{title} is not ready{lead.aside}", lead.next, is_lasting)


def _awaited_jobs(evidence: Evidence) -> Obstacle:
    path = "spec", "driver", "upgradePolicy", "waitForCompletion", "podSelector"
    selector = next((text_at(policy, *path) for policy in evidence.known(CLUSTER_POLICY.path()) or ()), "")
    pods = f"the pods with `{selector}`" if selector else "the pods of `waitForCompletion.podSelector`"
    step = "let them finish, or set `driver.upgradePolicy.waitForCompletion.timeoutSeconds`"
    return Obstacle(f"it waits for {pods} to end", step)


def _staying_pods(evidence: Evidence, node: str, state: str) -> Obstacle | None:
    staying = [(pod, _why_it_stays(evidence, pod)) for pod in operands.holding_gpus(evidence, node)]
    if not staying:
        return None
    staying.sort(key=lambda pair: not pair[1])
    named = ", ".join(f"`{label_of(pod)}`" + f" ({why})" * bool(why) for pod, why in staying[:_MOST_NAMED])
    more = f" and {len(staying) - _MOST_NAMED} more" * (len(staying) > _MOST_NAMED)
    step = "move or stop those pods"
    if state == drivers.FAILED:  # the operator does not try again
        step += f", then run `kubectl label node {node} --overwrite {drivers.STATE_LABEL}=upgrade-required`"
    return Obstacle(f"its GPUs are still held by {named}{more}", step)


def _why_it_stays(evidence: Evidence, pod: Json) -> str:
    if "deletionTimestamp" in pod["metadata"]:
        return "it does not terminate"
    for budget in (
        evidence.known(f"/apis/policy/v1/namespaces/{pod['metadata']['namespace']}/poddisruptionbudgets") or ()
    ):
        selector = dig(budget, "spec", "selector")
        if (
            selector is not None
            and selects(selector, labels_of(pod))
            and not dig(budget, "status", "disruptionsAllowed")
        ):
            return f"the budget `{name_of(budget)}` allows no eviction"
    policy = next(iter(evidence.known(CLUSTER_POLICY.path()) or ()), None)
    allowed = mapping_at(policy, "spec", "driver", "upgradePolicy", "podDeletion")
    if not (allowed.get("force") or controller_of(pod)):
        return "it has no controller, and `podDeletion.force` is off"
    if not allowed.get("deleteEmptyDir") and any("emptyDir" in one for one in mappings_at(pod, "spec", "volumes")):
        return "it has an `emptyDir`, and `podDeletion.deleteEmptyDir` is off"
    return ""


def _last_complaint(evidence: Evidence, node: Json) -> str:
    own = (event for event in reversed(evidence.events_of(node)) if event.get("reason") == "GPUDriverUpgrade")
    return last_line(next((text_at(event, "message") for event in own if event.get("type") == "Warning"), ""))
