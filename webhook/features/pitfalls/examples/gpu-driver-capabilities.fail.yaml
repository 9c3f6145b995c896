apiVersion: v1
kind: Pod
metadata:
  name: app
spec:
  containers:
  - name: app
    image: example.com/app:1
    command: [ffmpeg, -i, in.mkv, -c:v, hevc_nvenc, out.mkv]
    env:
    - name: NVIDIA_DRIVER_CAPABILITIES
      value: compute,utility
    resources:
      limits:
        nvidia.com/gpu: 1
