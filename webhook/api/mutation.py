"""Holds one pod's mutation in progress, and the containers that we add to it."""

from collections.abc import Sequence
from typing import NamedTuple

from webhook.api import builtin
from webhook.api.context import Context
from webhook.api.findings import Finding
from webhook.fields import Json, dig
from webhook.kube import sizing
from webhook.kube.patch import Patch
from webhook.kube.pods import Additions, Container, Pod, Resources
from webhook.kube.sizing import Size

_IMAGE_USER = 65532
_TOKEN_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"


def literal(text: str) -> str:
    """Escapes a text for a command, in which Kubernetes expands `$(VAR)` and collapses `$$`."""
    return text.replace("$", "$$")


class InjectedVariable(NamedTuple):
    """Describes an environment variable for every container that any feature injects."""

    raw: Json


class Mutation:
    def __init__(self, pod: Pod, context: Context) -> None:
        self.pod = pod
        self.context = context
        self.patch = Patch(pod.raw)
        self.findings: list[Finding] = []
        self.needs_fresher_cache = False  # it lacks an object that may have been written a moment ago
        self.cpu: dict[str, tuple[str, str]] = {}  # the request and limit that this mutation sets, by container
        self._init_containers: list[Json] = []
        self._names = {container.name for container in pod.spec.containers + pod.spec.init_containers}
        self._volumes = {str(volume.get("name")): volume for volume in pod.spec.volumes}

    def volume(self, name: str, source: Json) -> str:
        """Adds a volume unless it is there, under a name that none of the author's has."""
        while name in self._volumes and not _includes(self._volumes[name], source):
            name = f"{name}-x" if name.startswith("hwadmit-") else f"hwadmit-{name}"
        if name not in self._volumes:
            self._volumes[name] = {"name": name, **source}
            self.patch.append(("spec", "volumes"), self._volumes[name])
        return name

    def has_container(self, name: str) -> bool:
        return name in self._names

    def size_beside(self, served: Container) -> Size:
        resources = served.resources
        if cpu := self.cpu.get(served.name):
            resources = Resources(resources.limits | {"cpu": cpu[1]}, resources.requests | {"cpu": cpu[0]})
        return sizing.beside(resources, builtin.limit_range(self.context, self.pod.namespace))

    def keep_guaranteed(self, name: str, served: Container) -> None:
        """Resizes a container that we injected, if a later webhook has made all the others Guaranteed."""
        lacking = [
            (path, container)
            for path, container in self.pod.all_containers()
            if not sizing.is_guaranteed(container.resources)
        ]
        if [container.name for _, container in lacking] == [name] and not self.cpu and served.name != name:
            self.patch.put((*lacking[0][0], "resources"), self.size_beside(served).resources)

    def inject(
        self, name: str, command: list[str], serves: Container, size: Size, mounts: list[Json], env: Sequence[Json] = ()
    ) -> None:
        """Adds an init container that is admitted wherever `serves` is, ahead of those injected so far. Once only."""
        if self.has_container(name):
            return
        self._names.add(name)
        settings = self.context.settings
        for mount in serves.mounts:
            if mount.path == _TOKEN_FOLDER:  # else the API server adds it, and then has to call us a second time
                mounts.append({"name": mount.name, "mountPath": _TOKEN_FOLDER, "readOnly": True})
        self._init_containers.append(
            {
                "name": name,
                "image": settings.image,
                "imagePullPolicy": settings.image_pull_policy,
                "command": command,
                "env": [*(variable.raw for variable in self.context.registry.all_of(InjectedVariable)), *env],
                "resources": size.resources,
                "volumeMounts": mounts,
                "terminationMessagePolicy": "FallbackToLogsOnError",
                "securityContext": {
                    "runAsNonRoot": True,
                    "runAsUser": self._user(serves),
                    "allowPrivilegeEscalation": False,
                    "readOnlyRootFilesystem": True,
                    "capabilities": {"drop": ["ALL"]},
                    **self._seccomp(serves),
                },
            }
        )

    @property
    def additions(self) -> Additions:
        tolerations: list[Json] = []
        runtime_class = None
        for operation in self.patch.operations:
            match operation["path"]:
                case "/spec/tolerations":
                    tolerations += operation["value"]
                case "/spec/tolerations/-":
                    tolerations.append(operation["value"])
                case "/spec/runtimeClassName":
                    runtime_class = operation["value"]
        return Additions(tolerations, runtime_class, {name: request for name, (request, _) in self.cpu.items()})

    def finish(self) -> list[Json]:
        for container in self._init_containers:
            self.patch.prepend(("spec", "initContainers"), container)
        return self.patch.operations

    def _seccomp(self, container: Container) -> Json:
        """Copies the author's profile, as Pod Security `restricted` demands one and OpenShift's `anyuid` forbids it."""
        for context in (container.security_context, self.pod.raw["spec"].get("securityContext")):
            if context and (kind := dig(context, "seccompProfile", "type")):
                # A Localhost profile is cut to the author's program, not to ours.
                return {} if kind == "Unconfined" else {"seccompProfile": {"type": "RuntimeDefault"}}
        return {}

    def _user(self, container: Container) -> int:
        """Picks the author's own user where it is not root, for clusters that allot user ids by namespace."""
        for context in (container.security_context, self.pod.raw["spec"].get("securityContext")):
            if context and isinstance(user := dig(context, "runAsUser"), int) and user > 0:
                return user
        return _IMAGE_USER


def _includes(actual: object, wanted: object) -> bool:
    """Returns whether two values are equal, but for the defaults that the API server fills in."""
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(_includes(actual.get(key), value) for key, value in wanted.items())
    if isinstance(wanted, list):
        return isinstance(actual, list) and len(actual) == len(wanted) and all(map(_includes, actual, wanted))
    return actual == wanted
