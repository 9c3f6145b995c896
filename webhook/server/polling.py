"""Reads files again and again: a mounted volume swaps symbolic links, which inotify would make hard to follow."""

import logging
import threading
import time
from collections.abc import Callable

from webhook.errors import UserError

log = logging.getLogger(__name__)
_POLL_SECONDS = 1


def keep_fresh(refresh: Callable[[], None]) -> None:
    """Loads now, and again from time to time.

    What is wrong now stops the server. What goes wrong later is logged, and the last good state stays.
    """
    refresh()
    threading.Thread(target=_poll, args=[refresh], name="files", daemon=True).start()


def _poll(refresh: Callable[[], None]) -> None:
    complaint = ""
    while True:
        time.sleep(_POLL_SECONDS)
        try:
            refresh()
            complaint = ""
        except (UserError, OSError) as failure:
            if complaint != str(failure):
                log.warning("keeping what was loaded before", extra={"cause": str(failure)})
            complaint = str(failure)
