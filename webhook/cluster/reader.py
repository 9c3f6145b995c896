"""Defines how a cluster is read, be it a live one or one in files."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from webhook.api.diagnosis import Diagnosis
from webhook.errors import UserError
from webhook.fields import Json, dig, text_at

PAGE_BYTES = 2**21
FORBIDDEN, ABSENT = 403, 404
_LONGEST_RETRY_AFTER = 30

Query = Mapping[str, object]


class ApiError(UserError):
    """Says why a call failed. `status` is 0 when the API server could not be reached."""

    def __init__(self, status: int, message: str, retry_after: object = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = min(int(str(retry_after)), _LONGEST_RETRY_AFTER) if str(retry_after).isdecimal() else 0

    @classmethod
    def of_status(cls, status: Json) -> "ApiError":
        return cls(status.get("code", 0), text_at(status, "message"), dig(status, "details", "retryAfterSeconds"))


@dataclass
class Outcome:
    faults: list[Diagnosis]
    unread: dict[str, str]


class Reader(ABC):
    server: str
    namespace: str  # that a command means when it is given none

    @abstractmethod
    def call(self, method: str, path: str, body: Json | None = None, query: Query | None = None) -> Json: ...

    @abstractmethod
    def read(self, method: str, path: str, body: Json | None = None, query: Query | None = None) -> bytes: ...

    @abstractmethod
    def pages(self, path: str, query: Query | None = None, page_bytes: int = PAGE_BYTES) -> Iterator[Json]: ...

    @abstractmethod
    def watch(self, path: str, query: Query, version: str) -> Iterator[Json]: ...

    def now(self) -> datetime:
        """Gives the time at which the cluster is as it is read."""
        return datetime.now(UTC)

    def outcome(self, name: str, find_out: Callable[["Reader"], Outcome]) -> Outcome:
        """Gives what a check finds that needs a live cluster. A snapshot holds that, and not what the check read."""
        return find_out(self)

    def find(self, path: str) -> Json | None:
        try:
            return self.call("GET", path)
        except ApiError as failure:
            if failure.status == ABSENT:
                return None
            raise

    def items(self, path: str, query: Query | None = None) -> Iterator[Json]:
        for page in self.pages(path, query):
            implied = {"apiVersion": page["apiVersion"], "kind": page["kind"].removesuffix("List")}
            yield from (implied | item for item in page["items"] or ())


def named(name: str) -> Query:
    """Selects one object by name, so that RBAC can grant list and watch on it alone."""
    return {"fieldSelector": f"metadata.name={name}"}
