image:
  # The image that you built. Without `injectedImage`, every namespace with hardware pods must be able to pull it.
  repository: hwadmit
  # Empty: the chart's version.
  tag: ""
  # For the server and for the injected containers. One of: IfNotPresent, Always, Never
  pullPolicy: IfNotPresent
injectedImage:
  # The image of the init containers that hwadmit adds, built with `--target injected`. Empty: the server's image.
  repository: ""
  # Empty: the same tag as the server's image.
  tag: ""
# For the server's pods only.
imagePullSecrets: []
# With one, hardware pods are refused while it restarts.
replicas: 2
# The memory limit covers the server and its four workers.
resources:
  requests:
    cpu: 100m
    memory: 320Mi
  limits:
    memory: 3Gi
# For the server's pods.
nodeSelector: {}
# For the server's pods.
tolerations: []
# For the server's pods, which otherwise prefer different nodes.
affinity: {}
# For the server's pods, which no GPU pod may preempt. A `system-` class comes with the quota that GKE demands for it.
priorityClassName: system-cluster-critical
# For the server's pods.
podAnnotations: {}
# On OpenShift, set `runAsUser` to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  seccompProfile:
    type: RuntimeDefault
webhook:
  # For creating hardware pods. `auto` is `Fail`, but for GPU pods `Ignore` where `gpuPolicy` completes them. One of: auto, Fail, Ignore
  podFailurePolicy: auto
  # For pinned pods in kube-system and the operator's namespaces. One of: Fail, Ignore
  systemPodFailurePolicy: Ignore
  # For ConfigMaps, workloads, Nodes, ClusterPolicies and pod updates. One of: Fail, Ignore
  failurePolicy: Ignore
  # How long the API server waits.
  timeoutSeconds: 10
  # Label selector expressions that every namespace must also match, to begin with only a few.
  namespaceExpressions: []
rbac:
  # Read ConfigMaps only in these namespaces, which must exist, and the pool ConfigMap. Empty: in all.
  operatorNamespaces: []
  # List pods, to name those that a change to a node's GPUs puts at risk. Without it, the warning says that it could not look.
  listPods: true
clientCertificate:
  # A ConfigMap whose `ca.crt` signs the API server's client certificate. Empty: callers are not checked.
  caConfigMap: ""
certManager:
  # Have cert-manager issue the certificate and inject the `caBundle`.
  enabled: false
dryRun:
  # A listener and the Service `hwadmit-dry-run`, with no admission routes and no client certificate.
  enabled: false
  # One of: ClusterIP, NodePort, LoadBalancer
  serviceType: ClusterIP
  # For that Service.
  annotations: {}
# Have a MutatingAdmissionPolicy complete GPU pods too; `auto` if the cluster has them. One of: auto, always, never
gpuPolicy: auto
# With recovery on, also mark pods by a MutatingAdmissionPolicy; `auto` if the cluster has them. One of: auto, always, never
recoveryPolicy: auto
networkPolicy:
  # Admit traffic to our ports only, from the peers below.
  enabled: false
  # NetworkPolicy peers for the webhook, normally the control plane's `ipBlock`. Empty: any.
  webhookFrom: []
  # Likewise for metrics.
  metricsFrom: []
  # Likewise for the dry run.
  dryRunFrom: []
monitoring:
  # Create a ServiceMonitor.
  serviceMonitor: false
  # Create a PrometheusRule with the sample alerts.
  alerts: false
  # For both, so that your Prometheus selects them.
  labels: {}
# Any of settings.md. The chart sets `image`, `namespace`, the listeners and the certificate's source itself.
settings:
  mode: deny
  exempt_namespaces: []
  operator_namespaces: [gpu-operator, nvidia-gpu-operator, gpu-operator-resources]
  cpu:
    pool_config_map: kube-system/cpu-pooler-configmap
  recovery:
    enabled: false
  server:
    drain_seconds: 10
  certificates:
    extra_names: []
