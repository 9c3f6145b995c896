"""A folder of files, checked by the real command."""

import json

from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.programs import program

PLANTED = "# <- "  # a comment that names the rules expected on its line


class Repository:
    def __init__(self, root):
        self.root = root / "repository"
        (self.root / ".git").mkdir(parents=True)
        self.programs = root / "programs"
        self.programs.mkdir()

    def install(self, *names):
        for name in names:
            (self.programs / name).symlink_to(program(name))
        return self

    def write(self, files):
        for name, content in files.items():
            text = content if isinstance(content, str) else m.text(*content if isinstance(content, list) else [content])
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(text.encode())
        return self

    def run(self, *arguments, **options):
        return hwadmit("check", *arguments, cwd=self.root, PATH=str(self.programs), **options)

    def report(self, *arguments, **options):
        result = self.run("--format=json", *arguments or ["."], **options)
        assert result.returncode in (0, 1), result.stderr
        return json.loads(result.stdout)

    def found(self, *arguments, **options):
        return sorted(
            (each["file"], each["line"], each["rule"]) for each in self.report(*arguments, **options)["findings"]
        )

    def rules(self, *arguments):
        return [(file, rule) for file, _, rule in self.found(*arguments)]

    def skipped(self, *arguments):
        return {each["file"]: each["why"] for each in self.report(*arguments)["skipped"]}

    def names(self):
        return sorted(str(path.relative_to(self.root)) for path in self.root.rglob("*.yaml"))

    def planted(self):
        lines = (
            (name, number, line)
            for name in self.names()
            for number, line in enumerate((self.root / name).read_text().split("\n"), 1)
        )
        return sorted(
            (name, number, rule) for name, number, line in lines for rule in line.partition(PLANTED)[2].split()
        )


def planted(text, old, new, rule):
    """With `old`, which ends a line, replaced."""
    assert text.count(f"{old}\n") == 1, text
    return text.replace(f"{old}\n", f"{new} {PLANTED}{rule}\n")
