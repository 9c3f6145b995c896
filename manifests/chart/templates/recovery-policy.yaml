{{- /* Written by scripts/generate; change the source, not this. It is webhook/features/recovery/chart/recovery-policy.yaml. */ -}}
{{/* What marks.py looks for. */}}
{{- define "hwadmit.cel.refusedTooEarly" -}}
object.status.?reason.orValue('') == 'UnexpectedAdmissionError' && object.status.?phase.orValue('') == 'Failed' &&
object.status.?message.orValue('').matches(
  '(no healthy devices present; cannot allocate unhealthy devices|cannot allocate unregistered device) ({{ include "hwadmit.resourceStarts" . }})') &&
!object.status.?conditions.orValue([]).exists(c, c.type == 'hwadmit.io/DevicePluginNotReady')
{{- end }}

{{- if and .Values.settings.recovery.enabled (include "hwadmit.wantsPolicy" (list . .Values.recoveryPolicy)) }}
# The API server applies this itself, so it works while the webhook's own node is still booting.
apiVersion: {{ include "hwadmit.policyVersion" . }}
kind: MutatingAdmissionPolicy
metadata:
  {{- include "hwadmit.metadata" (dict "cluster" true "suffix" "recovery") | nindent 2 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/status], operations: [UPDATE]}
  matchConditions:
    - name: refused-too-early
      expression: |-
        {{- include "hwadmit.cel.refusedTooEarly" . | nindent 8 }}
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: |-
          (has(object.status.conditions) ? [] : [JSONPatch{op: 'add', path: '/status/conditions', value: []}]) +
          [JSONPatch{op: 'add', path: '/status/conditions/-', value: {
            'type': 'hwadmit.io/DevicePluginNotReady', 'status': 'True', 'reason': 'UnexpectedAdmissionError'}}]
---
apiVersion: {{ include "hwadmit.policyVersion" . }}
kind: MutatingAdmissionPolicyBinding
metadata:
  {{- include "hwadmit.metadata" (dict "cluster" true "suffix" "recovery") | nindent 2 }}
spec:
  policyName: hwadmit-recovery
{{- end }}
