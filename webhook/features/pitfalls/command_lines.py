"""Reads what a container's command line says, as far as the manifest shows it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from webhook.fields import FieldPath
from webhook.kube.pods import Container

_COMMENT = re.compile(r"(?m)^[ \t]*#.*")
_VARIABLE = re.compile(r"\$[({]?(\w+)[)}]?")


class CommandOption(NamedTuple):
    name: str
    number: int | None  # None if only the node knows it
    path: FieldPath  # from the container


def text_of(container: Container) -> str:
    """Returns a container's command line, without the comments of a script."""
    return _COMMENT.sub("", "\n".join((*container.command, *container.args)))


def option_pattern(*names: str) -> re.Pattern[str]:
    """Builds the pattern of an option. Its value is empty where it is the next item of a list."""
    spellings = "|".join(name.replace("-", "[-_]").replace("[-_][-_]", "--") for name in names)
    return re.compile(rf"""(?<![\w-])({spellings})(?![\w-])[=\s\\"']{{0,40}}([^\s"';]*)""")


def options(container: Container, pattern: re.Pattern[str]) -> Iterator[CommandOption]:
    items = [
        ((field, index), item)
        for field, given in (("command", container.command), ("args", container.args))
        for index, item in enumerate(given)
    ]
    for position, (path, item) in enumerate(items):
        for match in pattern.finditer(_COMMENT.sub("", item)):
            value = match[2] or "".join(following for _, following in items[position + 1 : position + 2])
            yield CommandOption(match[1], _number(value, container), path)


def variables(container: Container, names: tuple[str, ...]) -> Iterator[CommandOption]:
    for name in names:
        if found := container.variable(name):
            yield CommandOption(name, _number(found[1].value or "", container), ("env", found[0], "value"))


def _number(text: str, container: Container) -> int | None:
    if (reference := _VARIABLE.fullmatch(text)) and (found := container.variable(reference[1])):
        text = found[1].value or ""
    return int(text) if re.fullmatch(r"[0-9]{1,6}", text) else None
