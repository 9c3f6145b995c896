"""The `recovery` settings."""

from pydantic import Field

from webhook.api.settings import FeatureSettings, Section


class Recovery(Section):
    enabled: bool = Field(False, description="Save Jobs from a reboot, and delete ReplicaSet pods that it killed.")
    grace_seconds: int = Field(300, ge=0, description="How long such a dead pod is kept.")


class RecoverySettings(FeatureSettings):
    recovery: Recovery = Recovery.model_construct()
