"""Describes a finding's place in a user's file.

Lines and columns start at 1, and an end is the column after the last.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from webhook.api.findings import Severity

_TOKEN = re.compile(r""""[^"]*"|'[^']*'|- \S+?(?=:|\s|$)|[^\s,\]}]+?(?=:\s|:$|[\s,\]}]|$)""")
_LONGEST_TOKEN = 1000  # a file may be one line of megabytes


@dataclass(frozen=True, slots=True)
class Edit:
    """Replaces a range of the file with a text."""

    line: int
    column: int
    end_line: int
    end_column: int
    text: str


@dataclass(slots=True)
class Located:
    """Holds a finding, as one item of the report."""

    rule: str
    severity: Severity
    message: str
    help: str
    file: str
    line: int | None
    column: int | None
    object: str | None
    path: str
    fixable: bool = False
    end_line: int | None = None
    end_column: int | None = None
    edits: list[Edit] = field(default_factory=list)

    def end_in(self, source_line: str) -> None:
        """Sets the end to that of the key or value that it points at."""
        if self.column:
            token = _TOKEN.match(source_line, self.column - 1, self.column + _LONGEST_TOKEN)
            self.end_line, self.end_column = self.line, token.end() + 1 if token else self.column


def edits_of(findings: Iterable[Located]) -> list[Edit]:
    """Returns one edit for each line, though two views of a file may both fix it."""
    return list({edit.line: edit for finding in findings for edit in finding.edits}.values())
