apiVersion: v1
kind: ResourceQuota
metadata:
  name: team
spec:
  hard:
    requests.nvidia.com/gpus: 2
