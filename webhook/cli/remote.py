"""`check --server`: posts the files to a server's dry run."""

import ssl
from dataclasses import fields
from pathlib import Path

import httpx

from webhook.api.findings import Severity
from webhook.errors import UserError
from webhook.load.documents import Source
from webhook.load.located import Located
from webhook.text import shorten

_ROUTE = "/v1/dry-run"


def check(url: str, ca_file: Path | None, sources: list[Source]) -> list[Located]:
    endpoint = url.rstrip("/").removesuffix(_ROUTE) + _ROUTE
    # Numbered, since multipart does not carry every file name unchanged.
    uploads = [("file", (str(number), source.data)) for number, source in enumerate(sources)]
    try:
        trust = ssl.create_default_context(cafile=ca_file)
        trust.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13 would refuse CAs that curl takes
    except OSError as failure:
        raise UserError(f"cannot use {ca_file} as a CA: {failure.strerror}") from None
    try:
        response = httpx.post(endpoint, files=uploads, verify=trust, timeout=60)
    except (httpx.HTTPError, httpx.InvalidURL) as failure:
        hint = "; pass the server's CA with --ca-file" if "CERTIFICATE_VERIFY_FAILED" in str(failure) else ""
        raise UserError(f"cannot reach {endpoint}: {failure}{hint}") from None
    try:
        return [_finding(each, sources) for each in response.json()["findings"]]
    except (ValueError, LookupError, TypeError):
        raise UserError(f"{endpoint} answered {response.status_code}: {shorten(response.text, 300)}") from None


def _finding(item: dict[str, str], sources: list[Source]) -> Located:
    finding = Located(**{field.name: item[field.name] for field in fields(Located)})  # type: ignore[arg-type]
    finding.severity = Severity(finding.severity)
    finding.file = sources[int(finding.file)].name
    return finding
