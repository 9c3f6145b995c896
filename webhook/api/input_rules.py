"""Defines the rules for input that cannot be read, which the trunk reports before any check runs."""

from webhook.api.findings import error

SYNTAX = error(
    id="yaml-syntax",
    summary="A file is not valid YAML or JSON",
    why="kubectl refuses it too, or drops part of it. The file's other documents are still judged.",
    fix="look for a shifted line, or a missing colon, quote or bracket, here or just above",
)
ENCODING = error(
    id="file-encoding",
    summary="A file is not UTF-8",
    why="hwadmit reads UTF-8, with or without a byte order mark. `>` in Windows PowerShell 5 writes UTF-16.",
    fix="save the file as UTF-8",
)
CONFIG_MAP_SHAPE = error(
    id="configmap-shape",
    summary="Part of a config is outside its ConfigMap's text",
    why="Each value under `data` must be text, normally a block that starts with `|`. Strict validation refuses "
    "anything else, and without it the stray part is lost.",
    fix="put the config under its key as a `|` block, with every line indented at least as far as its first",
)
POD_FIELD_TYPE = error(
    id="pod-field-type",
    summary="A field of a hardware pod has the wrong type",
    why="The API server cannot decode it. Most often it is a number or boolean in `env` or `args` that needs quotes.",
    fix="put text in quotes, and check the dashes and indentation around the field",
    in_fragments=True,
)
