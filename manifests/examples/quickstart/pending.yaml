# A pod that waits in the cluster of cluster.yaml: it asks for both halves of the GPU.
apiVersion: v1
kind: Pod
metadata:
  name: train
  namespace: ml
spec:
  containers:
    - name: train
      image: registry.example/train:1.0
      resources:
        limits:
          nvidia.com/mig-3g.20gb: 2
status:
  phase: Pending
  conditions:
    - type: PodScheduled
      status: "False"
      reason: Unschedulable
      message: "0/1 nodes are available: 1 Insufficient nvidia.com/mig-3g.20gb."
