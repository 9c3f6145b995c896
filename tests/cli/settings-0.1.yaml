# Every setting of release 0.1. Never edit this: later releases must still read it.
image: hwadmit:0.1.0
image_pull_policy: IfNotPresent
namespace: hwadmit
mode: deny
rules:
  pool-overlap: deny
namespaces:
  ml: warn
exempt_namespaces: []
operator_namespaces:
- gpu-operator
- nvidia-gpu-operator
- gpu-operator-resources
process_starter_path: /opt/bin/process-starter
gpu_models:
- name: x100
  device_ids:
  - '0x999910DE'
  products:
  - NVIDIA-X100
  compute_slices: 7
  memory_slices: 8
  profiles:
  - name: 1g.50gb
    memory_slices: 1
    max_count: 7
gpu:
  mutate: true
  runtime_class: true
  runtime_class_name: nvidia
  hide_unrequested: true
  toleration: true
  readiness:
    enabled: true
    timeout_seconds: 120
    on_timeout: continue
    driver_paths:
    - /sys/module/nvidia
    - /proc/driver/nvidia/version
    marker: auto
    marker_path: /run/nvidia/validations/toolkit-ready
cpu:
  mutate: true
  cfs_quotas: all
  pool_config_map: kube-system/cpu-pooler-configmap
  pool_folder: /etc/cpu-pooler
  cpuset_timeout_seconds: 30
  on_cpuset_timeout: fail
recovery:
  enabled: false
  grace_seconds: 300
server:
  host: 127.0.0.1
  port: 8443
  dry_run_port: 8444
  health_port: 8080
  tls_cert_file: tls.crt
  tls_private_key_file: tls.key
  client_ca_file: callers.crt
  cluster: auto
  drain_seconds: 5
  log_level: info
certificates:
  managed: false
  secret: hwadmit-tls
  service: hwadmit
  webhook_configuration: hwadmit
  extra_names: []
  ca_lifetime_seconds: 315360000
  lifetime_seconds: 31536000
  overlap_seconds: 86400
