"""Prometheus metrics. Labels come from fixed sets, never from what a caller sent."""

import os
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from app.replies import Reply
from app.storage.models import NewModel

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300)


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        durations = Histogram(
            "plm_request_duration_seconds",
            "Time from a request's headers to the end of its reply.",
            ["method", "route", "status"],
            buckets=_SECONDS,
            registry=self._registry,
        )
        self.duration = cache(durations.labels)
        self._fits = self._counter("fits", "Models fitted and stored.", "family", "method")
        self._fitted = self._counter("fitted_rows", "Rows that stored models were fitted to.")
        self._predicted = self._counter("predicted_rows", "Rows sent for prediction.")
        self._extrapolated = self._counter("extrapolated_rows", "Rows past the training range.")
        self._skipped = self._counter("skipped_rows", "Rows that got no prediction.")

    def count_fit(self, model: NewModel) -> None:
        self._fits.labels(model.family, model.method).inc()
        self._fitted.inc(model.rows)

    def count_predictions(self, reply: Reply) -> None:
        self._predicted.inc(reply.rows)
        if reply.extrapolated:
            self._extrapolated.inc(reply.extrapolated)
        if reply.skipped:
            self._skipped.inc(reply.skipped)

    def render(self) -> bytes:
        """With several workers, each writes to a file in a shared folder, and this adds them up."""
        if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            return generate_latest(self._registry)
        registry = CollectorRegistry()
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return generate_latest(registry)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"plm_{name}", meaning, labels, registry=self._registry)
