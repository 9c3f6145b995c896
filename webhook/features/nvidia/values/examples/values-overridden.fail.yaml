apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: gpu-operator
  namespace: gpu-operator
spec:
  chart:
    spec:
      chart: gpu-operator
      version: v25.3.4
  values:
    driver:
      enabled: false
      nvidiaDriverCRD:
        enabled: true
