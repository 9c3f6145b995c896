"""Sets the bounds on what one input may cost."""

# Updating a full ConfigMap whose every character needs a JSON escape sends 12.6 MB.
MAX_BYTES = 16 * 1024 * 1024
# 5,000 Nodes and 150,000 pods, which is the most that Kubernetes supports, at 25 KB each as indented JSON.
MAX_CONTEXT_BYTES = 4 * 1024**3
MAX_DEPTH = 100
MAX_NODES = 1_000_000
# Linux supports at most 8,192 CPUs; the slack keeps a merely absent CPU a warning.
MAX_CPU_ID = 65_535

SIZE_LIMIT = f"the size limit of {MAX_BYTES >> 20} MiB"
CONTEXT_LIMIT = f"the size limit of {MAX_CONTEXT_BYTES >> 30} GiB"
DEPTH_LIMIT = f"the nesting limit of {MAX_DEPTH} levels"
NODE_LIMIT = f"the limit of {MAX_NODES:,} expanded YAML nodes"
