apiVersion: v1
kind: ConfigMap
metadata:
  name: plugin
  namespace: kube-system
data:
  config.yaml: |
    version: v1
    sharing:
      mps:
        resources:
          - {name: nvidia.com/gpu, replicas: 4}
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
        - name: config
          configMap: {name: plugin}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: mps
  namespace: kube-system
spec:
  selector:
    matchLabels: {app: mps}
  template:
    metadata:
      labels: {app: mps}
    spec:
      containers:
        - name: main
          image: nvcr.io/nvidia/k8s-device-plugin:v0.17.4
          command: [mps-control-daemon]
      volumes:
        - name: sockets
          hostPath: {path: /var/lib/kubelet/device-plugins}
