"""Finds what stands in a file for something to be filled in later: template directives, variables and markers."""

import re

from webhook.api.findings import Cause, Finding
from webhook.engine.pods import texts_at_stake
from webhook.fields import Json, value_at
from webhook.yamlkit.faults import Damage

_TERRAFORM = r"%\{~? *(?:if|else|endif|for|endfor)\b"
_DIRECTIVE = re.compile(
    r"(?s)\{\{.{0,4000}?\}\}|\{%.{0,4000}?%\}|\{#.{0,4000}?#\}|<%.{0,4000}?%>|" + _TERRAFORM + r".{0,4000}?\}"
)
_BRACED = r"\$\{(?:[^{}\n]|\{[^{}\n]{0,200}\}){1,200}\}"  # Terraform's may hold a map
_BLANK = re.compile(
    _BRACED + r"|%\{[^{}\n]{1,200}\}|\{[A-Za-z][\w-]{0,60}\}|\[[A-Z][A-Z0-9_ -]{1,60}\]|@\w{1,60}@|%[sdv]\b"
)
_VARIABLE_LINE = re.compile(rf"(?m)^ *(?:{_BRACED}|\$[A-Z_]+)$")
_LEFT_OF_A_DIRECTIVE = re.compile(r"(?:\$_*\s*)+")
# A value that is, or holds, one of these is not the value that reaches the cluster.
_MARKER = re.compile(
    r"\$[{_A-Za-z]|\{[{%]|<[A-Za-z%][^<>\n]{0,80}>|%\{|\(\([\w.-]+\)\)|\b__[A-Z]\w*__"
    r"|^[\"']?(?:[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|(?i:changeme|replace-?me|placeholder|todo))[\"']?$"
)
_VARIABLE = re.compile(r"\$[{_A-Z]|\{\{")
_WHOLE_LINE = re.compile(r"(?m)^ *(?:- )?(?:#\$_|\$[{_A-Z][^\n:]*(?::[=-][^\n]*)?$|\{[{%])")
_VALUE_AT_POSITION = re.compile(r"""(?:- )?(?:"[^"]*"|'[^']*'|[^\s,]+)(?:(?:(?<=:)|:) *(?:"[^"]*"|[^#,]+))?""")


def has_directive(text: str) -> bool:
    """Returns whether a text has a directive, or a variable alone on a line, which may be any structure too."""
    return bool(_DIRECTIVE.search(text) or _VARIABLE_LINE.search(text))


def has_directive_line(text: str) -> bool:
    return bool(re.search(rf"(?m)^\s*(?:- )?(?:\{{[{{%]|<%|{_TERRAFORM})", text))


def had_directive_line(neutral: str) -> bool:
    """Returns whether a directive began a line of a text that is now `neutralised`."""
    return bool(re.search(r"(?m)^ *#?\$_", neutral))


def has_marker(text: str) -> bool:
    return bool(_MARKER.search(text) or _BLANK.search(text))


def neutralised(text: str) -> str:
    """Returns the text with a plain word for each directive or blank, so that the rest may parse.

    What is kept keeps its position.
    """

    def word(match: re.Match[str]) -> str:
        return "\n".join("$" + "_" * (len(line) - 1) if line else "" for line in match[0].split("\n"))

    lines = _VARIABLE_LINE.sub(word, _DIRECTIVE.sub(word, text)).split("\n")
    indent = 0
    for number in reversed(range(len(lines))):
        if _LEFT_OF_A_DIRECTIVE.fullmatch(lines[number].strip()):
            lines[number] = " " * indent + "#$_"  # indented as the next line, so that it ends no block
        elif lines[number].strip():
            indent = len(lines[number]) - len(lines[number].lstrip(" "))
    return _BLANK.sub(word, "\n".join(lines))


def is_at_one(finding: Finding, raw: Json | str) -> bool:
    """Returns whether a finding is about a value that is yet to be filled in. `raw` is its object, or a bare config."""
    if finding.position is None:
        own = [raw] if isinstance(raw, str) else texts_at_stake(finding, raw)
        return any("\n" not in text and _MARKER.search(text) for text in own)
    value = raw if isinstance(raw, str) else value_at(raw, finding.path)
    if isinstance(value, str) and (finding.damage or finding.edits) and _WHOLE_LINE.search(value):
        return True
    line = finding.position.source
    if finding.damage is Damage.SYNTAX:
        return bool(_VARIABLE.search(line))
    written = _VALUE_AT_POSITION.match(line, finding.position.column)
    return bool(written and any(_MARKER.search(part.strip()) for part in written[0].split(": ")))


def rests_on_one(finding: Finding) -> bool:
    """Returns whether it compares with a value, perhaps another object's, that is yet to be filled in."""
    if finding.cause is Cause.OWN:
        return False
    return any(_VARIABLE.search(name) for name in f"{finding.message} {finding.help}".split("`")[1::2])
