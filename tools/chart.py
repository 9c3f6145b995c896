"""The parts of the chart that follow from the features."""

from tests.support.programs import ROOT
from webhook.engine import registry

NOTICE = "Written by scripts/generate; change the source, not this."


def copies():
    """A feature keeps its own templates beside the Python that they mirror."""
    for path in sorted(each for folder in registry.folders() for each in folder.glob("chart/*")):
        notice = f"{{{{- /* {NOTICE} It is {path.relative_to(ROOT)}. */ -}}}}\n"
        yield f"manifests/chart/templates/{path.name}", notice + path.read_text()
