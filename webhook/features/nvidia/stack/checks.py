"""Holds each sort of install to its cluster. What a chart's values imply is judged once, in the values."""

from collections.abc import Iterator

from webhook.api import workloads
from webhook.api.builtin import NODE
from webhook.api.checks import Results, check
from webhook.api.context import Context
from webhook.api.cross_object import CrossObjectFinding, ObjectField
from webhook.api.findings import warning
from webhook.api.implied import Release
from webhook.fields import Json
from webhook.hardware.nvidia.charts import DRA_VALUES, OPERATOR_VALUES, PLUGIN_VALUES
from webhook.hardware.nvidia.drivers import NVIDIA_DRIVER, Driver
from webhook.hardware.nvidia.gpu_cluster import GPU_CLUSTER, GpuCluster, gpu_cluster_of
from webhook.hardware.nvidia.policy import CLUSTER_POLICY, ClusterPolicy, policy_of
from webhook.hardware.nvidia.stack import faults, reading
from webhook.hardware.nvidia.stack.faults import RULES
from webhook.hardware.nvidia.stack.installs import Install

BOTH_MODES = warning(
    id="stack-two-modes",
    summary="A cluster has both a ClusterPolicy and a GPUCluster",
    why="The operator runs either the device plugin or the DRA driver. With both objects it acts on neither, and "
    "labels no new node.",
    fix="delete one of them",
)

_IS_OF_THE_STACK = """object.spec.template.spec.?volumes.orValue([]).exists(v,
  v.?hostPath.?path.orValue('').contains('/device-plugins')) ||
object.spec.template.spec.containers.exists(c, 'nfd-worker' in c.?command.orValue([]))"""


@check(on=OPERATOR_VALUES, rules=RULES)
def check_operator_values(release: Release, context: Context) -> Results:
    return _of_values(release, reading.of_operator_values(release, context), context)


@check(on=PLUGIN_VALUES, rules=RULES)
def check_plugin_values(release: Release, context: Context) -> Results:
    return _of_values(release, reading.of_plugin_values(release), context)


@check(on=DRA_VALUES, rules=RULES)
def check_dra_values(release: Release, context: Context) -> Results:
    return _of_values(release, reading.of_dra_values(release), context)


@check(on=CLUSTER_POLICY, rules=[*RULES, BOTH_MODES])
def check_policy(policy: ClusterPolicy, context: Context) -> Results:
    if not policy.is_of_values:
        yield from faults.findings(reading.of_policy(policy), context)
        yield from _both_modes(policy, gpu_cluster_of(context), context)


@check(on=GPU_CLUSTER, rules=[*RULES, BOTH_MODES])
def check_gpu_cluster(cluster: GpuCluster, context: Context) -> Results:
    if not cluster.is_of_values:
        yield from faults.findings(reading.of_gpu_cluster(cluster), context)
        yield from _both_modes(policy_of(context), cluster, context)


@check(on=NVIDIA_DRIVER, rules=RULES)
def check_driver(driver: Driver, context: Context) -> Results:
    return faults.findings(reading.of_driver(driver, context), context)


@check(on=workloads.DAEMON_SET, rules=RULES, when=_IS_OF_THE_STACK)
def check_daemon_set(raw: Json, context: Context) -> Results:
    return faults.findings((*reading.of_daemon_set(raw), *reading.of_nfd_worker(raw, context)), context)


def _of_values(release: Release, installs: Iterator[Install], context: Context) -> Results:
    return () if release.is_lookalike else faults.findings(installs, context)


def _both_modes(
    policy: ClusterPolicy | None, cluster: GpuCluster | None, context: Context
) -> Iterator[CrossObjectFinding]:
    is_one_cluster = context.table(NODE).watched or context.table(NODE)  # files without a Node may be samples
    if policy and cluster and is_one_cluster and not (policy.is_of_values or cluster.is_of_values):
        places = [ObjectField(GPU_CLUSTER, "", cluster.name, ()), ObjectField(CLUSTER_POLICY, "", policy.name, ())]
        message = "there is both a ClusterPolicy and a GPUCluster, so the operator acts on neither"
        yield CrossObjectFinding(rule=BOTH_MODES, places=places, message=message)
