"""Runs a worker process, for work that would hold the GIL: parsing a 1 MB config takes most of a second."""

import asyncio
import gc
import logging
import os
import resource
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from webhook.admission.review import BadReview
from webhook.api.context import Context
from webhook.errors import UserError
from webhook.server import budget, context_updates, logs
from webhook.server.budget import Allowance, Busy, OverLimit
from webhook.server.context_updates import ContextUpdate
from webhook.server.forking import Template

Result = TypeVar("Result")

MEMORY = 512 * 1024 * 1024
_STUCK_SECONDS = 1  # past its CPU time, a task that no signal has stopped is in C code

_contexts: list[Context] = []  # in the worker: the last one that was sent


class _Died(Exception):
    pass


class Worker:
    """Manages one process, started on first use and again if it dies. It takes one task at a time."""

    def __init__(self, template: Template, niceness: int) -> None:
        self._template, self._niceness = template, niceness
        self._thread = ThreadPoolExecutor(1)  # it pickles and waits, so that the event loop does neither
        self._connection: Connection | None = None
        self._has: Context | None = None

    async def run(
        self, task: Callable[..., Result], context: Context, cpu_seconds: float, due: float, *arguments: Any
    ) -> Result:
        """Calls `task(context, allowance, *arguments)`, which is to do its work by `allowance.spend_on`."""
        loop = asyncio.get_running_loop()
        for _ in range(2):  # it may have died idle, through no fault of this task
            began = loop.time()
            allowance = Allowance(cpu_seconds, due - began)
            with suppress(_Died):
                return await loop.run_in_executor(self._thread, self._call, task, context, allowance, arguments)
            if loop.time() - began >= cpu_seconds + _STUCK_SECONDS:
                raise OverLimit(budget.time_limit(cpu_seconds))
        raise OverLimit("what a worker process survives")

    def _call(
        self, task: Callable[..., Result], context: Context, allowance: Allowance, arguments: tuple[Any, ...]
    ) -> Result:
        self._connection = self._connection or self._template.copy(self._niceness)
        news = None if context is self._has else context_updates.between(self._has, context)
        try:
            self._connection.send((task, news, allowance, arguments))
            self._has = context
            outcome: Result | Exception = self._connection.recv()
        except (EOFError, OSError):
            self._connection.close()
            self._connection = self._has = None
            raise _Died from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


def work(connection: Connection, niceness: int) -> None:
    """Runs in the worker, until the server closes the connection."""
    logging.disable()  # libraries would write pieces of requests to standard error
    os.nice(niceness)
    budget.install()
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY if hard == resource.RLIM_INFINITY else min(MEMORY, hard), hard))
    while True:
        connection.send(_outcome(*connection.recv()))


def _outcome(
    task: Callable[..., Result], news: ContextUpdate | None, allowance: Allowance, arguments: tuple[Any, ...]
) -> Result | Exception:
    try:
        if news:
            _contexts[:] = [news.applied_to(next(iter(_contexts), None))]
        gc.disable()  # collecting while a large tree is built doubles the time
        signal.setitimer(signal.ITIMER_PROF, allowance.cpu_seconds + _STUCK_SECONDS)  # nothing handles it, so it kills
        return task(_contexts[0], allowance, *arguments)
    except MemoryError:
        pass  # leaving the handler frees what the task held
    except (BadReview, Busy, OverLimit, RecursionError, UserError) as failure:
        return failure.with_traceback(None)
    except Exception as failure:  # not every one can be pickled
        return logs.WorkerFailure(*logs.described(failure))
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        gc.enable()
    return OverLimit(f"the memory limit of {MEMORY >> 20} MiB")
