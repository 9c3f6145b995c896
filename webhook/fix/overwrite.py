"""Writes a fixed file back, so that nothing but its content changes."""

import os
import shutil
import tempfile
from pathlib import Path

from webhook.errors import UserError
from webhook.sources.documents import Source


def overwrite(source: Source, data: bytes) -> None:
    """Writes a file back, through any symbolic link.

    It is atomic, unless that would break a hard link or lose the owner or an attribute.
    """
    target = Path(source.name).resolve()
    try:
        if target.read_bytes() != source.data:
            raise UserError(f"{source.name} changed while it was being checked, so it is left alone")
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".hwadmit-") as folder:
            draft = Path(folder, target.name)
            _write(draft, "wb", data)  # also for a write in place, since a full disk must show here first
            if target.stat().st_nlink == 1 and _made_alike(draft, target):
                draft.replace(target)
                return
        _write(target, "r+b", data)
    except OSError as failure:
        raise UserError(f"cannot write {source.name}: {failure.strerror}") from None


def _write(path: Path, mode: str, data: bytes) -> None:
    with path.open(mode) as stream:
        stream.write(data)
        stream.truncate()
        stream.flush()
        os.fsync(stream.fileno())


def _made_alike(draft: Path, target: Path) -> bool:
    if not hasattr(os, "listxattr"):  # only on Linux can Python see extended attributes
        return False
    try:
        os.chown(draft, target.stat().st_uid, target.stat().st_gid)
        for name in os.listxattr(target):  # access control lists are among them
            os.setxattr(draft, name, os.getxattr(target, name))
        shutil.copymode(target, draft)
        return set(os.listxattr(draft)) == set(os.listxattr(target))
    except OSError:
        return False
