"""Judges open files at once as they are typed, and in full when the typing pauses."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from lsprotocol import types

from webhook.api.context import Context
from webhook.errors import UserError
from webhook.lint.files import Outcome
from webhook.lsp import findings
from webhook.lsp.buffers import Buffer
from webhook.lsp.workspace import Workspace

log = logging.getLogger(__name__)
_PAUSE_SECONDS = 0.4


class Judging:
    def __init__(
        self, workspace: Workspace, render: bool, publish: Callable[[types.PublishDiagnosticsParams], None]
    ) -> None:
        self._workspace, self._render, self._publish = workspace, render, publish
        self._thread = ThreadPoolExecutor(1)  # so that hover and completion never wait for a repository to be read
        self.buffers: dict[str, Buffer] = {}
        self.contexts: dict[str, Context] = {}  # each file's last, which outlives a typo that makes it unreadable
        self._pending: dict[str, asyncio.Task[None]] = {}
        self._after_pause: asyncio.Task[None] | None = None

    def change(self, buffer: Buffer) -> None:
        self.buffers[buffer.uri] = buffer
        if earlier := self._pending.get(buffer.uri):
            earlier.cancel()
        self._pending[buffer.uri] = asyncio.create_task(self._judge(buffer, render=False))
        self._start_over()

    def close(self, uri: str) -> None:
        for table in (self.buffers, self.contexts, self._pending):
            table.pop(uri, None)
        self._publish(types.PublishDiagnosticsParams(uri, []))
        self._start_over()

    def files_changed(self) -> None:
        self._thread.submit(self._workspace.forget)
        self._start_over()

    async def judged(self, uri: str) -> Buffer | None:
        """Returns a buffer once its findings are those of its present text."""
        while (task := self._pending.get(uri)) and not task.done():
            await asyncio.wait([task])
        return self.buffers.get(uri)

    def _start_over(self) -> None:
        if self._after_pause:
            self._after_pause.cancel()
        self._after_pause = asyncio.create_task(self._judge_all())

    async def _judge_all(self) -> None:
        """Judges every open file after a pause, since one file's text is context for the others."""
        await asyncio.sleep(_PAUSE_SECONDS)
        for buffer in list(self.buffers.values()):
            await self._judge(buffer, self._render)

    async def _judge(self, buffer: Buffer, render: bool) -> None:
        texts = {opened.path: opened.data for opened in self.buffers.values()}
        work = self._thread.submit(self._workspace.judge, buffer.path, texts, render)
        try:
            outcome, failure = await asyncio.wrap_future(work), None
        except UserError as error:
            outcome, failure = Outcome([]), str(error)
        except Exception:
            log.exception("internal error")
            outcome, failure = Outcome([]), "an internal error; see the language server's log"
        if self.buffers.get(buffer.uri) is not buffer:
            return
        buffer.findings = outcome.findings
        if outcome.context:
            self.contexts[buffer.uri] = outcome.context
        diagnostics = [findings.diagnostic(finding, buffer) for finding in buffer.findings]
        if failure:
            diagnostics.append(findings.not_judged(failure, buffer))
        self._publish(types.PublishDiagnosticsParams(buffer.uri, diagnostics, buffer.version))
