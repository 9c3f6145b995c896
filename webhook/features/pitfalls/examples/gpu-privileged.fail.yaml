apiVersion: v1
kind: Pod
metadata:
  name: app
spec:
  containers:
  - name: app
    image: example.com/app:1
    securityContext:
      privileged: true
    resources:
      limits:
        nvidia.com/gpu: 1
