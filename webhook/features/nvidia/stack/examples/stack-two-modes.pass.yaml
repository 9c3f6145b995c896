apiVersion: v1
kind: Node
metadata:
  name: gpu-1
---
apiVersion: nvidia.com/v1alpha1
kind: GPUCluster
metadata:
  name: gpu-cluster
spec:
  draDriver: {}
