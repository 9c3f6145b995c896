apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "hwadmit.metadata" (dict "root" .) | nindent 2 }}
data:
  settings.yaml: |
    {{- include "hwadmit.settings" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "hwadmit.metadata" (dict "root" .) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "hwadmit.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "hwadmit.selector" . | nindent 8 }}
      annotations:
        checksum/settings: {{ include "hwadmit.settings" . | sha256sum }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: hwadmit
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.settings.server.drain_seconds 20 }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{- toYaml (dict $field .) | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "hwadmit.selector" . | nindent 14 }}
      containers:
        - name: hwadmit
          image: {{ include "hwadmit.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve, --config, /etc/hwadmit/settings.yaml]
          {{- /* Not in the ConfigMap: a replica of 0.1 that restarts during an upgrade reads that, and would refuse it. */}}
          env:
            - {name: HWADMIT_SERVER__EVENTS, value: {{ include "hwadmit.writesEvents" . | empty | not | quote }}}
          ports:
            - {name: webhook, containerPort: 8443}
            - {name: health, containerPort: 8080}
            {{- if .Values.dryRun.enabled }}
            - {name: dry-run, containerPort: 8444}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: settings, mountPath: /etc/hwadmit, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.certManager.enabled }}
            - {name: tls, mountPath: /etc/hwadmit-tls, readOnly: true}
            {{- end }}
            {{- if .Values.clientCertificate.caConfigMap }}
            - {name: client-ca, mountPath: /etc/hwadmit-client-ca, readOnly: true}
            {{- end }}
      volumes:
        - {name: settings, configMap: {name: hwadmit}}
        - {name: tmp, emptyDir: {medium: Memory, sizeLimit: 8Mi}} # the key passes through here
        {{- if .Values.certManager.enabled }}
        - {name: tls, secret: {secretName: hwadmit-cert-manager-tls}}
        {{- end }}
        {{- with .Values.clientCertificate.caConfigMap }}
        - {name: client-ca, configMap: {name: {{ . | quote }}}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "hwadmit.metadata" (dict "root" .) | nindent 2 }}
spec:
  selector:
    {{- include "hwadmit.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: metrics, port: 8080, targetPort: health}
{{- if .Values.dryRun.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "hwadmit.metadata" (dict "root" . "suffix" "dry-run") | nindent 2 }}
  annotations: {{ toJson .Values.dryRun.annotations }}
spec:
  type: {{ .Values.dryRun.serviceType }}
  selector:
    {{- include "hwadmit.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: dry-run}
{{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "hwadmit.metadata" (dict "root" .) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "hwadmit.selector" . | nindent 6 }}
{{- if and (hasPrefix "system-" .Values.priorityClassName) (ne .Release.Namespace "kube-system") }}
---
# GKE admits a system priority outside kube-system only where a quota covers it. A class of our own would be one that
# every tenant could use too.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "hwadmit.metadata" (dict "root" . "suffix" "priority") | nindent 2 }}
spec:
  hard: {pods: "1000"}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ .Values.priorityClassName | quote }}]}
{{- end }}
