"""The pictures in docs/: what hwadmit's commands print in a terminal."""

import re
import textwrap
from html import escape

from tools.harness.command import hwadmit
from tools.harness.programs import ROOT
from webhook.engine import contexts
from webhook.engine.settings import Settings
from webhook.lint import files
from webhook.report import terminal
from webhook.report.model import Report
from webhook.sources.documents import Source

FOLDER = "manifests/examples/quickstart"
FILE = f"{FOLDER}/mig.yaml"
_WHY_AND_PLAN = (
    "why train -n ml --context cluster.yaml --context pending.yaml",
    "plan relabel.yaml --context cluster.yaml",
)
_TERMINAL_COLUMNS = 108
_COLOURS = {"1;31": "#ff7b72", "1;33": "#e3b341", "1;34": "#79c0ff", "1": "#ffffff"}
_PAINTED = re.compile(r"\x1b\[([\d;]+)m(.*?)\x1b\[0m")
_COLUMN, _ROW, _MARGIN = 8.5, 20, 16


def check():
    outcome = files.check_as_given([Source(FILE, (ROOT / FILE).read_bytes())], contexts.for_files(Settings()))
    return _svg([_prompt(f"check {FILE}"), *terminal.render(Report.of(outcome), colour=True).splitlines()])


def why_and_plan():
    lines = []
    for arguments in _WHY_AND_PLAN:
        result = hwadmit(*arguments.split(), cwd=ROOT / FOLDER)
        assert result.returncode == 1, result.stderr  # the pod is stuck, and the change is not safe
        lines += [_prompt(arguments), *_folded(result.stdout), ""]
    return _svg(lines[:-1])


def _prompt(arguments):
    return f"$ \x1b[1mhwadmit {arguments}\x1b[0m"


def _folded(output):
    for line in output.splitlines():
        yield from textwrap.wrap(line, _TERMINAL_COLUMNS, subsequent_indent="    ", break_on_hyphens=False) or [""]


def _svg(lines):
    width = round(max(len(_PAINTED.sub(r"\2", line)) for line in lines) * _COLUMN) + 2 * _MARGIN
    height = len(lines) * _ROW + 2 * _MARGIN
    rows = (
        f'<text x="{_MARGIN}" y="{_MARGIN + _ROW * number + 14}" xml:space="preserve">{_spans(line)}</text>\n'
        for number, line in enumerate(lines)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="ui-monospace, Menlo, Consolas, \'DejaVu Sans Mono\', monospace" font-size="14" fill="#c9d1d9">\n'
        f'<rect width="100%" height="100%" rx="8" fill="#0d1117"/>\n{"".join(rows)}</svg>\n'
    )


def _spans(line):
    return _PAINTED.sub(
        lambda match: f'<tspan fill="{_COLOURS[match[1]]}" font-weight="bold">{match[2]}</tspan>',
        escape(line, quote=False),
    )
