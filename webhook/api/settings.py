"""Settings, the same for every command. docs/settings.md is generated from the descriptions here."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from webhook import __version__

DAY = 86_400

# YAML reads an unquoted `off` as false.
Mode = Annotated[
    Literal["deny", "warn", "audit", "off"], BeforeValidator(lambda mode: "off" if mode is False else mode)
]
AbsolutePath = Annotated[str, Field(pattern=r"^/[^\x00:$]+$")]
Port = Annotated[int, Field(ge=0, le=65_535)]


class Section(BaseModel):
    # Built once, as part of Settings: every `check` pays for this at start.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_unset(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None or name not in cls.model_fields}


class Readiness(Section):
    enabled: bool = Field(True, description="Add the readiness init container.")
    timeout_seconds: int = Field(120, ge=0, description="How long it waits.")
    on_timeout: Literal["continue", "fail"] = Field("continue", description="Whether the pod then starts anyway.")
    driver_paths: tuple[AbsolutePath, ...] = Field(
        ("/sys/module/nvidia", "/proc/driver/nvidia/version"),
        min_length=1,
        description="The driver counts as loaded when any of these exists in the container.",
    )
    marker: Literal["auto", "always", "never"] = Field(
        "auto",
        description="Also wait for the operator's marker file, through a hostPath. `auto`: where a ClusterPolicy "
        "exists and the namespace enforces Pod Security `privileged`.",
    )
    marker_path: AbsolutePath = Field("/run/nvidia/validations/toolkit-ready", description="That file, on the node.")


class Gpu(Section):
    mutate: bool = Field(True, description="Complete GPU pods at all.")
    runtime_class: bool = Field(True, description="Add the runtime class.")
    runtime_class_name: str | None = Field(None, description="Its name. Unset: the ClusterPolicy's, or `nvidia`.")
    hide_unrequested: bool = Field(
        True, description="With the class, set `NVIDIA_VISIBLE_DEVICES=void` on containers that request no GPU."
    )
    toleration: bool = Field(True, description="Add the toleration for the `nvidia.com/gpu` taint.")
    monitor_namespaces: tuple[str, ...] = Field(
        (),
        description="With `gpu-visible-devices` set to `deny`, the only namespaces where a pod may still ask to see "
        "every GPU.",
    )
    publish_facts: bool = Field(
        False, description="`serve` keeps the GpuFacts object that the admission policy reads. The chart sets this."
    )
    readiness: Readiness = Readiness.model_construct()


class Cpu(Section):
    mutate: bool = Field(True, description="Wrap pinned containers and set their quota.")
    cfs_quotas: Literal["all", "shared", "none"] = Field(
        "all", description="Which pool containers get a cpu limit: all, those that use a shared pool, or none."
    )
    pool_config_map: str = Field(
        "kube-system/cpu-pooler-configmap",
        pattern=r"^[a-z0-9-]+/[a-z0-9.-]+$",
        description="The one pool ConfigMap that is trusted in a cluster, as namespace/name.",
    )
    pool_folder: str | None = Field(None, description="`serve` reads the pool files from this folder instead.")
    cpuset_timeout_seconds: int = Field(30, ge=0, le=DAY, description="How long our starter waits for the cpuset.")
    on_cpuset_timeout: Literal["fail", "pin"] = Field(
        "fail", description="`pin` goes on with CPU affinity alone, which keeps nobody else off those CPUs."
    )


class Recovery(Section):
    enabled: bool = Field(False, description="Save Jobs from a reboot, and delete ReplicaSet pods that it killed.")
    grace_seconds: int = Field(300, ge=0, description="How long such a dead pod is kept.")


class Server(Section):
    host: str = Field("127.0.0.1", description="The address of every listener.")
    port: Port = Field(8443, description="HTTPS, all routes.")
    dry_run_port: Port | None = Field(None, description="HTTPS, the dry run alone, never with a client certificate.")
    health_port: Port | None = Field(None, description="Plain HTTP, probes and metrics alone.")
    tls_cert_file: str | None = Field(None, description="The serving certificate; read again when it changes.")
    tls_private_key_file: str | None = Field(None, description="Its key.")
    client_ca_file: str | None = Field(None, description="Demand a client certificate from this CA on `port`.")
    cluster: Literal["auto", "always", "never"] = Field(
        "auto", description="Watch a cluster. `auto`: inside a pod, or when `KUBECONFIG` is set."
    )
    drain_seconds: int = Field(5, ge=0, description="How long to go on answering after SIGTERM, while not ready.")
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="The least that is logged.")


class Certificates(Section):
    managed: bool = Field(False, description="`serve` keeps the Secret and the `caBundle` up to date by itself.")
    secret: str = Field("hwadmit-tls", description="The Secret, in `namespace`.")
    service: str = Field("hwadmit", description="The Service whose names the certificate carries.")
    webhook_configuration: str = Field("hwadmit", description="The name of both webhook configurations.")
    extra_names: tuple[Annotated[str, Field(pattern=r"^[A-Za-z0-9*.:-]{1,253}$")], ...] = Field(
        (), description="More DNS names and IP addresses for the certificate."
    )
    ca_lifetime_seconds: int = Field(3650 * DAY, gt=0, le=36_500 * DAY, description="Renewed with a third left.")
    lifetime_seconds: int = Field(365 * DAY, gt=0, description="Of the serving certificate; renewed likewise.")
    overlap_seconds: int = Field(DAY, ge=0, description="How long two CAs are trusted before and after the switch.")

    @model_validator(mode="after")
    def _leave_time_to_rotate(self) -> Self:
        if not 4 * self.overlap_seconds <= self.lifetime_seconds <= self.ca_lifetime_seconds:
            raise ValueError("lifetime_seconds must lie between 4 times overlap_seconds and ca_lifetime_seconds")
        return self


class GpuProfile(Section):
    name: str = Field(pattern=r"^[1-9][0-9]?g\.[0-9]{1,4}gb([+-][a-z.]+)?$")
    memory_slices: int = Field(gt=0, le=16)
    max_count: int | None = Field(None, gt=0)


class GpuModel(Section):
    name: str
    device_ids: tuple[Annotated[str, Field(pattern=r"^0[xX][0-9a-fA-F]{8}$")], ...] = ()
    products: tuple[str, ...] = ()
    compute_slices: int = Field(gt=0, le=16)
    memory_slices: int = Field(gt=0, le=16)
    profiles: tuple[GpuProfile, ...] = Field(min_length=1)


class Settings(Section):
    image: str = Field(f"hwadmit:{__version__}", min_length=1, description="The image of the containers we inject.")
    image_pull_policy: Literal["IfNotPresent", "Always", "Never"] = Field("IfNotPresent", description="For those.")
    namespace: str = Field("hwadmit", description="Where hwadmit runs. Pods there are left alone.")
    mode: Mode = Field("deny", description="What findings do. `deny`: errors refuse and warnings warn.")
    rules: dict[str, Mode] = Field({}, description="A mode by rule id. Here `deny` also makes a warning refuse.")
    namespaces: dict[str, Mode] = Field({}, description="A mode by namespace. No rule is stricter than it there.")
    exempt_namespaces: tuple[str, ...] = Field((), description="Nothing there is judged or mutated.")
    operator_namespaces: tuple[str, ...] = Field(
        ("gpu-operator", "nvidia-gpu-operator", "gpu-operator-resources"),
        description="Where the GPU Operator may run, besides the namespace in the ClusterPolicy's status.",
    )
    process_starter_path: AbsolutePath | None = Field(
        None, description="Wrap with CPU-Pooler's starter, at this path on the nodes, instead of ours."
    )
    gpu_models: tuple[GpuModel, ...] = Field((), description="More GPU models, or corrections; see mig.md.")
    gpu: Gpu = Gpu.model_construct()
    cpu: Cpu = Cpu.model_construct()
    recovery: Recovery = Recovery.model_construct()
    server: Server = Server.model_construct()
    certificates: Certificates = Certificates.model_construct()
