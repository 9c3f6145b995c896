"""Holds the table of what each platform, runtime and card requires of an install. docs/stack.md is made from it.

Of the rows that blame one setting on one node, the first is told.
"""

from webhook.hardware.nvidia.stack.requirements import drivers, injection, namespaces, node_images, runtime_configs

REQUIREMENTS = [row for part in (runtime_configs, node_images, drivers, injection, namespaces) for row in part.ROWS]
