"""Cuts what kustomize says when it fails down to the cause."""

import re

_IN_A_FOLDER = re.compile(r".*recursed accumulation of path '([^']*)': ")
# kustomize tries a resource as a file and then as a folder, and tells of both failures.
_AS_A_FILE = re.compile(r"accumulation err='(.*)': (?:must build at directory|evalsymlink failure)")
_GO_ID = re.compile(r'resid\.ResId\{.{0,300}?Kind:"(\w*)".{0,100}?Name:"([^"]*)"[^{}]*\}')
_SHORT_ID = re.compile(
    r"\b([A-Z]\w*)\.(?:\[noVer\]|v\w+)\.(?:\[noGrp\]|[\w.-]+)/([^\s']{1,253}?)\.(?:\[noNs\]|[\w-]+)(?=[\s:;']|$)"
)
_FILLER = re.compile(r"merging from generator &\{[^{}]*\}: id |accumulating (?:resources|components): |loader\.New ")


def cause(said: str) -> str:
    if 'accumulateDirectory: "' in said:  # a component's failure is in Go's quotes
        said = re.sub(r'\\+"', '"', said).rstrip('"')
    folder = _IN_A_FOLDER.match(said)
    said = said[folder.end() :] if folder else said
    said = match[1] if (match := _AS_A_FILE.search(said)) else said
    said = _SHORT_ID.sub(r"\1/\2", _GO_ID.sub(r"\1/\2", _FILLER.sub("", said)))
    return f"kustomize failed{f' in {folder[1]}' if folder else ''}: {said}"
