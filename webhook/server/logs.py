"""Logs one JSON object a line: a constant message, and fields."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "color_message", "taskName"}


class WorkerFailure(Exception):
    """Stands for an exception in a worker process. Its arguments are what `described` gave there."""


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
        }
        entry |= {key: value for key, value in vars(record).items() if key not in _STANDARD}
        if record.exc_info and record.exc_info[1]:
            # An exception's own text may quote the object that was being judged.
            failure = record.exc_info[1]
            kind, frames = failure.args if isinstance(failure, WorkerFailure) else described(failure)
            entry |= {"error": kind, "stack": frames}
        return json.dumps(entry, default=str)


def described(failure: BaseException) -> tuple[str, list[str]]:
    frames = traceback.extract_tb(failure.__traceback__)
    return type(failure).__name__, [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]


def configure(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("webhook").setLevel(level.upper())  # at debug, libraries would log request bodies
    logging.captureWarnings(True)
