"""Bounds every body, and answers reviews in plain ASGI, without FastAPI's cost."""

import asyncio
import re

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from webhook import limits
from webhook.admission.decide import Route
from webhook.admission.review import LONGEST_HEAD
from webhook.server.service import LONGEST_TIMEOUT, Reply, Service, refusal

_SMALL_BODY = LONGEST_HEAD  # so a larger one has shown who writes what
_ALL_LARGE_BODIES = 8 * limits.MAX_BYTES
_TIMEOUT = re.compile(rb"(?:^|&)timeout=([0-9]{1,2})s(?:&|$)")  # the API server rounds it to seconds
_TOO_LARGE = refusal(413, f"the body is past {limits.SIZE_LIMIT}")


class _Refused(Exception):
    def __init__(self, reply: Reply | None) -> None:
        self.reply = reply  # None when the client has gone


class AsgiHandler:
    """Handles the requests of one listener.

    Each listener has its own, so uploads to the dry run's cannot use up the memory set aside for reviews.
    """

    def __init__(self, service: Service, fallback: ASGIApp, reviews: bool) -> None:
        self._service, self._fallback = service, fallback
        self._routes = {route.value: route for route in Route} if reviews else {}
        self._arriving = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = self._routes.get(scope["path"])
        if scope["method"] != "POST":
            if route:
                await _send(send, refusal(405, "use POST"), (b"allow", b"POST"))
            else:
                await self._fallback(scope, receive, send)
            return
        began = asyncio.get_running_loop().time()
        try:
            body = await self._read(scope, receive)
        except _Refused as refused:
            if refused.reply:
                await _send(send, refused.reply)
            return
        if route:
            written = _TIMEOUT.search(scope["query_string"])
            timeout = min(max(int(written[1]), 1), LONGEST_TIMEOUT) if written else LONGEST_TIMEOUT
            # With the body read, `receive` returns only when the connection closes.
            await _send(send, await self._service.review(route, body, timeout, began, receive))
        else:
            await self._fallback(scope, _replay(body, receive), send)

    async def _read(self, scope: Scope, receive: Receive) -> bytes:
        """Reads a body within its bounds.

        A body counts here only while it arrives. One that waits counts in its queue, against its own tenant.
        """
        for name, value in scope["headers"]:
            if name == b"content-length" and int(value) > limits.MAX_BYTES:
                raise _Refused(_TOO_LARGE)
        chunks: list[bytes] = []
        size, is_trusted = 0, False
        try:
            while True:
                message = await receive()
                if message["type"] != "http.request":
                    raise _Refused(None)
                chunks.append(message["body"])
                size += len(chunks[-1])
                self._arriving += len(chunks[-1])
                if size > limits.MAX_BYTES:
                    raise _Refused(_TOO_LARGE)
                if not message["more_body"]:
                    return b"".join(chunks)
                if size > _SMALL_BODY and self._arriving > _ALL_LARGE_BODIES and not is_trusted:
                    is_trusted = bool(self._routes) and self._service.is_trusted_config(b"".join(chunks))
                    if not is_trusted:
                        raise _Refused(refusal(503, "too many large bodies are arriving"))
        finally:
            self._arriving -= size


def _replay(body: bytes, receive: Receive) -> Receive:
    pending: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replayed() -> Message:
        return pending.pop() if pending else await receive()

    return replayed


async def _send(send: Send, reply: Reply, *extra: tuple[bytes, bytes]) -> None:
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(reply.body)), *extra]
    if reply.status == 503:
        headers.append((b"retry-after", b"1"))  # with it, the API server tries again
    await send({"type": "http.response.start", "status": reply.status, "headers": headers})
    await send({"type": "http.response.body", "body": reply.body})
