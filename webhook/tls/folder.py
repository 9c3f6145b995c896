"""Keeps the same certificates in a folder, for `certs bootstrap --out`."""

import tempfile
from datetime import UTC, datetime
from pathlib import Path

from webhook.api.settings import CoreSettings
from webhook.errors import UserError
from webhook.tls import issuing, rotation


def bootstrap(folder: Path, settings: CoreSettings, rotate: bool) -> list[str]:
    now = datetime.now(UTC)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        stored = {name: (folder / name).read_bytes() for name in rotation.FILES if (folder / name).exists()}
        signer = rotation.authority(stored, now)
        step = rotation.advance(stored, signer and issuing.issued_at(signer.certificate), now, settings, rotate)
        for name in rotation.FILES:
            if step.files[name] != stored.get(name):
                _write(folder / name, step.files[name])
    except OSError as failure:
        raise UserError(f"cannot keep certificates in {folder}: {failure.strerror}") from None
    return [f"{change} in {folder}" for change in step.changes]


def _write(path: Path, data: bytes) -> None:
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as stream:
        stream.write(data)
    draft = Path(stream.name)
    draft.chmod(0o600 if path.suffix == ".key" else 0o644)
    draft.replace(path)
