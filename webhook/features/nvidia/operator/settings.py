"""Where the operator runs."""

from pydantic import Field

from webhook.api.settings import FeatureSettings


class OperatorSettings(FeatureSettings):
    operator_namespaces: tuple[str, ...] = Field(
        ("gpu-operator", "nvidia-gpu-operator", "gpu-operator-resources"),
        description="Where the GPU Operator may run, besides the namespace in the ClusterPolicy's status.",
    )
