# Written by scripts/generate; change the source, not this.
apiVersion: v1
kind: Namespace
metadata:
  name: hwadmit
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Source: hwadmit/templates/server.yaml
# GKE admits a system priority outside kube-system only where a quota covers it. A class of our own would be one that
# every tenant could use too.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: hwadmit-priority
  namespace: "hwadmit"
  labels:
    app.kubernetes.io/name: hwadmit
spec:
  hard: {pods: "1000"}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: ["system-cluster-critical"]}

---
# Source: hwadmit/templates/server.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hwadmit
  namespace: "hwadmit"
  labels:
    app.kubernetes.io/name: hwadmit
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: hwadmit
---
# Source: hwadmit/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: hwadmit
  namespace: "hwadmit"
  labels:
    app.kubernetes.io/name: hwadmit
---
# Source: hwadmit/templates/server.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: hwadmit
  namespace: "hwadmit"
  labels:
    app.kubernetes.io/name: hwadmit
data:
  settings.yaml: |
    certificates:
      extra_names: []
      managed: true
      secret: hwadmit-tls
      service: hwadmit
      webhook_configuration: hwadmit
    cpu:
      pool_config_map: kube-system/cpu-pooler-configmap
    exempt_namespaces: []
    image: hwadmit:0.2.0
    image_pull_policy: IfNotPresent
    mode: deny
    namespace: hwadmit
    operator_namespaces:
    - gpu-operator
    - nvidia-gpu-operator
    - gpu-operator-resources
    recovery:
      enabled: false
    server:
      cluster: always
      drain_seconds: 10
      health_port: 8080
      host: ""
      port: 8443
---
# Source: hwadmit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hwadmit
  labels:
    app.kubernetes.io/name: hwadmit
rules:
  - {apiGroups: [''], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [''], resources: [namespaces], verbs: [list, watch]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch]}
  - {apiGroups: [''], resources: [limitranges], verbs: [list, watch]}
  - {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list, watch]}
  - {apiGroups: [machineconfiguration.openshift.io], resources: [kubeletconfigs], verbs: [list, watch]}
  - {apiGroups: [performance.openshift.io], resources: [performanceprofiles], verbs: [list, watch]}
  - {apiGroups: [topology.node.k8s.io], resources: [noderesourcetopologies], verbs: [list, watch]}
  - {apiGroups: [nvidia.com], resources: [gpuclusters], verbs: [list, watch]}
  - {apiGroups: [nvidia.com], resources: [clusterpolicies], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaimtemplates], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list, watch]}
  - {apiGroups: [resource.nvidia.com], resources: [computedomains], verbs: [list, watch]}
  - {apiGroups: [nvidia.com], resources: [nvidiadrivers], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  # The operator's namespace may not exist yet, and a Role needs one. `rbac.operatorNamespaces` narrows this.
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [hwadmit]
    verbs: [get, list, watch, patch]
---
# Source: hwadmit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hwadmit
  labels:
    app.kubernetes.io/name: hwadmit
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hwadmit}
subjects:
  - {kind: ServiceAccount, name: hwadmit, namespace: "hwadmit"}
---
# Source: hwadmit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hwadmit
  namespace: "hwadmit"
  labels:
    app.kubernetes.io/name: hwadmit
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [hwadmit-tls], verbs: [get, list, watch, update]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]} # RBAC cannot limit create by name

---
# Source: hwadmit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hwadmit
  namespace: "hwadmit"
  labels:
    app.kubernetes.io/name: hwadmit
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hwadmit}
subjects:
  - {kind: ServiceAccount, name: hwadmit, namespace: "hwadmit"}
---
# Source: hwadmit/templates/server.yaml
apiVersion: v1
kind: Service
metadata:
  name: hwadmit
  namespace: "hwadmit"
  labels:
    app.kubernetes.io/name: hwadmit
spec:
  selector:
    app.kubernetes.io/name: hwadmit
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: metrics, port: 8080, targetPort: health}
---
# Source: hwadmit/templates/server.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hwadmit
  namespace: "hwadmit"
  labels:
    app.kubernetes.io/name: hwadmit
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: hwadmit
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hwadmit
      annotations:
        checksum/settings: 9e41a17680d309786816f77a1dc20e9eb6ff4efced46b82497a6b992cb9154a6
    spec:
      serviceAccountName: hwadmit
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      priorityClassName: system-cluster-critical
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: hwadmit
      containers:
        - name: hwadmit
          image: "hwadmit:0.2.0"
          imagePullPolicy: IfNotPresent
          args: [serve, --config, /etc/hwadmit/settings.yaml]
          env:
            - {name: HWADMIT_SERVER__EVENTS, value: "true"}
          ports:
            - {name: webhook, containerPort: 8443}
            - {name: health, containerPort: 8080}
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
            limits:
              memory: 3Gi
            requests:
              cpu: 500m
              memory: 320Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: settings, mountPath: /etc/hwadmit, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: hwadmit}}
        - {name: tmp, emptyDir: {medium: Memory, sizeLimit: 8Mi}} # the key passes through here
---
# Source: hwadmit/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: hwadmit
  labels:
    app.kubernetes.io/name: hwadmit
webhooks:
  - name: pods.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Fail
    timeoutSeconds: 10
    reinvocationPolicy: IfNeeded
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /mutate}
    rules:
      - {apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    namespaceSelector:
      matchExpressions:
        - {"key":"kubernetes.io/metadata.name","operator":"NotIn","values":["hwadmit","kube-system","gpu-operator","nvidia-gpu-operator","gpu-operator-resources"]}
    matchConditions:
      - name: pods
        expression: |-
          (object.?metadata.?annotations[?'nokia.k8s.io/cpus'].hasValue() ||
          object.?metadata.?annotations[?'hwadmit.io/gpu'].orValue('') == 'true' ||
          (object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])).exists(c,
            has(c.resources) && has(c.resources.limits) && c.resources.limits.exists(k,
              k.contains('/') && k.matches('^(nvidia[.]com/gpu$|nokia[.]k8s[.]io/exclusive|nokia[.]k8s[.]io/shared|nvidia[.]com/gpu[.]|nvidia[.]com/mig-)') && string(c.resources.limits[k]) != '0'))) &&
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
  - name: system-pods.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    reinvocationPolicy: IfNeeded
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /mutate}
    rules:
      - {apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    namespaceSelector:
      matchExpressions:
        - {"key":"kubernetes.io/metadata.name","operator":"In","values":["kube-system","gpu-operator","nvidia-gpu-operator","gpu-operator-resources"]}
    matchConditions:
      - name: system-pods
        expression: |-
          (object.?metadata.?annotations[?'nokia.k8s.io/cpus'].hasValue() ||
          (object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])).exists(c,
            has(c.resources) && has(c.resources.limits) && c.resources.limits.exists(k,
              k.contains('/') && k.matches('^(nokia[.]k8s[.]io/exclusive|nokia[.]k8s[.]io/shared)') && string(c.resources.limits[k]) != '0'))) &&
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
  - name: ephemeral-containers.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    reinvocationPolicy: IfNeeded
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /mutate}
    rules:
      - {apiGroups: [''], apiVersions: [v1], resources: [pods/ephemeralcontainers], operations: [UPDATE]}
    namespaceSelector:
      matchExpressions:
        - {"key":"kubernetes.io/metadata.name","operator":"NotIn","values":["hwadmit","kube-system","gpu-operator","nvidia-gpu-operator","gpu-operator-resources"]}
    matchConditions:
      - name: ephemeral-containers
        expression: |-
          (has(object.spec.runtimeClassName) &&
          object.metadata.?annotations[?'hwadmit.io/added-runtime-class'].orValue('') == object.spec.runtimeClassName)
  - name: other-pods.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    reinvocationPolicy: IfNeeded
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /mutate}
    rules:
      - {apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    namespaceSelector:
      matchExpressions:
        - {"key":"kubernetes.io/metadata.name","operator":"NotIn","values":["hwadmit","kube-system","gpu-operator","nvidia-gpu-operator","gpu-operator-resources"]}
    matchConditions:
      - name: other-pods
        expression: |-
          (has(object.spec) && has(object.spec.resourceClaims)) &&
          !(object.?metadata.?annotations[?'nokia.k8s.io/cpus'].hasValue() ||
          object.?metadata.?annotations[?'hwadmit.io/gpu'].orValue('') == 'true' ||
          (object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])).exists(c,
            has(c.resources) && has(c.resources.limits) && c.resources.limits.exists(k,
              k.contains('/') && k.matches('^(nvidia[.]com/gpu$|nokia[.]k8s[.]io/exclusive|nokia[.]k8s[.]io/shared|nvidia[.]com/gpu[.]|nvidia[.]com/mig-)') && string(c.resources.limits[k]) != '0'))) &&
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
---
# Source: hwadmit/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: hwadmit
  labels:
    app.kubernetes.io/name: hwadmit
webhooks:
  - name: pods.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /validate}
    rules:
      - {apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    namespaceSelector:
      matchExpressions:
        - {"key":"kubernetes.io/metadata.name","operator":"NotIn","values":["hwadmit","kube-system","gpu-operator","nvidia-gpu-operator","gpu-operator-resources"]}
    matchConditions:
      - name: pods
        expression: |-
          (object.?metadata.?annotations[?'nokia.k8s.io/cpus'].hasValue() ||
          object.?metadata.?annotations[?'hwadmit.io/gpu'].orValue('') == 'true' ||
          (object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])).exists(c,
            has(c.resources) && has(c.resources.limits) && c.resources.limits.exists(k,
              k.contains('/') && k.matches('^(nvidia[.]com/gpu$|nokia[.]k8s[.]io/exclusive|nokia[.]k8s[.]io/shared|nvidia[.]com/gpu[.]|nvidia[.]com/mig-)') && string(c.resources.limits[k]) != '0'))) &&
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
  - name: system-pods.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /validate}
    rules:
      - {apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    namespaceSelector:
      matchExpressions:
        - {"key":"kubernetes.io/metadata.name","operator":"In","values":["kube-system","gpu-operator","nvidia-gpu-operator","gpu-operator-resources"]}
    matchConditions:
      - name: system-pods
        expression: |-
          (object.?metadata.?annotations[?'nokia.k8s.io/cpus'].hasValue() ||
          (object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])).exists(c,
            has(c.resources) && has(c.resources.limits) && c.resources.limits.exists(k,
              k.contains('/') && k.matches('^(nokia[.]k8s[.]io/exclusive|nokia[.]k8s[.]io/shared)') && string(c.resources.limits[k]) != '0'))) &&
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
  - name: other-pods.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /validate}
    rules:
      - {apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
    namespaceSelector:
      matchExpressions:
        - {"key":"kubernetes.io/metadata.name","operator":"NotIn","values":["hwadmit","kube-system","gpu-operator","nvidia-gpu-operator","gpu-operator-resources"]}
    matchConditions:
      - name: other-pods
        expression: |-
          (oldObject != null
          ? (object.metadata.?annotations[?'nokia.k8s.io/cpus'] != oldObject.metadata.?annotations[?'nokia.k8s.io/cpus'] ||
          object.metadata.?annotations[?'gpu-fraction'] != oldObject.metadata.?annotations[?'gpu-fraction'] ||
          object.metadata.?annotations[?'gpu-fraction-num-devices'] != oldObject.metadata.?annotations[?'gpu-fraction-num-devices'] ||
          object.metadata.?annotations[?'gpu-fraction-container-name'] != oldObject.metadata.?annotations[?'gpu-fraction-container-name'])
          : [object].exists(pod, ((has(pod.metadata) && (has(pod.metadata.annotations) && (pod.metadata.annotations.exists(x, ((x.startsWith('gpu-fraction') || x.startsWith('hwadmit.io/') || x.startsWith('nokia')) ||
          (x.contains('o.io') && x.matches('(?i)^(cpu|irq)[a-z_-]*[.]cri-?o[.]io')))) ||
          'gpu-memory' in pod.metadata.annotations) ||
          has(pod.metadata.labels) && pod.metadata.labels.exists(x, (x in ['hwadmit.io/exclusive-cpus', 'hwadmit.io/gpu', 'hwadmit.io/runtime-class', 'hwadmit.io/hide-unrequested', 'hwadmit.io/toleration', 'hwadmit.io/readiness']))) ||
          has(pod.spec) && (has(pod.spec.runtimeClassName) && (pod.spec.runtimeClassName.matches('(?i)^performance-') ||
          pod.spec.runtimeClassName.matches('(?i)nvidia')) ||
          has(pod.spec.volumes) && pod.spec.volumes.exists(x, (has(x.emptyDir) && has(x.emptyDir.medium) && x.emptyDir.medium.matches('(?i)hugepage') ||
          has(x.hostPath) && has(x.hostPath.path) && x.hostPath.path.matches('(?i)^/run/nvidia'))) ||
          (pod.spec.?containers.orValue([]) + pod.spec.?initContainers.orValue([])).exists(c, (has(c.resources) && has(c.resources.limits) && c.resources.limits.exists(x, ((x.startsWith('hugepages-') && !(x in ['hugepages-2Mi', 'hugepages-1Gi'])) ||
          (x.contains('/') && x.matches('(?i)^(amazon[.]com/neuron|amd[.]com/|amd[.]io/gpu|amd/gpu|aws[.]amazon[.]com/neuron|aws[.]amazon[.]com/nueron|aws[.]com/neuron|cloud[.]google[.]com/tpu|google[.]com/tpu|gpu[.]intel[.]com/|habana[.]ai/|habana[.]com/|habana[.]io/|intel[.]com/gaudi|intel[.]com/gpu|intel[.]com/i915|intel[.]com/xe|nivid|nokia|nvdia|nvid|volcano[.]sh/vgpu)') && string(c.resources.limits[x]) != '0'))) ||
          has(c.env) && c.env.exists(x, (x.name == 'NVIDIA_VISIBLE_DEVICES' &&
            (has(x.valueFrom) || !(x.?value.orValue('') in ['', 'void', 'none'])))))) ||
          has(pod.spec.resourceClaims))))) &&
          !(object.?metadata.?annotations[?'nokia.k8s.io/cpus'].hasValue() ||
          object.?metadata.?annotations[?'hwadmit.io/gpu'].orValue('') == 'true' ||
          (object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])).exists(c,
            has(c.resources) && has(c.resources.limits) && c.resources.limits.exists(k,
              k.contains('/') && k.matches('^(nvidia[.]com/gpu$|nokia[.]k8s[.]io/exclusive|nokia[.]k8s[.]io/shared|nvidia[.]com/gpu[.]|nvidia[.]com/mig-)') && string(c.resources.limits[k]) != '0')))) &&
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
  - name: workloads.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /validate}
    rules:
      - {apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets, replicasets], operations: [CREATE, UPDATE]}
      - {apiGroups: [batch], apiVersions: [v1], resources: [jobs, cronjobs], operations: [CREATE, UPDATE]}
    namespaceSelector:
      matchExpressions:
        - {"key":"kubernetes.io/metadata.name","operator":"NotIn","values":["hwadmit"]}
    matchConditions:
      - name: workloads
        expression: |-
          ([object, ?object.?spec.?jobTemplate].exists(holder, has(holder.metadata) && has(holder.metadata.annotations) && holder.metadata.annotations.exists(x, (x.startsWith('gpu-fraction') || x.startsWith('hwadmit.io/') || x.startsWith('nokia')))) ||
          [?object.?spec.?template, ?object.?spec.?jobTemplate.?spec.?template].exists(pod, ((has(pod.metadata) && (has(pod.metadata.annotations) && (pod.metadata.annotations.exists(x, ((x.startsWith('gpu-fraction') || x.startsWith('hwadmit.io/') || x.startsWith('nokia')) ||
          (x.contains('o.io') && x.matches('(?i)^(cpu|irq)[a-z_-]*[.]cri-?o[.]io')))) ||
          'gpu-memory' in pod.metadata.annotations) ||
          has(pod.metadata.labels) && pod.metadata.labels.exists(x, (x in ['hwadmit.io/exclusive-cpus', 'hwadmit.io/gpu', 'hwadmit.io/runtime-class', 'hwadmit.io/hide-unrequested', 'hwadmit.io/toleration', 'hwadmit.io/readiness']))) ||
          has(pod.spec) && (has(pod.spec.runtimeClassName) && (pod.spec.runtimeClassName.matches('(?i)^performance-') ||
          pod.spec.runtimeClassName.matches('(?i)nvidia')) ||
          has(pod.spec.volumes) && pod.spec.volumes.exists(x, (has(x.emptyDir) && has(x.emptyDir.medium) && x.emptyDir.medium.matches('(?i)hugepage') ||
          has(x.hostPath) && has(x.hostPath.path) && x.hostPath.path.matches('(?i)^/run/nvidia'))) ||
          (pod.spec.?containers.orValue([]) + pod.spec.?initContainers.orValue([])).exists(c, (has(c.resources) && has(c.resources.limits) && c.resources.limits.exists(x, ((x.startsWith('hugepages-') && !(x in ['hugepages-2Mi', 'hugepages-1Gi'])) ||
          (x.contains('/') && x.matches('(?i)^(amazon[.]com/neuron|amd[.]com/|amd[.]io/gpu|amd/gpu|aws[.]amazon[.]com/neuron|aws[.]amazon[.]com/nueron|aws[.]com/neuron|cloud[.]google[.]com/tpu|google[.]com/tpu|gpu[.]intel[.]com/|habana[.]ai/|habana[.]com/|habana[.]io/|intel[.]com/gaudi|intel[.]com/gpu|intel[.]com/i915|intel[.]com/xe|nivid|nokia|nvdia|nvid|volcano[.]sh/vgpu)') && string(c.resources.limits[x]) != '0'))) ||
          has(c.env) && c.env.exists(x, (x.name == 'NVIDIA_VISIBLE_DEVICES' &&
            (has(x.valueFrom) || !(x.?value.orValue('') in ['', 'void', 'none'])))))) ||
          has(pod.spec.resourceClaims))))) ||
          has(object.metadata) && has(object.metadata.annotations) && (object.metadata.annotations.exists(x, ((x.contains('o.io') && x.matches('(?i)^(cpu|irq)[a-z_-]*[.]cri-?o[.]io')))) ||
          'gpu-memory' in object.metadata.annotations) ||
          (request.kind.kind == 'DaemonSet' && (object.spec.template.spec.?volumes.orValue([]).exists(v,
            v.?hostPath.?path.orValue('').contains('/device-plugins')) ||
          object.spec.template.spec.containers.exists(c, 'nfd-worker' in c.?command.orValue([]))))) &&
          !request.userInfo.username.matches('^system:(kube-controller-manager$|serviceaccount:kube-system:(deployment|cronjob)-controller$)') &&
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
  - name: other-workloads.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /validate}
    rules:
      - {apiGroups: [ray.io], apiVersions: ['*'], resources: [rayclusters, rayjobs, rayservices], operations: [CREATE, UPDATE]}
      - {apiGroups: [jobset.x-k8s.io], apiVersions: ['*'], resources: [jobsets], operations: [CREATE, UPDATE]}
      - {apiGroups: [leaderworkerset.x-k8s.io], apiVersions: ['*'], resources: [leaderworkersets], operations: [CREATE, UPDATE]}
      - {apiGroups: [batch.volcano.sh], apiVersions: ['*'], resources: [jobs], operations: [CREATE, UPDATE]}
      - {apiGroups: [kubeflow.org], apiVersions: ['*'], resources: [notebooks, pytorchjobs, tfjobs, mpijobs, xgboostjobs, jaxjobs, paddlejobs], operations: [CREATE, UPDATE]}
      - {apiGroups: [serving.knative.dev], apiVersions: ['*'], resources: [services], operations: [CREATE, UPDATE]}
      - {apiGroups: [argoproj.io], apiVersions: ['*'], resources: [rollouts, workflows, workflowtemplates, clusterworkflowtemplates, cronworkflows], operations: [CREATE, UPDATE]}
      - {apiGroups: [trainer.kubeflow.org], apiVersions: ['*'], resources: [trainingruntimes, clustertrainingruntimes, trainjobs], operations: [CREATE, UPDATE]}
      - {apiGroups: [serving.kserve.io], apiVersions: ['*'], resources: [inferenceservices, servingruntimes, clusterservingruntimes, llminferenceservices, llminferenceserviceconfigs], operations: [CREATE, UPDATE]}
      - {apiGroups: [sparkoperator.k8s.io], apiVersions: ['*'], resources: [sparkapplications, scheduledsparkapplications], operations: [CREATE, UPDATE]}
    namespaceSelector:
      matchExpressions:
        - {"key":"kubernetes.io/metadata.name","operator":"NotIn","values":["hwadmit"]}
    matchConditions:
      - name: other-workloads
        expression: |-
          has(object.spec) && (oldObject == null || object.spec != oldObject.?spec.orValue({})) &&
          ['%s'.format([object.spec])].exists(text, size(text) > 20000 || text.matches('(?i)claims"|claims:|cri-o[.]io|crio[.]io|gpu-fraction|gpu-memory"|gpu-memory:|hugepage|hwadmit[.]io/|runtimeclassname": "performance-|runtimeclassname":"performance-|runtimeclassname: "performance-|runtimeclassname: \'performance-|runtimeclassname: performance-|amazon[.]com/neuron|amd[.]com/|amd[.]io/gpu|amd/gpu|aws[.]amazon[.]com/neuron|aws[.]amazon[.]com/nueron|aws[.]com/neuron|cloud[.]google[.]com/tpu|google[.]com/tpu|gpu[.]intel[.]com/|habana[.]ai/|habana[.]com/|habana[.]io/|intel[.]com/gaudi|intel[.]com/gpu|intel[.]com/i915|intel[.]com/xe|nivid|nokia|nvdia|nvid|volcano[.]sh/vgpu')) &&
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
  - name: ephemeral-containers.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /validate}
    rules:
      - {apiGroups: [''], apiVersions: [v1], resources: [pods/ephemeralcontainers], operations: [UPDATE]}
    namespaceSelector:
      matchExpressions:
        - {"key":"kubernetes.io/metadata.name","operator":"NotIn","values":["hwadmit","kube-system","gpu-operator","nvidia-gpu-operator","gpu-operator-resources"]}
    matchConditions:
      - name: ephemeral-containers
        expression: |-
          (object.spec.?ephemeralContainers.orValue([]).exists(c, c.?env.orValue([]).exists(x, x.name == 'NVIDIA_VISIBLE_DEVICES' &&
            (has(x.valueFrom) || !(x.?value.orValue('') in ['', 'void', 'none'])))))
  - name: configmaps.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /validate}
    rules:
      - {apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: configmaps
        expression: |-
          (request.namespace + '/' + object.metadata.name == 'kube-system/cpu-pooler-configmap' ||
          has(object.data) && (size(object.data) > 500
          ? ((object.data[?'config.yaml'].orValue('').contains('mig-config')))
          : object.data.exists(k, (k.startsWith('poolconfig')) || [object.data[k]].exists(text,
          ((text.contains('mig-config')) ||
          (text.contains('imeSlicing')) ||
          (text.contains(' mps:')) ||
          size(text) * size(object.data) <= 500000 && ((text.contains('mig-enable')) ||
          (text.contains('migStrateg')) ||
          (text.contains('ListStrate')) ||
          (text.contains('sharing') && text.contains('resources'))))))) ||
          oldObject != null && has(oldObject.data) && (((oldObject.data[?'config.yaml'].orValue('').contains('mig-config'))) ||
          size(oldObject.data) <= 500 && oldObject.data.exists(k,
          size(oldObject.data[k]) * size(oldObject.data) <= 500000 && ((oldObject.data[k].contains('replicas') && oldObject.data[k].contains('sharing')))))) &&
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
  - name: nodes.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /validate}
    rules:
      - {apiGroups: [''], apiVersions: [v1], resources: [nodes], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: nodes
        expression: |-
          (object.metadata.?labels[?'nvidia.com/mig.config'].orValue('') !=
          (oldObject == null ? '' : oldObject.metadata.?labels[?'nvidia.com/mig.config'].orValue('')) ||
          object.metadata.?labels[?'nvidia.com/device-plugin.config'].orValue('') !=
          (oldObject == null ? '' : oldObject.metadata.?labels[?'nvidia.com/device-plugin.config'].orValue(''))) &&
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
  - name: kubeletconfigs.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /validate}
    rules:
      - {apiGroups: [machineconfiguration.openshift.io], apiVersions: [v1], resources: [kubeletconfigs], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: kubeletconfigs
        expression: |-
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
  - name: performanceprofiles.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /validate}
    rules:
      - {apiGroups: [performance.openshift.io], apiVersions: [v2], resources: [performanceprofiles], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: performanceprofiles
        expression: |-
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
  - name: gpuclusters.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /validate}
    rules:
      - {apiGroups: [nvidia.com], apiVersions: [v1alpha1], resources: [gpuclusters], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: gpuclusters
        expression: |-
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
  - name: clusterpolicies.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /validate}
    rules:
      - {apiGroups: [nvidia.com], apiVersions: [v1], resources: [clusterpolicies], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: clusterpolicies
        expression: |-
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
  - name: nvidiadrivers.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /validate}
    rules:
      - {apiGroups: [nvidia.com], apiVersions: [v1alpha1], resources: [nvidiadrivers], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: nvidiadrivers
        expression: |-
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
  - name: resourceclaims.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /validate}
    rules:
      - {apiGroups: [resource.k8s.io], apiVersions: [v1], resources: [resourceclaims], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: resourceclaims
        expression: |-
          ((oldObject == null && !request.userInfo.username.matches(
            '^system:(kube-scheduler|kube-controller-manager|serviceaccount:kube-system:resource-claim-controller)$'))) &&
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
  - name: resourceclaimtemplates.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /validate}
    rules:
      - {apiGroups: [resource.k8s.io], apiVersions: [v1], resources: [resourceclaimtemplates], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: resourceclaimtemplates
        expression: |-
          ((oldObject == null && !request.userInfo.username.matches(
            '^system:(kube-scheduler|kube-controller-manager|serviceaccount:kube-system:resource-claim-controller)$'))) &&
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
  - name: deviceclasses.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /validate}
    rules:
      - {apiGroups: [resource.k8s.io], apiVersions: [v1], resources: [deviceclasses], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: deviceclasses
        expression: |-
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
  - name: resourcequotas.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /validate}
    rules:
      - {apiGroups: [''], apiVersions: [v1], resources: [resourcequotas], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: resourcequotas
        expression: |-
          (object.?spec.?hard.orValue({}).exists(k, k.matches('(?i)(amazon[.]com/neuron|amd[.]com/|amd[.]io/gpu|amd/gpu|aws[.]amazon[.]com/neuron|aws[.]amazon[.]com/nueron|aws[.]com/neuron|cloud[.]google[.]com/tpu|google[.]com/tpu|gpu[.]intel[.]com/|habana[.]ai/|habana[.]com/|habana[.]io/|intel[.]com/gaudi|intel[.]com/gpu|intel[.]com/i915|intel[.]com/xe|nivid|nokia|nvdia|nvid|volcano[.]sh/vgpu)'))) &&
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
  - name: clusterqueues.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /validate}
    rules:
      - {apiGroups: [kueue.x-k8s.io], apiVersions: [v1beta2, v1beta1], resources: [clusterqueues], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: clusterqueues
        expression: |-
          (object.?spec.?resourceGroups.orValue([]).exists(g,
            g.?coveredResources.orValue([]).exists(k, k.matches('(?i)(amazon[.]com/neuron|amd[.]com/|amd[.]io/gpu|amd/gpu|aws[.]amazon[.]com/neuron|aws[.]amazon[.]com/nueron|aws[.]com/neuron|cloud[.]google[.]com/tpu|google[.]com/tpu|gpu[.]intel[.]com/|habana[.]ai/|habana[.]com/|habana[.]io/|intel[.]com/gaudi|intel[.]com/gpu|intel[.]com/i915|intel[.]com/xe|nivid|nokia|nvdia|nvid|volcano[.]sh/vgpu)')))) &&
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
  - name: cohorts.hwadmit.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: hwadmit, namespace: "hwadmit", path: /validate}
    rules:
      - {apiGroups: [kueue.x-k8s.io], apiVersions: [v1beta2, v1beta1], resources: [cohorts], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: cohorts
        expression: |-
          (object.?spec.?resourceGroups.orValue([]).exists(g,
            g.?coveredResources.orValue([]).exists(k, k.matches('(?i)(amazon[.]com/neuron|amd[.]com/|amd[.]io/gpu|amd/gpu|aws[.]amazon[.]com/neuron|aws[.]amazon[.]com/nueron|aws[.]com/neuron|cloud[.]google[.]com/tpu|google[.]com/tpu|gpu[.]intel[.]com/|habana[.]ai/|habana[.]com/|habana[.]io/|intel[.]com/gaudi|intel[.]com/gpu|intel[.]com/i915|intel[.]com/xe|nivid|nokia|nvdia|nvid|volcano[.]sh/vgpu)')))) &&
          !request.userInfo.username.matches(
            '^system:(node:|serviceaccount:(gpu-operator|nvidia-gpu-operator|gpu-operator-resources):(gpu-operator|nvidia-|node-feature-discovery))')
