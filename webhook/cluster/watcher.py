"""Keeps a trimmed copy of one kind of object in step with the cluster."""

import logging
import random
import threading
import time
from collections.abc import Callable, Collection
from typing import Generic, TypeVar

from webhook.api.store import Key
from webhook.cluster.reader import PAGE_BYTES, ApiError, Query, Reader
from webhook.fields import Json

View = TypeVar("View")

log = logging.getLogger(__name__)
_FIRST_PAUSE = 0.1
_LASTING_PAGE_BYTES = 160 * 1024  # parsing a page takes over ten times its size, which a server would then keep
_GONE = 410


class Watcher(Generic[View]):
    """Hands `publish` the views that are new or changed and the keys that are gone, and always the first list.

    While the API server is away the last copy stays in use: stale knowledge beats none.
    """

    def __init__(
        self,
        client: Reader,
        path: str,
        view: Callable[[Json], View],
        publish: Callable[[dict[Key, View], list[Key]], None],
        query: Query | None = None,
        tolerated: Collection[int] = (),
        longest_pause: float = 5,
    ) -> None:
        self.path = path
        self.synced = threading.Event()
        self.following = threading.Event()  # clear while changes may be passing us by
        self.last_contact = time.monotonic()
        self._client, self._view, self._publish = client, view, publish
        self._query = query or {}
        self._tolerated, self._longest_pause = tolerated, longest_pause
        self._views: dict[Key, View] = {}
        self._has_published = False

    def start(self) -> None:
        threading.Thread(target=self._run, name=f"watch {self.path}", daemon=True).start()

    def load(self, page_bytes: int = PAGE_BYTES) -> str | None:
        """Lists once. Returns the version to watch from, or None for a tolerated refusal."""
        views: dict[Key, View] = {}
        version = None
        try:
            for page in self._client.pages(self.path, self._query, page_bytes):
                views |= {_key(item): self._view(item) for item in page["items"] or ()}
                version = page["metadata"]["resourceVersion"]
        except ApiError as failure:
            if failure.status not in self._tolerated:
                raise
            if failure.status != 404:  # forbidden says nothing of what exists
                if not self.synced.is_set():
                    log.warning("not allowed to watch; judging without it", extra={"path": self.path})
                self._touch()
                return None
        self._replace(views)
        self.following.set()
        self._touch()
        return version

    def _touch(self) -> None:
        self.last_contact = time.monotonic()
        self.synced.set()

    def _replace(self, views: dict[Key, View]) -> None:
        changed = {key: view for key, view in views.items() if self._is_news(key, view)}
        gone = [key for key in self._views if key not in views]
        if changed or gone or not self._has_published:
            self._apply(changed, gone)

    def _is_news(self, key: Key, view: View) -> bool:
        return key not in self._views or self._views[key] != view

    def _apply(self, changed: dict[Key, View], gone: list[Key]) -> None:
        self._views |= changed
        for key in gone:
            self._views.pop(key, None)
        self._has_published = True
        self._publish(changed, gone)

    def _run(self) -> None:
        pause = _FIRST_PAUSE
        while True:
            asked = 0.0
            try:
                version = self.load(_LASTING_PAGE_BYTES)
                while version:
                    version = self._follow(version)
                    pause = _FIRST_PAUSE  # only a watch that ends well shows that the trouble is over
            except ApiError as failure:
                asked = failure.retry_after
                if failure.status == _GONE:
                    log.info("watch expired", extra={"path": self.path})
                else:
                    log.warning("watch interrupted", extra={"path": self.path, "cause": str(failure)})
            except Exception:
                log.exception("watch failed", extra={"path": self.path})
            self.following.clear()
            time.sleep(max(asked, pause * random.uniform(0.5, 1)))
            pause = min(2 * pause, self._longest_pause)

    def _follow(self, version: str) -> str:
        """Runs one watch, and returns where the next begins."""
        began = time.monotonic()
        for event in self._client.watch(self.path, self._query, version):
            if event["type"] == "ERROR":
                raise ApiError.of_status(event["object"])
            raw = event["object"]
            version = raw["metadata"]["resourceVersion"]
            if event["type"] == "DELETED":
                self._apply({}, [_key(raw)])
            elif event["type"] != "BOOKMARK" and self._is_news(_key(raw), view := self._view(raw)):
                self._apply({_key(raw): view}, [])
            self._touch()
        self._touch()
        time.sleep(max(0, began + 1 - time.monotonic()))  # a server that is shutting down ends watches at once
        return version


def _key(raw: Json) -> Key:
    return raw["metadata"].get("namespace", ""), raw["metadata"]["name"]
