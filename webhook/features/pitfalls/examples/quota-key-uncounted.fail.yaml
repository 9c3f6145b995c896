apiVersion: v1
kind: ResourceQuota
metadata:
  name: team
spec:
  hard:
    limits.nvidia.com/gpu: 2
