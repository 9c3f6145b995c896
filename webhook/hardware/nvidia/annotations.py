"""Defines the annotations by which an author steers what is added to a GPU pod."""

from webhook.api.names import OWN_PREFIX, AnnotationUse, PodAnnotation

OPT_IN = f"{OWN_PREFIX}gpu"
RUNTIME_CLASS_SWITCH = f"{OWN_PREFIX}runtime-class"
HIDE_SWITCH = f"{OWN_PREFIX}hide-unrequested"
TOLERATION_SWITCH = f"{OWN_PREFIX}toleration"
READINESS_SWITCH = f"{OWN_PREFIX}readiness"
ADDED_CLASS = f"{OWN_PREFIX}added-runtime-class"  # containers that come later are to be given `void` too

ALL = [
    PodAnnotation(OPT_IN, AnnotationUse.OPT_IN),
    PodAnnotation(RUNTIME_CLASS_SWITCH, AnnotationUse.SWITCH),
    PodAnnotation(HIDE_SWITCH, AnnotationUse.SWITCH),
    PodAnnotation(TOLERATION_SWITCH, AnnotationUse.SWITCH),
    PodAnnotation(READINESS_SWITCH, AnnotationUse.SWITCH),
    PodAnnotation(ADDED_CLASS, AnnotationUse.NOTE),
]
