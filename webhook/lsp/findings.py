"""Turns findings into diagnostics, and their fixes into code actions."""

import re
from collections.abc import Iterable, Iterator

from lsprotocol import types

from webhook.api.findings import Severity
from webhook.lsp.buffers import Buffer
from webhook.sources.located import Edit, Located, edits_of
from webhook.text import closest, plural, printable

SOURCE = "hwadmit"
FIX_ALL = f"source.fixAll.{SOURCE}"
_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
    Severity.AUDIT: types.DiagnosticSeverity.Information,
}
_SUGGESTION = re.compile(r"did you mean `([^`]+)`\?")
_QUOTED = re.compile(r"`([^`]+)`")


def diagnostic(finding: Located, buffer: Buffer) -> types.Diagnostic:
    column = (finding.column or 1) - 1
    place = buffer.range((finding.line or 1) - 1, column, (finding.end_column or 1) - 1)
    message = f"{printable(finding.message)}\nhelp: {printable(finding.help)}"
    return types.Diagnostic(place, message, _SEVERITIES[finding.severity], finding.rule, source=SOURCE)


def not_judged(why: str, buffer: Buffer) -> types.Diagnostic:
    """Says why a file was not judged, so that it is not taken for a sound one."""
    place = buffer.range(0, 0, len(buffer.lines[0]))
    return types.Diagnostic(place, f"not checked: {printable(why)}", types.DiagnosticSeverity.Warning, source=SOURCE)


def actions(buffer: Buffer, selection: types.Range) -> Iterator[types.CodeAction]:
    selected = range(selection.start.line + 1, selection.end.line + 2)
    for finding in buffer.findings:
        if finding.line not in selected and not any(edit.line in selected for edit in finding.edits):
            continue
        own = [diagnostic(finding, buffer)]
        if finding.edits:
            yield _action(printable(finding.help), types.CodeActionKind.QuickFix, finding.edits, buffer, own, True)
        elif edit := _respelling(finding, buffer):
            yield _action(f"write `{edit.text}`", types.CodeActionKind.QuickFix, [edit], buffer, own)
    if edits := edits_of(buffer.findings):
        yield _action(f"mend the indentation of {plural(len(edits), 'line')}", FIX_ALL, edits, buffer)


def _respelling(finding: Located, buffer: Buffer) -> Edit | None:
    """Returns the edit that the help suggests. It is a guess, which is why `--fix` does not make it."""
    if not (finding.line and (meant := _SUGGESTION.match(finding.help))):
        return None
    line, start = buffer.lines[finding.line - 1], (finding.column or 1) - 1
    written = {
        word: found.span()
        for word in _QUOTED.findall(finding.message)
        if (found := re.compile(rf"(?<![\w./+-]){re.escape(word)}(?![\w./+-])").search(line, start))
    }
    if not (wrong := next(iter(written)) if len(written) == 1 else closest(meant[1], list(written))):
        return None
    return Edit(finding.line, written[wrong][0] + 1, finding.line, written[wrong][1] + 1, meant[1])


def _text_edit(edit: Edit, buffer: Buffer) -> types.TextEdit:
    return types.TextEdit(buffer.range(edit.line - 1, edit.column - 1, edit.end_column - 1), edit.text)


def _action(
    title: str,
    kind: str,
    edits: Iterable[Edit],
    buffer: Buffer,
    diagnostics: list[types.Diagnostic] | None = None,
    is_sure: bool = False,
) -> types.CodeAction:
    edit = types.WorkspaceEdit(changes={buffer.uri: [_text_edit(edit, buffer) for edit in edits]})
    return types.CodeAction(title[0].upper() + title[1:], kind, diagnostics, is_preferred=is_sure, edit=edit)
