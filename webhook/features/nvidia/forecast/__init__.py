"""Says what the MIG and sharing configs make of each node, and what a change to them will do."""

from webhook.api.feature import Feature
from webhook.api.match import Match, SystemPods
from webhook.features.nvidia.forecast import diagnoses, supply, updates
from webhook.hardware.nvidia.names import GPUS
from webhook.hardware.nvidia.supply import by_sort

FEATURE = Feature(
    match=Match(resources=[GPUS], system_pods=SystemPods.SPARED),
    node_models=[supply.NODE_MODEL],
    checks=[supply.check_made, updates.CHECK],
    summaries=[by_sort, supply.made_by_any_config],
    diagnosers=[diagnoses.wrong_offers, diagnoses.empty_offers],
)
