"""Shifts lines of a config, and says what `check --fix` makes of them."""

import re

import yaml

from tools.harness import judging


def meaning(text):
    try:
        manifest = yaml.load(text, yaml.CSafeLoader)
        return manifest | {"data": {key: yaml.load(value, yaml.CSafeLoader) for key, value in manifest["data"].items()}}
    except (yaml.YAMLError, AttributeError, KeyError, TypeError):
        return None


def depth(line):
    return len(line) - len(line.lstrip())


def shift(text, numbers, by):
    lines = text.splitlines(keepends=True)
    for number in numbers:
        line = lines[number - 1]
        lines[number - 1] = " " * (depth(line) + by) + line.lstrip() if line.strip() else line
    return "".join(lines)


def shifts(text):
    """Each line of a config, alone or with its whole block, by each distance."""
    lines = text.splitlines()
    first = next(number for number, line in enumerate(lines) if re.search(r": \|-?$", line)) + 1
    for start in (number for number in range(first, len(lines)) if lines[number].strip()):
        later = (n for n in range(start + 1, len(lines)) if lines[n].strip() and depth(lines[n]) <= depth(lines[start]))
        for stop in sorted({start + 1, next(later, len(lines))}):
            yield from (
                (range(start + 1, stop + 1), by) for by in (-4, -2, -1, 1, 2, 4) if depth(lines[start]) + by >= 0
            )


def after_fix(text, chosen):
    slipped = text
    for numbers, by in chosen:
        slipped = shift(slipped, numbers, by)
    if meaning(slipped) == meaning(text):
        return "harmless"
    fixed = judging.fixed(slipped.encode()).decode()
    return "untouched" if fixed == slipped else "right" if meaning(fixed) == meaning(text) else "wrong"
