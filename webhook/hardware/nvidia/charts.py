"""Names the values of NVIDIA's Helm charts, so that any feature can check them."""

from webhook.api.implied import Release
from webhook.api.kinds import CheckTarget

OPERATOR_VALUES = CheckTarget[Release](name="GPU Operator values")
PLUGIN_VALUES = CheckTarget[Release](name="device plugin values")
DRA_VALUES = CheckTarget[Release](name="DRA driver values")

VERSION_LABEL = "app.kubernetes.io/version"  # the operator's chart puts its version on all that it makes
