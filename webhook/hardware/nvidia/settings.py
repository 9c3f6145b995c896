"""Defines where the operator runs."""

from pydantic import Field

from webhook.api.settings import FeatureSettings


class OperatorSettings(FeatureSettings):
    operator_namespaces: tuple[str, ...] = Field(
        ("gpu-operator", "nvidia-gpu-operator", "gpu-operator-resources"),
        description="The GPU Operator may run in these namespaces, besides the one in the ClusterPolicy's status.",
    )
