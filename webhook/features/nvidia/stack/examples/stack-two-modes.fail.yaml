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
---
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: cluster-policy
  labels:
    app.kubernetes.io/version: v25.10.1
spec:
  devicePlugin: {enabled: false}
