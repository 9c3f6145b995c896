{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "hwadmit.metadata" (dict "root" .) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "hwadmit.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - {ports: [{port: 8443}], from: {{ toJson .Values.networkPolicy.webhookFrom }}}
    - {ports: [{port: 8080}], from: {{ toJson .Values.networkPolicy.metricsFrom }}}
    {{- if .Values.dryRun.enabled }}
    - {ports: [{port: 8444}], from: {{ toJson .Values.networkPolicy.dryRunFrom }}}
    {{- end }}
{{- end }}
