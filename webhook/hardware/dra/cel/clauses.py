"""Splits a selector at its outermost `&&`. It needs no library, so a class can be read wherever a pod is judged."""

import re
from collections.abc import Iterable
from itertools import islice

LONGEST = 10 * 1024  # bytes; the API server refuses more

# A watch reads every tenant's selectors, in the process that answers for pods.
_LONGEST_READ, _MOST_READ = 1000, 8
_TYPE = r"device\.attributes\['([\w.-]{1,63})'\](?:\.type|\['type'\])"
_TOKEN = r"""(?s)'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|//[^\n]*|&&|\|\||[.\[]\?|[^'"/&|.?()\[\]{}]+|."""


def of(expression: str) -> list[str]:
    """Splits an expression into clauses, each on one line.

    All must hold; with `||` or `?:` outermost, the whole is one clause.
    """
    clauses, depth, is_choice = [""], 0, False
    for token in re.findall(_TOKEN, expression[:LONGEST]):
        depth += (token in ("(", "[", "[?", "{")) - (token in (")", "]", "}"))
        is_choice |= depth == 0 and token in ("||", "?")
        if token == "&&" and depth == 0:
            clauses.append("")
        elif not token.startswith("//"):
            clauses[-1] += token if token[0] in "'\"" else re.sub(r"\s+", " ", token)
    clauses = [clause.strip() for clause in clauses]
    return [" && ".join(clauses)] if is_choice else clauses


def driver_and_type(expressions: Iterable[str]) -> tuple[str, str]:
    """Returns what the clauses say that the driver and the attribute `type` are equal to. Empty where none says."""
    read = islice(
        (clause for expression in expressions if len(expression) <= _LONGEST_READ for clause in of(expression)),
        _MOST_READ,
    )
    driver = domain = type = ""
    for clause in read:
        left, _, right = re.sub(r"[ ()]", "", clause).replace('"', "'").partition("==")
        subject, text = (right, left) if left.startswith("'") else (left, right)
        if value := re.fullmatch(r"'([\w.-]{1,63})'", text):
            driver = driver or (value[1] if subject == "device.driver" else "")
            if not type and (attribute := re.fullmatch(_TYPE, subject)):
                domain, type = attribute[1], value[1]
    return driver or domain, type
