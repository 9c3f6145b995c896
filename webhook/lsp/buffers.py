"""Holds open files, and counts positions in them as the client does."""

from dataclasses import dataclass, field
from functools import cached_property

from lsprotocol import types
from pygls.workspace import PositionCodec

from webhook.api.assistance import Cursor
from webhook.sources.located import Located
from webhook.text import with_newlines


@dataclass
class Buffer:
    """Holds one version of an open file's text."""

    uri: str
    path: str
    version: int
    text: str
    codec: PositionCodec
    findings: list[Located] = field(default_factory=list)

    @cached_property
    def lines(self) -> list[str]:
        return with_newlines(self.text).split("\n")

    @cached_property
    def data(self) -> bytes:
        return self.text.encode(errors="replace")

    def cursor(self, position: types.Position) -> Cursor:
        number = min(position.line, len(self.lines) - 1)
        in_line = types.Position(0, position.character)
        return Cursor(
            self.lines, number, self.codec.position_from_client_units([f"{self.lines[number]}\n"], in_line).character
        )

    def range(self, line: int, start: int, end: int) -> types.Range:
        """Returns a part of one line in the client's units. All three numbers count from 0."""
        line = min(line, len(self.lines) - 1)
        return types.Range(
            *(types.Position(line, self.codec.client_num_units(self.lines[line][:column])) for column in (start, end))
        )
