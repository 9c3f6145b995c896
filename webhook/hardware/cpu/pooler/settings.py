"""Defines the `cpu` settings, and the choice of starter."""

from typing import Literal

from pydantic import Field

from webhook.api.settings import DAY, AbsolutePath, FeatureSettings, Section


class Cpu(Section):
    mutate: bool = Field(True, description="Wrap pinned containers and set their quota.")
    cfs_quotas: Literal["all", "shared", "none"] = Field(
        "all", description="Give a cpu limit to all pool containers, to those that use a shared pool, or to none."
    )
    pool_config_map: str = Field(
        "kube-system/cpu-pooler-configmap",
        pattern=r"^[a-z0-9-]+/[a-z0-9.-]+$",
        description="In a cluster only this pool ConfigMap is trusted. Write it as namespace/name.",
    )
    pool_folder: str | None = Field(
        None, description="`serve` reads the pool files from this folder, and not from the ConfigMap."
    )
    cpuset_timeout_seconds: int = Field(
        30, ge=0, le=DAY, description="The process starter waits this long for its container's cpuset."
    )
    on_cpuset_timeout: Literal["fail", "pin"] = Field(
        "fail",
        description="If the cpuset never comes, `fail` ends the container. `pin` goes on with CPU affinity alone,"
        " which keeps nobody else off those CPUs.",
    )


class PoolerSettings(FeatureSettings):
    process_starter_path: AbsolutePath | None = Field(
        None, description="Wrap with CPU-Pooler's starter, at this path on the nodes, instead of ours."
    )
    cpu: Cpu = Cpu.model_construct()
