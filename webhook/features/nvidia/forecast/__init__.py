"""What the MIG and sharing configs make of each node, and what a change to them will do."""

from webhook.api.feature import Feature, SystemPods
from webhook.features.nvidia.forecast import diagnoses, supply, updates

FEATURE = Feature(
    supplies=[supply.SUPPLY],
    checks=[supply.check_made],
    lookouts=[updates.LOOKOUT],
    summaries=[supply.made_by_any_config],
    system_pods=SystemPods.SPARED,
    diagnosers=[diagnoses.wrong_offers],
)
