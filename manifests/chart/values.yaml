image:
  # The server runs this image, which you build. Without `injectedImage`, every namespace with hardware pods must be able to pull it.
  repository: hwadmit
  # If it is empty, the chart's version is the tag.
  tag: ""
  # The server and the injected containers have this pull policy. One of: IfNotPresent, Always, Never
  pullPolicy: IfNotPresent
injectedImage:
  # The init containers that hwadmit adds run this image, built with `--target injected`. If it is empty, they run the server's.
  repository: ""
  # If it is empty, the tag is that of the server's image.
  tag: ""
# Only the server's pods get these pull secrets.
imagePullSecrets: []
# Run this many servers. With only one, hardware pods are refused while it restarts.
replicas: 2
# A replica needs this CPU for a burst of pods, so give it no lower limit. The memory limit covers its four workers too.
resources:
  requests:
    cpu: 500m
    memory: 320Mi
  limits:
    memory: 3Gi
# The server's pods run on the nodes with these labels.
nodeSelector: {}
# The server's pods have these tolerations.
tolerations: []
# The server's pods have this affinity. Without one, they prefer different nodes.
affinity: {}
# The server's pods have this priority, so that no GPU pod preempts them. A `system-` class comes with the quota that GKE demands for it.
priorityClassName: system-cluster-critical
# The server's pods have these annotations.
podAnnotations: {}
# The server's pods have this security context. On OpenShift, set `runAsUser` to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  seccompProfile:
    type: RuntimeDefault
webhook:
  # This decides on a new hardware pod while hwadmit is down. `auto` is `Fail`, but `Ignore` for a GPU pod that `gpuPolicy` has completed. One of: auto, Fail, Ignore
  podFailurePolicy: auto
  # This decides on pinned pods in kube-system and the operator's namespaces while hwadmit is down. One of: Fail, Ignore
  systemPodFailurePolicy: Ignore
  # This decides on ConfigMaps, workloads, Nodes, ClusterPolicies and pod updates while hwadmit is down. One of: Fail, Ignore
  failurePolicy: Ignore
  # The API server waits this long for an answer.
  timeoutSeconds: 10
  # Only namespaces that match these label selector expressions are checked, so that you can begin with a few.
  namespaceExpressions: []
rbac:
  # Read ConfigMaps only in these namespaces, which must exist, the pool ConfigMap and the status of cluster-autoscaler. If the list is empty, read them in all.
  operatorNamespaces: []
  # List pods, to name those that a change to a node's GPUs puts at risk. Without it, the warning says that it could not look.
  listPods: true
# Also write each admission warning as an Event on its object, since Argo CD and Flux only log warnings.
events: true
clientCertificate:
  # Demand a client certificate signed by the `ca.crt` of this ConfigMap. If it is empty, callers are not checked.
  caConfigMap: ""
certManager:
  # Have cert-manager issue the certificate and inject the `caBundle`.
  enabled: false
dryRun:
  # Add a listener and the Service `hwadmit-dry-run`, with no admission routes and no client certificate.
  enabled: false
  # The dry run's Service has this type. One of: ClusterIP, NodePort, LoadBalancer
  serviceType: ClusterIP
  # The dry run's Service has these annotations.
  annotations: {}
# Have a MutatingAdmissionPolicy complete GPU pods too; `auto` if the cluster has them. One of: auto, always, never
gpuPolicy: auto
# With recovery on, also mark pods by a MutatingAdmissionPolicy; `auto` if the cluster has them. One of: auto, always, never
recoveryPolicy: auto
networkPolicy:
  # Admit traffic to our ports only, from the peers below.
  enabled: false
  # These peers may call the webhook, normally the control plane's `ipBlock`. If the list is empty, any may.
  webhookFrom: []
  # These peers may read the metrics. If the list is empty, any may.
  metricsFrom: []
  # These peers may call the dry run. If the list is empty, any may.
  dryRunFrom: []
monitoring:
  # Create a ServiceMonitor.
  serviceMonitor: false
  # Create a PrometheusRule with the sample alerts.
  alerts: false
  # Create a ConfigMap with the Grafana dashboard, labelled `grafana_dashboard: "1"` for Grafana's sidecar.
  dashboard: false
  # The ServiceMonitor and the PrometheusRule get these labels, so that your Prometheus selects them.
  labels: {}
# Put any of settings.md here. The chart sets `image`, `namespace`, the listeners and the certificate's source itself.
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
