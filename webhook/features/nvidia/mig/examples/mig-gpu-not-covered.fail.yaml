apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: cluster-policy
spec:
  mig:
    strategy: mixed
  migManager:
    config:
      name: layouts
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: layouts
  namespace: gpu-operator
data:
  config.yaml: |
    version: v1
    mig-configs:
      all-disabled:
        - devices: all
          mig-enabled: false
      split:
        - devices: [0]
          mig-enabled: true
          mig-devices:
            "1g.5gb": 2
            "3g.20gb": 1
        - devices: [1]
          mig-enabled: false
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels:
    nvidia.com/gpu.product: NVIDIA-A100-SXM4-40GB
    nvidia.com/gpu.count: '4'
    nvidia.com/mig.config: split
