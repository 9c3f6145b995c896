"""Standard output for results, standard error for everything else."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from webhook.errors import UserError
from webhook.text import printable

_LONG_RUN = 500


def write(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.buffer.flush()


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def run(command: Callable[[], object]) -> None:
    try:
        command()
    except UserError as failure:
        note(f"hwadmit: {failure}")
        sys.exit(2)


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def progress(items: Sequence[Any], description: str) -> Iterable[Any]:
    if len(items) < _LONG_RUN or not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, description, console=Console(stderr=True), transient=True)
