"""Holds all that is particular to a vendor. Each folder named here has a `FEATURE` in its `__init__.py`."""

# Checks run, formats claim texts and mutators add to a pod in this order. GPU pods are completed after pinning, so
# that the readiness container comes first and is sized by the new cpu limits.
NAMES = (
    "basics",
    "pods",
    "cpu_pooler",
    "cpu_manager",
    "nvidia.stack",
    "nvidia.operator",
    "nvidia.mig",
    "nvidia.sharing",
    "nvidia.values",
    "nvidia.forecast",
    "nvidia.pods",
    "dra",
    "accelerators",
    "pitfalls",
    "recovery",
)
