apiVersion: v1
kind: Pod
metadata:
  name: app
spec:
  schedulerName: volcano
  containers:
  - name: app
    image: example.com/app:1
    resources:
      limits:
        volcano.sh/vgpu-number: 1
