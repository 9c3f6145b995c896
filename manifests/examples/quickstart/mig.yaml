apiVersion: v1
kind: ConfigMap
metadata:
  name: mig-layouts
data:
  config.yaml: |
    version: v1
    mig-configs:
      all-disabled:
        - devices: all
          mig-enabled: false
      split:
        - devices: [0]
          mig-enabled: true
          mig-devices:
            "1g.5gb": 2
            "2g.10gb": 1
            "3g.20gb": 1
       - devices: [1]
         mig-enabled: false
