"""Prints one table row for each measure. Every figure is a ratio within this run, or a size."""

import sys
import tempfile
from pathlib import Path

from tools.bench import cluster, command, design, editor, memory, nodes, serving, slips, why

PARTS = {
    "throughput": serving.throughput,
    "tail": serving.tail,
    "added": cluster.added_time,
    "ordinary": cluster.ordinary,
    "burst": cluster.burst,
    "memory": memory.replica,
    "nodes": nodes.many_against_few,
    "start": command.start_up,
    "editor": editor.changes,
    "many": command.many_manifests,
    "repository": command.unrelated_repository,
    "scaling": command.scaling,
    "plans": command.plans,
    "why": why.many_against_few,
    "design": design.fleet,
    "limits": command.limits,
    "slips": slips.several,
}

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"no such part: {', '.join(unknown)}; there are {', '.join(PARTS)}")
for name in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory() as folder:
        for measure, figure in PARTS[name](Path(folder)):
            print(f"| {measure} | {figure} |", flush=True)
