"""Makes raw JSON calls through the `kubernetes` client, which supplies the credentials and the connection.

Its generated models are left out: they drop unknown fields, and cost far more than the few fields that we keep.
"""

import ssl
import time
from collections.abc import Iterator

import msgspec
import urllib3
from kubernetes import client
from urllib3.util import create_urllib3_context

from webhook.cluster import kubeconfig
from webhook.cluster.reader import PAGE_BYTES, ApiError, Query, Reader
from webhook.fields import Json, text_at
from webhook.text import shorten

WEBHOOK_CONFIGURATIONS = tuple(
    f"/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations" for kind in ("mutating", "validating")
)
_LARGE_OBJECT_BYTES, _MOST_IN_PAGE = 2**14, 500  # a Node; as many as kubectl asks for
_CONNECT_SECONDS, _READ_SECONDS = 5, 30
WATCH_SECONDS = 30  # also about how long a connection that died in silence goes unnoticed
_ATTEMPTS = 10  # as many as client-go makes
_NOT_JSON = msgspec.DecodeError, UnicodeError, RecursionError


class Client(Reader):
    def __init__(self, access: kubeconfig.Access) -> None:
        configuration, self._impersonation, self.namespace = access
        configuration.retries = False
        configuration.connection_pool_maxsize = 32  # each watch holds one
        self.server = configuration.host
        self._client = client.ApiClient(configuration)
        tls = create_urllib3_context(cert_reqs=ssl.CERT_REQUIRED if configuration.verify_ssl else ssl.CERT_NONE)
        # From Python 3.13 this refuses a CA without keyUsage, as MicroK8s and old EKS clusters have. kubectl takes it.
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if not (configuration.ssl_ca_cert or configuration.ca_cert_data):
            tls.load_default_certs()
        self._client.rest_client.pool_manager.connection_pool_kw["ssl_context"] = tls

    def call(self, method: str, path: str, body: Json | None = None, query: Query | None = None) -> Json:
        return _parsed(self.read(method, path, body, query), path)

    def read(self, method: str, path: str, body: Json | None = None, query: Query | None = None) -> bytes:
        for _ in range(_ATTEMPTS - 1):
            try:
                return b"".join(self._chunks(method, path, body, query, _READ_SECONDS))
            except ApiError as failure:
                if not failure.retry_after:
                    raise
                time.sleep(failure.retry_after)
        return b"".join(self._chunks(method, path, body, query, _READ_SECONDS))

    def pages(self, path: str, query: Query | None = None, page_bytes: int = PAGE_BYTES) -> Iterator[Json]:
        fewest = page_bytes // _LARGE_OBJECT_BYTES
        position: Query = {"limit": fewest}
        while True:
            data = self.read("GET", path, query={**(query or {}), **position})
            page = _parsed(data, path)
            yield page
            if not (token := text_at(page, "metadata", "continue")):
                return
            fitting = len(page["items"] or ()) * page_bytes // len(data)
            position = {"limit": min(max(fitting, fewest), _MOST_IN_PAGE), "continue": token}

    def watch(self, path: str, query: Query, version: str) -> Iterator[Json]:
        options = {"watch": "1", "resourceVersion": version, "allowWatchBookmarks": "true"}
        pending = b""
        for chunk in self._chunks(
            "GET", path, None, {**query, **options, "timeoutSeconds": WATCH_SECONDS}, WATCH_SECONDS + 10
        ):
            *lines, pending = (pending + chunk).split(b"\n")
            yield from map(msgspec.json.decode, lines)

    def _chunks(self, method: str, path: str, body: Json | None, query: Query | None, seconds: int) -> Iterator[bytes]:
        # A strategic merge changes one field of a named list item, and leaves all else to its other owners.
        content = "application/strategic-merge-patch+json" if method == "PATCH" else "application/json"
        method, url, own_headers, *content_of_request = self._client.param_serialize(
            method,
            path,
            query_params=list((query or {}).items()),
            header_params={"Content-Type": content, "Accept": "application/json, */*"},
            body=body,
            auth_settings=["BearerToken"],
        )
        headers = urllib3.HTTPHeaderDict([*own_headers.items(), *self._impersonation])
        try:
            request = method, url, headers, *content_of_request
            response = self._client.call_api(*request, _request_timeout=(_CONNECT_SECONDS, seconds)).response
            try:
                if response.status >= 300:
                    message = _explanation(response.status, response.data)
                    raise ApiError(response.status, message, response.headers.get("Retry-After"))
                yield from response.stream(64 * 1024)
            finally:
                response.close()
        except (urllib3.exceptions.HTTPError, client.ApiException, OSError) as failure:
            raise ApiError(0, f"cannot reach the API server: {shorten(str(failure), 300)}") from None


def _parsed(data: bytes, path: str) -> Json:
    try:
        result: Json = msgspec.json.decode(data)
    except _NOT_JSON:
        raise ApiError(0, f"the answer to {path} is not JSON; is this a Kubernetes API server?") from None
    return result


def _explanation(status: int, body: bytes) -> str:
    try:
        return str(msgspec.json.decode(body)["message"])
    except (*_NOT_JSON, LookupError, TypeError):
        return f"the API server answered {status}"


def connect(file: str | None = None, context: str | None = None) -> Client:
    return Client(kubeconfig.load(file, context))
