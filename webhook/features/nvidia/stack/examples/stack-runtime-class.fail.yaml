apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: cluster-policy
  labels:
    app.kubernetes.io/version: v25.10.1
spec:
  devicePlugin: {enabled: false}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-device-plugin
  namespace: kube-system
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
