"""Generates small clusters, and pods that ask much of them."""

from tools.harness import manifests as m

HOST, ZONE, MEMORY = "kubernetes.io/hostname", "topology.kubernetes.io/zone", "nvidia.com/gpu.memory"
NAMESPACES = {"ml": {"team": "a"}, "web": {"team": "b"}, "capped": {"team": "a"}}
ZONES, POOLS, APPS = ["zone-a", "zone-b", "zone-c"], ["train", "serve"], ["chat", "cache", "db"]
DRIVER = "disk.example.com"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
TAINTS = [(m.GPU, "present"), ("dedicated", "research"), ("spot", "")]
AMOUNTS = {"cpu": ["0", "100m", "1", "2500m", "4"], "memory": ["512Mi", "2G", "4Gi", "8Gi"]}
DEVICES = {m.GPU: [0, 1, 1, 2, 4], "amd.com/gpu": [1], "example.com/nic": [1, 2]}
SETTING = [
    m.runtime_class(
        "sandbox",
        overhead={"podFixed": {"cpu": "1500m", "memory": "1Gi"}},
        scheduling={"nodeSelector": {"sandbox": "yes"}, "tolerations": [{"key": "dedicated", "operator": "Exists"}]},
    ),
    m.limit_range("capped", defaultRequest={"cpu": "3", "memory": "3Gi"}),
    m.thing("StorageClass", "now", "storage.k8s.io/v1", provisioner=DRIVER, volumeBindingMode="Immediate"),
]


class Generator:
    def __init__(self, chance, prefix="n", size=10):
        self.chance, self.prefix = chance, prefix
        self.names = [f"{prefix}-{number}" for number in range(size)]
        self.claims = [f"{prefix}-claim-{number}" for number in range(8)]

    def pick(self, choices):
        return self.chance.choice(choices)

    def some(self, choices, most=2):
        return self.chance.sample(choices, self.chance.randint(1, most))

    def sometimes(self, share, **fields):
        """Keeps each field with this chance."""
        return {name: value for name, value in fields.items() if self.chance.random() < share}

    def node(self, name):
        optional = {ZONE: self.pick(ZONES), "pool": self.pick(POOLS), MEMORY: self.pick(["23034", "40960"])}
        labels = {HOST: name} | self.sometimes(0.85, sandbox="yes", **optional)
        effects = ["NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule"]
        taints = [{"key": key, "value": value, "effect": self.pick(effects)} for key, value in self.some(TAINTS)]
        room = {"cpu": self.pick(["4", "7900m", "16"]), "memory": self.pick(["16Gi", "16777212Ki", "32G"])}
        room["pods"] = self.pick(["3", "110", "110", "110"])
        room |= self.sometimes(0.75, **{name: self.pick(["0", "2", "4", "8", "8"]) for name in DEVICES})
        spec = self.sometimes(0.3, taints=taints) | self.sometimes(0.08, unschedulable=True)
        return m.thing("Node", name, labels=labels, spec=spec, status={"allocatable": room, "capacity": room})

    def storage(self):
        for name in self.names:
            driver = {"name": DRIVER, "nodeID": name, "allocatable": {"count": self.pick([1, 1, 8])}}
            yield m.thing("CSINode", name, "storage.k8s.io/v1", spec={"drivers": [driver]})
        yield self._claim(self.claims[0], "ReadWriteOnce", storageClassName="now")
        for name in self.claims[1:-1]:  # the last one does not exist
            mode = self.pick(["ReadWriteOnce", "ReadWriteOnce", "ReadWriteOncePod"])
            spec = {
                "capacity": {"storage": "1Gi"},
                "accessModes": [mode],
                "csi": {"driver": DRIVER, "volumeHandle": name},
            }
            terms = [{"matchExpressions": [self.expression()]}]
            spec |= self.sometimes(0.6, nodeAffinity={"required": {"nodeSelectorTerms": terms}})
            labels = self.sometimes(0.3, **{ZONE: "__".join(self.some(ZONES))})
            yield m.thing("PersistentVolume", name, labels=labels, spec=spec)
            claim = self._claim(name, mode, volumeName=name)
            claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
            yield claim

    def _claim(self, name, mode, **spec):
        spec |= {"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}}
        return m.thing("PersistentVolumeClaim", name, namespace="ml", spec=spec)

    def expression(self):
        key, values = self.pick([(ZONE, ZONES), ("pool", POOLS), (HOST, self.names)])
        return self.pick(
            [
                {"key": key, "operator": "In", "values": self.some(values)},
                {"key": key, "operator": "NotIn", "values": self.some(values)},
                {"key": key, "operator": self.pick(["Exists", "Exists", "DoesNotExist"])},
                {"key": MEMORY, "operator": self.pick(["Gt", "Lt"]), "values": [self.pick(["23034", "30000"])]},
            ]
        )

    def node_term(self):
        by_name = {"key": "metadata.name", "operator": self.pick(["In", "NotIn"]), "values": [self.pick(self.names)]}
        expressions = [self.expression() for _ in range(self.pick([1, 1, 2]))]
        return self.sometimes(0.85, matchExpressions=expressions) | self.sometimes(0.2, matchFields=[by_name])

    def pod_selector(self):
        others = {"key": "app", "operator": self.pick(["In", "NotIn"]), "values": self.some(APPS)}
        return self.pick([{"matchLabels": {"app": self.pick(APPS)}}] * 4 + [{"matchExpressions": [others]}, {}])

    def pod_term(self, keys=(HOST, ZONE)):
        scope = {"namespaces": self.some(list(NAMESPACES)), "namespaceSelector": {"matchLabels": {"team": "a"}}}
        return (
            {"topologyKey": self.pick(keys), "labelSelector": self.pod_selector()}
            | self.sometimes(0.15, **scope)
            | self.sometimes(0.15, **{self.pick(["matchLabelKeys", "mismatchLabelKeys"]): ["release"]})
        )

    def spread(self, key):
        policies = {name: self.pick(["Honor", "Ignore"]) for name in ("nodeAffinityPolicy", "nodeTaintsPolicy")}
        constraint = {"topologyKey": key, "maxSkew": self.pick([1, 1, 2]), "labelSelector": self.pod_selector()}
        if self.chance.random() < 0.15:
            return constraint | {"whenUnsatisfiable": "ScheduleAnyway"}
        more = self.sometimes(0.3, minDomains=self.pick([2, 4]), matchLabelKeys=["release"], **policies)
        return constraint | {"whenUnsatisfiable": "DoNotSchedule"} | more

    def toleration(self):
        key, value = self.pick([*TAINTS, ("node.kubernetes.io/unschedulable", "")])
        forms = [{"key": key, "operator": "Exists"}, {"key": key, "value": value}, {"key": key, "value": "other"}]
        form = self.pick([*forms, {"operator": "Exists"}])
        return form | self.sometimes(0.4, effect=self.pick(["NoSchedule", "NoExecute"]))

    def container(self, name, share, **fields):
        native = self.sometimes(share, **{name: self.pick(amounts) for name, amounts in AMOUNTS.items()})
        devices = self.sometimes(share / 3, **{name: self.pick(amounts) for name, amounts in DEVICES.items()})
        resources = self.pick([{"limits": native | devices}, {"requests": native, "limits": devices}])
        port = {"containerPort": self.pick([80, 443]), "protocol": self.pick(["TCP", "TCP", "UDP"])}
        port |= self.sometimes(0.8, hostPort=port["containerPort"])
        port |= self.sometimes(0.4, hostIP=self.pick(["10.0.0.1", "10.0.0.2"]))
        return m.container(name=name, resources=resources, **self.sometimes(0.2, ports=[port]), **fields)

    def volumes(self, claims):
        return [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in self.some(claims)]

    def _pod(self, name, share, **spec):
        sidecar = {"restartPolicy": "Always"}
        first = [self.container(f"init-{n}", share, **self.sometimes(0.5, **sidecar)) for n in range(self.pick([1, 3]))]
        spec |= self.sometimes(0.3, initContainers=first) | self.sometimes(0.1, hostNetwork=True)
        containers = [self.container(f"main-{number}", share) for number in range(self.pick([1, 1, 2]))]
        labels = {"app": self.pick(APPS), "release": self.pick(["1", "2"])}
        namespace = "ml" if "volumes" in spec else self.pick(["ml", "ml", *NAMESPACES])
        return m.pod(*containers, name=name, namespace=namespace, labels=labels, **spec)

    def resident(self, name):
        apart = {"podAntiAffinity": {REQUIRED: [self.pod_term([HOST, HOST, ZONE])]}}
        spec = self.sometimes(0.08, affinity=apart) | self.sometimes(0.15, volumes=self.volumes(self.claims[1:-1]))
        return self._pod(name, 0.25, nodeName=self.pick(self.names), **spec)

    def newcomer(self, name):
        affinity = self.sometimes(
            0.2,
            nodeAffinity={REQUIRED: {"nodeSelectorTerms": [self.node_term() for _ in range(self.pick([1, 2]))]}},
            podAffinity={REQUIRED: [self.pod_term() for _ in range(self.pick([1, 1, 2]))]},
            podAntiAffinity={REQUIRED: [self.pod_term()]},
        )
        whole_pod = {self.pick(["requests", "limits"]): {"cpu": "7", "memory": "16Gi"}}
        spec = self.sometimes(0.1, runtimeClassName="sandbox", resources=whole_pod) | self.sometimes(
            0.2,
            nodeSelector={"pool": self.pick(POOLS)},
            topologySpreadConstraints=[self.spread(key) for key in self.some([HOST, ZONE])],
            volumes=self.volumes(self.claims),
        )
        spec |= self.sometimes(0.6, tolerations=[self.toleration() for _ in range(self.pick([1, 3]))])
        return self._pod(name, 0.5, affinity=affinity, **spec)
