{{- define "hwadmit.rules.newPods" -}}
- {apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}
{{- end }}

{{- define "hwadmit.rules.pods" -}}
- {apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
{{- end }}

{{/* The hooks on new hardware pods, alike in both configurations. Takes root and path. */}}
{{- define "hwadmit.podHooks" }}
{{- $choices := .root.Values.webhook }}
{{- $hook := dict "root" .root "path" .path "rules" "hwadmit.rules.newPods" "namespaces" "tenants" }}
{{- if and (eq $choices.podFailurePolicy "auto") (include "hwadmit.hasGpuPolicy" .root) }}
  {{- /*
  Only the pods that the API server has not completed must wait for us. The hook that fails closed keeps the usual name,
  because one that an upgrade adds is without its caBundle for a moment.
  */}}
  {{- include "hwadmit.webhook" (merge (dict "name" "pods" "policy" "Fail" "when" "hwadmit.cel.podThatNeedsUs") $hook) }}
  {{- include "hwadmit.webhook" (merge (dict "name" "completed-pods" "policy" "Ignore" "when" "hwadmit.cel.completedPod") $hook) }}
{{- else }}
  {{- $policy := eq $choices.podFailurePolicy "Ignore" | ternary "Ignore" "Fail" }}
  {{- include "hwadmit.webhook" (merge (dict "name" "pods" "policy" $policy "when" "hwadmit.cel.hardwarePod") $hook) }}
{{- end }}
{{- $inSystem := dict "name" "system-pods" "namespaces" "system" "policy" $choices.systemPodFailurePolicy }}
{{- include "hwadmit.webhook" (merge $inSystem (dict "when" "hwadmit.cel.claimedPod") $hook) }}
{{- end }}

{{- define "hwadmit.webhookMetadata" }}
  {{- include "hwadmit.metadata" (dict "cluster" true) | nindent 2 }}
  {{- if .Values.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/hwadmit
  {{- end }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "hwadmit.webhookMetadata" . }}
webhooks:
  {{- include "hwadmit.podHooks" (dict "root" . "path" "/mutate") }}
  {{- include "hwadmit.mutatingHooks" . }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "hwadmit.webhookMetadata" . }}
webhooks:
  {{- include "hwadmit.podHooks" (dict "root" . "path" "/validate") }}
  {{- include "hwadmit.webhook" (dict "root" . "path" "/validate" "name" "other-pods" "namespaces" "tenants"
    "rules" "hwadmit.rules.pods" "when" "hwadmit.cel.otherPod") }}
  {{- include "hwadmit.webhook" (dict "root" . "path" "/validate" "name" "workloads" "namespaces" "notOurs"
    "rules" "hwadmit.rules.workloads" "when" "hwadmit.cel.workload") }}
  {{- include "hwadmit.webhook" (dict "root" . "path" "/validate" "name" "other-workloads" "namespaces" "notOurs"
    "policy" "Ignore" "rules" "hwadmit.rules.carriers" "when" "hwadmit.cel.carrier") }}
  {{- include "hwadmit.validatingHooks" . }}
