"""Runs a worker process, for work that would hold the GIL: parsing a 1 MB config takes most of a second."""

import asyncio
import gc
import logging
import multiprocessing
import os
import resource
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from webhook.api.context import Context
from webhook.server import budget, logs
from webhook.server.budget import Allowance, OverLimit
from webhook.server.context_updates import ContextUpdate, Pending

Result = TypeVar("Result")

MEMORY = 512 * 1024 * 1024
_STUCK_SECONDS = 1  # past its CPU time, a task that no signal has stopped is in C code

_contexts: list[Context] = []  # in the worker: the last one that was sent


class Worker:
    """Manages one process, started on first use and again if it dies. It takes one task at a time."""

    def __init__(self, niceness: int) -> None:
        self._niceness = niceness
        self._pool: ProcessPoolExecutor | None = None
        self._has: Context | None = None

    async def run(
        self, task: Callable[..., Result], context: Context, cpu_seconds: float, due: float, *arguments: Any
    ) -> Result:
        """Calls `task(context, allowance, *arguments)`, which is to do its work by `allowance.spend_on`."""
        now = asyncio.get_running_loop().time
        for _ in range(2):  # it may have died idle, through no fault of this task
            began = now()
            try:
                return await self._submit(task, context, Allowance(cpu_seconds, due - began), arguments)
            except BrokenProcessPool:
                self._pool = self._has = None
            if now() - began >= cpu_seconds + _STUCK_SECONDS:
                raise OverLimit(budget.time_limit(cpu_seconds))
        raise OverLimit("what a worker process survives")

    async def _submit(
        self, task: Callable[..., Result], context: Context, allowance: Allowance, arguments: tuple[Any, ...]
    ) -> Result:
        spawn = multiprocessing.get_context("spawn")
        self._pool = self._pool or ProcessPoolExecutor(1, spawn, _prepare, (self._niceness,))
        news: Any = None if context is self._has else Pending(self._has, context)
        self._has = context
        return await asyncio.wrap_future(self._pool.submit(_guarded, task, news, allowance, arguments))

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def _prepare(niceness: int) -> None:
    logging.disable()  # libraries would write pieces of requests to standard error
    os.nice(niceness)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    budget.install(tick_seconds=0.05)
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY if hard == resource.RLIM_INFINITY else min(MEMORY, hard), hard))
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


def _guarded(
    task: Callable[..., Result], news: ContextUpdate | None, allowance: Allowance, arguments: tuple[Any, ...]
) -> Result:
    if news:
        _contexts[:] = [news.applied_to(next(iter(_contexts), None))]
    gc.disable()  # collecting while a large tree is built doubles the time
    signal.setitimer(signal.ITIMER_PROF, allowance.cpu_seconds + _STUCK_SECONDS)  # nothing handles it, so it kills
    try:
        return task(_contexts[0], allowance, *arguments)
    except MemoryError:
        pass  # leaving the handler frees what the task held
    except Exception as failure:
        vars(failure)["worker_stack"] = logs.stack(failure)
        raise
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        gc.enable()
    raise OverLimit(f"the memory limit of {MEMORY >> 20} MiB")
