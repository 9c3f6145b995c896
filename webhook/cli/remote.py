"""`check --server`: posts the files to a server's dry run."""

import ssl
from pathlib import Path

import httpx
from pydantic import TypeAdapter

from webhook.errors import UserError
from webhook.load.documents import Source
from webhook.load.located import Located
from webhook.report.model import JsonReport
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
        return _findings(response.content, sources)
    except (ValueError, LookupError):
        raise UserError(f"{endpoint} answered {response.status_code}: {shorten(response.text, 300)}") from None


def _findings(body: bytes, sources: list[Source]) -> list[Located]:
    """The server may be older or newer than we are, and so send fewer or more fields."""
    findings = TypeAdapter(JsonReport).validate_json(body).findings
    for finding in findings:
        finding.file = sources[int(finding.file)].name
    return findings
