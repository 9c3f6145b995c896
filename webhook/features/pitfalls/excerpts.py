"""Lists what these rules read of a container's command line and variables."""

import re

from webhook.api.excerpts import Excerpts
from webhook.features.pitfalls import capabilities, launchers

_COUNT = r"""(?:[0-9]{1,6}|\$[({]?\w+[)}]?)(?![^\s"';])"""
_OPTIONS = (launchers.TENSOR, launchers.PIPELINE, launchers.PROCESSES)
_VALUE_OF_AN_OPTION = r"""([^\s"';]*)"""  # as `option_pattern` ends

EXCERPTS = Excerpts(
    of_commands=[
        *(re.compile(option.pattern.replace(_VALUE_OF_AN_OPTION, f"(?:{_COUNT})?")) for option in _OPTIONS),
        launchers.LAUNCHER,
        launchers.SPANS_PODS,
        *capabilities.SIGNS.values(),
    ],
    of_variables=[
        re.compile(rf"\A(?:{'|'.join(launchers.TENSOR_VARIABLES)})={_COUNT}"),
        re.compile(rf"\ANCCL_SHM_DISABLE=1\Z|\A{capabilities.VARIABLE}=.*"),
        *capabilities.SIGNS.values(),
    ],
)
