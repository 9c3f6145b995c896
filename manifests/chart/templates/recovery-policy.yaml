{{- $group := "admissionregistration.k8s.io" }}
{{- $version := ternary "v1" "v1beta1" (.Capabilities.APIVersions.Has (printf "%s/v1/MutatingAdmissionPolicy" $group)) }}
{{- $served := .Capabilities.APIVersions.Has (printf "%s/%s/MutatingAdmissionPolicy" $group $version) }}
{{- if and .Values.settings.recovery.enabled (or (eq .Values.recoveryPolicy "always") (and (eq .Values.recoveryPolicy "auto") $served)) }}
# The API server applies this itself, so it works while the webhook's own node is still booting.
apiVersion: {{ $group }}/{{ $version }}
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
apiVersion: {{ $group }}/{{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata:
  {{- include "hwadmit.metadata" (dict "cluster" true "suffix" "recovery") | nindent 2 }}
spec:
  policyName: hwadmit-recovery
{{- end }}
