apiVersion: v1
kind: Node
metadata:
  name: n1
status:
  allocatable:
    nvidia.com/gpu: 1
  capacity:
    nvidia.com/gpu: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  replicas: 1
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels: {app: app}
    spec:
      containers:
      - name: app
        image: example.com/app:1
        resources:
          limits:
            nvidia.com/gpu: 1
