apiVersion: v1
kind: Namespace
metadata:
  name: devices
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-device-plugin
  namespace: devices
spec:
  selector:
    matchLabels: {app: nvidia-device-plugin}
  template:
    metadata:
      labels: {app: nvidia-device-plugin}
    spec:
      containers:
        - name: main
          image: nvcr.io/nvidia/k8s-device-plugin:v0.17.4
      volumes:
        - name: sockets
          hostPath: {path: /var/lib/kubelet/device-plugins}
