{{- if .Values.certManager.enabled }}
{{- $settings := include "hwadmit.settings" . | fromYaml }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "hwadmit.metadata" (dict "root" . "suffix" "self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
# A CA of its own, so that renewing the serving certificate leaves the caBundle as it is.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "hwadmit.metadata" (dict "root" . "suffix" "ca") | nindent 2 }}
spec:
  isCA: true
  commonName: hwadmit CA
  duration: 87600h
  secretName: hwadmit-cert-manager-ca
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {name: hwadmit-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "hwadmit.metadata" (dict "root" .) | nindent 2 }}
spec:
  ca: {secretName: hwadmit-cert-manager-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "hwadmit.metadata" (dict "root" .) | nindent 2 }}
spec:
  secretName: hwadmit-cert-manager-tls
  privateKey: {algorithm: ECDSA}
  issuerRef: {name: hwadmit}
  {{- $dns := list (printf "hwadmit.%s.svc" .Release.Namespace) "localhost" }}
  {{- $addresses := list "127.0.0.1" }}
  {{- range $settings.certificates.extra_names }}
  {{- if regexMatch "^[0-9.]+$|:" . }}{{ $addresses = append $addresses . }}{{ else }}{{ $dns = append $dns . }}{{ end }}
  {{- end }}
  dnsNames: {{ toJson $dns }}
  ipAddresses: {{ toJson $addresses }}
{{- end }}
