{{/*
The matchConditions that belong to no feature, in CEL; _features.tpl has what they are made of. Each webhook has one
expression, whose first test already fails for an ordinary object; separate conditions would all be evaluated.
*/}}

{{/* Takes the name of a pod or template, and a pattern. An amount of 0 asks for nothing. */}}
{{- define "hwadmit.cel.limits" -}}
({{ first . }}.spec.?containers.orValue([]) + {{ first . }}.spec.?initContainers.orValue([])).exists(c,
  has(c.resources) && has(c.resources.limits) && c.resources.limits.exists(k,
    k.contains('/') && k.matches('{{ last . }}') && string(c.resources.limits[k]) != '0'))
{{- end }}

{{/* Not a kubelet, and not an operator. This and those below take the root. */}}
{{- define "hwadmit.cel.byUser" -}}
!request.userInfo.username.matches(
  '^system:(node:|serviceaccount:({{ join "|" .Values.settings.operator_namespaces }}):({{ include "hwadmit.operatorAccounts" . }}))')
{{- end }}

{{- define "hwadmit.cel.hardwarePod" -}}
{{ include "hwadmit.cel.hardware" "object" }} &&
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.cel.podThatNeedsUs" -}}
{{ include "hwadmit.cel.hardwarePod" . }} &&
(!{{ include "hwadmit.cel.completed" . }} ||
{{ include "hwadmit.cel.needsUs" "object" }})
{{- end }}

{{- define "hwadmit.cel.completedPod" -}}
{{ include "hwadmit.cel.completed" . }} &&
{{ include "hwadmit.cel.hardwarePod" . }} &&
!{{ include "hwadmit.cel.needsUs" "object" }}
{{- end }}

{{- define "hwadmit.cel.claimedPod" -}}
{{ include "hwadmit.cel.claimed" "object" }} &&
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{/* What the hooks on hardware pods leave: a changed annotation, and new pods that only look like them. */}}
{{- define "hwadmit.cel.otherPod" -}}
(oldObject != null
? {{ include "hwadmit.cel.changedAnnotation" . }}
: [object].exists(pod, {{ include "hwadmit.cel.suspect" . }}) &&
!{{ include "hwadmit.cel.hardware" "object" }}) &&
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{/* What a controller makes of a workload was judged in that workload. */}}
{{- define "hwadmit.cel.workload" -}}
{{ include "hwadmit.cel.suspectWorkload" . }} &&
!request.userInfo.username.matches('^system:(kube-controller-manager$|serviceaccount:kube-system:(deployment|cronjob)-controller$)') &&
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.cel.carrier" -}}
{{ include "hwadmit.cel.suspectCarrier" . }} &&
{{ include "hwadmit.cel.byUser" . }}
{{- end }}
