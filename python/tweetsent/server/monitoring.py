"""The Prometheus metrics. No label's value comes from a request, so none can hold a text."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import INF, floatToGoString

from tweetsent.server.admission import Admission
from tweetsent.server.tasks import TaskTable

DURATION_BOUNDS = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, INF)
BATCH_SIZE_BOUNDS = tuple(4**exponent for exponent in range(8))


class ServerMetrics(Collector):
    """One application's metrics, in a registry of their own.

    Only the event loop records and collects requests, so their counts are plain numbers. The
    client library's locked ones would add a tenth to a request for one text.
    """

    def __init__(self, table: TaskTable, admission: Admission) -> None:
        self.text_counts = dict.fromkeys(table.tasks, 0)
        self._admission = admission
        self._bucket_counts = defaultdict[int, list[int]](lambda: [0] * len(DURATION_BOUNDS))
        self._total_seconds = defaultdict[int, float](float, {200: 0})
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self.batch_sizes = Histogram(
            "tweetsent_batch_texts",
            "Texts in each batch of queued requests.",
            buckets=BATCH_SIZE_BOUNDS,
            registry=self.registry,
        )

    def record_request(self, status: int, seconds: float) -> None:
        self._bucket_counts[status][bisect_left(DURATION_BOUNDS, seconds)] += 1
        self._total_seconds[status] += seconds

    def collect(self) -> Iterator[Metric]:
        durations = HistogramMetricFamily(
            "tweetsent_request_duration_seconds",
            "Requests to /v1/predict, from the end of the headers to the response.",
            labels=["status"],
        )
        for status, seconds in self._total_seconds.items():
            bounds = map(floatToGoString, DURATION_BOUNDS)
            buckets = zip(bounds, accumulate(self._bucket_counts[status]), strict=True)
            durations.add_metric([str(status)], list(buckets), seconds)
        yield durations
        texts = CounterMetricFamily(
            "tweetsent_texts",
            "Texts in successful requests.",
            labels=["model_version", "task", "with_target"],
        )
        for task, count in self.text_counts.items():
            texts.add_metric([task.model.version, task.name, str(task.with_target).lower()], count)
        yield texts
        yield GaugeMetricFamily(
            "tweetsent_queue_requests", "Requests in progress.", self._admission.request_count
        )
        yield GaugeMetricFamily(
            "tweetsent_queue_bytes", "Their bodies' total size.", self._admission.byte_count
        )
