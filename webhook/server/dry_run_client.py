"""Posts files to a server's dry run, for `check --server`."""

import os
import ssl
from pathlib import Path
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter

from webhook.engine.registry import REGISTRY
from webhook.errors import UserError
from webhook.report.model import JsonReport, Report
from webhook.sources import mentions
from webhook.sources.located import Located
from webhook.sources.tree import STDIN, FileTree, Skip
from webhook.text import shorten

_ROUTE = "/v1/dry-run"


def check(url: str, ca_file: Path | None, tree: FileTree) -> Report:
    endpoint = url.rstrip("/").removesuffix(_ROUTE) + _ROUTE
    # Encoded, since multipart does not carry every file name unchanged.
    sources = {
        source.name if source.name == STDIN else quote(os.fsencode(source.name)): source
        for source in tree.given.values()
    }
    unsent = [*tree.skipped, *mentions.in_other_files(tree, REGISTRY.resources)]
    if not sources:
        return Report([], skipped=unsent)
    uploads = [("file", (name, source.data)) for name, source in sources.items()]
    query = {"repository": "true"} if tree.folders else {}
    try:
        trust = ssl.create_default_context(cafile=ca_file)
        trust.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13 would refuse CAs that curl takes
    except OSError as failure:
        raise UserError(f"cannot use {ca_file} as a CA: {failure.strerror}") from None
    try:
        response = httpx.post(endpoint, params=query, files=uploads, verify=trust, timeout=60)
    except (httpx.HTTPError, httpx.InvalidURL) as failure:
        hint = "; pass the server's CA with --ca-file" if "CERTIFICATE_VERIFY_FAILED" in str(failure) else ""
        raise UserError(f"cannot reach {endpoint}: {failure}{hint}") from None
    try:
        answer = TypeAdapter(JsonReport).validate_json(response.content)  # an older server sends fewer fields
    except ValueError:
        raise UserError(f"{endpoint} answered {response.status_code}: {shorten(response.text, 300)}") from None
    own_names = {name: source.name for name, source in sources.items()}
    entries: list[Located | Skip] = [*answer.findings, *answer.skipped]
    for entry in entries:
        entry.file = own_names.get(entry.file, entry.file)
    wanted = {source.name for path, source in tree.given.items() if tree.is_asked_for(path)}
    unasked = set(own_names.values()) - wanted
    findings = [finding for finding in answer.findings if finding.file not in unasked]
    skipped = [skip for skip in answer.skipped if skip.file not in unasked]
    texts = {source.name: source.data for source in sources.values() if source.name in wanted}
    return Report(findings, texts, skipped=[*unsent, *skipped], recognised=answer.recognised)
