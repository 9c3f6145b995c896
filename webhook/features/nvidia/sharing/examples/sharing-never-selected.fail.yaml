apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: cluster-policy
spec:
  mig:
    strategy: none
  devicePlugin:
    config:
      name: sharing
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: sharing
  namespace: gpu-operator
data:
  any: |
    version: v1
    sharing:
      timeSlicing:
        resources:
          - name: nvidia.com/gpu
            replicas: 4
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels:
    nvidia.com/gpu.product: NVIDIA-A100-SXM4-40GB
    nvidia.com/gpu.count: '2'
status:
  allocatable:
    cpu: '8'
    nvidia.com/gpu: 8
  capacity:
    cpu: '8'
    nvidia.com/gpu: 8
