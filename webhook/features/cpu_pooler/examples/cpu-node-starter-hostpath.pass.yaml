# settings: {process_starter_path: /opt/bin/process-starter}
apiVersion: v1
kind: Namespace
metadata:
  name: rt
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
  namespace: rt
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
            nokia.k8s.io/exclusive-pool: 1
        command:
        - /app
