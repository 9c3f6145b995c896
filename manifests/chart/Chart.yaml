apiVersion: v2
name: hwadmit
description: Admission webhook for clusters with NVIDIA GPUs and pinned CPUs
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0" # matchConditions
