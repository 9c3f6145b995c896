apiVersion: v1
kind: Pod
metadata:
  name: app
spec:
  nodeSelector:
    cloud.google.com/gke-tpu-accelerator: tpu-v5-lite-podslice
    cloud.google.com/gke-tpu-topology: 2x2
  containers:
  - name: app
    image: example.com/app:1
    resources:
      limits:
        google.com/tpu: 4
