apiVersion: v1
kind: ConfigMap
metadata:
  name: sharing
  namespace: gpu-operator
data:
  a100: |-
    version: v1
    flags:
      migStrategy: mixed
      plugin:
        deviceListStrategy: envvar
        passDeviceSpecs: true
    sharing:
      timeSlicing:
        renameByDefault: true
        resources:
        - name: nvidia.com/gpu
          replicas: 8
        - name: nvidia.com/mig-1g.5gb
          replicas: 2
        failRequestsGreaterThanOne: true
  l4: |-
    version: v1
    sharing:
      mps:
        resources:
          - name: nvidia.com/gpu
            replicas: 4
