"""Covers MIG configs as mig-parted reads them, and the GPUs that they must fit."""

from webhook.api.feature import Feature
from webhook.features.nvidia.mig import assistant, checks, diagnoses, stuck_changes
from webhook.hardware.nvidia.mig import grammar
from webhook.hardware.nvidia.mig.settings import MigSettings

FEATURE = Feature(
    settings=MigSettings,
    formats=[grammar.FORMAT, assistant.ASSISTANT],
    checks=[checks.check_config_map, checks.check_default, checks.check_node, checks.check_policy],
    diagnosers=[diagnoses.failed_nodes, stuck_changes.stuck_nodes, diagnoses.edited_defaults],
)
