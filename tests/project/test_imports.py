"""Which way imports point among the tests and the tools."""

import ast

from tools.harness.programs import ROOT


def imports_under(folder):
    """Yields each file, with the steps of each dotted name that it imports."""
    for path in sorted((ROOT / folder).rglob("*.py")):
        for statement in ast.walk(ast.parse(path.read_text())):
            if isinstance(statement, ast.Import | ast.ImportFrom):
                package = f"{statement.module}." if isinstance(statement, ast.ImportFrom) else ""
                for alias in statement.names:
                    yield str(path.relative_to(ROOT)), (package + alias.name).split(".")


def test_no_test_imports_another():
    importers = {
        file
        for file, steps in imports_under("tests")
        if any(step.startswith("test_") for step in steps) and not file.startswith("tests/e2e/")
    }
    assert not importers, "move what they share to tests/support"


def test_the_tools_import_nothing_from_the_tests():
    importers = {file for file, steps in imports_under("tools") if steps[0] == "tests"}
    assert not importers, "move what they share to tools/harness"
