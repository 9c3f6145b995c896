apiVersion: v1
kind: Node
metadata:
  name: n1
  labels:
    nvidia.com/gpu.product: NVIDIA-L4-SHARED
status:
  allocatable:
    nvidia.com/gpu: 4
  capacity:
    nvidia.com/gpu: 4
---
apiVersion: v1
kind: Pod
metadata:
  name: app
spec:
  nodeSelector:
    nvidia.com/gpu.product: NVIDIA-L4-SHARED
  containers:
  - name: app
    image: example.com/app:1
    resources:
      limits:
        nvidia.com/gpu: 1
