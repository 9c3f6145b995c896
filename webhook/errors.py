from pathlib import Path


class UserError(Exception):
    """A command cannot run, for a reason that its message explains to the user."""


def read_file(path: Path | str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as failure:
        raise UserError(f"cannot read {path}: {failure.strerror}") from None
