"""Defines the Prometheus metrics. Every label comes from a fixed set, never from a request."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, disable_created_metrics
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10)


class Metrics(Collector):
    def __init__(self, cache_ages: Callable[[], dict[str, float]], expiry: Callable[[], datetime | None]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._cache_ages, self._expiry = cache_ages, expiry
        self.registry = CollectorRegistry()
        requests = Counter(
            "hwadmit_requests",
            "Reviews and dry runs. The outcome is allowed, patched, denied, invalid, unavailable or error.",
            ["route", "outcome"],
            registry=self.registry,
        )
        latency = Histogram(
            "hwadmit_request_seconds",
            "From the whole body to the answer.",
            ["route"],
            buckets=_BUCKETS,
            registry=self.registry,
        )
        self.findings = Counter(
            "hwadmit_findings",
            "Reviews in which a rule had a finding. The severity is error, warning or audit.",
            ["rule", "severity"],
            registry=self.registry,
        )
        self._requests, self._latency = cache(requests.labels), cache(latency.labels)  # `labels` takes a lock
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def count(self, route: str, outcome: str, seconds: float) -> None:
        self._requests(route, outcome).inc()
        self._latency(route).observe(seconds)

    def collect(self) -> Iterator[GaugeMetricFamily]:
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
