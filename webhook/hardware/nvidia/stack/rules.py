"""Defines the rules about a GPU stack that does not suit its cluster. All warn, as a node may be adapted."""

from webhook.api.findings import warning

RUNTIME_CONFIG = warning(
    id="stack-runtime-config",
    summary="The toolkit is pointed at the wrong socket or config of containerd",
    why="k3s, RKE2, k0s and MicroK8s keep those in places of their own. The toolkit then fails, or changes a file that "
    "containerd never reads, and no pod gets a GPU. With the NRI plugin, or the toolkit off, none of this applies.",
    fix="set the variable under `toolkit.env`",
)
NODE_IMAGE = warning(
    id="stack-node-image",
    summary="An install does not suit what the nodes' image already has",
    why="Talos, Bottlerocket, EKS, GKE and AKS bring their own driver, and some their own toolkit or device plugin. A "
    "second one clashes with it, and the programs that remain must be told where it is.",
    fix="follow the platform's values for the operator",
)
DRIVER_IMAGE = warning(
    id="stack-driver-image",
    summary="There is no driver image for the nodes' operating system",
    why="The operator adds the system's name and version to the image's tag, and NVIDIA builds images only for Ubuntu "
    "and the Red Hat family. A ClusterPolicy takes the tag from one node, and uses it on all.",
    fix="install the driver on the host, and set `driver.enabled: false`",
)
DRIVER_CARD = warning(
    id="stack-driver-card",
    summary="The driver cannot run the nodes' cards",
    why="Branch 580 is the last for Maxwell, Pascal and Volta, and the operator's chart defaults to a later one from "
    "v26.7. The open kernel modules need Turing or later, and Blackwell needs them.",
    fix="pin `driver.version`, or give those nodes an NVIDIADriver of their own",
)
CDI = warning(
    id="stack-cdi",
    summary="The way that GPUs reach containers does not suit the runtime, or the plugin's settings",
    why="From v25.10 the operator leaves that to the runtime's own CDI, which containerd has from 1.7. The device "
    "plugin must name the devices in a way that the runtime or the toolkit reads.",
    fix="upgrade the runtime, or make the settings agree",
)
RUNTIME_CLASS = warning(
    id="stack-runtime-class",
    summary="A device plugin runs under a runtime that gives it no driver",
    why="It finds no GPU unless NVIDIA's runtime mounts the driver's libraries. That is not the default runtime on k3s "
    "or Talos, nor under the operator from v25.10.",
    fix="set `runtimeClassName: nvidia` on the plugin's pods",
)
PODS_REFUSED = warning(
    id="stack-pods-refused",
    summary="The namespace will refuse the pods of the GPU stack",
    why="They are privileged or mount host paths, which Pod Security allows only at the level `privileged`. GKE admits "
    "their critical priority class only under a ResourceQuota for it. The install succeeds, and makes no pods.",
    fix="prepare the namespace before the install",
)
MISSES_NODES = warning(
    id="stack-misses-nodes",
    summary="The pods of the operator, a device plugin or the DRA driver cannot run on a GPU node",
    why="A DaemonSet makes no pod for a node whose taint it does not tolerate, or that its affinity does not select, "
    "and nothing says so. Helm replaces a list of tolerations whole.",
    fix="tolerate the taint, or label the node",
)
