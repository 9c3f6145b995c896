apiVersion: v1
kind: Pod
metadata:
  name: app
spec:
  nodeSelector:
    cloud.google.com/gke-tpu-accelerator: tpu-v5-lite-podslice
  containers:
  - name: app
    image: example.com/app:1
    resources:
      limits:
        google.com/tpu: 4
