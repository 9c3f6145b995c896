"""Says which tool writes an object, so that we leave it to that tool."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from webhook.fields import Json, mapping_at, mappings_at, text_at
from webhook.kube.metadata import labels_of
from webhook.plan.manifests import Manifest
from webhook.plan.present import Present
from webhook.sources.tree import STDIN


class Owner(NamedTuple):
    tool: str
    instruction: str  # what the admin must run or merge


def of_all(manifests: Sequence[Manifest], present: Present) -> list[Owner | None]:
    """Gives each manifest's owner, or None if it is ours to write."""
    owners = [_of_stored(present.replaced_by(manifest.subject) or {}, manifest) for manifest in manifests]
    by_file = {manifest.file: owner for manifest, owner in zip(manifests, owners, strict=True) if owner}
    for index, manifest in enumerate(manifests):
        is_new = present.replaced_by(manifest.subject) is None
        # Helm refuses to take over an object that another has made.
        inherited = by_file.get(manifest.file) if is_new or manifest.made_by else None
        owners[index] = owners[index] or inherited or _of_its_making(manifest, is_new, present)
    return owners


def _of_stored(raw: Json, manifest: Manifest) -> Owner | None:
    labels, annotations = labels_of(raw), mapping_at(raw, "metadata", "annotations")
    managers = {text_at(entry, "manager") for entry in mappings_at(raw, "metadata", "managedFields")}
    for group, kind in (("helm", "HelmRelease"), ("kustomize", "Kustomization")):
        if name := labels.get(f"{group}.toolkit.fluxcd.io/name"):
            return Owner("Flux", f"merge {manifest.file} into what Flux's {kind} {name} reads")
    application = text_at(annotations, "argocd.argoproj.io/tracking-id").partition(":")[0]
    if (name := application or labels.get("argocd.argoproj.io/instance")) or "argocd-controller" in managers:
        return Owner("Argo CD", f"merge {manifest.file}, and sync Argo CD's Application {name or 'for it'}")
    if release := text_at(annotations, "meta.helm.sh/release-name"):
        return _helm(manifest, release, text_at(annotations, "meta.helm.sh/release-namespace"))
    return None


def _of_its_making(manifest: Manifest, is_new: bool, present: Present) -> Owner | None:
    subject = manifest.subject
    is_of_a_chart = is_new and labels_of(subject.raw).get("app.kubernetes.io/managed-by") == "Helm"
    if manifest.made_by in ("values", "release", "chart") or is_of_a_chart:
        return _helm(manifest, "RELEASE", "NAMESPACE")
    if manifest.made_by == "kustomization":
        return Owner("kustomize", f"run: kubectl apply -k {shlex.quote(manifest.file)}")
    if subject.kind and not subject.kind.in_api:
        return Owner("you", f"put {manifest.file} on the nodes")
    if is_new and subject.written_kind in present.unread:
        return Owner(
            "you", f"apply the {subject.written_kind} of {manifest.file}, whose owner this account cannot read"
        )
    return None


def _helm(manifest: Manifest, release: str, namespace: str) -> Owner:
    if manifest.made_by == "release":
        return Owner("Helm", f"apply or merge {manifest.file}")
    chart = manifest.file if manifest.made_by == "chart" else "CHART"
    command = ["helm", "upgrade", release, chart, "--namespace", namespace]
    if manifest.made_by == "values":  # which is how the plan has read them
        # The chart's hook only renews its CRDs, and would wait for ever if we have cordoned each node that it can use.
        flags = ["--version", "INSTALLED", "--no-hooks", "--reuse-values", "-f", manifest.file]
        return Owner("Helm", f"run: {shlex.join([*command, *flags])}")
    if manifest.made_by == "chart":  # given no values, Helm would keep the release's, which the plan has not seen
        return Owner("Helm", f"run: {shlex.join([*command, '--reset-values'])}")
    made = "these manifests" if manifest.file == STDIN else manifest.file
    values = "" if manifest.made_by else f" with the values that make {made}"
    return Owner("Helm", f"run{values}: {shlex.join(command)}")
