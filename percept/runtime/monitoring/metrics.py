"""The state's records as Prometheus metrics. Nothing is counted here, so they agree with the doctor."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from percept.common.errors import PerceptError
from percept.core.funnel import Funnel
from percept.core.inputs import CameraFault
from percept.delivery.report import outbox_report
from percept.store.history import History
from percept.store.state import State

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_STAGES = {
    "seen": ("frames_seen", "Frames taken."),
    "gated": ("frames_gated", "Frames that passed the cheap gates."),
    "judged": ("frames_judged", "Frames that got a verdict."),
    "fired": ("incidents", "Incidents created."),
}
_REASONS = {
    "skipped": ("frames_skipped", "Frames that a cheap gate stopped."),
    "dropped": ("frames_dropped", "Frames that got no verdict."),
    "denied": ("frames_denied", "Frames that were judged without a detector call that was due."),
    "refusals": ("refusals", "Candidates that did not fire."),
}

_Samples = Iterable[tuple[tuple[str, ...], float]]


class Metrics:
    """A Prometheus collector that reads the state at each scrape."""

    def __init__(self, state: State, problems: Callable[[], list[str]]) -> None:
        self._state, self._problems = state, problems
        self._lock = threading.Lock()
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def render(self) -> bytes:
        with self._lock:
            return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        yield _gauge("problems", "Problems that /healthz lists.", "", [((), len(self._problems()))])
        readable = {}
        parts = {"database": self._records, "evidence": self._evidence, "outbox": self._outbox}
        for part, read in parts.items():
            # One part that can't be read must not hide the others.
            try:
                yield from list(read())
                readable[(part,)] = 1
            except PerceptError:
                readable[(part,)] = 0
        yield _gauge("state_readable", "Whether a part of the state can be read.", "part", readable.items())

    def _records(self) -> Iterator[Metric]:
        with History(self._state) as history:
            funnel, spells, cameras = history.funnel(), history.blind(), history.cameras()
        blind: dict[tuple[str, ...], float] = {}
        for spell in spells:
            key = spell.camera, spell.cause
            blind[key] = blind.get(key, 0.0) + spell.until - spell.since
        yield from _funnel(funnel)
        yield _counter("blind_seconds", "Time that a camera did not look.", "camera cause", blind.items())
        heartbeats = [((each.camera,), each.at) for each in cameras]
        yield _gauge("heartbeat_timestamp_seconds", "When a camera's loop last wrote.", "camera", heartbeats)
        faults = [
            ((each.camera, fault.value), fault in each.faults) for each in cameras for fault in CameraFault
        ]
        yield _gauge("camera_fault", "Whether a camera has a fault.", "camera fault", faults)

    def _outbox(self) -> Iterator[Metric]:
        report = outbox_report(self._state)
        for family, name, help_text, field in (
            (_counter, "deliveries", "Messages delivered.", "delivered"),
            (_gauge, "outbox_pending", "Messages that wait to be delivered.", "pending"),
            (_gauge, "outbox_dead", "Dead letters.", "dead"),
            (_gauge, "outbox_oldest_seconds", "How long the oldest message has waited.", "oldest_age"),
        ):
            yield family(
                name, help_text, "channel", [((c.name,), getattr(c, field) or 0) for c in report.channels]
            )
        held = [((reason,), number) for reason, number in report.held.items()]
        yield _gauge("held", "Messages that wait for a digest.", "reason", held)
        yield _gauge("armed", "0 while snoozed or disarmed.", "", [((), report.mode == "armed")])

    def _evidence(self) -> Iterator[Metric]:
        with closing(self._state.read_evidence()) as store:
            usage = store.usage()
        if usage.fault:
            raise PerceptError(usage.fault)
        yield _gauge("evidence_bytes", "Evidence on disk.", "", [((), usage.disk_bytes)])
        yield _gauge("evidence_items", "Pictures, clips and paths held.", "", [((), usage.items)])
        if usage.max_size is not None:
            yield _gauge("evidence_max_bytes", "The cap on evidence.", "", [((), usage.max_size)])
        for name, help_text, counts in (
            ("evidence_evictions", "Evidence that left the store.", usage.evictions),
            ("evidence_refusals", "Evidence that was never stored.", usage.refusals),
        ):
            yield _counter(name, help_text, "reason", [((str(reason),), n) for reason, n in counts.items()])


def _funnel(funnel: Funnel) -> Iterator[Metric]:
    rows = funnel.rows()
    for stage, (name, help_text) in _STAGES.items():
        yield _counter(
            name, help_text, "camera goal", [((r.camera, r.goal), getattr(r, stage)) for r in rows]
        )
    for stage, (name, help_text) in _REASONS.items():
        samples = [((r.camera, r.goal, why), n) for r in rows for why, n in getattr(r, stage).items()]
        yield _counter(name, help_text, "camera goal reason", samples)
    reached = [((camera, bound), n) for camera, each in funnel.bounds().items() for bound, n in each.items()]
    yield _counter("bounds_reached", "Times that a limit was reached.", "camera bound", reached)


def _counter(name: str, help_text: str, labels: str, samples: _Samples) -> Metric:
    return _with_samples(CounterMetricFamily(f"percept_{name}", help_text, labels=labels.split()), samples)


def _gauge(name: str, help_text: str, labels: str, samples: _Samples) -> Metric:
    return _with_samples(GaugeMetricFamily(f"percept_{name}", help_text, labels=labels.split()), samples)


def _with_samples(family: CounterMetricFamily | GaugeMetricFamily, samples: _Samples) -> Metric:
    for values, number in samples:
        family.add_metric(values, number)
    return family
