apiVersion: machineconfiguration.openshift.io/v1
kind: KubeletConfig
metadata:
  name: workers
spec:
  machineConfigPoolSelector:
    matchLabels: {pools.operator.machineconfiguration.openshift.io/worker: ""}
  kubeletConfig:
    cpuManagerPolicy: none
---
apiVersion: v1
kind: Pod
metadata:
  name: radio
  annotations:
    hwadmit.io/exclusive-cpus: "true"
spec:
  containers:
    - name: main
      image: registry.example.com/radio:1
      resources:
        limits: {cpu: 2, memory: 1Gi}
