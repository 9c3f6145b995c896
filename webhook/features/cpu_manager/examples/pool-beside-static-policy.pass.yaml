apiVersion: v1
kind: Node
metadata:
  name: n1
  labels:
    node-role.kubernetes.io/worker: ""
status:
  capacity: {cpu: "16"}
  allocatable: {cpu: "14", nokia.k8s.io/exclusive-pool: "4"}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: KubeletConfig
metadata:
  name: workers
spec:
  machineConfigPoolSelector:
    matchLabels: {pools.operator.machineconfiguration.openshift.io/worker: ""}
  kubeletConfig:
    cpuManagerPolicy: none
