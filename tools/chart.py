"""The parts of the chart that follow from the features: conditions, webhooks and rights."""

from itertools import groupby
from typing import NamedTuple

from tools import conditions
from tools.harness.programs import ROOT
from webhook import features
from webhook.api.builtin import CONFIG_MAP, DEBUGGING, POD, POD_STATUS, WORKLOAD
from webhook.api.checks import Check, Mutator, Patcher
from webhook.api.controllers import PodCleanup, PolicyParams
from webhook.api.feature import Operator
from webhook.api.match import Reach, SystemPods
from webhook.api.watches import Watch
from webhook.api.workload_crds import WorkloadCrd
from webhook.engine import registry
from webhook.engine.registry import REGISTRY

NOTICE = "Written by scripts/generate; change the source, not this."
FEATURES = REGISTRY.features
WRITES = "CREATE, UPDATE"


class Hook(NamedTuple):
    name: str
    rules: str
    when: str
    namespaces: str  # see _webhook.tpl
    wanted_by: list  # of features


def files():
    yield "manifests/chart/templates/_features.tpl", f"{{{{/* {NOTICE} */}}}}\n" + "".join(definitions())
    # A feature keeps its own templates beside the Python that they mirror.
    for path in sorted(each for folder in registry.folders() for each in folder.glob("chart/*")):
        notice = f"{{{{- /* {NOTICE} It is {path.relative_to(ROOT)}. */ -}}}}\n"
        yield f"manifests/chart/templates/{path.name}", notice + path.read_text()


def define(name, text, trim="-"):
    return f'\n{{{{- define "hwadmit.{name}" {trim}}}}}\n{text}\n{{{{- end }}}}\n'


def definitions():
    for name, feature in zip(features.NAMES, FEATURES, strict=True):
        if feature.match.resources and feature.all_of(Mutator):
            yield define(f"resources.{name}", conditions.resource_pattern([feature]))
    yield define("resourceStarts", "|".join(map(conditions.escaped, REGISTRY.mutated_resources.starts)))
    yield define("resourceWords", conditions.resource_words())
    yield define(
        "operatorAccounts", "|".join(name for each in REGISTRY.all_of(Operator) for name in each.account_prefixes)
    )

    # Only a pod that we add to can depend on us. The others reach us as suspects, which fail open.
    mutating = [feature for feature in FEATURES if feature.all_of(Mutator)]
    without_policy = [feature for feature in mutating if not all(each.has_policy for each in feature.all_of(Mutator))]
    claiming = [feature for feature in FEATURES if feature.match.system_pods is SystemPods.CLAIMED]
    for name, chosen in (("hardware", mutating), ("needsUs", without_policy), ("claimed", claiming)):
        yield define(f"cel.{name}", conditions.pods_of(chosen))
    yield define("cel.suspect", conditions.suspect())
    yield define("cel.changedAnnotation", conditions.changed_annotation())
    workloads = [kind for kind in REGISTRY.judged_kinds if kind.template]
    yield define("cel.suspectWorkload", conditions.suspect_workload(workloads))
    yield define("rules.workloads", rules(workloads, WRITES))
    yield define("cel.suspectCarrier", conditions.suspect_carrier())
    yield define("rules.carriers", "\n".join(carrier_rules()))

    yield from hook_definitions("mutatingHooks", "/mutate", list(mutating_hooks()))
    yield from hook_definitions("validatingHooks", "/validate", list(validating_hooks()))
    yield define("rights", "\n".join(dict.fromkeys(rights())), trim="")


def rules(kinds, operations, subresource=""):
    lines = []
    for (group, version), alike in groupby(kinds, lambda kind: (kind.group, ", ".join(kind.versions))):
        resources = ", ".join(kind.plural + subresource for kind in alike)
        what = f"apiGroups: [{group or repr('')}], apiVersions: [{version}], resources: [{resources}]"
        lines.append(f"- {{{what}, operations: [{operations}]}}")
    return "\n".join(lines)


def carrier_rules():
    for group, alike in groupby(REGISTRY.all_of(WorkloadCrd), lambda crd: crd.group):
        resources = ", ".join(plural for crd in alike for plural in crd.plurals)
        yield f"- {{apiGroups: [{group}], apiVersions: ['*'], resources: [{resources}], operations: [{WRITES}]}}"


def hook_for(name, rules, namespaces, steps):
    """`steps` are checks or patchers, each with its feature."""
    when = conditions.any_of(step.when or "true" for _, step in steps)
    return [Hook(name, rules, when, namespaces, [feature for feature, _ in steps])] if steps else []


def mutating_hooks():
    def on(target):
        return [(feature, each) for feature in FEATURES for each in feature.all_of(Patcher) if each.on is target]

    yield from hook_for(
        "ephemeral-containers", rules([POD], "UPDATE", "/ephemeralcontainers"), "tenants", on(DEBUGGING)
    )
    for kind in REGISTRY.judged_kinds:
        patchers = [(feature, each) for feature, each in on(WORKLOAD) if kind in each.kinds]
        yield from hook_for(kind.plural, rules([kind], "CREATE"), "tenants", patchers)
    # Hardware pods reach the mutators already, by the hooks in webhooks.yaml.
    if mutating := [feature for feature in FEATURES if conditions.sent_fields([feature], [Reach.MUTATION])]:
        fields = conditions.sent_fields(mutating, [Reach.MUTATION])
        when = conditions.unless_hardware(conditions.has_any("object", fields))
        yield Hook("other-pods", rules([POD], "CREATE"), when, "tenants", mutating)
    yield from hook_for("pod-status", rules([POD], "UPDATE", "/status"), "all", on(POD_STATUS))


def validating_hooks():
    def on(target):
        return [(feature, each) for feature in FEATURES for each in feature.all_of(Check) if each.on is target]

    yield from hook_for(
        "ephemeral-containers", rules([POD], "UPDATE", "/ephemeralcontainers"), "tenants", on(DEBUGGING)
    )
    for kind in (each for each in REGISTRY.config_kinds.values() if each.in_api):
        wanted_by = [feature for feature, _ in on(kind)]
        yield Hook(kind.plural, rules([kind], WRITES), conditions.write_of(kind), "all", wanted_by)


def hook_definitions(name, path, hooks):
    calls = []
    for hook in hooks:
        own = f"{name}.{hook.name}"
        yield define(f"{own}.rules", hook.rules)
        yield define(f"{own}.when", hook.when)
        call = (
            f'{{{{- include "hwadmit.webhook" (dict "root" . "path" "{path}" "name" "{hook.name}" '
            f'"namespaces" "{hook.namespaces}"\n  "rules" "hwadmit.{own}.rules" "when" "hwadmit.{own}.when") }}}}'
        )
        calls.append(if_enabled(hook.wanted_by, call))
    yield define(name, "\n".join(calls), trim="")


def if_enabled(features, text):
    """Unless every one of the features is switched off."""
    if not all(feature.enabled_by for feature in features):
        return text
    paths = (" ".join(f'"{step}"' for step in feature.enabled_by.split(".")) for feature in features)
    return only_if("or " + " ".join(f"(dig {path} false .Values.settings)" for path in paths), text)


def only_if(condition, text):
    return f"{{{{- if {condition} }}}}\n{text}\n{{{{- end }}}}"


def right(group, plural, verbs, name=""):
    named = f"resourceNames: [{name}], " if name else ""
    return f"  - {{apiGroups: [{group or repr('')}], resources: [{plural}], {named}verbs: [{verbs}]}}"


def rights():
    for feature in FEATURES:
        for kind in (watch.kind for watch in feature.all_of(Watch) if watch.kind.in_api):
            if kind is not CONFIG_MAP:  # rbac.yaml grants those, as a value can narrow them
                yield if_enabled([feature], right(kind.group, kind.plural, "list, watch"))
        for each in feature.all_of(PolicyParams):
            kind = each.kind.group, each.kind.plural
            note = "  # Changing an object's owners takes the right to delete it."
            lines = [note, right(*kind, "get, update, delete", each.name), right(*kind, "create")]
            yield only_if(each.chart_condition, "\n".join(lines))
        if feature.all_of(PodCleanup):
            yield if_enabled([feature], right("", "pods", "list, watch, delete") + "\n" + right("", "events", "create"))
