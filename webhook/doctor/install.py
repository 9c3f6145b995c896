"""Diagnoses our own install."""

from base64 import b64decode
from collections.abc import Iterator

from webhook.api.diagnosis import Diagnosis, TrialPod
from webhook.cluster import api, certificates
from webhook.cluster.evidence import ClusterEvidence, Unreadable
from webhook.doctor import trial
from webhook.doctor.ids import A_REPLICA
from webhook.engine.registry import REGISTRY
from webhook.errors import UserError
from webhook.fields import Json, mappings_at, text_at
from webhook.kube.metadata import label_of
from webhook.tls import issuing, rotation
from webhook.yamlkit import yamltree

SETTINGS = "the installed settings"
_CERT_MANAGER_SECRET = "hwadmit-cert-manager-tls"  # as the chart names it


def _configurations(evidence: ClusterEvidence) -> list[Json | None]:
    name = evidence.settings.certificates.webhook_configuration
    return evidence.attempt(
        "the webhook configurations",
        lambda: [evidence.client.find(f"{path}/{name}") for path in api.WEBHOOK_CONFIGURATIONS],
    )


def _namespace(evidence: ClusterEvidence, configurations: list[Json | None]) -> str:
    hooks = (hook for configuration in configurations for hook in mappings_at(configuration, "webhooks"))
    written = (text_at(hook, "clientConfig", "service", "namespace") for hook in hooks)
    return next(filter(None, written), evidence.settings.namespace)


def home(evidence: ClusterEvidence) -> str | None:
    """Gives the namespace of the install, or None if the webhook configurations cannot be read."""
    try:
        return _namespace(evidence, _configurations(evidence))
    except Unreadable:
        return None


def installed_settings(evidence: ClusterEvidence) -> Json:
    """Returns what the chart gave the server. Empty for an install without that ConfigMap."""
    path = f"/api/v1/namespaces/{_namespace(evidence, _configurations(evidence))}/configmaps/hwadmit"
    text = text_at(evidence.attempt(SETTINGS, lambda: evidence.client.find(path)), "data", "settings.yaml")
    try:
        written = yamltree.plain(yamltree.compose(text).root) or {}
    except yamltree.YamlError as failure:
        raise UserError(failure.problem) from None
    if not isinstance(written, dict):
        raise UserError("they are no mapping")
    return written


def registration(evidence: ClusterEvidence) -> Iterator[Diagnosis]:
    settings = evidence.settings
    configurations = _configurations(evidence)
    for kind, found in zip(("Mutating", "Validating"), configurations, strict=True):
        if found is None:
            subject = f"{kind}WebhookConfiguration/{settings.certificates.webhook_configuration}"
            yield Diagnosis("webhook-not-registered", subject, "it does not exist", "install or upgrade the chart")
    for pod in REGISTRY.enabled_of(TrialPod, settings):
        if configurations[0]:
            yield from trial.run(evidence, pod, configurations[0], _namespace(evidence, configurations))


def certificate(evidence: ClusterEvidence) -> Iterator[Diagnosis]:
    configurations = _configurations(evidence)
    registered = [configuration for configuration in configurations if configuration]
    if not registered:
        return
    repair = "see the server's log (or cert-manager's) for why it was not mended; `hwadmit certs bootstrap` mends ours"
    bundles = {
        label_of(configuration): [
            issuing.read_certificates(b64decode(text_at(hook, "clientConfig", "caBundle")))
            for hook in configuration["webhooks"]
        ]
        for configuration in registered
    }
    for subject, of_hooks in bundles.items():
        if not all(of_hooks):
            yield Diagnosis(
                "ca-bundle", subject, "a webhook's `caBundle` is empty or damaged", repair, lacks=(A_REPLICA,)
            )
    settings = evidence.settings.model_copy(update={"namespace": _namespace(evidence, configurations)})
    if text_at(registered[0], "metadata", "annotations", "cert-manager.io/inject-ca-from"):
        theirs = settings.certificates.model_copy(update={"secret": _CERT_MANAGER_SECRET})
        settings = settings.model_copy(update={"certificates": theirs})
    secret = evidence.attempt(
        "the certificate Secret", lambda: evidence.client.find(certificates.secret_path(settings))
    )
    subject = f"Secret/{settings.namespace}/{settings.certificates.secret}"
    files = certificates.files_of(secret)
    chain = issuing.read_certificates(files.get(rotation.CERTIFICATE, b""))
    if not issuing.read_pair(chain[:1], files.get(rotation.KEY, b"")):
        cause = "its certificate and key are damaged, or do not belong together" if secret else "it does not exist"
        yield Diagnosis("certificate", subject, cause, repair, lacks=() if secret else (A_REPLICA,))
        return
    end, now = chain[0].not_valid_after_utc, evidence.now
    if now > end - (end - issuing.issued_at(chain[0])) / 10:
        cause = (
            f"the certificate {'expired' if now > end else 'was not renewed, and expires'} on {end:%Y-%m-%d %H:%M} UTC"
        )
        yield Diagnosis("certificate", subject, cause, repair)
    if not issuing.covers(chain[0], service := rotation.service_names(settings)[:1]):
        yield Diagnosis("certificate", subject, f"the certificate does not name `{service[0]}`", repair)
    for name, of_hooks in bundles.items():
        if any(bundle and not any(issuing.is_signed_by(link, bundle) for link in chain) for bundle in of_hooks):
            yield Diagnosis("ca-bundle", name, "a webhook's `caBundle` does not trust the serving certificate", repair)
