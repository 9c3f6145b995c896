"""Finds claims and templates that the API server refuses."""

from collections.abc import Collection, Iterator

from webhook.api.findings import Finding, error, error_if
from webhook.fields import FieldPath, Json, mapping_at, text_at, value_at
from webhook.hardware.dra import nvidia
from webhook.hardware.dra.claims import Claim, items_at, version_of
from webhook.text import near_miss, quote, suggest

INVALID = error(
    id="dra-invalid",
    summary="The API server refuses a claim, or a pod's reference to one",
    why="The layout changed between `v1beta1` and `v1beta2`, which `v1` follows, so copied examples often mix them.",
    fix="see `kubectl explain resourceclaim.spec.devices --recursive`",
)

_OF_AN_OPTION = ("deviceClassName", "selectors", "allocationMode", "count", "adminAccess", "tolerations", "capacity")
_MODES = ("All", "ExactCount")  # the API says that more may come
_OF_A_REQUEST = ("name", "exactly", "firstAvailable")


def check(claim: Claim) -> Iterator[Finding]:
    if len(claim.path) > 2 and "devices" in mapping_at(claim.raw, "spec"):
        yield INVALID.at(("spec", "devices"), "a template has its claim under `spec.spec`", "add a second `spec:`")
    yield from _misspelt(claim.path, value_at(claim.raw, claim.path), ("requests", "constraints", "config"))
    for path, request in claim.items("requests"):
        yield from _request(path, request, version_of(claim.raw))
    names = {name: None for option in claim.options for name in (option.name.partition("/")[0], option.name)}
    for path, holder in (*claim.items("constraints"), *claim.items("config")):
        named = holder.get("requests")
        for index, name in enumerate(named if isinstance(named, list) else ()):
            if isinstance(name, str) and name not in names:
                help = suggest(name, names, "it has")
                yield INVALID.at((*path, "requests", index), f"the claim has no request {quote(name)}", help)
        if (attribute := text_at(holder, "matchAttribute")) and "/" not in attribute:
            domain = next((field.domain for field in nvidia.FIELDS if field.name == attribute), "DRIVER")
            message = f"`matchAttribute` {quote(attribute)} has no domain"
            yield INVALID.at((*path, "matchAttribute"), message, f"write {quote(f'{domain}/{attribute}')}")


def _misspelt(path: FieldPath, holder: object, known: Collection[str]) -> Iterator[Finding]:
    """Reports misspelt fields. Any other unknown field may be one of a later Kubernetes."""
    for key in holder if isinstance(holder, dict) else ():
        if key not in known and (meant := near_miss(key, known)):
            yield INVALID.at((*path, key), f"unknown field {quote(key)}", f"did you mean {quote(meant)}?")


def _request(path: FieldPath, request: Json, version: str) -> Iterator[Finding]:
    what = f"request {quote(text_at(request, 'name'))}"
    beside = [key for key in request if key in _OF_AN_OPTION]
    if version == "v1beta1" and "exactly" in request:
        help = "move its fields up beside `name`, or write `apiVersion: resource.k8s.io/v1`"
        yield INVALID.at((*path, "exactly"), f"{what} has `exactly`, which `v1beta1` does not know", help)
    elif version != "v1beta1" and beside:
        message = f"{what} has {quote(beside[0])} beside its name, which only `v1beta1` allows"
        yield INVALID.at((*path, beside[0]), message, "put all its fields but `name` under `exactly:`")
    elif request.get("firstAvailable") and (request.get("exactly") or request.get("deviceClassName")):
        yield INVALID.at((*path, "firstAvailable"), f"{what} has both a class and `firstAvailable`", "keep one of them")
    elif request.get("firstAvailable"):
        for own, alternative in items_at(request, ("firstAvailable",)):
            yield from _option(path + own, alternative, what)
    elif "exactly" in request:
        yield from _option((*path, "exactly"), mapping_at(request, "exactly"), what)
    else:
        yield from _option(path, request, what)


def _option(path: FieldPath, option: Json, what: str) -> Iterator[Finding]:
    misspelt = list(_misspelt(path, option, (*_OF_A_REQUEST, *_OF_AN_OPTION)))
    yield from misspelt
    name, mode, count = text_at(option, "deviceClassName"), text_at(option, "allocationMode"), option.get("count")
    if not (name or misspelt):
        # A later Kubernetes may have a third block, beside `exactly` and `firstAvailable`.
        blocks = [key for key, value in option.items() if key not in _OF_AN_OPTION and isinstance(value, dict | list)]
        help, may_be_new = f"name a class, such as `{nvidia.DRIVER}`", bool(blocks) and path[-2] == "requests"
        yield INVALID.at(path, f"{what} has no `deviceClassName`", help, error_if(not may_be_new))
    if "/" in name:
        meant = nvidia.CLASS_OF_TYPE["mig" if "/mig" in name else "gpu"] if name.startswith("nvidia.com/") else None
        help = f"did you mean {quote(meant)}?" if meant else "name a class that `kubectl get deviceclasses` lists"
        yield INVALID.at((*path, "deviceClassName"), f"{quote(name)} is a resource's name, and no class's", help)
    if mode not in ("", *_MODES):
        help = "write `ExactCount` or `All`"
        yield INVALID.at(
            (*path, "allocationMode"),
            f"there is no `allocationMode` {quote(mode)}",
            help,
            error_if(bool(near_miss(mode, _MODES))),
        )
    if count and mode == "All":
        yield INVALID.at((*path, "count"), f"{what} has a `count` with `allocationMode: All`", "remove one of them")
    elif isinstance(count, str) or (isinstance(count, int | float) and (count < 0 or count % 1)):
        yield INVALID.at((*path, "count"), f"`count` is {quote(count)}", "write a whole number above 0, without quotes")
    for own, selector in items_at(option, ("selectors",)):
        if not text_at(selector, "cel", "expression"):
            yield INVALID.at(path + own, "a selector has no `cel.expression`", "write `- cel: {expression: ...}`")
