apiVersion: v1
kind: Namespace
metadata:
  name: ml
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
  namespace: ml
spec:
  selector:
    matchLabels:
      app: app
  template:
    metadata:
      labels:
        app: app
    spec:
      containers:
      - name: app
        image: example.com/app:1
        resources:
          limits:
            nvidia.com/gpu: 1
      volumes:
      - name: marks
        hostPath:
          path: /run/nvidia/validations
