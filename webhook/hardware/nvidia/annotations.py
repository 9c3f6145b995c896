"""The annotations by which an author steers what is added to a GPU pod."""

from webhook.api.pod_names import OWN_PREFIX, PodAnnotation, Use

OPT_IN = f"{OWN_PREFIX}gpu"
RUNTIME_CLASS_SWITCH = f"{OWN_PREFIX}runtime-class"
HIDE_SWITCH = f"{OWN_PREFIX}hide-unrequested"
TOLERATION_SWITCH = f"{OWN_PREFIX}toleration"
READINESS_SWITCH = f"{OWN_PREFIX}readiness"
ADDED_CLASS = f"{OWN_PREFIX}added-runtime-class"  # containers that come later are to be given `void` too

ALL = [
    PodAnnotation(OPT_IN, Use.OPT_IN),
    PodAnnotation(RUNTIME_CLASS_SWITCH, Use.SWITCH),
    PodAnnotation(HIDE_SWITCH, Use.SWITCH),
    PodAnnotation(TOLERATION_SWITCH, Use.SWITCH),
    PodAnnotation(READINESS_SWITCH, Use.SWITCH),
    PodAnnotation(ADDED_CLASS, Use.NOTE),
]
