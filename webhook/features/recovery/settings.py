"""Defines the `recovery` settings."""

from pydantic import Field

from webhook.api.settings import FeatureSettings, Section


class Recovery(Section):
    enabled: bool = Field(False, description="Save Jobs from a reboot, and delete ReplicaSet pods that it killed.")
    grace_seconds: int = Field(
        300, ge=0, description="A pod that a reboot killed is kept for this long before it is deleted."
    )


class RecoverySettings(FeatureSettings):
    recovery: Recovery = Recovery.model_construct()
