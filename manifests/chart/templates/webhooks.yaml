{{- $policies := .Values.webhook }}
{{- $own := list .Release.Namespace }}
{{- $system := prepend .Values.settings.operator_namespaces "kube-system" }}
{{- $notSystem := concat $own $system }}
{{- $newPods := list "{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}" }}
{{- $podHook := dict "root" . "name" "pods" "policy" (eq $policies.podFailurePolicy "Ignore" | ternary "Ignore" "Fail") "rules" $newPods "except" $notSystem "when" (include "hwadmit.cel.hardwarePod" .) }}
{{- $systemPodHook := dict "root" . "name" "system-pods" "policy" $policies.systemPodFailurePolicy "rules" $newPods "only" $system "when" (include "hwadmit.cel.pinnedPod" .) }}
{{- $podHooks := list $podHook $systemPodHook }}
{{- if and (eq $policies.podFailurePolicy "auto") (include "hwadmit.hasGpuPolicy" .) }}
{{- /*
The API server completes GPU pods itself, so only pinned ones must wait for us. The hook that fails open keeps the old
name, because one that an upgrade adds is without its caBundle for a moment.
*/}}
{{- $podHooks = list (merge (dict "policy" "Ignore" "when" (include "hwadmit.cel.unpinnedGpuPod" .)) $podHook)
  (merge (dict "name" "pinned-pods" "when" (include "hwadmit.cel.pinnedPod" .)) $podHook) $systemPodHook }}
{{- end }}
{{- $writes := "operations: [CREATE, UPDATE]" }}
{{- $mutate := dict "root" . "path" "/mutate" "policy" "Ignore" }}
{{- $validate := dict "root" . "path" "/validate" "policy" $policies.failurePolicy }}

{{- $debugHook := dict "name" "ephemeral-containers" "except" $notSystem
  "rules" (list "{apiGroups: [''], apiVersions: [v1], resources: [pods/ephemeralcontainers], operations: [UPDATE]}") }}

{{- $mutating := list }}
{{- $validating := list }}
{{- range $podHooks }}
{{- $mutating = append $mutating (merge (dict) . $mutate) }}
{{- $validating = append $validating (merge (dict) . $validate) }}
{{- end }}

{{- $mutating = append $mutating (merge (dict "when" (include "hwadmit.cel.underOurClass" .)) $debugHook $mutate) }}
{{- if .Values.settings.recovery.enabled }}
{{- $mutating = append $mutating (merge (dict "name" "jobs" "except" $notSystem "when" (include "hwadmit.cel.job" .)
  "rules" (list "{apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE]}")) $mutate) }}
{{- $mutating = append $mutating (merge (dict "name" "pod-status" "when" (include "hwadmit.cel.refusedTooEarly" .)
  "rules" (list "{apiGroups: [''], apiVersions: [v1], resources: [pods/status], operations: [UPDATE]}")) $mutate) }}
{{- end }}

{{- $validating = concat $validating (list
  (merge (dict "name" "other-pods" "except" $notSystem "when" (include "hwadmit.cel.otherPod" .)
    "rules" (list (printf "{apiGroups: [''], apiVersions: [v1], resources: [pods], %s}" $writes))) $validate)
  (merge (dict "when" (include "hwadmit.cel.debugChoosingGpus" .)) $debugHook $validate)
  (merge (dict "name" "workloads" "except" (without $own "kube-system") "when" (include "hwadmit.cel.workload" .) "rules" (list
    (printf "{apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets, replicasets], %s}" $writes)
    (printf "{apiGroups: [batch], apiVersions: [v1], resources: [jobs, cronjobs], %s}" $writes))) $validate)
  (merge (dict "name" "configmaps" "when" (include "hwadmit.cel.configMap" .)
    "rules" (list (printf "{apiGroups: [''], apiVersions: [v1], resources: [configmaps], %s}" $writes))) $validate)
  (merge (dict "name" "nodes" "when" (include "hwadmit.cel.node" .)
    "rules" (list (printf "{apiGroups: [''], apiVersions: [v1], resources: [nodes], %s}" $writes))) $validate)
  (merge (dict "name" "clusterpolicies" "when" (include "hwadmit.cel.byUser" .)
    "rules" (list (printf "{apiGroups: [nvidia.com], apiVersions: [v1], resources: [clusterpolicies], %s}" $writes))) $validate)) }}

{{- range $kind, $hooks := dict "Mutating" $mutating "Validating" $validating }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  {{- include "hwadmit.metadata" (dict "cluster" true) | nindent 2 }}
  {{- if $.Values.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/hwadmit
  {{- end }}
webhooks:
  {{- range $hooks }}
  {{- include "hwadmit.webhook" . | nindent 2 }}
  {{- end }}
{{- end }}
