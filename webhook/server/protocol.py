"""uvicorn's HTTP protocol, with bounds on the size of a request's head and the time that a request may take."""

import asyncio
from typing import cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# The API server keeps an idle connection for 90 s, and does not retry a POST that meets a closing one.
KEEP_ALIVE_SECONDS = 120
ARRIVAL_SECONDS = 30
_LARGEST_HEAD = 64 * 1024


class _OneRecord:
    """uvicorn writes a response's head and body apart, which costs two TLS records and two system calls."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._write, self.close, self.is_closing = transport.write, transport.close, transport.is_closing
        self._head = b""

    def write(self, data: bytes) -> None:
        if not self._head and data.startswith(b"HTTP/1.1 200 "):  # each of ours is followed by a body
            self._head = data
        else:
            self._write(self._head + data)
            self._head = b""


class BoundedProtocol(HttpToolsProtocol):
    _head_bytes = 0
    _in_head = True
    _complete = False
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._joining = cast(asyncio.Transport, _OneRecord(transport))
        self.timeout_keep_alive_task = self.loop.call_later(KEEP_ALIVE_SECONDS, self.timeout_keep_alive_handler)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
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
        if self.scope["method"] == "POST" and self.cycle:
            self.cycle.transport = self._joining

    def on_message_complete(self) -> None:
        self._in_head, self._complete, self._head_bytes = True, True, 0
        self._stop_timer()
        super().on_message_complete()

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
