"""Defines the snapshot's file: a `List` whose first item says what was read, and when."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, field

from webhook.cluster.reader import ApiError, Outcome
from webhook.cluster.recorded import Address
from webhook.errors import UserError
from webhook.fields import Json
from webhook.sources.dumps import SNAPSHOT_VERSION

FORMAT = 1


class Refusal(Struct):
    status: int
    message: str


class Resource(Struct, rename="camel", omit_defaults=True):
    name: str
    kind: str
    namespaced: bool
    singular_name: str = ""
    short_names: list[str] = field(default_factory=list)


class Header(Struct, rename="camel", kw_only=True):
    taken: Annotated[datetime, Meta(tz=True)]
    written_by: str
    namespace: str  # that a command means when it is given none
    objects: int = 0  # how many follow
    read: list[str]  # each path whose objects are all here
    refused: dict[str, Refusal]  # by path: what was forbidden, or is not served
    # The ConfigMaps that are none of our business: their namespaces, by a digest of their name.
    withheld: dict[str, list[str]]
    outcomes: dict[str, Outcome]  # of the checks that need a live cluster
    logs: dict[str, str]  # by path
    kubelets: dict[str, Json]  # by path
    server_version: str
    discovery: dict[str, list[Resource]]  # by group and version, a group's preferred version first


def header_of(raw: Json, objects: int) -> Header:
    """Reads the first item of a snapshot, which this many objects follow."""
    if type(number := raw.get("format")) is int and number > FORMAT:
        raise UserError(f"the snapshot has format {number}, and this release reads format {FORMAT}; upgrade hwadmit")
    try:
        header = msgspec.convert(raw, Header)
        for path in (*header.read, *header.refused):
            Address.of(path)
    except (msgspec.ValidationError, ApiError) as failure:
        raise UserError(f"the snapshot is damaged: {failure}") from None
    if number != FORMAT:
        raise UserError("the snapshot is damaged: it has no valid `format`")
    if header.objects != objects:
        raise UserError(
            f"the snapshot is damaged: it has {objects} objects, and its first item says `objects: {header.objects}`"
        )
    return header


def pieces(header: Header, objects: Sequence[Json]) -> Iterator[bytes]:
    """Encodes a snapshot. As in kubectl's output `kind` comes last, so that a file that was cut short is no List."""
    first = {"apiVersion": SNAPSHOT_VERSION, "kind": "Snapshot", "metadata": {"name": "snapshot"}, "format": FORMAT}
    yield b'{"apiVersion": "v1", "items": [\n' + _encoded(
        first | msgspec.to_builtins(header) | {"objects": len(objects)}
    )
    yield from (b",\n" + _encoded(raw) for raw in objects)
    yield b'\n], "kind": "List"}\n'


def _encoded(raw: Json) -> bytes:
    return msgspec.json.format(msgspec.json.encode(raw), indent=1)


def write(path: Path, data: Iterable[bytes]) -> None:
    """Writes a file that only its owner can read, whole or not at all."""
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
            with path.open("wb") as stream:
                stream.writelines(data)
            return
        target = path.resolve()
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".hwadmit-") as folder:
            draft = Path(folder, target.name)
            draft.touch(0o600)
            with draft.open("wb") as stream:
                stream.writelines(data)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
    except OSError as failure:
        raise UserError(f"cannot write {path}: {failure.strerror}") from None
