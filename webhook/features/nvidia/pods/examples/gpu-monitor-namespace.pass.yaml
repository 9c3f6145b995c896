# settings: {gpu: {monitor_namespaces: [monitoring]}}
apiVersion: v1
kind: Pod
metadata:
  name: monitor
  namespace: monitoring
  annotations:
    hwadmit.io/gpu: "true"
spec:
  containers:
  - name: app
    image: example.com/monitor:1
