"""A kustomize base with two overlays."""

from tools.harness import manifests as m

WORKLOAD = m.text(m.workload("Deployment", m.gpu_pod(own={"args": ["--cache", "ON"]}))).replace("'ON'", "on")
PATCH = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  template:
    spec:
      containers:
      - name: app
        resources:
          limits:
            nvidia.com/gpu: 2
"""
OPERATION = """\
- op: replace
  path: /spec/template/spec/containers/0/resources/limits/nvidia.com~1gpu
  value: 4
"""
OVERLAY = """\
namespace: ml
namePrefix: prod-
resources: [../../base]
generatorOptions: {disableNameSuffixHash: true}
configMapGenerator:
- name: layouts
  files:
  - config.yaml=mig.yaml
"""
TARGET = "  target: {kind: Deployment}\n"


def write_site(repository):
    """Two overlays of one base, which patch it in the two ways."""
    policy = m.text(m.policy(mig="prod-layouts"))
    files = {
        "base/kustomization.yaml": "resources: [app.yaml, policy.yaml]\n",
        "base/app.yaml": WORKLOAD,
        "base/policy.yaml": policy,
    }
    for name, patch, target in (("east", PATCH, ""), ("west", OPERATION, TARGET)):
        files[f"overlays/{name}/kustomization.yaml"] = f"{OVERLAY}patches:\n- path: patch.yaml\n{target}"
        files |= {f"overlays/{name}/patch.yaml": patch, f"overlays/{name}/mig.yaml": m.MIG}
    repository.write(files)
    return files
