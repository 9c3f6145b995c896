apiVersion: v1
kind: ConfigMap
metadata:
  name: sharing
  namespace: gpu-operator
data:
  any: |
    version: v1
    sharing:
      mps:
        resources:
          - name: nvidia.com/gpu
            replicas: 49
