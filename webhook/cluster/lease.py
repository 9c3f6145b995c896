"""Lets only one run change a cluster's nodes at a time."""

import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Self

from webhook.cluster.api import Client
from webhook.cluster.reader import ApiError
from webhook.fields import Json, dig, text_at

COLLECTION, NAME = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases", "hwadmit-apply"
_SECONDS, _RENEWAL_SECONDS = 15, 2
_CONFLICT = 409


class NotHeld(Exception):
    """Another run has the lease, or may have it by now."""


class Lease:
    def __init__(self, client: Client, note: Callable[[str], None]) -> None:
        self._client, self._note = client, note
        self._holder = f"{socket.gethostname()}, process {os.getpid()}, {secrets.token_hex(4)}"
        self._version, self._renewed = "", 0.0
        self._done = threading.Event()
        self._renewing = threading.Thread(target=self._keep, daemon=True)

    def __enter__(self) -> Self:
        held = self._client.find(f"{COLLECTION}/{NAME}")
        if held:
            self._await_expiry(held)
        try:
            self._write(text_at(held, "metadata", "resourceVersion"))
        except ApiError as failure:
            if failure.status != _CONFLICT:
                raise
            raise NotHeld("another run has just started") from None
        self._renewing.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._renewing.join()
        with suppress(ApiError):  # it then expires
            self._client.call("DELETE", f"{COLLECTION}/{NAME}", {"preconditions": {"resourceVersion": self._version}})

    def confirm(self) -> None:
        """Call this before each write."""
        if time.monotonic() - self._renewed > _SECONDS - _RENEWAL_SECONDS:
            raise NotHeld(f"the Lease kube-system/{NAME} could not be renewed, so another run may have taken over")

    def _await_expiry(self, held: Json) -> None:
        """Watches for a renewal, since the holder's clock may differ from ours."""
        holder, seconds = text_at(held, "spec", "holderIdentity"), dig(held, "spec", "leaseDurationSeconds") or _SECONDS
        self._note(f"waiting up to {seconds} s to see whether an earlier run has ended ({holder})")
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            time.sleep(0.5)
            latest = self._client.find(f"{COLLECTION}/{NAME}")
            if latest is None or latest["metadata"]["resourceVersion"] != held["metadata"]["resourceVersion"]:
                raise NotHeld(f"another run is at work ({holder})")

    def _write(self, version: str) -> None:
        began, now = time.monotonic(), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {"holderIdentity": self._holder, "leaseDurationSeconds": _SECONDS, "renewTime": now}
        body = {"metadata": {"name": NAME, "resourceVersion": version}, "spec": spec}
        stored = self._client.call(*(("PUT", f"{COLLECTION}/{NAME}") if version else ("POST", COLLECTION)), body)
        self._version, self._renewed = stored["metadata"]["resourceVersion"], began

    def _keep(self) -> None:
        while not self._done.wait(_RENEWAL_SECONDS):
            with suppress(ApiError):
                held = self._client.call("GET", f"{COLLECTION}/{NAME}")
                if text_at(held, "spec", "holderIdentity") != self._holder:
                    self._renewed -= _SECONDS
                    return
                self._write(held["metadata"]["resourceVersion"])
