"""Sorts the present and the given objects into what a plan is made of."""

from collections.abc import Iterable, Iterator, Sequence

from webhook.api.builtin import CONFIG_MAP, NODE, POD
from webhook.api.context import Context
from webhook.engine import embedded_pods, overlay
from webhook.engine.objects import KubeObject
from webhook.errors import UserError
from webhook.fields import dig, mapping_at, mappings_at, text_at
from webhook.hardware.nvidia import changes
from webhook.hardware.nvidia.policy import CLUSTER_POLICY, policy_of
from webhook.kube.decoding import DecodeError
from webhook.kube.pods import Pod
from webhook.kube.scheduling import DevicePod
from webhook.lint import files
from webhook.lint.files import Outcome
from webhook.model.storage import Storage
from webhook.plan import stranding
from webhook.plan.result import Plan
from webhook.plan.steps import Manifest, Steps
from webhook.sources import reading
from webhook.sources.documents import Source
from webhook.sources.tree import STDIN
from webhook.yamlkit import writing


def make(
    sources: Sequence[Source], base: Context, background: list[KubeObject], present: list[KubeObject]
) -> tuple[Outcome, Plan]:
    before = overlay.laid_over(base, background)
    if not before.table(NODE):
        raise UserError("the present state has no Node; add the output of `kubectl get nodes,pods -A -o yaml`")
    given = _given_objects(sources, before)
    subjects = [subject for _, subject in given]
    after, outcome = overlay.laid_over(before, subjects), files.check_as_given(sources, before)

    found = changes.between(before, after)
    device_pods = (DevicePod.of(subject.raw) for subject in present if subject.kind is POD)
    at_risk = changes.at_risk(found, filter(None, device_pods))
    nodes = {subject.name: subject.raw for subject in present if subject.kind is NODE}
    storage = Storage(subject.raw for subject in (*present, *subjects))
    hosts = stranding.Hosts(before, {}, storage), stranding.Hosts(after, found, storage)
    stranded = list(dict.fromkeys(stranding.stranded(_workloads(present), _workloads(subjects), *hosts)))

    manifests = [_manifest(source, subject) for source, subject in given if subject.written_kind]
    cordoned = {name for name, raw in nodes.items() if dig(raw, "spec", "unschedulable")}
    steps = list(Steps(before, after, manifests, writing.dump).of(found, at_risk, cordoned)) if outcome.allowed else []
    if stranded and steps:
        steps.insert(0, "# first give the stranded workloads another resource or node, or they will stay Pending")
    return outcome, Plan(found, at_risk, stranded, steps, has_error=not outcome.allowed)


def _given_objects(sources: Sequence[Source], before: Context) -> list[tuple[Source, KubeObject]]:
    given: list[tuple[Source, KubeObject]] = []
    for source in sources:
        subjects = files.objects_of([reading.as_given(source)])
        given += [(source, _at_home(subject, before)) for subject in subjects]
    for source, subject in given:
        if not subject.written_kind and subject.config_maps:
            raise UserError(
                f"plan takes manifests as they are applied, and {source.name} holds a bare config or Helm values"
            )
    return given


def _at_home(subject: KubeObject, before: Context) -> KubeObject:
    """Gives a ConfigMap without a namespace that of the one with its name, which it is meant to replace."""
    if subject.kind is not CONFIG_MAP or subject.namespace:
        return subject
    policy, known = policy_of(before), before.table(CONFIG_MAP).values()
    names = (subject.name, *((policy.mig_config_map, policy.sharing_config_map) if policy else ()))
    homes = (config_map.namespace for name in names for config_map in known if config_map.name == name)
    is_config = before.registry.formats.of(subject.view)
    return KubeObject(subject.raw, next(homes, policy.namespace if policy else "")) if is_config else subject


def _manifest(source: Source, subject: KubeObject) -> Manifest:
    config_map = subject.view if subject.kind is CONFIG_MAP else None
    return Manifest(
        None if source.name == STDIN else source.name, subject.raw, config_map, subject.kind is CLUSTER_POLICY
    )


def _workloads(subjects: Iterable[KubeObject]) -> dict[str, list[Pod]]:
    """Returns what will need a node again. A pod of another project's controller stands for its owner."""
    found: dict[str, list[Pod]] = {}
    of_owners: dict[str, list[Pod]] = {}
    for subject in subjects:
        owner = next(map(KubeObject, mappings_at(subject.raw, "metadata", "ownerReferences")), None)
        if (
            subject.kind in (NODE, CONFIG_MAP)
            or _is_over(subject)
            or (owner and (owner.template_path or owner.kind is NODE))
        ):
            continue
        namespace = subject.namespace or "default"
        if owner:
            of_owners.setdefault(f"{owner.written_kind}/{namespace}/{text_at(owner.raw, 'name')}", []).extend(
                _pods(subject)
            )
        elif subject.kind is not POD or not text_at(subject.raw, "spec", "nodeName"):
            found[f"{subject.written_kind}/{namespace}/{subject.name}"] = list(_pods(subject))
    return of_owners | found


def _is_over(subject: KubeObject) -> bool:
    conditions = mappings_at(subject.raw, "status", "conditions") if subject.written_kind == "Job" else []
    has_ended = any(
        condition.get("type") in ("Complete", "Failed") and condition.get("status") == "True"
        for condition in conditions
    )
    return has_ended or text_at(subject.raw, "status", "phase") in ("Succeeded", "Failed")


def _pods(subject: KubeObject) -> Iterator[Pod]:
    for part in embedded_pods.of(subject):
        try:
            # Its owner's next pod is not bound to where this one runs.
            spec = mapping_at(part.template, "spec") | ({"nodeName": None} if subject.kind is POD else {})
            yield Pod.of(part.template | {"spec": spec}, subject.namespace)
        except DecodeError:  # a finding, in the given files
            continue
