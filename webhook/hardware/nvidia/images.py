"""Makes each operand's image of its `repository`, `image` and `version`, as the operator's `imagePath` does."""

import re
from collections.abc import Iterator
from dataclasses import replace

from webhook.api.findings import Finding, error
from webhook.fields import Json, dig, mapping_at, text_at
from webhook.text import quote

POLICY_IMAGE = error(
    id="policy-image",
    summary="An operand's `repository`, `image` and `version` do not make an image",
    why="The operator joins the three as `repository/image:version`. Without `repository` and `version` it takes "
    "`image` as the whole name, and without all three the image that it was installed with. With only some of them, "
    "the operand never starts.",
    fix="set all three, or none",
)

PARTS = ("repository", "image", "version")
# By whether each runs while `enabled` is unset: api/nvidia/v1/clusterpolicy_types.go.
_ON_UNLESS_SET = ("driver", "toolkit", "devicePlugin", "gfd", "migManager", "dcgm", "dcgmExporter", "validator")
OF_THE_DRIVER = ("gds", "gdrcopy")
_OF_SANDBOXES = ("vgpuManager", "vgpuDeviceManager", "vfioManager")
_OF_SANDBOX_MODES = {"kubevirt": ("sandboxDevicePlugin",), "kata": ("kataSandboxDevicePlugin", "ccManager")}
_REQUIRED = {
    "daemonsets",
    "dcgm",
    "dcgmExporter",
    "devicePlugin",
    "driver",
    "gfd",
    "nodeStatusExporter",
    "operator",
    "toolkit",
}
_MANAGERS = {"driver": "manager", "vgpuManager": "driverManager", "vfioManager": "driverManager"}
# Looser than distribution/reference, so that only what no runtime takes is refused.
_REFERENCE = re.compile(r"(?:[\w.\[\]:-]+/)?[a-z0-9._-]+(?:/[a-z0-9._-]+)*(?::\w[\w.-]*)?(?:@\w+:\w+)?")


def running(spec: Json) -> Iterator[tuple[str, ...]]:
    """Yields the sections whose images the operator uses: `isStateEnabled` in controllers/state_manager.go."""
    names = [name for name in _ON_UNLESS_SET if dig(spec, name, "enabled") is not False]
    optional = ["nodeStatusExporter", *(OF_THE_DRIVER if "driver" in names else ())]
    if dig(spec, "sandboxWorkloads", "enabled") is True:
        optional += *_OF_SANDBOXES, *_OF_SANDBOX_MODES.get(text_at(spec, "sandboxWorkloads", "mode") or "kubevirt", ())
    has_own_objects = dig(spec, "driver", "useNvidiaDriverCRD") is True
    for name in (*names, *(name for name in optional if dig(spec, name, "enabled") is True)):
        if not (has_own_objects and name in ("driver", "vgpuManager", *OF_THE_DRIVER)):
            yield (name,)
            yield from [(name, _MANAGERS[name])] if name in _MANAGERS else ()


def of_policy(spec: Json) -> Iterator[Finding]:
    # What lacks a section that the CRD requires is applied over a stored policy, which may have the repository.
    is_excerpt = not spec.keys() >= _REQUIRED
    for section in running(spec):
        written = mapping_at(spec, *section)
        if (finding := fault(section, written)) and (not is_excerpt or "repository" in written):
            yield finding.under(("spec",))
        elif finding and "image" in written:
            yield finding.under(("spec",)).as_warning()


def fault(section: tuple[str, ...], written: Json) -> Finding | None:
    if any(isinstance(written.get(part), dict | list) for part in PARTS):  # a fault of type
        return None
    repository, image, version = parts = ["" if written.get(part) is None else str(written[part]) for part in PARTS]
    name, paths = ".".join(section), [(*section, part) for part in PARTS]
    if not (repository or version):
        message = f"without `{name}.repository` and `version`, {quote(image)} is pulled from Docker Hub"
        is_bare = image and not re.search("[/:]", image)
        return POLICY_IMAGE.at(paths[1], message).as_warning() if is_bare else None
    if missing := [path for path, part in zip(paths, parts, strict=True) if not part]:
        given = "repository" if repository else "version"
        message = f"`{name}.{given}` is set, but `{name}.{missing[0][-1]}` is empty, so they make no image"
        return POLICY_IMAGE.at(missing[0] if missing[0][-1] in written else (*section, given), message)
    whole = f"{repository}/{image}{'@' if version.startswith('sha256:') else ':'}{version}"
    if _REFERENCE.fullmatch(whole):
        return None
    alone = f"{repository}/a", f"a/a/{image}:a", f"a:{version}"
    blamed = next((path for path, text in zip(paths, alone, strict=True) if not _REFERENCE.fullmatch(text)), paths[1])
    message = f"`{name}.{blamed[-1]}` cannot be {quote(parts[paths.index(blamed)])} in the name of an image"
    help = "write the registry and path in `repository`, the name in `image`, and the tag in `version`"
    return replace(POLICY_IMAGE.at(blamed, message, help), other_paths=paths)
