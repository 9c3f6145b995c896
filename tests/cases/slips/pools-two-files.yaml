apiVersion: v1
kind: ConfigMap
metadata:
  name: cpu-pooler-configmap
  namespace: kube-system
data:
  poolconfig-edge.yaml: |
    nodeSelector:
      role: edge
      site: north
    pools:
      default:
        cpus: 0-1
      exclusive_radio:
        hyperThreadingPolicy: multiThreaded
        cpus: 2-7
  poolconfig-core.yaml: |
    pools:
        shared:
            cpus : "1"
        default:
            cpus : "0"
    nodeSelector:
        role: core
