"""Everything that is generated from the code. A test fails when a file differs from what this would write."""

import json
import re
import subprocess

import yaml
from pydantic import BaseModel

from tools import chart, picture, rule_reference
from tools.chart import NOTICE
from tools.harness.programs import ROOT, program
from webhook.doctor.ids import MEANINGS
from webhook.engine.registry import RULES
from webhook.engine.settings import Settings
from webhook.hardware.nvidia.stack.requirements import REQUIREMENTS
from webhook.server.metrics import Metrics

CHART = ROOT / "manifests/chart"
NAMESPACE = """\
apiVersion: v1
kind: Namespace
metadata:
  name: hwadmit
  labels:
    pod-security.kubernetes.io/enforce: restricted
"""
JSON_TYPES = {str: "string", bool: "boolean", int: "integer", list: "array", dict: "object"}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def setting_rows(model=Settings, prefix=""):
    for name, field in sorted(model.model_fields.items(), key=lambda each: isinstance(each[1].default, BaseModel)):
        if isinstance(field.default, BaseModel):
            yield from setting_rows(field.annotation, f"{prefix}{name}.")
        else:
            choices = model.model_json_schema()["properties"][name].get("enum", [])
            one_of = " One of " + ", ".join(f"`{each}`" for each in choices) + "." if choices else ""
            yield [f"`{prefix}{name}`", f"`{json.dumps(field.default)}`", field.description + one_of]


def chart_values():
    """Each value that has a comment above it in values.yaml: its path, default, description and choices."""
    text = (CHART / "values.yaml").read_text()
    for match in re.finditer(r"(?m)^( *)# (.*)\n *(\w+):", text):
        parents = re.findall(r"(?m)^(\w+):", text[: match.start()])[-1:] if match[1] else []
        default = yaml.safe_load(text)
        for step in (*parents, match[3]):
            default = default[step]
        choices = match[2].partition("One of: ")[2]
        yield (*parents, match[3]), default, match[2], choices.split(", ") if choices else []


def values_schema():
    def closed():
        return {"type": "object", "additionalProperties": False, "properties": {}}

    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "$comment": NOTICE, **closed()}
    for path, default, description, choices in chart_values():
        holder = schema["properties"].setdefault(path[0], closed()) if len(path) > 1 else schema
        entry = {"type": JSON_TYPES[type(default)], "description": description}
        holder["properties"][path[-1]] = entry | ({"enum": choices} if choices else {})
    schema["properties"]["global"] = {"type": "object"}  # Helm passes it to every subchart
    schema["properties"]["webhook"]["properties"]["timeoutSeconds"] |= {"minimum": 1, "maximum": 30}
    settings = json.loads(json.dumps(Settings.model_json_schema()).replace("#/$defs/", "#/definitions/"))
    schema["definitions"] = settings.pop("$defs")
    fields = settings["properties"]
    # An unquoted `off` is false by the time that Helm validates it.
    for mode in (fields["mode"], fields["rules"]["additionalProperties"], fields["namespaces"]["additionalProperties"]):
        mode["enum"].append(False)
        del mode["type"]
    fields["rules"]["propertyNames"] = {"enum": list(RULES)}
    schema["properties"]["settings"] = settings
    return json.dumps(schema, indent=2) + "\n"


def metric_rows():
    metrics = Metrics(lambda: {"nodes": 0}, lambda: None)
    metrics.count("/mutate", "allowed", 0)
    metrics.findings.labels("rule", "error")
    for family in metrics.registry.collect():
        if family.name.startswith("hwadmit"):
            labels = sorted({label for sample in family.samples for label in sample.labels} - {"le"})
            name = family.name + ("_total" if family.type == "counter" else "")
            yield [f"`{name}`", family.type, ", ".join(labels), family.documentation]


def requirement_rows():
    cells = (
        (f"`{row.rule.id}`", row.says, row.fix, f"[{source_title(row.source)}]({row.source})") for row in REQUIREMENTS
    )
    return dict.fromkeys(cells)


def source_title(url):
    host, _, path = url.removeprefix("https://").partition("/")
    return "/".join(path.split("/")[:2]) if host == "github.com" else host


def install_manifest():
    command = [program("helm"), "template", "hwadmit", CHART, "--namespace", "hwadmit"]
    rendered = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return f"# {NOTICE}\n{NAMESPACE}{rendered}"


def with_section(page, text):
    """A page with what follows its marker replaced."""
    marker = f"<!-- {NOTICE} -->\n"
    return (ROOT / page).read_text().partition(marker)[0] + marker + text


def with_tables(page, *tables):
    """A page in which the table under each marker is replaced, in turn."""
    marker = f"<!-- {NOTICE} -->\n"
    start, *parts = (ROOT / page).read_text().split(marker)
    rests = (re.sub(r"\A(\|.*\n)*", "", part) for part in parts)
    return start + "".join(marker + new + rest for new, rest in zip(tables, rests, strict=True))


def values_table():
    rows = [
        [f"`{'.'.join(path)}`", f"`{json.dumps(default)}`" if path != ("settings",) else "", text]
        for path, default, text, _ in chart_values()
    ]
    return table(["Value", "Default", "Meaning"], rows)


FILES = {
    "docs/rules.md": lambda page: with_section(page, rule_reference.page()),
    "docs/check.svg": lambda _: picture.check(),
    "docs/why-and-plan.svg": lambda _: picture.why_and_plan(),
    "docs/settings.md": lambda page: with_section(page, table(["Setting", "Default", "Meaning"], setting_rows())),
    "docs/stack.md": lambda page: with_tables(page, table(["Rule", "Fault", "Fix", "Source"], requirement_rows())),
    "docs/chart.md": lambda page: with_section(page, values_table()),
    "docs/monitoring.md": lambda page: with_tables(
        page,
        table(["Id", "Meaning"], ([f"`{id}`", meaning] for id, meaning in sorted(MEANINGS.items()))),
        table(["Metric", "Type", "Labels", "Meaning"], metric_rows()),
    ),
    "manifests/chart/values.schema.json": lambda _: values_schema(),
    **{name: lambda _, text=text: text for name, text in chart.files()},
    "manifests/install.yaml": lambda _: install_manifest(),
}

if __name__ == "__main__":
    for name, content in FILES.items():
        (ROOT / name).write_text(content(name))
