{{/* Written by scripts/generate; change the source, not this. */}}

{{- define "hwadmit.resources.cpu_pooler" -}}
^(nokia[.]k8s[.]io/exclusive|nokia[.]k8s[.]io/shared)
{{- end }}

{{- define "hwadmit.resources.nvidia.pods" -}}
^(nvidia[.]com/gpu$|nvidia[.]com/gpu[.]|nvidia[.]com/mig-)
{{- end }}

{{- define "hwadmit.resourceStarts" -}}
nvidia[.]com/gpu|nokia[.]k8s[.]io/exclusive|nokia[.]k8s[.]io/shared|nvidia[.]com/gpu[.]|nvidia[.]com/mig-
{{- end }}

{{- define "hwadmit.resourceWords" -}}
amazon[.]com/neuron|amd[.]com/|amd[.]io/gpu|amd/gpu|aws[.]amazon[.]com/neuron|aws[.]amazon[.]com/nueron|aws[.]com/neuron|cloud[.]google[.]com/tpu|google[.]com/tpu|gpu[.]intel[.]com/|habana[.]ai/|habana[.]com/|habana[.]io/|intel[.]com/gaudi|intel[.]com/gpu|intel[.]com/i915|intel[.]com/xe|nivid|nokia|nvdia|nvid|volcano[.]sh/vgpu{{ range dig "accelerators" "resources" list .Values.settings }}|{{ . | trimSuffix "*" | lower | replace "." "[.]" }}{{ end }}
{{- end }}

{{- define "hwadmit.operatorAccounts" -}}
gpu-operator|nvidia-|node-feature-discovery
{{- end }}

{{- define "hwadmit.cel.hardware" -}}
({{ . }}.?metadata.?annotations[?'nokia.k8s.io/cpus'].hasValue() ||
{{ . }}.?metadata.?annotations[?'hwadmit.io/gpu'].orValue('') == 'true' ||
{{ include "hwadmit.cel.limits" (list . "^(nvidia[.]com/gpu$|nokia[.]k8s[.]io/exclusive|nokia[.]k8s[.]io/shared|nvidia[.]com/gpu[.]|nvidia[.]com/mig-)") }})
{{- end }}

{{- define "hwadmit.cel.needsUs" -}}
({{ . }}.?metadata.?annotations[?'nokia.k8s.io/cpus'].hasValue() ||
{{ include "hwadmit.cel.limits" (list . "^(nokia[.]k8s[.]io/exclusive|nokia[.]k8s[.]io/shared)") }})
{{- end }}

{{- define "hwadmit.cel.claimed" -}}
({{ . }}.?metadata.?annotations[?'nokia.k8s.io/cpus'].hasValue() ||
{{ include "hwadmit.cel.limits" (list . "^(nokia[.]k8s[.]io/exclusive|nokia[.]k8s[.]io/shared)") }})
{{- end }}

{{- define "hwadmit.cel.suspect" -}}
((has(pod.metadata) && (has(pod.metadata.annotations) && (pod.metadata.annotations.exists(x, ((x.startsWith('gpu-fraction') || x.startsWith('hwadmit.io/') || x.startsWith('nokia')) ||
(x.contains('o.io') && x.matches('(?i)^(cpu|irq)[a-z_-]*[.]cri-?o[.]io')))) ||
'gpu-memory' in pod.metadata.annotations) ||
has(pod.metadata.labels) && pod.metadata.labels.exists(x, (x in ['hwadmit.io/exclusive-cpus', 'hwadmit.io/gpu', 'hwadmit.io/runtime-class', 'hwadmit.io/hide-unrequested', 'hwadmit.io/toleration', 'hwadmit.io/readiness']))) ||
has(pod.spec) && (has(pod.spec.runtimeClassName) && (pod.spec.runtimeClassName.matches('(?i)^performance-') ||
pod.spec.runtimeClassName.matches('(?i)nvidia')) ||
has(pod.spec.volumes) && pod.spec.volumes.exists(x, (has(x.emptyDir) && has(x.emptyDir.medium) && x.emptyDir.medium.matches('(?i)hugepage') ||
has(x.hostPath) && has(x.hostPath.path) && x.hostPath.path.matches('(?i)^/run/nvidia'))) ||
(pod.spec.?containers.orValue([]) + pod.spec.?initContainers.orValue([])).exists(c, (has(c.resources) && has(c.resources.limits) && c.resources.limits.exists(x, ((x.startsWith('hugepages-') && !(x in ['hugepages-2Mi', 'hugepages-1Gi'])) ||
(x.contains('/') && x.matches('(?i)^({{ include "hwadmit.resourceWords" . }})') && string(c.resources.limits[x]) != '0'))) ||
has(c.env) && c.env.exists(x, (x.name == 'NVIDIA_VISIBLE_DEVICES' &&
  (has(x.valueFrom) || !(x.?value.orValue('') in ['', 'void', 'none'])))))) ||
has(pod.spec.resourceClaims))))
{{- end }}

{{- define "hwadmit.cel.changedAnnotation" -}}
(object.metadata.?annotations[?'nokia.k8s.io/cpus'] != oldObject.metadata.?annotations[?'nokia.k8s.io/cpus'] ||
object.metadata.?annotations[?'gpu-fraction'] != oldObject.metadata.?annotations[?'gpu-fraction'] ||
object.metadata.?annotations[?'gpu-fraction-num-devices'] != oldObject.metadata.?annotations[?'gpu-fraction-num-devices'] ||
object.metadata.?annotations[?'gpu-fraction-container-name'] != oldObject.metadata.?annotations[?'gpu-fraction-container-name'])
{{- end }}

{{- define "hwadmit.cel.suspectWorkload" -}}
([object, ?object.?spec.?jobTemplate].exists(holder, has(holder.metadata) && has(holder.metadata.annotations) && holder.metadata.annotations.exists(x, (x.startsWith('gpu-fraction') || x.startsWith('hwadmit.io/') || x.startsWith('nokia')))) ||
[?object.?spec.?template, ?object.?spec.?jobTemplate.?spec.?template].exists(pod, {{ include "hwadmit.cel.suspect" . }}) ||
has(object.metadata) && has(object.metadata.annotations) && (object.metadata.annotations.exists(x, ((x.contains('o.io') && x.matches('(?i)^(cpu|irq)[a-z_-]*[.]cri-?o[.]io')))) ||
'gpu-memory' in object.metadata.annotations) ||
(request.kind.kind == 'DaemonSet' && (object.spec.template.spec.?volumes.orValue([]).exists(v,
  v.?hostPath.?path.orValue('').contains('/device-plugins')) ||
object.spec.template.spec.containers.exists(c, 'nfd-worker' in c.?command.orValue([])))))
{{- end }}

{{- define "hwadmit.rules.workloads" -}}
- {apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets, replicasets], operations: [CREATE, UPDATE]}
- {apiGroups: [batch], apiVersions: [v1], resources: [jobs, cronjobs], operations: [CREATE, UPDATE]}
{{- end }}

{{- define "hwadmit.cel.suspectCarrier" -}}
has(object.spec) && (oldObject == null || object.spec != oldObject.?spec.orValue({})) &&
['%s'.format([object.spec])].exists(text, size(text) > 20000 || text.matches('(?i)claims"|claims:|cri-o[.]io|crio[.]io|gpu-fraction|gpu-memory"|gpu-memory:|hugepage|hwadmit[.]io/|runtimeclassname": "performance-|runtimeclassname":"performance-|runtimeclassname: "performance-|runtimeclassname: \'performance-|runtimeclassname: performance-|{{ include "hwadmit.resourceWords" . }}'))
{{- end }}

{{- define "hwadmit.rules.carriers" -}}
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
{{- end }}

{{- define "hwadmit.mutatingHooks.ephemeral-containers.rules" -}}
- {apiGroups: [''], apiVersions: [v1], resources: [pods/ephemeralcontainers], operations: [UPDATE]}
{{- end }}

{{- define "hwadmit.mutatingHooks.ephemeral-containers.when" -}}
({{ include "hwadmit.cel.underOurClass" . }})
{{- end }}

{{- define "hwadmit.mutatingHooks.jobs.rules" -}}
- {apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE]}
{{- end }}

{{- define "hwadmit.mutatingHooks.jobs.when" -}}
(!has(object.spec.podFailurePolicy) && {{ include "hwadmit.cel.hardware" "object.spec.template" }})
{{- end }}

{{- define "hwadmit.mutatingHooks.other-pods.rules" -}}
- {apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}
{{- end }}

{{- define "hwadmit.mutatingHooks.other-pods.when" -}}
(has(object.spec) && has(object.spec.resourceClaims)) &&
!{{ include "hwadmit.cel.hardware" "object" }} &&
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.mutatingHooks.pod-status.rules" -}}
- {apiGroups: [''], apiVersions: [v1], resources: [pods/status], operations: [UPDATE]}
{{- end }}

{{- define "hwadmit.mutatingHooks.pod-status.when" -}}
({{ include "hwadmit.cel.refusedTooEarly" . }})
{{- end }}

{{- define "hwadmit.mutatingHooks" }}
{{- include "hwadmit.webhook" (dict "root" . "path" "/mutate" "name" "ephemeral-containers" "namespaces" "tenants"
  "rules" "hwadmit.mutatingHooks.ephemeral-containers.rules" "when" "hwadmit.mutatingHooks.ephemeral-containers.when") }}
{{- if or (dig "recovery" "enabled" false .Values.settings) }}
{{- include "hwadmit.webhook" (dict "root" . "path" "/mutate" "name" "jobs" "namespaces" "tenants"
  "rules" "hwadmit.mutatingHooks.jobs.rules" "when" "hwadmit.mutatingHooks.jobs.when") }}
{{- end }}
{{- include "hwadmit.webhook" (dict "root" . "path" "/mutate" "name" "other-pods" "namespaces" "tenants"
  "rules" "hwadmit.mutatingHooks.other-pods.rules" "when" "hwadmit.mutatingHooks.other-pods.when") }}
{{- if or (dig "recovery" "enabled" false .Values.settings) }}
{{- include "hwadmit.webhook" (dict "root" . "path" "/mutate" "name" "pod-status" "namespaces" "all"
  "rules" "hwadmit.mutatingHooks.pod-status.rules" "when" "hwadmit.mutatingHooks.pod-status.when") }}
{{- end }}
{{- end }}

{{- define "hwadmit.validatingHooks.ephemeral-containers.rules" -}}
- {apiGroups: [''], apiVersions: [v1], resources: [pods/ephemeralcontainers], operations: [UPDATE]}
{{- end }}

{{- define "hwadmit.validatingHooks.ephemeral-containers.when" -}}
(object.spec.?ephemeralContainers.orValue([]).exists(c, c.?env.orValue([]).exists(x, x.name == 'NVIDIA_VISIBLE_DEVICES' &&
  (has(x.valueFrom) || !(x.?value.orValue('') in ['', 'void', 'none'])))))
{{- end }}

{{- define "hwadmit.validatingHooks.configmaps.rules" -}}
- {apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}
{{- end }}

{{- define "hwadmit.validatingHooks.configmaps.when" -}}
(request.namespace + '/' + object.metadata.name == '{{ .Values.settings.cpu.pool_config_map }}' ||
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
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.validatingHooks.nodes.rules" -}}
- {apiGroups: [''], apiVersions: [v1], resources: [nodes], operations: [CREATE, UPDATE]}
{{- end }}

{{- define "hwadmit.validatingHooks.nodes.when" -}}
(object.metadata.?labels[?'nvidia.com/mig.config'].orValue('') !=
(oldObject == null ? '' : oldObject.metadata.?labels[?'nvidia.com/mig.config'].orValue('')) ||
object.metadata.?labels[?'nvidia.com/device-plugin.config'].orValue('') !=
(oldObject == null ? '' : oldObject.metadata.?labels[?'nvidia.com/device-plugin.config'].orValue(''))) &&
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.validatingHooks.kubeletconfigs.rules" -}}
- {apiGroups: [machineconfiguration.openshift.io], apiVersions: [v1], resources: [kubeletconfigs], operations: [CREATE, UPDATE]}
{{- end }}

{{- define "hwadmit.validatingHooks.kubeletconfigs.when" -}}
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.validatingHooks.performanceprofiles.rules" -}}
- {apiGroups: [performance.openshift.io], apiVersions: [v2], resources: [performanceprofiles], operations: [CREATE, UPDATE]}
{{- end }}

{{- define "hwadmit.validatingHooks.performanceprofiles.when" -}}
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.validatingHooks.gpuclusters.rules" -}}
- {apiGroups: [nvidia.com], apiVersions: [v1alpha1], resources: [gpuclusters], operations: [CREATE, UPDATE]}
{{- end }}

{{- define "hwadmit.validatingHooks.gpuclusters.when" -}}
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.validatingHooks.clusterpolicies.rules" -}}
- {apiGroups: [nvidia.com], apiVersions: [v1], resources: [clusterpolicies], operations: [CREATE, UPDATE]}
{{- end }}

{{- define "hwadmit.validatingHooks.clusterpolicies.when" -}}
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.validatingHooks.nvidiadrivers.rules" -}}
- {apiGroups: [nvidia.com], apiVersions: [v1alpha1], resources: [nvidiadrivers], operations: [CREATE, UPDATE]}
{{- end }}

{{- define "hwadmit.validatingHooks.nvidiadrivers.when" -}}
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.validatingHooks.resourceclaims.rules" -}}
- {apiGroups: [resource.k8s.io], apiVersions: [v1], resources: [resourceclaims], operations: [CREATE, UPDATE]}
{{- end }}

{{- define "hwadmit.validatingHooks.resourceclaims.when" -}}
((oldObject == null && !request.userInfo.username.matches(
  '^system:(kube-scheduler|kube-controller-manager|serviceaccount:kube-system:resource-claim-controller)$'))) &&
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.validatingHooks.resourceclaimtemplates.rules" -}}
- {apiGroups: [resource.k8s.io], apiVersions: [v1], resources: [resourceclaimtemplates], operations: [CREATE, UPDATE]}
{{- end }}

{{- define "hwadmit.validatingHooks.resourceclaimtemplates.when" -}}
((oldObject == null && !request.userInfo.username.matches(
  '^system:(kube-scheduler|kube-controller-manager|serviceaccount:kube-system:resource-claim-controller)$'))) &&
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.validatingHooks.deviceclasses.rules" -}}
- {apiGroups: [resource.k8s.io], apiVersions: [v1], resources: [deviceclasses], operations: [CREATE, UPDATE]}
{{- end }}

{{- define "hwadmit.validatingHooks.deviceclasses.when" -}}
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.validatingHooks.resourcequotas.rules" -}}
- {apiGroups: [''], apiVersions: [v1], resources: [resourcequotas], operations: [CREATE, UPDATE]}
{{- end }}

{{- define "hwadmit.validatingHooks.resourcequotas.when" -}}
(object.?spec.?hard.orValue({}).exists(k, k.matches('(?i)({{ include "hwadmit.resourceWords" . }})'))) &&
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.validatingHooks.clusterqueues.rules" -}}
- {apiGroups: [kueue.x-k8s.io], apiVersions: [v1beta2, v1beta1], resources: [clusterqueues], operations: [CREATE, UPDATE]}
{{- end }}

{{- define "hwadmit.validatingHooks.clusterqueues.when" -}}
(object.?spec.?resourceGroups.orValue([]).exists(g,
  g.?coveredResources.orValue([]).exists(k, k.matches('(?i)({{ include "hwadmit.resourceWords" . }})')))) &&
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.validatingHooks.cohorts.rules" -}}
- {apiGroups: [kueue.x-k8s.io], apiVersions: [v1beta2, v1beta1], resources: [cohorts], operations: [CREATE, UPDATE]}
{{- end }}

{{- define "hwadmit.validatingHooks.cohorts.when" -}}
(object.?spec.?resourceGroups.orValue([]).exists(g,
  g.?coveredResources.orValue([]).exists(k, k.matches('(?i)({{ include "hwadmit.resourceWords" . }})')))) &&
{{ include "hwadmit.cel.byUser" . }}
{{- end }}

{{- define "hwadmit.validatingHooks" }}
{{- include "hwadmit.webhook" (dict "root" . "path" "/validate" "name" "ephemeral-containers" "namespaces" "tenants"
  "rules" "hwadmit.validatingHooks.ephemeral-containers.rules" "when" "hwadmit.validatingHooks.ephemeral-containers.when") }}
{{- include "hwadmit.webhook" (dict "root" . "path" "/validate" "name" "configmaps" "namespaces" "all"
  "rules" "hwadmit.validatingHooks.configmaps.rules" "when" "hwadmit.validatingHooks.configmaps.when") }}
{{- include "hwadmit.webhook" (dict "root" . "path" "/validate" "name" "nodes" "namespaces" "all"
  "rules" "hwadmit.validatingHooks.nodes.rules" "when" "hwadmit.validatingHooks.nodes.when") }}
{{- include "hwadmit.webhook" (dict "root" . "path" "/validate" "name" "kubeletconfigs" "namespaces" "all"
  "rules" "hwadmit.validatingHooks.kubeletconfigs.rules" "when" "hwadmit.validatingHooks.kubeletconfigs.when") }}
{{- include "hwadmit.webhook" (dict "root" . "path" "/validate" "name" "performanceprofiles" "namespaces" "all"
  "rules" "hwadmit.validatingHooks.performanceprofiles.rules" "when" "hwadmit.validatingHooks.performanceprofiles.when") }}
{{- include "hwadmit.webhook" (dict "root" . "path" "/validate" "name" "gpuclusters" "namespaces" "all"
  "rules" "hwadmit.validatingHooks.gpuclusters.rules" "when" "hwadmit.validatingHooks.gpuclusters.when") }}
{{- include "hwadmit.webhook" (dict "root" . "path" "/validate" "name" "clusterpolicies" "namespaces" "all"
  "rules" "hwadmit.validatingHooks.clusterpolicies.rules" "when" "hwadmit.validatingHooks.clusterpolicies.when") }}
{{- include "hwadmit.webhook" (dict "root" . "path" "/validate" "name" "nvidiadrivers" "namespaces" "all"
  "rules" "hwadmit.validatingHooks.nvidiadrivers.rules" "when" "hwadmit.validatingHooks.nvidiadrivers.when") }}
{{- include "hwadmit.webhook" (dict "root" . "path" "/validate" "name" "resourceclaims" "namespaces" "all"
  "rules" "hwadmit.validatingHooks.resourceclaims.rules" "when" "hwadmit.validatingHooks.resourceclaims.when") }}
{{- include "hwadmit.webhook" (dict "root" . "path" "/validate" "name" "resourceclaimtemplates" "namespaces" "all"
  "rules" "hwadmit.validatingHooks.resourceclaimtemplates.rules" "when" "hwadmit.validatingHooks.resourceclaimtemplates.when") }}
{{- include "hwadmit.webhook" (dict "root" . "path" "/validate" "name" "deviceclasses" "namespaces" "all"
  "rules" "hwadmit.validatingHooks.deviceclasses.rules" "when" "hwadmit.validatingHooks.deviceclasses.when") }}
{{- include "hwadmit.webhook" (dict "root" . "path" "/validate" "name" "resourcequotas" "namespaces" "all"
  "rules" "hwadmit.validatingHooks.resourcequotas.rules" "when" "hwadmit.validatingHooks.resourcequotas.when") }}
{{- include "hwadmit.webhook" (dict "root" . "path" "/validate" "name" "clusterqueues" "namespaces" "all"
  "rules" "hwadmit.validatingHooks.clusterqueues.rules" "when" "hwadmit.validatingHooks.clusterqueues.when") }}
{{- include "hwadmit.webhook" (dict "root" . "path" "/validate" "name" "cohorts" "namespaces" "all"
  "rules" "hwadmit.validatingHooks.cohorts.rules" "when" "hwadmit.validatingHooks.cohorts.when") }}
{{- end }}

{{- define "hwadmit.rights" }}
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
{{- if include "hwadmit.hasGpuPolicy" . }}
  # Changing an object's owners takes the right to delete it.
  - {apiGroups: [hwadmit.io], resources: [gpufacts], resourceNames: [hwadmit], verbs: [get, update, delete]}
  - {apiGroups: [hwadmit.io], resources: [gpufacts], verbs: [create]}
{{- end }}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaimtemplates], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list, watch]}
  - {apiGroups: [resource.nvidia.com], resources: [computedomains], verbs: [list, watch]}
  - {apiGroups: [nvidia.com], resources: [nvidiadrivers], verbs: [list, watch]}
{{- if or (dig "recovery" "enabled" false .Values.settings) }}
  - {apiGroups: [batch], resources: [cronjobs], verbs: [list, watch]}
{{- end }}
{{- if or (dig "recovery" "enabled" false .Values.settings) }}
  - {apiGroups: [''], resources: [pods], verbs: [list, watch, delete]}
  - {apiGroups: [''], resources: [events], verbs: [create]}
{{- end }}
{{- end }}
