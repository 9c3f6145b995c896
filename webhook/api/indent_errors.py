"""Builds the findings for the lines that a repair has moved."""

from typing import Any

from webhook.api.findings import Finding, Replacement, Rule, error_if
from webhook.text import plural, quote, shorten
from webhook.yamlkit.faults import Damage, Position
from webhook.yamlkit.indent import outline
from webhook.yamlkit.indent.search import IndentError, Repair


def findings_of(repair: Repair[Any], rule: Rule) -> list[Finding]:
    proven = repair.is_proven()
    return [_finding(repair, rule, indent_error, proven) for indent_error in repair.indent_errors]


def _finding(repair: Repair[Any], rule: Rule, indent_error: IndentError, certain: bool) -> Finding:
    move = indent_error.move
    source = repair.original[move.start]
    message, help = _wording(repair, indent_error)
    fatal = any(fault.is_error for fault in indent_error.fixed)
    if not fatal:
        message += ", so part of the config is silently ignored"
    if indent_error.ambiguous:
        help += "; another repair would mean something else, so check that this is what you meant"
    elif not certain:
        help += "; this is a guess, as it does not mend everything"
    finding = rule.at((), message, help, error_if(fatal), Position(move.start, outline.indent_of(source), source))
    if certain:
        finding.edits = [
            Replacement(n, 0, _white(repair.original[n]), _white(repair.lines[n])) for n in indent_error.indents
        ]
    else:
        finding.damage = Damage.MISPLACED
    return finding


def _wording(repair: Repair[Any], indent_error: IndentError) -> tuple[str, str]:
    move = indent_error.move
    source = repair.original[move.start]
    text, subject = quote(shorten(source.strip(outline.WHITE), 48)), _lines(len(indent_error.indents))
    if outline.has_odd_space(source):
        help = f"indent {subject} with spaces{_beside_line_above(repair, indent_error)}"
        return f"{text} is indented with a tab or a no-break space", help
    columns, spaces = plural(abs(move.delta), "column"), plural(abs(move.delta), "space")
    if move.delta > 0:
        return f"{text} is indented {columns} too far left", f"add {spaces} before {subject}"
    return f"{text} is indented {columns} too far right", f"remove {spaces} from {subject}"


def _lines(count: int) -> str:
    if count == 1:
        return "this line"
    return "this line and the next" if count == 2 else f"this line and the next {count - 1}"


def _beside_line_above(repair: Repair[Any], indent_error: IndentError) -> str:
    above = next(outline.content_before(repair.lines, indent_error.move.start), None)
    if above is None:
        return ""
    step = indent_error.indents[indent_error.move.start] - outline.indent_of(repair.lines[above])
    return f", {abs(step)} {'more' if step > 0 else 'fewer'} than the line above" if step else ""


def _white(line: str) -> str:
    return line[: outline.indent_of(line)]
