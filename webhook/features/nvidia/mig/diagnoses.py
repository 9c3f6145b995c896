"""Failed MIG changes, traced to their config."""

from collections import defaultdict
from collections.abc import Iterator

from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.api.findings import Finding, Severity
from webhook.api.kinds import CONFIG_MAP
from webhook.api.mistakes import Mistake
from webhook.cluster import check_cluster
from webhook.doctor.evidence import Diagnosis, Evidence, label_of, logs_command, name_of
from webhook.engine import objects
from webhook.features.nvidia.mig import gpus, grammar, layouts, selection
from webhook.features.nvidia.mig.grammar import KEY
from webhook.fields import Json, mappings_at
from webhook.kube.nodes import Hardware, Node, labels_of
from webhook.text import listing, quote


def failed_nodes(evidence: Evidence) -> Iterator[Diagnosis]:
    failed: dict[Hardware, list[Json]] = defaultdict(list)
    for raw in evidence.nodes:
        if labels_of(raw).get("nvidia.com/mig.config.state") == "failed":
            failed[Node.of(raw).hardware].append(raw)
    if not failed:
        return
    live = evidence.attempt("the operator's configs", lambda: check_cluster.context(evidence.client, evidence.settings))
    for hardware, nodes in failed.items():
        for raw in nodes:
            opening = f"MIG config {quote(hardware.mig_config)} failed"
            if traced := _trace(Node.of(raw), live):
                place, finding = traced
                yield Diagnosis("mig-failed", label_of(raw), f"{opening}: {place}{finding.message}", finding.help)
                continue
            manager = evidence.operand(name_of(raw), "nvidia-mig-manager")
            step = f"see {logs_command(manager)}" if manager else "see mig-manager's log on this node"
            yield Diagnosis("mig-failed", label_of(raw), f"{opening}, and we found nothing wrong with it", step)


def _trace(node: Node, context: Context) -> tuple[str, Finding] | None:
    """The likeliest cause, after its place in the config if it has one."""
    policy = context.policy
    config_map = selection.config_map_of(policy, context) if policy else None
    on_node = selection.selections(policy, config_map, {node.hardware: [node.name]}, context)
    if not (policy and config_map):
        stated = [*on_node, *(selection.check_policy_itself(policy, context) if policy else ())]
        return ("", _as_finding(stated[0], node)) if stated else None
    stated = [*_own_findings(config_map, node, context), *selection.unfit_for_manager(policy, config_map), *on_node]
    findings = (_as_finding(each, node) for each in stated)
    finding = next((each for each in findings if each.severity is Severity.ERROR), None)
    if finding is None or finding.spot is None or finding.rule == selection.MISSING.id:
        return ("", finding) if finding else None
    line = f"line {finding.spot.line + 1} ({quote(finding.spot.source.strip())})"
    return f"ConfigMap {config_map.namespace}/{config_map.name}, {KEY} {line}: ", finding


def _own_findings(config_map: ConfigMap, node: Node, context: Context) -> Iterator[Finding]:
    if KEY in config_map.data:
        config = config_map.read(KEY, grammar.GRAMMAR)
        yield from config.findings
        if node.hardware.mig_config in (config.model or {}):
            yield from layouts.check_named(config, node.hardware.mig_config, gpus.catalog(context))


def _as_finding(stated: Finding | Mistake, node: Node) -> Finding:
    if isinstance(stated, Finding):
        return stated
    place = next((each for each in stated.places if each.kind is CONFIG_MAP), stated.places[0])
    return stated.told_at(place, [node.name])


def edited_defaults(evidence: Evidence) -> Iterator[Diagnosis]:
    for raw in evidence.all("/api/v1/configmaps", {"fieldSelector": f"metadata.name={selection.DEFAULT_CONFIG_MAP}"}):
        config_map = objects.config_map_of(raw, raw["metadata"]["namespace"])
        added = selection.own_names(config_map.read(KEY, grammar.GRAMMAR)) if KEY in config_map.data else []
        by_hand = any(
            each.get("manager", "").startswith("kubectl") and "f:data" in each.get("fieldsV1", {})
            for each in mappings_at(raw, "metadata", "managedFields")
        )
        if added or by_hand:
            edit = f"someone added {listing(added)}" if added else "it was changed with kubectl"
            cause = f"{edit}, and the operator will revert that"
            yield Diagnosis("mig-default-edited", label_of(raw), cause, selection.OPERATOR_OWNED.fix)
