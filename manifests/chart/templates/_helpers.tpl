{{- define "hwadmit.selector" -}}
app.kubernetes.io/name: hwadmit
{{- end }}

{{/* Every object is named hwadmit: a cluster has one install. Takes the root, and optionally a suffix. */}}
{{- define "hwadmit.metadata" -}}
name: hwadmit{{ with .suffix }}-{{ . }}{{ end }}
{{- if not .cluster }}
namespace: {{ .namespace | default .root.Release.Namespace | quote }}
{{- end }}
labels:
  {{- include "hwadmit.selector" . | nindent 2 }}
  {{- with .labels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "hwadmit.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* `helm upgrade --reuse-values` of an older release has no injectedImage. */}}
{{- define "hwadmit.injectedImage" -}}
{{- $injected := .Values.injectedImage | default dict -}}
{{ $injected.repository | default .Values.image.repository }}:{{ $injected.tag | default .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* What the cluster serves. `helm template` knows only the version of Kubernetes. */}}
{{- define "hwadmit.policyVersion" -}}
{{- $group := "admissionregistration.k8s.io" -}}
{{- $stable := .Capabilities.APIVersions.Has (printf "%s/v1/MutatingAdmissionPolicy" $group) -}}
{{- $beta := .Capabilities.APIVersions.Has (printf "%s/v1beta1/MutatingAdmissionPolicy" $group) -}}
{{- $recent := semverCompare ">=1.36.0-0" .Capabilities.KubeVersion.Version -}}
{{ $group }}/{{ ternary "v1" "v1beta1" (or $stable (and $recent (not $beta))) }}
{{- end }}

{{/* Not empty if a MutatingAdmissionPolicy is to be installed. Takes the root and a choice: auto, always or never. */}}
{{- define "hwadmit.wantsPolicy" -}}
{{- $root := first . }}
{{- $choice := last . | default "auto" }}
{{- $served := $root.Capabilities.APIVersions.Has (printf "%s/MutatingAdmissionPolicy" (include "hwadmit.policyVersion" $root)) }}
{{- if or (eq $choice "always") (and (eq $choice "auto") $served) }}yes{{ end }}
{{- end }}

{{- define "hwadmit.hasGpuPolicy" -}}
{{- if ne (dig "gpu" "mutate" true .Values.settings | toString) "false" }}{{ include "hwadmit.wantsPolicy" (list . .Values.gpuPolicy) }}{{ end }}
{{- end }}

{{/* `helm upgrade --reuse-values` of an older release has no `events`, which is on by default. */}}
{{- define "hwadmit.writesEvents" -}}
{{- if ne (toString .Values.events) "false" }}yes{{ end }}
{{- end }}

{{- define "hwadmit.settings" -}}
{{- $server := dict "host" "" "port" 8443 "health_port" 8080 "cluster" "always" }}
{{- if .Values.dryRun.enabled }}
{{- $_ := set $server "dry_run_port" 8444 }}
{{- end }}
{{- if .Values.certManager.enabled }}
{{- $_ := set $server "tls_cert_file" "/etc/hwadmit-tls/tls.crt" }}
{{- $_ := set $server "tls_private_key_file" "/etc/hwadmit-tls/tls.key" }}
{{- end }}
{{- if .Values.clientCertificate.caConfigMap }}
{{- $_ := set $server "client_ca_file" "/etc/hwadmit-client-ca/ca.crt" }}
{{- end }}
{{- $certificates := dict "managed" (not .Values.certManager.enabled) "secret" "hwadmit-tls" "service" "hwadmit" "webhook_configuration" "hwadmit" }}
{{- if .Values.dryRun.enabled }}
{{- $_ := set $certificates "extra_names" (append .Values.settings.certificates.extra_names (printf "hwadmit-dry-run.%s.svc" .Release.Namespace)) }}
{{- end }}
{{- $own := dict "image" (include "hwadmit.injectedImage" .) "image_pull_policy" .Values.image.pullPolicy "namespace" .Release.Namespace "server" $server "certificates" $certificates }}
{{- if include "hwadmit.hasGpuPolicy" . }}
{{- $_ := set $own "gpu" (dict "publish_facts" true) }}
{{- end }}
{{- toYaml (mergeOverwrite (deepCopy .Values.settings) $own) }}
{{- end }}
