"""The findings for the lines that a repair has moved."""

from typing import Any

from webhook.api.findings import Finding, Replacement, Rule, error_if
from webhook.text import plural, quote, shorten
from webhook.yamlkit.faults import Damage, Position
from webhook.yamlkit.indent import outline
from webhook.yamlkit.indent.search import IndentError, Repair


def findings_of(repair: Repair[Any], rule: Rule) -> list[Finding]:
    proven = repair.is_proven()
    return [_finding(repair, rule, slip, proven) for slip in repair.indent_errors]


def _finding(repair: Repair[Any], rule: Rule, slip: IndentError, certain: bool) -> Finding:
    move = slip.move
    source = repair.original[move.start]
    text = quote(shorten(source.strip(outline.WHITE), 48))
    others = len(slip.indents) - 1
    subject = "this line" + ("" if not others else " and the next" if others == 1 else f" and the next {others}")
    if outline.has_odd_space(source):
        message, help = f"{text} is indented with a tab or a no-break space", f"indent {subject} with spaces"
        if (above := next(outline.content_before(repair.lines, move.start), None)) is not None:
            step = slip.indents[move.start] - outline.indent_of(repair.lines[above])
            help += f", {abs(step)} {'more' if step > 0 else 'fewer'} than the line above" if step else ""
    else:
        columns, spaces = (plural(abs(move.delta), noun) for noun in ("column", "space"))
        message = f"{text} is indented {columns} too far {'left' if move.delta > 0 else 'right'}"
        help = f"add {spaces} before {subject}" if move.delta > 0 else f"remove {spaces} from {subject}"
    fatal = any(fault.is_error for fault in slip.fixed)
    if not fatal:
        message += ", so part of the config is silently ignored"
    if slip.ambiguous:
        help += "; another repair would mean something else, so check that this is what you meant"
    elif not certain:
        help += "; this is a guess, as it does not mend everything"
    finding = rule.at((), message, help, error_if(fatal), Position(move.start, outline.indent_of(source), source))
    if certain:
        finding.edits = [Replacement(n, 0, _white(repair.original[n]), _white(repair.lines[n])) for n in slip.indents]
    else:
        finding.damage = Damage.MISPLACED
    return finding


def _white(line: str) -> str:
    return line[: outline.indent_of(line)]
