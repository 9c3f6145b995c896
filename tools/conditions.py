"""The CEL by which the API server picks the writes that concern a feature. It is text for a Helm template."""

from collections import defaultdict

from webhook.api.builtin import CONFIG_MAP
from webhook.api.checks import Check
from webhook.api.match import CONTAINERS, EACH, KEYS, LIMITS, PodField, Reach
from webhook.api.names import AnnotationUse
from webhook.engine.registry import REGISTRY

BY_USER = '{{ include "hwadmit.cel.byUser" . }}'
CHECKS = REGISTRY.all_of(Check)
# One expression may spend 1,000,000, and each `contains` costs a tenth of its text's length. So only texts within
# their share of 500,000 characters are searched for every word. Very many keys cost too much to walk.
SEARCHED_CHARACTERS, WALKED_KEYS = 500_000, 500
MATCHED_CHARACTERS = 20_000  # `matches` costs a fortieth of the text's length times the pattern's
ANNOTATED = PodField(
    ("metadata", "annotations", KEYS),
    sent_if=" || ".join(f"x.startsWith('{start}')" for start in REGISTRY.annotation_starts),
)
_LOOPS = frozenset((CONTAINERS, EACH, KEYS))


def any_of(clauses):
    return "(" + (" ||\n".join(dict.fromkeys(clauses)) or "false") + ")"


def escaped(name):
    return name.replace(".", "[.]").replace("'", "\\'")


def resource_pattern(features):
    families = [family for feature in features for family in feature.match.resources]
    exact = [escaped(name) + "$" for family in families for name in family.names]
    return f"^({'|'.join(exact + [escaped(prefix) for family in families for prefix in family.prefixes])})"


def resource_words():
    """The alternatives of a pattern, with those that the settings add. For a template that takes the root."""
    text = "|".join(map(escaped, REGISTRY.resources.words))
    for setting in filter(None, (feature.match.resources_added_by for feature in REGISTRY.features)):
        steps = " ".join(f'"{step}"' for step in setting.split("."))
        word = '{{ . | trimSuffix "*" | lower | replace "." "[.]" }}'
        text += f"{{{{ range dig {steps} list .Values.settings }}}}|{word}{{{{ end }}}}"
    return text


def limits(pod, pattern):
    return f'{{{{ include "hwadmit.cel.limits" (list {pod} "{pattern}") }}}}'


def pods_of(features):
    """For a template that takes the name of a pod."""
    tests = {AnnotationUse.CONFIG: ".hasValue()", AnnotationUse.OPT_IN: ".orValue('') == 'true'"}
    annotations = [each for feature in features for each in feature.match.annotations if each.use in tests]
    clauses = [f"{{{{ . }}}}.?metadata.?annotations[?'{each.name}']{tests[each.use]}" for each in annotations]
    if any(feature.match.resources for feature in features):
        clauses.append(limits(".", resource_pattern(features)))
    return any_of(clauses)


def stated_for(target):
    return [check.when for check in CHECKS if check.on is target and check.when]


def sent_fields(features, reaches=(Reach.VALIDATION, Reach.MUTATION)):
    return [field for feature in features for field in feature.match.fields if field.reach in reaches]


def has_any(value, fields, depth=0):
    """The same tests as `PodField.pattern`, unless a field narrows its own.

    Every pod of the cluster pays for this, so fields share the steps that their paths have in common.
    """
    by_step, clauses = defaultdict(list), []
    for field in fields:
        if field.sent_if and _LOOPS.isdisjoint(field.path[depth:]):
            clauses.append(f"({field.sent_if})")
        elif len(field.path) > depth:
            by_step[field.path[depth]].append(field)
        elif pattern := f"^{escaped(field.starts)}" if field.starts else escaped(field.contains):
            clauses.append(f"{value}.matches('(?i){pattern}')")
        else:
            return "true"
    for step, below in by_step.items():
        if step == CONTAINERS:
            containers = f"({value}.?containers.orValue([]) + {value}.?initContainers.orValue([]))"
            clauses.append(f"{containers}.exists(c, {has_any('c', below, depth + 1)})")
        elif step in _LOOPS:
            clauses.append(f"{value}.exists(x, {has_any('x', below, depth + 1)})")
        elif step.isalpha():
            clauses.append(f"has({value}.{step}) && {has_any(f'{value}.{step}', below, depth + 1)}")
        else:
            clauses.append(f"'{step}' in {value} && " + has_any(f"{value}['{step}']", below, depth + 1))
    clauses = [clause.removesuffix(" && true") for clause in clauses]
    return clauses[0] if len(clauses) == 1 else any_of(clauses)


def suspect():
    """A hardware pod, or one that may have been meant as such."""
    words = '(?i)^({{ include "hwadmit.resourceWords" . }})'
    asks = f"x.contains('/') && x.matches('{words}') && string(c.resources.limits[x]) != '0'"
    labelled = PodField(("metadata", "labels", KEYS), sent_if=f"x in {REGISTRY.switches}")
    return f"({has_any('pod', [ANNOTATED, labelled, *sent_fields(REGISTRY.features), PodField(LIMITS, sent_if=asks)])})"


def unless_hardware(when):
    return f'({when}) &&\n!{{{{ include "hwadmit.cel.hardware" "object" }}}} &&\n{BY_USER}'


def changed_annotation():
    names = [each.name for each in REGISTRY.annotations if each.use is AnnotationUse.CONFIG]
    return any_of(f"object.metadata.?annotations[?'{n}'] != oldObject.metadata.?annotations[?'{n}']" for n in names)


def suspect_workload(kinds):
    def present(paths):
        return ", ".join("?object" + "".join(f".?{step}" for step in path) for path in dict.fromkeys(paths))

    templates = [kind.template for kind in kinds]
    between = [path[:depth] for path in templates for depth in range(1, len(path)) if path[depth - 1] != "spec"]
    own = [check for check in CHECKS if check.on in kinds]
    return any_of(
        [
            f"[object, {present(between)}].exists(holder, {has_any('holder', [ANNOTATED])})",
            f'[{present(templates)}].exists(pod, {{{{ include "hwadmit.cel.suspect" . }}}})',
            has_any("object", [field for field in sent_fields(REGISTRY.features) if field.path[0] == "metadata"]),
            *(f"(request.kind.kind == '{check.on.name}' && ({check.when or 'true'}))" for check in own),
        ]
    )


def suspect_carrier():
    """Their pods are at many paths, so the spec is searched as text. A long one costs too much to search."""
    own = (word for word in REGISTRY.pod_words if word not in REGISTRY.resources.words)
    # CEL formats a map as JSON or without quotes, by its version, so the words must cover both.
    words = "|".join(map(escaped, own)) + '|{{ include "hwadmit.resourceWords" . }}'
    return (
        "has(object.spec) && (oldObject == null || object.spec != oldObject.?spec.orValue({})) &&\n"
        f"['%s'.format([object.spec])].exists(text, size(text) > {MATCHED_CHARACTERS} || text.matches('(?i){words}'))"
    )


def has_all(text, words):
    return "(" + " && ".join(f"{text}.contains('{word}')" for word in words) + ")"


def config_map():
    signs = [format.signs for format in REGISTRY.formats.all]

    def in_own_keys(version):
        texts = [(f"{version}.data[?'{each.key}'].orValue('')", each.words) for each in signs if each.key]
        return any_of(has_all(text, [word]) for text, words in texts for word in words)

    def is_small(text, version):
        return f"size({text}) * size({version}.data) <= {SEARCHED_CHARACTERS}"

    rarer = any_of(has_all("text", words) for each in signs for words in each.rarer)
    in_text = any_of(
        [
            *(has_all("text", [word]) for each in signs for word in each.words),
            f"{is_small('text', 'object')} && {rarer}",
        ]
    )
    in_key = any_of(f"k.startsWith('{each.key_prefix}')" for each in signs if each.key_prefix)
    new = (
        f"has(object.data) && (size(object.data) > {WALKED_KEYS}\n? {in_own_keys('object')}\n"
        f": object.data.exists(k, {in_key} || [object.data[k]].exists(text,\n{in_text})))"
    )
    replaced = any_of(has_all("oldObject.data[k]", each.replaced) for each in signs if each.replaced)
    old = (
        f"oldObject != null && has(oldObject.data) && ({in_own_keys('oldObject')} ||\n"
        f"size(oldObject.data) <= {WALKED_KEYS} && oldObject.data.exists(k,\n"
        f"{is_small('oldObject.data[k]', 'oldObject')} && {replaced}))"
    )
    return any_of([*stated_for(CONFIG_MAP), new, old])


def write_of(kind):
    """For a kind with no pod in it."""
    whens = [check.when for check in CHECKS if check.on is kind]
    if kind is CONFIG_MAP:
        return f"{config_map()} &&\n{BY_USER}"
    return f"{any_of(whens)} &&\n{BY_USER}" if all(whens) else BY_USER
