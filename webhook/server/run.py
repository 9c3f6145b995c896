"""Runs the listeners, from start to shutdown."""

import asyncio
import gc
import logging
import signal
import socket
import ssl
import sys
from contextlib import AbstractContextManager, nullcontext

import uvicorn
import uvloop

from webhook.api.settings import CoreSettings
from webhook.errors import UserError
from webhook.server import logs, routes
from webhook.server.asgi import AsgiHandler
from webhook.server.certificates import CertificateSource
from webhook.server.context_source import ContextSource, connect
from webhook.server.metrics import Metrics
from webhook.server.protocol import KEEP_ALIVE_SECONDS, BoundedProtocol
from webhook.server.service import Service

log = logging.getLogger(__name__)
_LAST_REQUESTS_SECONDS = 10


class _Listener(uvicorn.Server):
    def __init__(self, app: AsgiHandler, host: str, port: int, tls: ssl.SSLContext | None) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                http=BoundedProtocol,
                ws="none",
                lifespan="off",
                interface="asgi3",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=KEEP_ALIVE_SECONDS,
                timeout_graceful_shutdown=_LAST_REQUESTS_SECONDS,
                ssl_context_factory=(lambda _config, _default: tls) if tls else None,
            )
        )
        self.socket = _bind(host, port)

    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Captures none, since one handler stops all listeners together."""
        return nullcontext()


def _bind(host: str, port: int) -> socket.socket:
    everywhere = host in ("", "::") and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if everywhere or ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=everywhere)
    except OSError as failure:
        raise UserError(f"cannot listen on {host}:{port}: {failure.strerror}") from None


def serve(settings: CoreSettings) -> None:
    logs.configure(settings.server.log_level)
    certificates, source = CertificateSource(settings), ContextSource(settings)
    service = Service(source, certificates.served, Metrics(source.cache_ages, lambda: certificates.served.expires))
    server, tls = settings.server, certificates.served.listener_context

    def listener(port: int, context: ssl.SSLContext | None, reviews: bool, dry_run: bool, metrics: bool) -> _Listener:
        app = routes.build(service, reviews=reviews, dry_run=dry_run, metrics=metrics)
        return _Listener(AsgiHandler(service, app, reviews), server.host, port, context)

    listeners = {
        "port": listener(server.port, tls(bool(server.client_ca_file)), reviews=True, dry_run=True, metrics=True)
    }
    if server.dry_run_port is not None:
        listeners["dry_run_port"] = listener(
            server.dry_run_port, tls(False), reviews=False, dry_run=True, metrics=False
        )
    if server.health_port is not None:
        listeners["health_port"] = listener(server.health_port, None, reviews=False, dry_run=False, metrics=True)
    client = connect(settings)
    certificates.start(client)
    source.start(client)
    log.info("listening", extra={name: listener.socket.getsockname()[1] for name, listener in listeners.items()})
    sys.setswitchinterval(0.001)  # how long a watcher that parses a config may keep a review from the GIL
    gc.freeze()  # what start-up made stays, so the collector need not walk it
    gc.set_threshold(10_000)  # more objects than a round of reviews holds, which go without it
    uvloop.run(_run(service, list(listeners.values()), server.drain_seconds))


async def _run(service: Service, listeners: list[_Listener], drain_seconds: int) -> None:
    def stop(drain: int) -> None:
        """Keeps answering for a while, with `Connection: close`, as the API server learns late that we are going."""
        log.info("shutting down", extra={"drain_seconds": drain})
        for listener in listeners:
            listener.config.timeout_lame_duck = drain
            listener.force_exit = service.draining  # a second signal
            listener.should_exit = True
        service.draining = True

    has_template = True

    def lose_template() -> None:
        nonlocal has_template
        has_template = False
        loop.remove_reader(service.template.orders)
        stop(drain_seconds)

    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGTERM, stop, drain_seconds)
    loop.add_signal_handler(signal.SIGINT, stop, 0)
    loop.add_reader(service.template.orders, lose_template)
    await asyncio.gather(*(listener.serve([listener.socket]) for listener in listeners))
    if not has_template:
        raise UserError("the process that starts the workers was killed, so the server needs a restart")
