"""Puts a starter in front of a container's command: ours, or CPU-Pooler's on the node."""

from webhook.api import builtin
from webhook.api.findings import error, warning
from webhook.api.mutation import Mutation, literal
from webhook.features.cpu_pooler import demand
from webhook.features.cpu_pooler.annotation import PATH, ContainerEntry
from webhook.features.cpu_pooler.demand import OWN_STARTER, STARTER_FOLDER, STARTER_VOLUME
from webhook.fields import FieldPath, Json, dig, mappings_at
from webhook.hardware.cpu.pooler import grammar
from webhook.hardware.cpu.pooler.settings import PoolerSettings
from webhook.kube.pods import Container, Mount
from webhook.text import quote

MOUNT_CONFLICT = error(
    id="cpu-mount-conflict",
    summary="A container's own mount is where the starter's must go",
    why="Our starter is mounted at `/hwadmit`. CPU-Pooler's is mounted at its own path, and reads "
    "`/etc/podinfo/annotations`.",
    fix="mount the volume somewhere else",
)
NO_PATH_SEARCH = warning(
    id="cpu-node-starter-no-path",
    summary="CPU-Pooler's starter will not find the program",
    why="The starter on the node does not search PATH for the last process, and exits 0 having run nothing.",
    fix="give the program's full path, or use hwadmit's starter by unsetting `process_starter_path`",
)
HOST_PATH = warning(
    id="cpu-node-starter-hostpath",
    summary="CPU-Pooler's starter needs a hostPath that the namespace forbids",
    why="Pod Security `baseline` and `restricted` refuse the volume that delivers it, injected or not.",
    fix="use hwadmit's starter by unsetting `process_starter_path`",
)
RULES = (MOUNT_CONFLICT, NO_PATH_SEARCH, HOST_PATH)

INSTALLER = "hwadmit-starter"
_STARTER_IN_IMAGE = "/usr/local/bin/hwadmit-starter"
_PODINFO = "/etc/podinfo"
_ANNOTATIONS_ITEM = {"path": "annotations", "fieldRef": {"fieldPath": "metadata.annotations"}}


def wrap_with_ours(
    mutation: Mutation, path: FieldPath, container: Container, entry: ContainerEntry | None, hooked: int | None
) -> None:
    """Wraps a container's command in our starter.

    The plan goes into `command`. `args` stays as it is, and follows `--` on the starter's command line.
    """
    if _conflicts(mutation, path, container, STARTER_FOLDER):
        return
    settings = PoolerSettings.of(mutation.context).cpu
    command = [
        OWN_STARTER,
        "--timeout",
        str(settings.cpuset_timeout_seconds),
        "--on-timeout",
        settings.on_cpuset_timeout,
    ]
    if container.termination_log not in ("", "/dev/termination-log"):
        command += ["--log", literal(container.termination_log)]
    if hooked is not None:
        command += ["--post-start", literal(mutation.pod.spec.containers[hooked].name)]
    for process in entry.processes if entry else ():
        exclusive = grammar.kind_of(process.pool) == "exclusive"
        share = str(process.cpus) if exclusive else "shared"
        command += ["--process", share, str(len(process.argv)), *map(literal, process.argv)]
    mutation.patch.put((*path, "command"), [*command, "--", *(() if entry else container.command)])
    volume = mutation.volume(STARTER_VOLUME, {"emptyDir": {}})
    mutation.patch.append((*path, "volumeMounts"), _mount(volume, STARTER_FOLDER))
    _inject_installer(mutation, container, volume)


def restore_installer(mutation: Mutation, container: Container) -> None:
    """Puts back the init container that installs our starter.

    `kubectl debug --copy-to` can drop a pod's init containers, and keep the command that needs ours.
    """
    if volume := demand.starter_volume(container):
        _inject_installer(mutation, container, volume)


def _inject_installer(mutation: Mutation, container: Container, volume: str) -> None:
    if not mutation.has_container(INSTALLER):
        install = [_STARTER_IN_IMAGE, "--install", OWN_STARTER]
        mounts = [{"name": volume, "mountPath": STARTER_FOLDER}]
        mutation.inject(INSTALLER, install, container, mutation.size_beside(container), mounts)


def wrap_with_nodes(
    mutation: Mutation, path: FieldPath, container: Container, entry: ContainerEntry | None, starter: str
) -> bool:
    if _conflicts(mutation, path, container, starter):
        return False
    mounts = []
    own = _mount_at(container, _PODINFO)
    if own is None:
        mounts.append(_mount(mutation.volume("podinfo", {"downwardAPI": {"items": [_ANNOTATIONS_ITEM]}}), _PODINFO))
    elif entry and not _offer_annotations(mutation, own[1]):  # without an entry the starter needs no such file
        return not _conflicts(mutation, path, container, _PODINFO)
    mounts.append(_mount(mutation.volume("hostbin", {"hostPath": {"path": starter}}), starter))
    for mount in mounts:
        mutation.patch.append((*path, "volumeMounts"), mount)
    mutation.patch.put((*path, "command"), [starter])
    if not entry:
        mutation.patch.put((*path, "args"), [*container.command, *container.args])
    what = f"container {quote(container.name)}"
    program = entry.processes[-1].argv[0] if entry else container.command[0]
    if "/" not in program and "$(" not in program:
        message = f"CPU-Pooler's starter does not search PATH, so {what} would exit 0 without running {quote(program)}"
        mutation.findings.append(NO_PATH_SEARCH.at(PATH if entry else (*path, "command"), message))
    if (level := builtin.pod_security(mutation.context, mutation.pod.namespace)) in ("baseline", "restricted"):
        mutation.findings.append(HOST_PATH.at(path, f"{what} needs a hostPath, which Pod Security `{level}` refuses"))
    return True


def _offer_annotations(mutation: Mutation, mount: Mount) -> bool:
    """Has the author's own downward API volume carry the annotations too."""
    for index, volume in enumerate(mutation.pod.spec.volumes):
        if volume.get("name") != mount.name:
            continue
        sources = [volume, *mappings_at(volume, "projected", "sources")]
        items = [item for source in sources for item in mappings_at(source, "downwardAPI", "items")]
        if taken := [item for item in items if item.get("path") == "annotations"]:
            return bool(dig(taken[0], "fieldRef", "fieldPath") == "metadata.annotations")
        place: FieldPath = ("spec", "volumes", index, "downwardAPI", "items")
        if isinstance(dig(volume, "downwardAPI", "items"), list):
            if not mutation.patch.has_entered(place):
                mutation.patch.append(place, _ANNOTATIONS_ITEM)
            return True
    return False


def _mount(volume: str, at: str) -> Json:
    return {"name": volume, "mountPath": at, "readOnly": True}


def _mount_at(container: Container, at: str) -> tuple[int, Mount] | None:
    for index, mount in enumerate(container.mounts):
        if mount.path.rstrip("/") == at:
            return index, mount
    return None


def _conflicts(mutation: Mutation, path: FieldPath, container: Container, at: str) -> bool:
    if own := _mount_at(container, at):
        message = f"container {quote(container.name)} mounts {quote(own[1].name)} at `{at}`, which the starter needs"
        mutation.findings.append(MOUNT_CONFLICT.at((*path, "volumeMounts", own[0]), message))
    return own is not None
