"""Small valid DRA objects, for tests to change."""

from tools.harness import manifests as m

V1, NVIDIA, MIG = "resource.k8s.io/v1", "gpu.nvidia.com", "mig.nvidia.com"
ATTRIBUTE, CAPACITY = f"device.attributes['{NVIDIA}']", f"device.capacity['{NVIDIA}']"


def selectors(*expressions):
    return {"selectors": [{"cel": {"expression": each}} for each in expressions]} if expressions else {}


def option(*expressions, of=NVIDIA, **fields):
    return {"deviceClassName": of, **selectors(*expressions), **fields}


def request(*expressions, name="gpu", **fields):
    return {"name": name, "exactly": option(*expressions, **fields)}


def first_available(*options):
    return {"name": "gpu", "firstAvailable": [{"name": f"o{n}", **each} for n, each in enumerate(options)]}


def claim(*requests, name="one", namespace=None, version=V1, **devices):
    spec = {"devices": {"requests": list(requests or [request()]), **devices}}
    return m.thing("ResourceClaim", name, version, namespace, spec=spec)


def template(*requests, **fields):
    raw = claim(*requests, **fields)
    return raw | {"kind": "ResourceClaimTemplate", "spec": {"spec": raw["spec"]}}


def device_class(name, *expressions, **spec):
    return m.thing("DeviceClass", name, V1, spec=selectors(*expressions) | spec)


def stock_class(type="gpu", **spec):
    return device_class(f"{type}.nvidia.com", f"device.driver == '{NVIDIA}' && {ATTRIBUTE}.type == '{type}'", **spec)


def gpu(memory="40Gi", capability="8.0.0", **texts):
    texts = {"type": "gpu", "productName": "NVIDIA A100-SXM4-40GB", "architecture": "Ampere"} | texts
    attributes = {name: {"string": text} for name, text in texts.items()}
    attributes["cudaComputeCapability"] = {"version": capability}
    return {"attributes": attributes, "capacity": {"memory": {"value": memory}}}


def resource_slice(*devices, node="n1", driver=NVIDIA, name=None, generation=1, version=V1):
    spec = {
        "driver": driver,
        **({"nodeName": node} if node else {"allNodes": True}),
        "pool": {"name": node or "all", "generation": generation, "resourceSliceCount": 1},
        "devices": [{"name": f"d{n}", **each} for n, each in enumerate(devices)],
    }
    return m.thing("ResourceSlice", name or f"{node or 'all'}-{driver}", version, spec=spec)


def user(name="app", **use):
    return m.container(name=name, resources={"claims": [{"name": "gpu", **use}]})


def pod(*containers, template="one", claim=None, **fields):
    source = {"resourceClaimName": claim} if claim else {"resourceClaimTemplateName": template}
    return m.pod(*containers or [user()], resourceClaims=[{"name": "gpu", **source}], **fields)


def config(kind="GpuConfig", driver=NVIDIA, requests=(), **parameters):
    parameters = {"apiVersion": "resource.nvidia.com/v1beta1", "kind": kind} | parameters
    return {"opaque": {"driver": driver, "parameters": parameters}} | ({"requests": list(requests)} if requests else {})
