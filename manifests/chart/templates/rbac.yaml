{{- define "hwadmit.binding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if .cluster }}Cluster{{ end }}RoleBinding
metadata:
  {{- include "hwadmit.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ if .cluster }}Cluster{{ end }}Role, name: hwadmit{{ with .suffix }}-{{ . }}{{ end }}}
subjects:
  - {kind: ServiceAccount, name: hwadmit, namespace: {{ .root.Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if .cluster }}Cluster{{ end }}Role
metadata:
  {{- include "hwadmit.metadata" . | nindent 2 }}
rules:
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "hwadmit.metadata" (dict "root" .) | nindent 2 }}
{{- include "hwadmit.binding" (dict "root" . "cluster" true) }}
  {{- include "hwadmit.rights" . }}
  {{- if .Values.rbac.listPods }}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  {{- end }}
  {{- if include "hwadmit.writesEvents" . }}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- end }}
  {{- if not .Values.rbac.operatorNamespaces }}
  # The operator's namespace may not exist yet, and a Role needs one. `rbac.operatorNamespaces` narrows this.
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
  {{- end }}
  {{- if not .Values.certManager.enabled }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [hwadmit]
    verbs: [get, list, watch, patch]
  {{- end }}
{{- if not .Values.certManager.enabled }}
{{- include "hwadmit.binding" (dict "root" .) }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [hwadmit-tls], verbs: [get, list, watch, update]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]} # RBAC cannot limit create by name
{{- end }}
{{- range .Values.rbac.operatorNamespaces }}
{{- include "hwadmit.binding" (dict "root" $ "namespace" . "suffix" "configs") }}
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
{{- end }}
{{- if .Values.rbac.operatorNamespaces }}
{{- include "hwadmit.binding" (dict "root" . "namespace" "kube-system" "suffix" "autoscaler") }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [list, watch]}
{{- $pools := splitList "/" .Values.settings.cpu.pool_config_map }}
{{- include "hwadmit.binding" (dict "root" . "namespace" (first $pools) "suffix" "pools") }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ last $pools | quote }}], verbs: [list, watch]}
{{- end }}
