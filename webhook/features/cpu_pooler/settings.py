"""The `cpu` settings, and the choice of starter."""

from typing import Literal

from pydantic import Field

from webhook.api.settings import DAY, AbsolutePath, FeatureSettings, Section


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


class PoolerSettings(FeatureSettings):
    process_starter_path: AbsolutePath | None = Field(
        None, description="Wrap with CPU-Pooler's starter, at this path on the nodes, instead of ours."
    )
    cpu: Cpu = Cpu.model_construct()
