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
    nvidia.com/gpu: 2
  capacity:
    cpu: '8'
    nvidia.com/gpu: 2
---
apiVersion: v1
kind: Pod
metadata:
  name: app
spec:
  containers:
  - name: app
    image: example.com/app:1
    resources:
      limits:
        nvidia.com/gpu: 2
