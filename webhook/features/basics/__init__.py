"""Holds what all other features rely on: Kubernetes' own kinds in the Context, and rules for unreadable input."""

from webhook.api import grammar, input_rules, nodes
from webhook.api.builtin import CONFIG_MAP, LIMIT_RANGE, NAMESPACE, NODE, NODE_POOL, POD, RUNTIME_CLASS
from webhook.api.feature import Feature
from webhook.api.watches import Watch

FEATURE = Feature(
    kinds=[POD, CONFIG_MAP],
    rules=[
        input_rules.SYNTAX,
        input_rules.ENCODING,
        input_rules.CONFIG_MAP_SHAPE,
        input_rules.POD_FIELD_TYPE,
        *grammar.COMMON_RULES,
    ],
    watches=[
        Watch(NODE, required=True),
        Watch(NAMESPACE, required=True),
        Watch(RUNTIME_CLASS, required=True, must_be_fresh=True),
        Watch(LIMIT_RANGE),
        Watch(NODE_POOL),
        nodes.AUTOSCALER_STATUS,
        nodes.AUTOSCALER_SIGNS,
    ],
)
