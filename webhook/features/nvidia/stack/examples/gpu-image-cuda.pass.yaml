apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels:
    kubernetes.io/hostname: gpu-1
    nvidia.com/gpu.present: "true"
    nvidia.com/cuda.driver-version.full: 550.144.03
status:
  allocatable: {cpu: "16", memory: 64Gi, nvidia.com/gpu: "1"}
---
apiVersion: v1
kind: Pod
metadata:
  name: chat
spec:
  containers:
    - name: chat
      image: nvidia/cuda:12.9.1-runtime-ubuntu24.04
      resources:
        limits:
          nvidia.com/gpu: 1
