apiVersion: v1
kind: ConfigMap
metadata:
  name: layouts
  namespace: gpu-operator
data:
  config.yaml: |
    version: v1
    mig-configs:
      all-disabled:
        - devices: all
          mig-enabled: false
      split:
        - device-filter: "0x20B010DE"
          devices: [0]
          mig-enabled: true
          mig-devices:
            "1g.5gb": 2
            "3g.20gb": 1
        - devices: [1]
          mig-enabled: false
