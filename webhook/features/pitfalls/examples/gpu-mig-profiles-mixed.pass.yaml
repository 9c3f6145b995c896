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
        nvidia.com/mig-3g.40gb: 1
