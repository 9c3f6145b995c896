"""Writes results to standard output, and everything else to standard error."""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from webhook.errors import UserError
from webhook.text import printable, shorten

_LONG_RUN = 500
_FRAMES_SHOWN = 6


def write(text: str) -> None:
    try:
        sys.stdout.buffer.write(text.encode(errors="replace"))
        sys.stdout.buffer.flush()
    except OSError as failure:  # for a closed pipe, typer would exit 1
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again as it exits
        raise UserError(f"cannot write the output: {failure.strerror}") from None


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def run(command: Callable[[], object]) -> None:
    """Exits 2 on any failure, since 1 means that there are findings."""
    try:
        command()
    except UserError as failure:
        note(f"hwadmit: {failure}")
        sys.exit(2)
    except Exception as failure:
        import traceback

        note(f"hwadmit: internal error, please report it: {type(failure).__name__}: {shorten(str(failure), 300)}")
        for frame in traceback.extract_tb(failure.__traceback__)[-_FRAMES_SHOWN:]:
            note(f"  in {frame.name}, {frame.filename}:{frame.lineno}")
        sys.exit(2)


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def progress(items: Sequence[Any], description: str) -> Iterable[Any]:
    if len(items) < _LONG_RUN or not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, description, console=Console(stderr=True), transient=True)


@contextmanager
def activity() -> Iterator[tuple[Callable[[str], None], Callable[[str], None]]]:
    """Gives ways to tell a step and a wait. A terminal shows the wait in place, and a log gets each new one once.

    Meanwhile SIGTERM acts as Ctrl-C does, so that a cancelled CI job still says how far it came.
    """
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        stack.callback(signal.signal, signal.SIGTERM, earlier)
        if not sys.stderr.isatty():
            yield note, lru_cache(maxsize=1)(note)
            return
        from rich.console import Console
        from rich.text import Text

        terminal = Console(stderr=True)
        spinner = stack.enter_context(terminal.status(""))

        def step(text: str) -> None:
            spinner.update("")
            terminal.print(Text(printable(text)), soft_wrap=True)

        yield step, lambda text: spinner.update(Text(printable(text)))
