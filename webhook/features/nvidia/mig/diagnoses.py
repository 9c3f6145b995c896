"""Traces failed MIG changes to their config."""

from collections.abc import Iterator

from webhook.api.builtin import CONFIG_MAP
from webhook.api.checks import Results
from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.api.cross_object import CrossObjectFinding
from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser
from webhook.api.findings import Finding, Severity
from webhook.api.leads import config_map_label, lead_of
from webhook.features.nvidia.mig import checks, nodes, selection
from webhook.fields import mappings_at, text_at
from webhook.hardware.nvidia import names, operands, references
from webhook.hardware.nvidia.gpu_labels import MIG_LABEL, MIG_STATE_LABEL, gpu_labels_of
from webhook.hardware.nvidia.mig import gpus, grammar, layouts, selected
from webhook.hardware.nvidia.mig.grammar import KEY
from webhook.hardware.nvidia.node_states import entries_of, state_of, touches_nothing
from webhook.hardware.nvidia.policy import ClusterPolicy, home_of, policy_of
from webhook.hardware.nvidia.policy_values import check_values
from webhook.kube.metadata import label_of, labels_of
from webhook.model.nodes import NodeInfo
from webhook.text import did_you_mean, listing, quote


@diagnoser(
    {
        "mig-failed": "mig-manager could not apply the MIG config that a node selects, and does not try again. "
        "That is traced to a mistyped label, a line of the config, or the pods that hold the node's GPUs."
    },
    about="Node",
)
def failed_nodes(evidence: Evidence) -> Iterator[Diagnosis]:
    failed = [raw for raw in evidence.nodes if labels_of(raw).get(MIG_STATE_LABEL) == "failed"]
    if not failed:
        return
    context = evidence.context()
    custom = selected.custom_name(policy_of(context))
    for raw in failed:
        node = NodeInfo.of(raw)
        traced = _misnamed(evidence, node, context) or _in_config(node, context)
        cause, step = traced or _on_node(evidence, node, context)
        layout = f"MIG config {quote(gpu_labels_of(node).mig_config)}"
        serves = any(amount and names.is_gpu(name) for name, amount in node.offers or ())
        yield Diagnosis(
            "mig-failed",
            label_of(raw),
            f"{layout} failed{cause}",
            step,
            # A config that it could not read has left the node as it was.
            takes_down=None if serves and traced else Devices(names.DOMAIN, node.name),
            withholds=_withheld(node, context),
            lacks=tuple(config_map_label(home, custom) for home in home_of(None, context) if custom),
            origin=layout,
        )


def _withheld(node: NodeInfo, context: Context) -> tuple[str, ...]:
    """Names the resources that the layout would have brought, which are any of MIG's if it cannot be read."""
    hardware = gpu_labels_of(node)
    state = None if touches_nothing(hardware, context) else state_of(hardware, context)
    return tuple(name for name in state.offers if not node.allocatable(name)) if state else (f"{names.MIG_PREFIX}*",)


def _misnamed(evidence: Evidence, node: NodeInfo, context: Context) -> tuple[str, str] | None:
    """Finds a label that names none of the generated configs.

    With no custom ConfigMap, mig-manager publishes the configs that it generated from the node's cards.
    """
    if selected.custom_name(policy_of(context)):
        return None
    wanted = gpu_labels_of(node).mig_config
    for home in home_of(None, context):
        query = {"fieldSelector": f"metadata.name={node.name}-mig-config"}
        for raw in evidence.known(f"/api/v1/namespaces/{home}/configmaps", query) or ():
            config = selected.config_of(ConfigMap.of(raw))
            if config and config.model and wanted not in config.model:
                step = f"correct the label `{MIG_LABEL}`; {did_you_mean(wanted, config.model)}"
                return ": mig-manager has no config of that name for this node's cards, and touched no GPU", step
    return None


def _in_config(node: NodeInfo, context: Context) -> tuple[str, str] | None:
    traced = _trace(node, context)
    return (f": {traced[0]}{traced[1].message}", traced[1].help) if traced else None


def _on_node(evidence: Evidence, node: NodeInfo, context: Context) -> tuple[str, str]:
    manager = operands.find(evidence, node.name, operands.MIG_MANAGER)
    look = lead_of(evidence, manager, reads_log=False).next if manager else "see mig-manager's log on this node"
    retry = "it never retries by itself, so delete its pod there"
    holders = operands.holding_gpus(evidence, node.name)
    if gpu_pods := [label_of(pod) for pod in holders if text_at(pod, "status", "phase") == "Running"]:
        cause = f", most likely half way, on a GPU or instance that is in use by {listing(gpu_pods, 3)}"
        return cause, f"to confirm that, {look}; then stop those pods; {retry}"
    is_read = entries_of(gpu_labels_of(node), context) is not None
    return ", and we found nothing wrong with it" * is_read, f"{look}; {retry}"


def _trace(node: NodeInfo, context: Context) -> tuple[str, Finding] | None:
    """Returns the likeliest cause, after its place in the config if it has one."""
    policy = policy_of(context)
    config_map = selected.config_map_of(policy, context) if policy else None
    on_node = selection.selections(policy, config_map, {gpu_labels_of(node): [node.name]}, context)
    # The strategy is the device plugin's concern: mig-manager applies the layout all the same.
    on_node = (finding for finding in on_node if finding.rule is not nodes.STRATEGY)
    if not (policy and config_map):
        results = [*on_node, *(_policys_own(policy, context) if policy else ())]
        return ("", _as_finding(results[0], node)) if results else None
    results = [*_own_findings(config_map, node, context), *selection.unfit_for_manager(policy, config_map), *on_node]
    findings = (_as_finding(result, node) for result in results)
    finding = next((finding for finding in findings if finding.severity is Severity.ERROR), None)
    if finding is None or finding.position is None or finding.rule == selection.MISSING.id:
        return ("", finding) if finding else None
    line = f"line {finding.position.line + 1} ({quote(finding.position.source.strip())})"
    return f"ConfigMap {config_map.namespace}/{config_map.name}, {KEY} {line}: ", finding


def _policys_own(policy: ClusterPolicy, context: Context) -> Results:
    yield from check_values.run(policy, context)
    yield from references.missing_config_map(policy, selected.custom_name(policy), grammar.FORMAT, (), context)


def _own_findings(config_map: ConfigMap, node: NodeInfo, context: Context) -> Iterator[Finding]:
    if KEY in config_map.data:
        config = config_map.read(KEY, grammar.GRAMMAR)
        yield from config.findings
        if gpu_labels_of(node).mig_config in (config.model or {}):
            yield from layouts.check_named(config, gpu_labels_of(node).mig_config, gpus.catalog(context))


def _as_finding(results: Finding | CrossObjectFinding, node: NodeInfo) -> Finding:
    if isinstance(results, Finding):
        return results
    place = next((place for place in results.places if place.kind is CONFIG_MAP), results.places[0])
    return results.told_at(place, [node.name])


@diagnoser({"mig-default-edited": "The operator's own MIG ConfigMap was edited, and the operator will revert that."})
def edited_defaults(evidence: Evidence) -> Iterator[Diagnosis]:
    for raw in evidence.all("/api/v1/configmaps", {"fieldSelector": f"metadata.name={selected.DEFAULT_CONFIG_MAP}"}):
        added = checks.own_names(ConfigMap.of(raw))
        by_hand = any(
            entry.get("manager", "").startswith("kubectl") and "f:data" in entry.get("fieldsV1", {})
            for entry in mappings_at(raw, "metadata", "managedFields")
        )
        if added or by_hand:
            edit = f"someone added {listing(added)}" if added else "it was changed with kubectl"
            cause = f"{edit}, and the operator will revert that"
            yield Diagnosis("mig-default-edited", label_of(raw), cause, checks.OPERATOR_OWNED.fix)
