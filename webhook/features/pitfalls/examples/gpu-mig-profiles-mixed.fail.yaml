apiVersion: v1
kind: Pod
metadata:
  name: app
spec:
  containers:
  - name: app
    image: example.com/app:1
    resources:
      limits:
        nvidia.com/mig-1g.10gb: 1
        nvidia.com/mig-2g.20gb: 1
