"""Reads `sharing.timeSlicing` and `sharing.mps`."""

import re
from dataclasses import dataclass, field

from webhook.api.findings import Severity, error, warning
from webhook.api.grammar import ConfigField, Reader
from webhook.hardware.nvidia import names
from webhook.text import quote
from webhook.yamlkit import yamltree
from webhook.yamlkit.yamltree import YamlNode, YamlSequence

REPLICAS = error(
    id="sharing-replicas",
    summary="The number of replicas is out of range",
    why="The plugin needs at least 2. MPS allows at most 48, or 16 below compute capability 7.5.",
    fix="use 2 or more; to share nothing, remove the `sharing` block",
)
RESOURCE_NAME = error(
    id="sharing-resource-name",
    summary="A shared resource has a name that the plugin cannot use",
    why="An illegal name stops the plugin. A legal one that the node lacks is silently skipped, which is a warning.",
    fix="use `nvidia.com/gpu`, or a name such as `nvidia.com/mig-1g.5gb`",
)
NO_EFFECT = warning(
    id="sharing-no-effect",
    summary="Part of a device plugin config has no effect",
    why="The plugin parses `rename`, `devices` and top-level `resources`, and then ignores them. MPS wins over "
    "time-slicing. The operator overrides `migStrategy`, `failOnInitError`, `passDeviceSpecs`, "
    "`deviceListStrategy` and `deviceIDStrategy`.",
    fix="remove it",
)
MPS_WITH_MIG = error(
    id="sharing-mps-with-mig",
    summary="MPS is combined with MIG",
    why="The plugin refuses MPS on MIG devices and under the `mixed` strategy. The operator overrides the file's "
    "`flags.migStrategy`, so that alone is a warning.",
    fix="use time-slicing on MIG nodes",
)

MOST_MPS_REPLICAS = 48
OPTIONS = ("renameByDefault", "failRequestsGreaterThanOne")
_SUBDOMAIN = re.compile(r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*")
_MIG_RESOURCE = re.compile(r"nvidia\.com/mig-\d+g\.\d+gb[a-z.-]*")
# The forms that google/uuid parses.
_DASHED = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_UUID = f"(?:(?i:urn:uuid:)?{_DASHED}|.{_DASHED}.|[0-9a-fA-F]{{32}})"
_DEVICE = re.compile(f"[0-9]+(?::[0-9]+)?|(?:GPU|MIG)-{_UUID}|MIG-GPU-{_UUID}/[0-9]+/[0-9]+")


@dataclass(slots=True)
class Shared:
    name: str
    replicas: int
    start: int


@dataclass(slots=True)
class Method:
    name: str
    start: int
    rename: bool = False
    only_one: bool = False  # the kubelet's allocation fails for more than one replica
    resources: list[Shared] = field(default_factory=list)


def read(reader: Reader, name: str, written: ConfigField) -> Method:
    method = Method(name, written.key.start, only_one=name == "mps")
    what = f"`{name}`"
    fields = {} if yamltree.is_null(written.value) else reader.mapping(written.value, what)
    if fields is None:
        return method
    reader.known_keys(fields, what, (*OPTIONS, "resources"), ["resources"], method.start, _method_hint)
    options = {option: boolean(reader, option, fields[option].value) for option in OPTIONS if option in fields}
    method.rename = options.get("renameByDefault", False)
    method.only_one = options.get("failRequestsGreaterThanOne", method.only_one)
    if resources := fields.get("resources"):
        if not isinstance(resources.value, YamlSequence):
            reader.misshapen(resources.value, f"`resources` of {what}", "a list", "start each resource with `- `")
        elif not resources.value.items:
            reader.missing(resources.key.start, f"`resources` of {what} is empty", "list at least one resource")
        else:
            method.resources = list(filter(None, (_resource(reader, name, item) for item in resources.value.items)))
    seen: set[str] = set()
    for shared in method.resources:
        if shared.name in seen:
            reader.report(NO_EFFECT, shared.start, f"{quote(shared.name)} is listed twice in {what}", "keep one")
        seen.add(shared.name)
    return method


def _method_hint(name: str) -> str | None:
    return "it belongs in an item of `resources`" if name in ("name", "replicas") else None


def _resource(reader: Reader, method: str, node: YamlNode) -> Shared | None:
    what = f"a resource of `{method}`"
    fields = reader.mapping(node, what, repeats="if a new resource begins here, start it with `- `")
    if fields is None:
        return None
    reader.known_keys(fields, what, ("name", "replicas", "rename", "devices"), ("name", "replicas"), node.start)
    if "rename" in fields and resource_name(reader, fields["rename"].value):
        reader.report(NO_EFFECT, fields["rename"].key.start, "`rename` is ignored", "use `renameByDefault: true`")
    if "devices" in fields:
        _devices(reader, fields["devices"])
    name = resource_name(reader, fields["name"].value) if "name" in fields else None
    replicas = _replicas(reader, method, fields["replicas"].value) if "replicas" in fields else None
    if name is None or replicas is None:
        return None
    start = fields["name"].value.start
    if method == "mps" and name.startswith(names.MIG_PREFIX):
        reader.report(MPS_WITH_MIG, start, f"MPS cannot share the MIG device {quote(name)}")
    elif name != names.GPU and not _MIG_RESOURCE.fullmatch(name):
        message = f"no node has a resource {quote(name)} to share, so it is silently skipped"
        reader.report(RESOURCE_NAME, start, message, severity=Severity.WARNING)
    return Shared(name, replicas, start)


def resource_name(reader: Reader, node: YamlNode) -> str | None:
    written = yamltree.scalar(node)
    if not isinstance(written, str):
        reader.wrong_type(node, "a resource name", "text")
        return None
    short = written.removeprefix("nvidia.com/")
    if len(short) <= 63 - len("nvidia.com/") and _SUBDOMAIN.fullmatch(short):
        return f"nvidia.com/{short}"
    fixed = short.lower().replace("+", ".")[:52]
    help = f"did you mean `nvidia.com/{fixed}`?" if fixed != short and _SUBDOMAIN.fullmatch(fixed) else None
    reader.report(RESOURCE_NAME, node.start, f"{quote(written)} is not a legal resource name here", help)
    return None


def _replicas(reader: Reader, method: str, node: YamlNode) -> int | None:
    count = yamltree.scalar(node)
    if type(count) is not int:
        reader.wrong_type(node, "`replicas`", "an integer", "write a whole number, without quotes")
        return None
    if count < 2:
        reader.report(REPLICAS, node.start, f"`replicas` is {count}, but must be at least 2")
    elif method == "mps" and count > MOST_MPS_REPLICAS:
        message = f"`replicas` is {count}, but MPS allows at most {MOST_MPS_REPLICAS}"
        reader.report(REPLICAS, node.start, message, "use fewer replicas, or time-slicing")
    return count


def _devices(reader: Reader, written: ConfigField) -> None:
    value = yamltree.scalar(written.value)
    if value == "all":
        return
    is_count = type(value) is int and value > 0
    if is_count or (isinstance(value, YamlSequence) and all(map(_is_device, value.items))):
        reader.report(NO_EFFECT, written.key.start, "`devices` is ignored: all of the node's devices are shared")
    else:
        reader.wrong_type(
            written.value, "`devices`", "`all`, a positive count or a list of indices or whole UUIDs", "remove it"
        )


def _is_device(node: YamlNode) -> bool:
    value = yamltree.scalar(node)
    if isinstance(value, str):
        return bool(_DEVICE.fullmatch(value))
    return value is None or (type(value) is int and value >= 0)  # null is read as index 0


def boolean(reader: Reader, name: str, node: YamlNode) -> bool:
    value = yamltree.scalar(node)
    if not isinstance(value, bool | None):
        reader.wrong_type(node, f"`{name}`", "a boolean", "write `true` or `false`, without quotes")
    return value is True
