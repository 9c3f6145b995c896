"""Judges sets of items, and hands each finding to its origin."""

from collections import Counter
from collections.abc import Iterable
from functools import partial

from webhook.api.builtin import CONFIG_MAP
from webhook.api.context import Context
from webhook.api.findings import Finding
from webhook.api.input_rules import POD_FIELD_TYPE
from webhook.api.match import EveryPod
from webhook.api.watches import Gathering
from webhook.engine import exemptions, judge, matching, overlay
from webhook.engine.attribution import Batch
from webhook.engine.judge import Verdict
from webhook.engine.objects import KubeObject
from webhook.fields import path_text
from webhook.lint import unjudged
from webhook.lint.placing import Placer, UnplacedFinding
from webhook.lint.repeated_keys import RepeatedKeys
from webhook.sets.embedded import Texts
from webhook.sets.items import Item, ObjectSet
from webhook.sources import markers
from webhook.sources.documents import Document


class Judge:
    def __init__(self, base: Context, background: list[KubeObject], placer: Placer, texts: Texts) -> None:
        self._base, self._placer, self._texts = base, placer, texts
        self._background = overlay.laid_over(base, background) if background else base
        self._repeated_keys = RepeatedKeys(base.resources)
        self._seen: set[tuple[str, str, object]] = set()

    def recognised(self, files: Iterable[str]) -> Counter[str]:
        """Counts what was judged in these files, by noun. What several sets share counts once."""
        wanted = set(files)
        return Counter(noun for file, noun, _ in self._seen if file in wanted)

    def files_with_hardware(self) -> set[str]:
        return {file for file, _, _ in self._seen}

    def document(self, document: Document, holder: Item | None = None) -> None:
        """Reports a document's faults as YAML, and as a ConfigMap's outer form."""
        owner = holder.subject if holder else document.objects[0][1] if len(document.objects) == 1 else None
        namespace = owner.namespace if owner else ""
        if not exemptions.is_exempt_namespace(namespace, self._base):
            for finding in document.findings:
                entry = UnplacedFinding(finding, owner.label if owner else None, path_text(finding.path), namespace, ())
                self._placer.add(document, entry)

    def wants_plain_pods(self, items: Iterable[Item] = ()) -> bool:
        """Returns whether pods that name no hardware matter to the settings, the background or these items."""
        if self._base.resources.words != self._base.registry.resources.words:  # the sieve knows only the features' own
            return True
        kinds = {kind for every_pod in self._base.registry.all_of(EveryPod) for kind in every_pod.kinds}
        # Each alone and afresh, since they may yet be split into sets.
        signs = (
            [KubeObject(item.subject.raw)] for item in items if item.subject.kind in kinds and not item.is_fragment
        )
        return bool(self._background.derived(matching.wanting_every_pod)) or any(
            matching.wanting_every_pod(overlay.laid_over(self._base, sign)) for sign in signs
        )

    def prepare(self, objects: ObjectSet) -> tuple[Context, Batch]:
        whole = [item.subject for item in objects.items if not item.is_fragment]
        context = overlay.laid_over(self._background, [*(item.subject for item in objects.background), *whole])
        objects.unseen |= {item.subject.name for item in objects.items if item.is_fragment}
        return context, Batch({subject.identity for subject in whole}, complete=True)

    def item(self, item: Item, objects: ObjectSet, context: Context, batch: Batch) -> None:
        verdict = judge.judge_before_modes(item.subject, context, batch)
        self._note(item, verdict)
        if item.written and not item.is_fragment and (patch := verdict.preview + verdict.patch):
            item.written[0].patches[item.written[1]] = patch
        for finding in verdict.findings:
            if _holds(finding, item, objects):
                self._place(finding, item)
        self._tell_repeats(item)
        for mention in unjudged.in_object(item.subject, verdict.judged, partial(self._texts.was_read, item), context):
            if placed := item.origin(mention):
                self._placer.add(placed[0], UnplacedFinding(placed[1], None, "", "", ()))

    def _tell_repeats(self, item: Item) -> None:
        subject, label = item.subject, item.label or item.subject.label
        if not exemptions.is_exempt_namespace(subject.namespace, self._base):
            for document, finding in self._repeated_keys.of(item):
                entry = UnplacedFinding(finding, label, path_text(finding.path), subject.namespace, subject.waived)
                self._placer.add(document, entry)

    def _place(self, finding: Finding, item: Item) -> None:
        subject = item.subject
        written = subject.raw or (subject.config_maps[0].data[""] if subject.config_maps else subject.view.values)
        is_unknown = markers.is_at_one(finding, written)
        if not is_unknown and markers.rests_on_one(finding):
            return
        if placed := item.origin(finding):
            document, moved = placed
            label = subject.label if item.label is None else item.label or None
            path = path_text(finding.path if item.label is None else moved.path)
            self._placer.add(
                document,
                UnplacedFinding(moved, label, path, subject.namespace, subject.waived, item.is_fragment, is_unknown),
            )

    def _note(self, item: Item, verdict: Verdict) -> None:
        subject, registry = item.subject, self._base.registry
        name = subject.kind.name if subject.kind else "", subject.name, item.written
        self._seen.update((item.file, "hardware pod", (name, number)) for number in range(verdict.pods))
        if verdict.judged and not (verdict.pods or subject.kind):
            self._seen.add((item.file, "resource name", name))
        for config_map in subject.config_maps:
            found = registry.formats.of(config_map).items()
            self._seen.update((item.file, config.format.noun, (key, config_map.data[key])) for key, config in found)
        for gathering in registry.all_of(Gathering):
            if gathering.noun and gathering.view(subject.raw) is not None:
                self._seen.add((item.file, gathering.noun, name))
        if subject.target and not subject.kind:
            self._seen.add((item.file, f"set of {subject.target.name}", item.label))
        elif subject.kind and subject.kind is not CONFIG_MAP and subject.kind.name in registry.config_kinds:
            self._seen.add((item.file, subject.kind.name, subject.name))


def _holds(finding: Finding, item: Item, objects: ObjectSet) -> bool:
    if item.is_template and finding.rule == POD_FIELD_TYPE.id:  # a directive may have stood for any structure
        return False
    if finding.missing and (objects.is_open or finding.missing in objects.unseen):
        return False
    return finding.in_fragments or not item.is_fragment
