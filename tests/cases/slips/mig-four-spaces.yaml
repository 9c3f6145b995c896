apiVersion: v1
kind: ConfigMap
metadata:
  name: wide
data:
    config.yaml: |
        version: v1
        mig-configs:
            training:
                -   mig-enabled: true
                    mig-devices:
                        "3g.20gb": 2
                    devices: [0, 1]
                -   mig-enabled: false
                    devices: [2, 3]
            all-disabled:
                -   devices: all
                    mig-enabled: false
