"""Defines the `gpu` settings."""

from typing import Literal

from pydantic import Field

from webhook.api.settings import AbsolutePath, FeatureSettings, Section


class Readiness(Section):
    enabled: bool = Field(True, description="Add the readiness init container.")
    timeout_seconds: int = Field(120, ge=0, description="The readiness container waits this long for the driver.")
    on_timeout: Literal["continue", "fail"] = Field(
        "continue",
        description="After that time the pod starts anyway with `continue`, and its init container fails with `fail`.",
    )
    driver_paths: tuple[AbsolutePath, ...] = Field(
        ("/sys/module/nvidia", "/proc/driver/nvidia/version"),
        min_length=1,
        description="The driver counts as loaded when any of these exists in the container.",
    )
    marker: Literal["auto", "privileged", "always", "never"] = Field(
        "auto",
        description="Also wait for the operator's marker file. `always` adds a hostPath for that, and `privileged` "
        "does so where a ClusterPolicy exists and the namespace enforces Pod Security `privileged`. There, `auto` "
        "waits only if the pod has such a hostPath already.",
    )
    marker_path: AbsolutePath = Field(
        "/run/nvidia/validations/toolkit-ready", description="The operator's marker file is at this path on the node."
    )


class GpuSection(Section):
    mutate: bool = Field(True, description="Mutate GPU pods. If this is false, they are only checked.")
    runtime_class: bool = Field(True, description="Add the runtime class.")
    runtime_class_name: str | None = Field(
        None,
        description="Add the runtime class of this name. If it is unset, the ClusterPolicy's is used, or else "
        "`nvidia`.",
    )
    hide_unrequested: bool = Field(
        True, description="With the class, set `NVIDIA_VISIBLE_DEVICES=void` on containers that request no GPU."
    )
    toleration: bool = Field(True, description="Add the toleration for the `nvidia.com/gpu` taint.")
    monitor_namespaces: tuple[str, ...] = Field(
        (),
        description='Only in these namespaces does `hwadmit.io/gpu: "true"` give a pod that requests no GPU every GPU '
        "of its node.",
    )
    publish_facts: bool = Field(
        False, description="`serve` keeps the GpuFacts object that the admission policy reads. The chart sets this."
    )
    readiness: Readiness = Readiness.model_construct()


class GpuSettings(FeatureSettings):
    gpu: GpuSection = GpuSection.model_construct()
