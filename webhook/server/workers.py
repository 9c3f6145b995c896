"""Worker processes for work that would hold the GIL: parsing a 1 MB config takes most of a second."""

import asyncio
import faulthandler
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
from functools import cache
from typing import Any, NoReturn, TypeVar

from webhook.server import logs

Result = TypeVar("Result")

SECONDS = 25  # the API server waits 30 at most
MEMORY = 512 * 1024 * 1024
_LONGEST_QUEUE = 64


class Busy(Exception):
    """The queue is full."""


class OverLimit(Exception):
    """One job wanted more time or memory than a worker has. The text names the limit."""


class Worker:
    """One process, started on first use and again if it dies."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._queued = 0

    async def run(self, job: Callable[..., Result], *arguments: Any) -> Result:
        if self._queued >= _LONGEST_QUEUE:
            raise Busy
        self._queued += 1
        try:
            try:
                return await self._submit(job, arguments)
            except BrokenProcessPool:  # it may have died idle, through no fault of this job
                return await self._submit(job, arguments)
        finally:
            self._queued -= 1

    async def _submit(self, job: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
        pool = self._pool = self._pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare)
        try:
            async with asyncio.timeout(SECONDS + 5):
                return await asyncio.wrap_future(pool.submit(_guarded, job, arguments))
        except TimeoutError:
            raise Busy from None
        except BrokenProcessPool:
            self._pool = None if self._pool is pool else self._pool
            raise

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def _prepare() -> None:
    logging.disable()  # libraries would write pieces of requests to standard error
    os.nice(10)  # pod reviews come first
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGALRM, _out_of_time)
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY if hard == resource.RLIM_INFINITY else min(MEMORY, hard), hard))
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


def _out_of_time(_signal: int, _frame: object) -> NoReturn:
    raise OverLimit(f"the time limit of {SECONDS} seconds")


@cache
def _nowhere() -> int:
    return os.open(os.devnull, os.O_WRONLY)


def _guarded(job: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
    gc.disable()  # collecting while a large tree is built doubles the time
    signal.alarm(SECONDS)
    # The alarm cannot interrupt C code, so this ends the process a little later.
    faulthandler.dump_traceback_later(SECONDS + 3, file=_nowhere(), exit=True)
    try:
        return job(*arguments)
    except MemoryError:
        pass  # leaving the handler frees what the job held
    except Exception as failure:
        vars(failure)["worker_stack"] = logs.stack(failure)
        raise
    finally:
        signal.alarm(0)
        faulthandler.cancel_dump_traceback_later()
        gc.enable()
    raise OverLimit(f"the memory limit of {MEMORY >> 20} MiB")
