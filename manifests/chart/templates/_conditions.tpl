{{/*
The matchConditions, in CEL. Each webhook has one expression, whose first test already fails for an ordinary object;
separate conditions would all be evaluated. Templates that take a name take that of a pod or pod template.
*/}}

{{- define "hwadmit.cel.containers" -}}
({{ . }}.spec.?containers.orValue([]) + {{ . }}.spec.?initContainers.orValue([]))
{{- end }}

{{/* Takes a pod and a pattern. An amount of 0 asks for nothing. */}}
{{- define "hwadmit.cel.limits" -}}
{{ include "hwadmit.cel.containers" (index . 0) }}.exists(c,
  has(c.resources) && has(c.resources.limits) && c.resources.limits.exists(k,
    k.contains('/') && k.matches('{{ index . 1 }}') && string(c.resources.limits[k]) != '0'))
{{- end }}

{{- define "hwadmit.cel.pinned" -}}
({{ . }}.?metadata.?annotations[?'nokia.k8s.io/cpus'].hasValue() ||
{{ include "hwadmit.cel.limits" (list . "^nokia[.]k8s[.]io/(exclusive|shared)") }})
{{- end }}

{{- define "hwadmit.cel.hardware" -}}
({{ . }}.?metadata.?annotations[?'nokia.k8s.io/cpus'].hasValue() ||
{{ . }}.?metadata.?annotations[?'hwadmit.io/gpu'].orValue('') == 'true' ||
{{ include "hwadmit.cel.limits" (list . "^(nvidia[.]com/(gpu$|gpu[.]|mig-)|nokia[.]k8s[.]io/(exclusive|shared))") }})
{{- end }}

{{- define "hwadmit.cel.annotated" -}}
{{ . }}.?metadata.?annotations.orValue({}).exists(k, k.startsWith('nokia') || k.startsWith('hwadmit.io/'))
{{- end }}

{{/* Of the container `c`. */}}
{{- define "hwadmit.cel.choosesGpus" -}}
has(c.env) && c.env.exists(e,
  e.name == 'NVIDIA_VISIBLE_DEVICES' && (has(e.valueFrom) || !(e.?value.orValue('') in ['', 'void', 'none'])))
{{- end }}

{{/* Hardware pods, and those that may have been meant as such. */}}
{{- define "hwadmit.cel.suspect" -}}
({{ include "hwadmit.cel.annotated" . }} ||
{{ . }}.?metadata.?labels[?'hwadmit.io/gpu'].hasValue() ||
{{ . }}.spec.?runtimeClassName.orValue('').contains('nvidia') ||
{{ . }}.spec.?volumes.orValue([]).exists(v, has(v.hostPath) && v.hostPath.path.startsWith('/run/nvidia')) ||
{{ include "hwadmit.cel.containers" . }}.exists(c, {{ include "hwadmit.cel.choosesGpus" . }}) ||
{{ include "hwadmit.cel.limits" (list . "(?i)^(nvidia|nvida|nivida|nvdia|nokia)") }})
{{- end }}

{{/* Not a kubelet, and not the operator. Takes the root. */}}
{{- define "hwadmit.cel.byUser" -}}
!request.userInfo.username.matches(
  '^system:(node:|serviceaccount:({{ join "|" .Values.settings.operator_namespaces }}):(gpu-operator|nvidia-|node-feature-discovery))')
{{- end }}

{{- define "hwadmit.cel.hardwarePod" -}}
{{ include "hwadmit.cel.hardware" "object" }} &&
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.cel.unpinnedGpuPod" -}}
{{ include "hwadmit.cel.hardwarePod" . }} &&
!{{ include "hwadmit.cel.pinned" "object" }}
{{- end }}

{{- define "hwadmit.cel.pinnedPod" -}}
{{ include "hwadmit.cel.pinned" "object" }} &&
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.cel.underOurClass" -}}
has(object.spec.runtimeClassName) &&
object.metadata.?annotations[?'hwadmit.io/added-runtime-class'].orValue('') == object.spec.runtimeClassName
{{- end }}

{{/* `kubectl debug` adds a container to a running pod. */}}
{{- define "hwadmit.cel.debugChoosingGpus" -}}
object.spec.?ephemeralContainers.orValue([]).exists(c, {{ include "hwadmit.cel.choosesGpus" . }})
{{- end }}

{{/* What the two hooks on hardware pods leave: a changed annotation, and new pods that only look like them. */}}
{{- define "hwadmit.cel.otherPod" -}}
(oldObject != null
? object.metadata.?annotations[?'nokia.k8s.io/cpus'] != oldObject.metadata.?annotations[?'nokia.k8s.io/cpus']
: {{ include "hwadmit.cel.suspect" "object" }} &&
!{{ include "hwadmit.cel.hardware" "object" }}) &&
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.cel.workload" -}}
({{ include "hwadmit.cel.annotated" "object" }} ||
(has(object.spec.jobTemplate) && {{ include "hwadmit.cel.annotated" "object.spec.jobTemplate" }}) ||
[has(object.spec.jobTemplate) ? object.spec.jobTemplate.spec.template : object.spec.template].exists(pod,
{{ include "hwadmit.cel.suspect" "pod" }})) &&
!request.userInfo.username.matches('^system:(kube-controller-manager$|serviceaccount:kube-system:(deployment|cronjob)-controller$)') &&
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.cel.job" -}}
!has(object.spec.podFailurePolicy) && {{ include "hwadmit.cel.hardware" "object.spec.template" }}
{{- end }}

{{/*
One expression may spend 1,000,000, and each `contains` costs a tenth of its text's length, or more if its word is
over ten letters long. So only texts within their share of 500,000 characters are searched for every word. For a
full ConfigMap that is at most 565,000 for the new object and 205,000 for the old. Very many keys cost too much to
walk, so then only `config.yaml` is looked at.
*/}}
{{- define "hwadmit.cel.configMap" -}}
{{- $pools := splitList "/" .Values.settings.cpu.pool_config_map -}}
((request.namespace == '{{ first $pools }}' && object.metadata.name == '{{ last $pools }}') ||
(has(object.data) && (size(object.data) > 500
? object.data[?'config.yaml'].orValue('').contains('mig-config')
: object.data.exists(k, k.startsWith('poolconfig') || [object.data[k]].exists(text,
  text.contains('mig-config') || text.contains('imeSlicing') || text.contains(' mps:') ||
  (size(text) * size(object.data) <= 500000 && (
    text.contains('mig-enable') || text.contains('migStrateg') || text.contains('ListStrate') ||
    (text.contains('sharing') && text.contains('resources')))))))) ||
(oldObject != null && has(oldObject.data) && (oldObject.data[?'config.yaml'].orValue('').contains('mig-config') ||
(size(oldObject.data) <= 500 && oldObject.data.exists(k, size(oldObject.data[k]) * size(oldObject.data) <= 500000 &&
  oldObject.data[k].contains('replicas') && oldObject.data[k].contains('sharing')))))) &&
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.cel.node" -}}
['nvidia.com/mig.config', 'nvidia.com/device-plugin.config'].exists(k,
  object.metadata.?labels[?k].orValue('') != (oldObject == null ? '' : oldObject.metadata.?labels[?k].orValue(''))) &&
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{/* The pattern of webhook/recovery/marks.py. */}}
{{- define "hwadmit.cel.refusedTooEarly" -}}
object.status.?reason.orValue('') == 'UnexpectedAdmissionError' && object.status.?phase.orValue('') == 'Failed' &&
object.status.?message.orValue('').matches(
  '(no healthy devices present; cannot allocate unhealthy devices|cannot allocate unregistered device) (nvidia[.]com/(gpu|mig-)|nokia[.]k8s[.]io/(exclusive|shared))') &&
!object.status.?conditions.orValue([]).exists(c, c.type == 'hwadmit.io/DevicePluginNotReady')
{{- end }}
