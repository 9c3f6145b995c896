"""One pod's mutation in progress, and the containers that we add to it."""

from webhook.core.context import Context
from webhook.core.findings import Finding, Json
from webhook.core.objects import dig
from webhook.core.patch import Patch
from webhook.core.pods import Container, Pod

_IMAGE_USER = 65532
_TOKEN_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"


def literal(text: str) -> str:
    """Kubernetes expands `$(VAR)` and collapses `$$` in commands; this comes out of that unchanged."""
    return text.replace("$", "$$")


class Mutation:
    def __init__(self, pod: Pod, context: Context) -> None:
        self.pod = pod
        self.context = context
        self.patch = Patch(pod.raw)
        self.findings: list[Finding] = []
        self.cpu_limits: dict[str, str] = {}  # those that this mutation sets, by container
        self._init_containers: list[Json] = []
        self._names = {container.name for container in pod.spec.containers + pod.spec.init_containers}
        self._volumes = {str(volume.get("name")): volume for volume in pod.spec.volumes}

    def volume(self, name: str, source: Json) -> str:
        """Add a volume unless it is there, under a name that none of the author's has."""
        while name in self._volumes and not _includes(self._volumes[name], source):
            name = f"{name}-x" if name.startswith("hwadmit-") else f"hwadmit-{name}"
        if name not in self._volumes:
            self._volumes[name] = {"name": name, **source}
            self.patch.append(("spec", "volumes"), self._volumes[name])
        return name

    def has_container(self, name: str) -> bool:
        return name in self._names

    def inject(self, name: str, command: list[str], serves: Container, mounts: list[Json]) -> None:
        """An init container that passes Pod Security `restricted`, ahead of those injected so far. Once only."""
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
                "env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}],
                "resources": self._resources_of(serves),
                "volumeMounts": mounts,
                "terminationMessagePolicy": "FallbackToLogsOnError",
                "securityContext": {
                    "runAsNonRoot": True,
                    "runAsUser": self._user(serves),
                    "allowPrivilegeEscalation": False,
                    "readOnlyRootFilesystem": True,
                    "capabilities": {"drop": ["ALL"]},
                    "seccompProfile": {"type": "RuntimeDefault"},
                },
            }
        )

    def finish(self) -> list[Json]:
        for container in self._init_containers:
            self.patch.prepend(("spec", "initContainers"), container)
        return self.patch.operations

    def _resources_of(self, container: Container) -> Json:
        """Asking for the same as a container that the pod already has changes neither QoS class nor quota use."""
        resources: Json = {}
        for side, amounts in (("limits", container.resources.limits), ("requests", container.resources.requests)):
            for name in ("cpu", "memory"):
                if name in amounts:
                    resources.setdefault(side, {})[name] = amounts[name]
        if container.name in self.cpu_limits:
            resources.setdefault("limits", {})["cpu"] = self.cpu_limits[container.name]
            resources.setdefault("requests", {})["cpu"] = "0"
        return resources

    def _user(self, container: Container) -> int:
        """The author's own user where it is not root, for clusters that allot user ids by namespace."""
        for context in (container.security_context, self.pod.raw["spec"].get("securityContext")):
            if context and isinstance(user := dig(context, "runAsUser"), int) and user > 0:
                return user
        return _IMAGE_USER


def _includes(actual: object, wanted: object) -> bool:
    """Equal, but for the defaults that the API server fills in."""
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(_includes(actual.get(key), value) for key, value in wanted.items())
    if isinstance(wanted, list):
        return isinstance(actual, list) and len(actual) == len(wanted) and all(map(_includes, actual, wanted))
    return actual == wanted
