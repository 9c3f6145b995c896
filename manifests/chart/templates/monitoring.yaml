{{- $metadata := include "hwadmit.metadata" (dict "root" . "labels" .Values.monitoring.labels) }}
{{- if .Values.monitoring.serviceMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "hwadmit.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- $metadata | nindent 2 }}
spec:
  {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "hwadmit.metadata" (dict "root" . "suffix" "dashboard" "labels" (dict "grafana_dashboard" "1")) | nindent 2 }}
data:
  hwadmit.json: {{ .Files.Get "dashboard.json" | toJson }}
{{- end }}
