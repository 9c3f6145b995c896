"""Our own install."""

from base64 import b64decode
from collections.abc import Iterator
from datetime import UTC, datetime

from webhook.api.diagnosis import Diagnosis, TrialPod
from webhook.cluster import api, certificates
from webhook.cluster.api import ApiError
from webhook.doctor.evidence import LiveEvidence
from webhook.fields import Json, mappings_at, text_at
from webhook.kube.metadata import label_of, name_of
from webhook.text import shorten
from webhook.tls import issuing, rotation

_CERT_MANAGER_SECRET = "hwadmit-cert-manager-tls"  # as the chart names it


def _configurations(evidence: LiveEvidence) -> list[Json | None]:
    name = evidence.settings.certificates.webhook_configuration
    return evidence.attempt(
        "the webhook configurations",
        lambda: [evidence.client.find(f"{path}/{name}") for path in api.WEBHOOK_CONFIGURATIONS],
    )


def _namespace(evidence: LiveEvidence, configurations: list[Json | None]) -> str:
    hooks = (hook for each in configurations for hook in mappings_at(each, "webhooks"))
    stated = (text_at(hook, "clientConfig", "service", "namespace") for hook in hooks)
    return next(filter(None, stated), evidence.settings.namespace)


def registration(evidence: LiveEvidence) -> Iterator[Diagnosis]:
    settings = evidence.settings
    configurations = _configurations(evidence)
    for kind, found in zip(("Mutating", "Validating"), configurations, strict=True):
        if found is None:
            subject = f"{kind}WebhookConfiguration/{settings.certificates.webhook_configuration}"
            yield Diagnosis("webhook-not-registered", subject, "it does not exist", "install or upgrade the chart")
    for trial in (each for feature in evidence.registry.enabled(settings) for each in feature.trial_pods):
        if configurations[0] and trial.is_wanted(evidence):
            yield from _try(evidence, trial, configurations[0], _namespace(evidence, configurations))


def _try(evidence: LiveEvidence, trial: TrialPod, configuration: Json, own: str) -> Iterator[Diagnosis]:
    """The dry run passes through the whole admission chain, and stores nothing."""
    expressions = [
        e for hook in configuration["webhooks"] for e in mappings_at(hook, "namespaceSelector", "matchExpressions")
    ]
    excluded = {name for each in expressions if each["operator"] == "NotIn" for name in each["values"]}
    others = (name_of(each) for each in evidence.all("/api/v1/namespaces")) if "default" in excluded else ["default"]
    namespace = next((name for name in others if name not in excluded), "default")
    path = f"/api/v1/namespaces/{namespace}/pods"

    def create() -> Json | ApiError:
        try:
            return evidence.client.call("POST", path, trial.raw, {"dryRun": "All"})
        except ApiError as failure:
            if "failed calling webhook" in str(failure) and "hwadmit" in str(failure):
                return failure
            raise

    result = evidence.attempt(f"a dry-run pod in {namespace}", create)
    look = f"see `kubectl -n {own} get pods` and their logs"
    if isinstance(result, ApiError):
        cause = f"hardware pods are being refused: {shorten(str(result), 400)}"
        step = (
            "run `hwadmit certs bootstrap`"
            if "x509" in str(result)
            else f"{look}; check that the API server can reach them"
        )
        yield Diagnosis("webhook-unreachable", label_of(configuration), cause, step)
    elif not trial.is_mutated(result):
        cause = f"a dry-run {trial.noun} in `{namespace}` came back unmutated"
        step = f"{look}; with `failurePolicy: Ignore` a failed call looks like this, as does `{trial.switched_off_by}`"
        yield Diagnosis("webhook-not-mutating", label_of(configuration), cause, step)


def certificate(evidence: LiveEvidence) -> Iterator[Diagnosis]:
    configurations = _configurations(evidence)
    registered = [each for each in configurations if each]
    if not registered:
        return
    repair = "see the server's log (or cert-manager's) for why it was not mended; `hwadmit certs bootstrap` mends ours"
    bundles = {
        label_of(each): [
            issuing.read_certificates(b64decode(text_at(hook, "clientConfig", "caBundle"))) for hook in each["webhooks"]
        ]
        for each in registered
    }
    for subject, of_hooks in bundles.items():
        if not all(of_hooks):
            yield Diagnosis("ca-bundle", subject, "a webhook's `caBundle` is empty or damaged", repair)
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
        yield Diagnosis("certificate", subject, cause, repair)
        return
    end, now = chain[0].not_valid_after_utc, datetime.now(UTC)
    if now > end - (end - issuing.issued_at(chain[0])) / 10:
        cause = (
            f"the certificate {'expired' if now > end else 'was not renewed, and expires'} on {end:%Y-%m-%d %H:%M} UTC"
        )
        yield Diagnosis("certificate", subject, cause, repair)
    if not issuing.covers(chain[0], service := rotation.service_names(settings)[:1]):
        yield Diagnosis("certificate", subject, f"the certificate does not name `{service[0]}`", repair)
    for name, of_hooks in bundles.items():
        if any(bundle and not any(issuing.is_signed_by(each, bundle) for each in chain) for bundle in of_hooks):
            yield Diagnosis("ca-bundle", name, "a webhook's `caBundle` does not trust the serving certificate", repair)
