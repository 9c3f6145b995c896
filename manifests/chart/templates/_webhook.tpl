{{/*
One webhook. Takes root, name and path; `rules` and `when`, each the name of a template; optionally a failure policy;
and `namespaces`: all, tenants (neither system nor ours), system (kube-system and the operator's) or notOurs.
*/}}
{{- define "hwadmit.webhook" }}
{{- $values := .root.Values }}
{{- $system := prepend $values.settings.operator_namespaces "kube-system" }}
{{- $ours := list .root.Release.Namespace }}
{{- $spared := get (dict "all" list "system" list "tenants" (concat $ours $system) "notOurs" (without $ours "kube-system")) .namespaces }}
{{- $spared = concat $spared $values.settings.exempt_namespaces | uniq }}
{{- $selectors := $values.webhook.namespaceExpressions }}
{{- if eq .namespaces "system" }}
{{- $selectors = append $selectors (dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" $system) }}
{{- end }}
{{- if $spared }}
{{- $selectors = append $selectors (dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" $spared) }}
{{- end }}
  - name: {{ .name }}.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: {{ .policy | default (eq .path "/mutate" | ternary "Ignore" $values.webhook.failurePolicy) }}
    timeoutSeconds: {{ $values.webhook.timeoutSeconds }}
    {{- if eq .path "/mutate" }}
    reinvocationPolicy: IfNeeded
    {{- end }}
    clientConfig:
      service: {name: hwadmit, namespace: {{ .root.Release.Namespace | quote }}, path: {{ .path }}}
    rules:
      {{- include .rules .root | nindent 6 }}
    {{- with $selectors }}
    namespaceSelector:
      matchExpressions:
        {{- range . }}
        - {{ toJson . }}
        {{- end }}
    {{- end }}
    matchConditions:
      - name: {{ .name }}
        expression: |-
          {{- include .when .root | nindent 10 }}
{{- end }}
