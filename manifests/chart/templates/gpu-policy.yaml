{{- /* Written by scripts/generate; change the source, not this. It is webhook/features/nvidia/pods/chart/gpu-policy.yaml. */ -}}
{{/*
What mutate.py does to a GPU pod, less the readiness container, done by the API server itself.
tests/admission/test_gpu_policy.py holds the two equal. facts.py writes the parameters.
*/}}

{{- define "hwadmit.cel.underOurClass" -}}
has(object.spec.runtimeClassName) &&
object.metadata.?annotations[?'hwadmit.io/added-runtime-class'].orValue('') == object.spec.runtimeClassName
{{- end }}

{{/*
The API server may serve the policy and not run it, and without its parameters it does nothing. So the policy marks each
pod that it completes, and only those may pass while no replica answers. So may a pod that wants nothing added.
*/}}
{{- define "hwadmit.cel.completed" -}}
(object.metadata.?annotations[?'policy.hwadmit.io/completed'].hasValue() ||
object.metadata.?annotations[?'hwadmit.io/gpu'].orValue('') == 'false')
{{- end }}

{{/* The patches that give `void` to containers. Takes the field of the spec, and a further condition on `c`. */}}
{{- define "hwadmit.cel.hideGpus" -}}
{{- $field := first . -}}
object.spec.?{{ $field }}.orValue([]).transformList(i, c, !has(c.env) &&
  {{ last . }},
  JSONPatch{op: 'add', path: '/spec/{{ $field }}/' + string(i) + '/env', value: []}) +
object.spec.?{{ $field }}.orValue([]).transformList(i, c, !c.?env.orValue([]).exists(e, e.name == 'NVIDIA_VISIBLE_DEVICES') &&
  {{ last . }},
  JSONPatch{op: 'add', path: '/spec/{{ $field }}/' + string(i) + '/env/-',
    value: {'name': 'NVIDIA_VISIBLE_DEVICES', 'value': 'void'}})
{{- end }}

{{- define "hwadmit.policyBinding" }}
---
apiVersion: {{ include "hwadmit.policyVersion" .root }}
kind: MutatingAdmissionPolicyBinding
metadata:
  {{- include "hwadmit.metadata" (dict "cluster" true "suffix" .suffix) | nindent 2 }}
spec:
  policyName: hwadmit-{{ .suffix }}
  paramRef: {name: hwadmit, parameterNotFoundAction: Allow}
  {{- with .root.Values.webhook.namespaceExpressions }}
  matchResources:
    namespaceSelector:
      matchExpressions: {{ toJson . }}
  {{- end }}
{{- end }}

{{- if include "hwadmit.hasGpuPolicy" . }}
{{- $asks := include "hwadmit.cel.limits" (list "object" (include "hwadmit.resources.nvidia.pods" .)) }}
{{- $noDevice := "!c.?resources.?limits.orValue({}).exists(k, k.matches('^nvidia[.]com/|/.*(gpu|cuda)') && string(c.resources.limits[k]) != '0')" }}
{{- $noDevice = printf "%s && (variables.confined || size(c.?resources.?claims.orValue([])) == 0)" $noDevice }}
# A kind of our own, since the API server stops following a ConfigMap parameter once its policy has been reinstalled.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gpufacts.hwadmit.io
  labels:
    {{- include "hwadmit.selector" . | nindent 4 }}
spec:
  group: hwadmit.io
  scope: Cluster
  names: {kind: GpuFacts, listKind: GpuFactsList, plural: gpufacts, singular: gpufact}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: What hwadmit's admission policy knows of the cluster. hwadmit writes it, and undoes any edit.
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: {{ include "hwadmit.policyVersion" . }}
kind: MutatingAdmissionPolicy
metadata:
  {{- include "hwadmit.metadata" (dict "cluster" true "suffix" "gpu-pods") | nindent 2 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  paramKind: {apiVersion: hwadmit.io/v1, kind: GpuFacts}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  matchConditions:
    # The trial pod of `hwadmit doctor` is left out, as it is there to show whether the webhook answers.
    - name: gpu-pod
      expression: |-
        (object.metadata.?annotations[?'hwadmit.io/gpu'].orValue('') == 'true' &&
          request.namespace in params.spec.?monitorNamespaces.orValue([]) ||
        {{- $asks | nindent 8 }}) &&
        object.metadata.?annotations[?'hwadmit.io/gpu'].orValue('') != 'false' &&
        !object.metadata.?annotations[?'kubernetes.io/config.mirror'].hasValue() &&
        !(request.namespace in params.spec.skippedNamespaces) &&
        !(request.dryRun && object.metadata.?generateName.orValue('') == 'hwadmit-doctor-') &&
        {{- include "hwadmit.cel.byUser" . | nindent 8 }}
  variables:
    - name: asks
      expression: |-
        {{- $asks | nindent 8 }}
    - name: declined
      expression: |-
        ['toleration', 'runtime-class', 'hide-unrequested'].filter(name,
          object.metadata.?annotations[?('hwadmit.io/' + name)].orValue('') == 'false')
    - name: windows
      expression: |-
        object.spec.?os.?name.orValue('') == 'windows' ||
        object.spec.?nodeSelector[?'kubernetes.io/os'].orValue('') == 'windows'
    - name: confined
      expression: params.spec.confining && !(request.namespace in params.spec.openNamespaces)
    - name: addsToleration
      expression: |-
        params.spec.toleration && !('toleration' in variables.declined) &&
        !object.spec.?tolerations.orValue([]).exists(t, t.?effect.orValue('') in ['', 'NoSchedule'] &&
          (t.?key.orValue('') == 'nvidia.com/gpu' || (t.?key.orValue('') == '' && t.?operator.orValue('') == 'Exists')))
    - name: addsClass
      expression: |-
        params.spec.runtimeClass != '' && !has(object.spec.runtimeClassName) && !variables.windows &&
        !('runtime-class' in variables.declined) &&
        params.spec.classNodeSelector.all(label, value, object.spec.?nodeSelector[?label].orValue(value) == value)
    - name: startsHiding
      expression: |-
        variables.addsClass && variables.asks && params.spec.hideUnrequested &&
        (variables.confined || !('hide-unrequested' in variables.declined))
    - name: hides
      expression: |-
        variables.startsHiding || (!variables.windows &&
        {{- include "hwadmit.cel.underOurClass" . | nindent 8 }})
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: |-
          (has(object.metadata.annotations) ? [] : [JSONPatch{op: 'add', path: '/metadata/annotations', value: {}}]) +
          [JSONPatch{op: 'add', path: '/metadata/annotations/policy.hwadmit.io~1completed', value: 'true'}] +
          (!variables.addsToleration ? [] :
            (has(object.spec.tolerations) ? [] : [JSONPatch{op: 'add', path: '/spec/tolerations', value: []}]) +
            [JSONPatch{op: 'add', path: '/spec/tolerations/-',
              value: {'key': 'nvidia.com/gpu', 'operator': 'Exists', 'effect': 'NoSchedule'}}]) +
          (!variables.addsClass ? [] :
            [JSONPatch{op: 'add', path: '/spec/runtimeClassName', value: params.spec.runtimeClass}]) +
          (!variables.startsHiding ? [] :
            [JSONPatch{op: 'add', path: '/metadata/annotations/hwadmit.io~1added-runtime-class',
              value: params.spec.runtimeClass}]) +
          (!variables.hides ? [] :
            {{- include "hwadmit.cel.hideGpus" (list "containers" $noDevice) | nindent 12 }} +
            {{- include "hwadmit.cel.hideGpus" (list "initContainers" $noDevice) | nindent 12 }})
{{- include "hwadmit.policyBinding" (dict "root" . "suffix" "gpu-pods") }}
---
apiVersion: {{ include "hwadmit.policyVersion" . }}
kind: MutatingAdmissionPolicy
metadata:
  {{- include "hwadmit.metadata" (dict "cluster" true "suffix" "gpu-debug") | nindent 2 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  paramKind: {apiVersion: hwadmit.io/v1, kind: GpuFacts}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/ephemeralcontainers], operations: [UPDATE]}
  matchConditions:
    - name: under-our-class
      expression: |-
        !(request.namespace in params.spec.skippedNamespaces) &&
        {{- include "hwadmit.cel.underOurClass" . | nindent 8 }}
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: |-
          {{- $new := "!oldObject.spec.?ephemeralContainers.orValue([]).exists(old, old.name == c.name)" }}
          {{- include "hwadmit.cel.hideGpus" (list "ephemeralContainers" $new) | nindent 10 }}
{{- include "hwadmit.policyBinding" (dict "root" . "suffix" "gpu-debug") }}
{{- end }}
