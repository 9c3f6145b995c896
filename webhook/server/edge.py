"""A plain ASGI handler in front of FastAPI. It bounds every body, and answers reviews without FastAPI's cost."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from webhook.admission.decide import Route
from webhook.core import limits
from webhook.server.service import Reply, Service, refusal

_SMALL_BODY = 256 * 1024
_ALL_LARGE_BODIES = 8 * limits.MAX_BYTES
_TOO_LARGE = refusal(413, f"the body is past {limits.SIZE_LIMIT}")


class _Refused(Exception):
    def __init__(self, reply: Reply | None) -> None:
        self.reply = reply  # None when the client has gone


class Edge:
    """Each listener has its own, so uploads to the dry run's cannot use up the memory set aside for reviews."""

    def __init__(self, service: Service, fallback: ASGIApp, reviews: bool) -> None:
        self.service, self._fallback = service, fallback
        self.routes = {route.value: route for route in Route} if reviews else {}
        self._held = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = self.routes.get(scope["path"])
        if scope["method"] != "POST":
            if route:
                await _send(send, refusal(405, "use POST"), (b"allow", b"POST"))
            else:
                await self._fallback(scope, receive, send)
            return
        chunks: list[bytes] = []
        try:
            body = await self._read(scope, receive, chunks)
            if route:
                await _send(send, await self.service.review(route, body))
            else:
                await self._fallback(scope, _replay(body, receive), send)
        except _Refused as refused:
            if refused.reply:
                await _send(send, refused.reply)
        finally:
            self._held -= sum(map(len, chunks))

    async def _read(self, scope: Scope, receive: Receive, chunks: list[bytes]) -> bytes:
        """`chunks` is what counts against the memory that all bodies share."""
        for name, value in scope["headers"]:
            if name == b"content-length" and int(value) > limits.MAX_BYTES:
                raise _Refused(_TOO_LARGE)
        size = 0
        while True:
            message = await receive()
            if message["type"] != "http.request":
                raise _Refused(None)
            chunk: bytes = message["body"]
            if not chunks and not message["more_body"]:
                return chunk
            chunks.append(chunk)
            size += len(chunk)
            self._held += len(chunk)
            if size > limits.MAX_BYTES:
                raise _Refused(_TOO_LARGE)
            if size > _SMALL_BODY and self._held > _ALL_LARGE_BODIES:
                raise _Refused(refusal(503, "too many large bodies are arriving"))
            if not message["more_body"]:
                chunks[:] = [b"".join(chunks)]
                return chunks[0]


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
