apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: team-gpu}
spec:
  devices:
    requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.nvidia.com
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve}
spec:
  replicas: 3
  selector: {matchLabels: {app: serve}}
  template:
    metadata: {labels: {app: serve}}
    spec:
      resourceClaims:
        - name: gpu
          resourceClaimName: team-gpu
      containers:
        - name: main
          image: registry.example/train:1
          resources:
            claims: [{name: gpu}]
