"""Unpacks a packaged chart in memory. It may be a stranger's, so its size is bounded and its names are checked."""

import gzip
import io
import tarfile
import zlib


def unpacked(data: bytes, most_bytes: int) -> dict[str, bytes] | None:
    """Returns the regular files by their path within the chart, or None if it is broken, too large or leads outside."""
    files = {}
    try:
        plain = gzip.GzipFile(fileobj=io.BytesIO(data)).read(most_bytes + 1)
        if len(plain) > most_bytes:
            return None
        with tarfile.open(fileobj=io.BytesIO(plain), mode="r:") as archive:
            for member in archive:
                if not member.isreg() or member.issparse():  # a sparse file may be of any size
                    continue
                _, *parts = member.name.replace("\\", "/").split("/")
                if not parts or any(part in ("", ".", "..") or "\0" in part or ":" in part for part in parts):
                    return None
                files["/".join(parts)] = plain[member.offset_data : member.offset_data + member.size]
    except (tarfile.TarError, OSError, EOFError, zlib.error, ValueError, RecursionError):
        return None
    return files
