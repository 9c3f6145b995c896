"""Inputs that steer a pod's mutation, and readers of its result."""

from tools.harness import manifests as m

NODE_STARTER = {"process_starter_path": "/opt/bin/process-starter"}
READY = "hwadmit-gpu-ready"


def variables(container):
    return {each["name"]: each.get("value") for each in container.get("env", [])}


def running(runtime, name="n1", product=m.A100):
    return m.node(name, product=product) | {"status": {"nodeInfo": {"containerRuntimeVersion": f"{runtime}://1.34.0"}}}
