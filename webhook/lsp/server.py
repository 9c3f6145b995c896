"""Serves the Language Server Protocol's requests, over standard input and output."""

import os
from collections.abc import Callable, Sequence

from lsprotocol import types
from pygls import uris
from pygls.lsp.server import LanguageServer

from webhook import __version__
from webhook.api.assistance import Assistant, Completion, Cursor
from webhook.api.context import Context
from webhook.lsp import findings
from webhook.lsp.buffers import Buffer
from webhook.lsp.judging import Judging
from webhook.lsp.workspace import Project, Workspace
from webhook.sources.tree import is_under

_WATCHED = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher("**/*.{yaml,yml,json}")])


def serve(project_of: Callable[[str, str | None], Project], fallback: Context, render: bool) -> None:
    """Serves an editor.

    `project_of` takes a file and the editor's folder that holds it. `fallback` serves until a file is judged.
    """
    server = LanguageServer("hwadmit", __version__, types.TextDocumentSyncKind.Full)

    def project(path: str) -> Project:
        opened = [*(uris.to_fs_path(uri) for uri in list(server.workspace.folders)), server.workspace.root_path]
        return project_of(
            path, max((folder for folder in opened if folder and is_under(path, folder)), key=len, default=None)
        )

    judging = Judging(Workspace(project), render, server.text_document_publish_diagnostics)
    _follow_files(server, judging)
    _answer_requests(server, judging, fallback)
    server.start_io()


def _follow_files(server: LanguageServer, judging: Judging) -> None:
    def take(uri: str, version: int, text: str) -> None:
        # What is not on disk, such as a new buffer or an old revision, belongs to no repository.
        path = uris.to_fs_path(uri) or os.path.join(os.sep, f"unsaved-{hash(uri)}.yaml")
        judging.change(Buffer(uri, path, version, text, server.workspace.position_codec))

    @server.feature(types.INITIALIZED)
    def watch(_: types.InitializedParams) -> None:
        workspace = server.client_capabilities.workspace
        if workspace and workspace.did_change_watched_files and workspace.did_change_watched_files.dynamic_registration:
            watching = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, _WATCHED)
            server.client_register_capability(types.RegistrationParams([watching]))

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        take(params.text_document.uri, params.text_document.version, params.text_document.text)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: types.DidChangeTextDocumentParams) -> None:
        for change in params.content_changes[-1:]:
            take(params.text_document.uri, params.text_document.version, change.text)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        judging.close(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def saved(_: types.DidSaveTextDocumentParams) -> None:
        judging.files_changed()

    @server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def changed_on_disk(_: types.DidChangeWatchedFilesParams) -> None:
        judging.files_changed()


def _answer_requests(server: LanguageServer, judging: Judging, fallback: Context) -> None:
    assistants = fallback.registry.all_of(Assistant)

    @server.feature(
        types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix, findings.FIX_ALL])
    )
    async def code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
        buffer = await judging.judged(params.text_document.uri)
        kinds = tuple(params.context.only or [""])
        offered = findings.actions(buffer, params.range) if buffer else ()
        return [action for action in offered if action.kind and action.kind.startswith(kinds)]

    @server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=['"', "'"]))
    def complete(params: types.CompletionParams) -> Sequence[types.CompletionItem]:
        if (buffer := judging.buffers.get(params.text_document.uri)) is None:
            return []
        cursor, context = buffer.cursor(params.position), judging.contexts.get(buffer.uri, fallback)
        offered = (completion for assistant in assistants for completion in assistant.complete(cursor, context))
        return [_item(completion, rank, cursor, buffer) for rank, completion in enumerate(offered)]

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    def hover(params: types.HoverParams) -> types.Hover | None:
        if (buffer := judging.buffers.get(params.text_document.uri)) is None:
            return None
        cursor, context = buffer.cursor(params.position), judging.contexts.get(buffer.uri, fallback)
        text = next(filter(None, (assistant.explain(cursor, context) for assistant in assistants)), None)
        return types.Hover(_markdown(text)) if text else None


def _markdown(text: str) -> types.MarkupContent:
    return types.MarkupContent(types.MarkupKind.Markdown, text)


def _item(completion: Completion, rank: int, cursor: Cursor, buffer: Buffer) -> types.CompletionItem:
    typed = buffer.lines[cursor.line][slice(*completion.columns)]
    return types.CompletionItem(
        completion.label,
        kind=types.CompletionItemKind.EnumMember,
        detail=completion.detail,
        documentation=_markdown(completion.explanation),
        sort_text=f"{rank:04}",
        # A client filters by all that the edit replaces, an opening quote included.
        filter_text=(typed[0] if typed.startswith(('"', "'")) else "") + completion.label,
        text_edit=types.TextEdit(buffer.range(cursor.line, *completion.columns), completion.text),
    )
