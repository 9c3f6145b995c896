"""Says which parts of a container's command line and variables a feature reads. A snapshot keeps only those."""

from collections.abc import Sequence
from dataclasses import dataclass
from re import Pattern


@dataclass(frozen=True, kw_only=True)
class Excerpts:
    of_commands: Sequence[Pattern[str]] = ()  # searched in the items of `command` and `args`, one to a line
    of_variables: Sequence[Pattern[str]] = ()  # searched in `NAME=value`
    resource: str = ""  # only of containers with a limit whose name starts so
