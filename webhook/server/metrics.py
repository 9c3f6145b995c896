"""Defines the Prometheus metrics. Every label comes from a fixed set, never from a request."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate

from prometheus_client import CollectorRegistry, Counter, Metric, ProcessCollector, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, math.inf)


@dataclass(slots=True)
class _Latencies:
    by_bucket: list[int] = field(default_factory=lambda: [0] * len(_BUCKETS))
    seconds: float = 0


class Metrics(Collector):
    def __init__(self, cache_ages: Callable[[], dict[str, float]], expiry: Callable[[], datetime | None]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._cache_ages, self._expiry = cache_ages, expiry
        self.registry = CollectorRegistry()
        # Only the event loop counts and collects, so these need none of the library's locks.
        self._requests: dict[tuple[str, str], int] = defaultdict(int)
        self._latencies: dict[str, _Latencies] = defaultdict(_Latencies)
        self.findings = Counter(
            "hwadmit_findings",
            "Reviews in which a rule had a finding. The severity is error, warning or audit.",
            ["rule", "severity"],
            registry=self.registry,
        )
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def count(self, route: str, outcome: str, seconds: float) -> None:
        self._requests[route, outcome] += 1
        latencies = self._latencies[route]
        latencies.by_bucket[bisect_left(_BUCKETS, seconds)] += 1
        latencies.seconds += seconds

    def collect(self) -> Iterator[Metric]:
        requests = CounterMetricFamily(
            "hwadmit_requests",
            "Reviews and dry runs. The outcome is allowed, patched, denied, invalid, unavailable or error.",
            labels=["route", "outcome"],
        )
        for labels, count in self._requests.items():
            requests.add_metric(list(map(str, labels)), count)
        yield requests
        latency = HistogramMetricFamily(
            "hwadmit_request_seconds", "From the whole body to the answer.", labels=["route"]
        )
        for route, latencies in self._latencies.items():
            buckets = zip(map(floatToGoString, _BUCKETS), accumulate(latencies.by_bucket), strict=True)
            latency.add_metric([str(route)], list(buckets), latencies.seconds)
        yield latency
        ages = GaugeMetricFamily(
            "hwadmit_cache_age_seconds", "Since a watch last heard from the API server.", labels=["watch"]
        )
        for name, age in self._cache_ages().items():
            ages.add_metric([name], age)
        yield ages
        expiry = GaugeMetricFamily(
            "hwadmit_certificate_expiry_timestamp_seconds", "When the served certificate expires."
        )
        if expires := self._expiry():
            expiry.add_metric([], expires.timestamp())
        yield expiry
