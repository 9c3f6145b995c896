"""atheris targets: python -m tools.fuzz.targets NAME [libFuzzer options]. Each checks a property, not just survival."""

import shutil
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["webhook"]):
    from tools.harness import judging
    from tools.harness import manifests as m
    from webhook.fix import rewrite
    from webhook.hardware.nvidia.mig import profiles
    from webhook.kube import cpulist
    from webhook.kube import quantity as quantities
    from webhook.report import render
    from webhook.report.model import Format, Report
    from webhook.yamlkit.indent.outline import WHITE

SLIPS = [path.read_text() for path in sorted(judging.CASES.glob("slips/*.yaml")) if "long" not in path.name]


def quantity(data):
    text = data.decode(errors="replace")
    assert quantities.whole(text) in (None, quantities.parse(text))


def cpu_list(data):
    mask = cpulist.parse(data.decode(errors="replace")).mask
    assert cpulist.parse(cpulist.text(mask)).mask == mask


def profile(data):
    text = data.decode(errors="replace")
    for found in filter(None, (profiles.parse(text), profiles.respell(text))):
        assert profiles.parse(found.name) == found


def annotation(data):
    pod = m.pinned_pod(
        {m.EXCLUSIVE: 2, m.SHARED: 100}, annotations={"nokia.k8s.io/cpus": data.decode(errors="replace")}
    )
    manifest(m.text(pod).encode())


def indentation(data):
    """Up to three shifts of a good file. A fix changes only leading white space."""
    lines = SLIPS[data[0] % len(SLIPS) if data else 0].split("\n")
    for start, count, shift in zip(data[1:10:3], data[2:10:3], data[3:10:3], strict=False):
        for number in range(start % len(lines), min(len(lines), start % len(lines) + 1 + count % 3)):
            indent = len(lines[number]) - len(lines[number].lstrip()) + shift % 9 - 4
            lines[number] = ("\t" if shift > 250 else " ") * indent + lines[number].lstrip()
    fixed = judging.fixed("\n".join(lines).encode()).decode()
    assert [line.lstrip(WHITE) for line in fixed.split("\n")] == [line.lstrip(WHITE) for line in lines]


def manifest(data):
    outcome = judging.outcome(data)
    for format in Format:
        render.render(
            Report(outcome.findings, {"test.yaml": data}), format, objects=rewrite.objects(outcome.files)
        ).encode()
    rewrite.fixed(outcome.files[0])
    assert all(1 <= each.line <= len(data.splitlines()) + 1 for each in outcome.findings)


SEEDS = {
    quantity: [b"1.5k", b"2e3", b"500m", b"1Gi"],
    cpu_list: [b"0,4-7", b"+1,010"],
    profile: [b"1c.3g.20gb", b"1g.5gb+me.all", b"nvidia.com/mig-1g.5gb.me"],
    annotation: [
        *(text.encode() for text in m.cpus(m.process(args=["a"]), m.process("b", "shared-pool", 100)).values())
    ],
    indentation: [bytes([0, 12, 0, 5, 20, 1, 3])],
    manifest: [path.read_bytes() for path, _ in judging.cases()],
}

if __name__ == "__main__":
    target = next(each for each in SEEDS if each.__name__ == sys.argv[1])
    corpus = Path(".local/fuzz/corpus")
    shutil.rmtree(corpus, ignore_errors=True)  # so that a seed always means the same run
    corpus.mkdir()
    for number, seed in enumerate(SEEDS[target]):
        (corpus / str(number)).write_bytes(seed)
    atheris.Setup([sys.argv[0], str(corpus), *sys.argv[2:]], target)
    atheris.Fuzz()
