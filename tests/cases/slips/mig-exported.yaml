apiVersion: v1
data:
  config.yaml: |
    mig-configs:
      all-disabled:
      - devices: all
        mig-enabled: false
      small:
      - devices: all
        mig-devices:
          1g.5gb: 5
          2g.10gb: 1
        mig-enabled: true
    version: v1
kind: ConfigMap
metadata: {name: exported, namespace: gpu-operator}
