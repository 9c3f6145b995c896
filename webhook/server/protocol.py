"""Extends uvicorn's HTTP protocol with bounds on a request's head and its time to arrive, and with fewer writes."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# The API server keeps an idle connection for 90 s, and does not retry a POST that meets a closing one.
KEEP_ALIVE_SECONDS = 120
ARRIVAL_SECONDS = 30
_LARGEST_HEAD = 64 * 1024


class _GatheringTransport:
    """Sends what is written in one round of the event loop after that round.

    A response's head and body then share a TLS record and a packet. And the reviews of a round are judged in a row,
    which keeps their code in the CPU's caches.
    """

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop = transport, loop
        self._gathered = b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._gathered:
            self._loop.call_soon(self.flush)
        self._gathered += data

    def flush(self) -> None:
        data, self._gathered = self._gathered, b""
        if data and not self.is_closing():
            self._transport.write(data)

    def close(self) -> None:
        self.flush()
        self._transport.close()


class BoundedProtocol(HttpToolsProtocol):
    _head_bytes = 0
    _in_head = True
    _complete = False
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._gathering = _GatheringTransport(transport, self.loop)
        super().connection_made(self._gathering)  # type: ignore[arg-type]
        self.timeout_keep_alive_task = self.loop.call_later(KEEP_ALIVE_SECONDS, self.timeout_keep_alive_handler)

    def eof_received(self) -> None:
        self._gathering.flush()  # the transport closes itself next

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        self._unset_keepalive_if_required()  # after a reset uvicorn leaves it, and with it the connection's buffers
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._complete = False
        super().data_received(data)
        if self._complete:  # the usual case, a whole request at once, needs no timer
            return
        self._timer = self._timer or self.loop.call_later(ARRIVAL_SECONDS, self.transport.abort)
        self._head_bytes += len(data) if self._in_head else 0
        if self._head_bytes > _LARGEST_HEAD and not self.transport.is_closing():
            self.send_400_response(f"the request's head is past the limit of {_LARGEST_HEAD >> 10} KiB")

    def on_headers_complete(self) -> None:
        self._in_head = self._complete = False
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._in_head, self._complete, self._head_bytes = True, True, 0
        self._stop_timer()
        super().on_message_complete()

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
