"""uvicorn's HTTP protocol, with bounds on a request's head and its time to arrive, and a short cut for pod reviews."""

import asyncio
import time
from typing import cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from webhook.admission.decide import Route
from webhook.server.edge import Edge
from webhook.server.service import LARGE_BODY

# The API server keeps an idle connection for 90 s, and does not retry a POST that meets a closing one.
KEEP_ALIVE_SECONDS = 120
ARRIVAL_SECONDS = 30
_LARGEST_HEAD = 64 * 1024
_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"


class _ShortCut(HttpToolsProtocol):
    """Answers a small, good review at once, in one TLS record, without the task and messages of ASGI.

    Anything unusual is handed to uvicorn as it would have got it.
    """

    _route: Route | None = None
    _body = b""

    def on_headers_complete(self) -> None:
        edge = cast(Edge, self.app)
        self._route = edge.routes.get(self.url.partition(b"?")[0].decode("latin-1"))
        if self._route is None or self.expect_100_continue or not self._is_ordinary():
            self._hand_over()

    def on_body(self, body: bytes) -> None:
        if self._route is None:
            super().on_body(body)
            return
        self._body += body
        if len(self._body) > LARGE_BODY:
            self._hand_over()

    def on_message_complete(self) -> None:
        if self._route and time.monotonic() < self.deadline:  # past it, uvicorn answers with `Connection: close`
            answer = cast(Edge, self.app).service.review_at_once(self._route, self._body)
            if answer is not None:
                self._route, self._body = None, b""
                self.transport.write(_HEAD % len(answer) + answer)
                self.on_response_complete()
                return
        if self._route:
            self._hand_over()
        super().on_message_complete()

    def _is_ordinary(self) -> bool:
        parser = self.parser
        idle = (self.cycle is None or self.cycle.response_complete) and not self.flow.write_paused
        plain = parser.get_method() == b"POST" and parser.get_http_version() == "1.1" and not parser.should_upgrade()
        return idle and plain and parser.should_keep_alive()

    def _hand_over(self) -> None:
        body, self._route, self._body = self._body, None, b""
        super().on_headers_complete()
        if body:
            super().on_body(body)


class BoundedProtocol(_ShortCut):
    _head_bytes = 0
    _in_head = True
    _complete = False
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.timeout_keep_alive_task = self.loop.call_later(KEEP_ALIVE_SECONDS, self.timeout_keep_alive_handler)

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
