"""Loads each neural detector, and times a call of it."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping
from contextlib import closing
from typing import NamedTuple

import numpy as np

from percept.common.errors import PerceptError
from percept.config import Config
from percept.config.locations import is_live
from percept.doctor.findings import Finding, Level, Topic, fault_from
from percept.doctor.naming_checks import check_naming
from percept.runtime.processors import ProcessorFactory, detector_of
from percept.sources import Probe


class CallCost(NamedTuple):
    """What one call of a model takes, in seconds."""

    cpu: float
    elapsed: float


def check_models(
    config: Config, probes: Mapping[str, Probe], *, download: bool
) -> tuple[dict[str, CallCost], list[Finding]]:
    """Returns the cost of one call for each camera whose model could be run, and the findings."""
    costs: dict[str, CallCost] = {}
    findings: dict[str, Finding] = {}
    labels: dict[str, Collection[str]] = {}
    with closing(ProcessorFactory()) as factory:
        for camera, settings in config.cameras.items():
            if not (probes[camera].frame if camera in probes else is_live(settings.source)):
                continue
            spec = detector_of(config, camera)
            if known := _check_known_labels(config, camera, spec):
                labels[camera] = known
            if spec == "motion":
                continue
            try:
                if download or _is_downloaded(spec):
                    findings[spec] = _time_model(factory, config, camera, findings.get(spec))
                    labels[camera] = factory.model(config, camera).labels
                else:
                    advice = "The first watch downloads it. To fetch and time it now, add --download"
                    findings[spec] = Finding(Level.WARNING, Topic.MODEL, spec, "not downloaded yet", advice)
            except PerceptError as error:
                # A label that the model lacks is the config's fault.
                if config.path is not None and error.file == config.path:
                    raise
                findings[spec] = fault_from(Topic.MODEL, spec, error, "Check the camera's 'detector'")
            if details := findings[spec].details:
                costs[camera] = CallCost(details["call_cost"], details["call_seconds"])
        naming = check_naming(factory, config, labels, download=download)
    return costs, [*findings.values(), *naming]


def _is_downloaded(spec: str) -> bool:
    # A config with only the motion detector does not pay for this import.
    from percept.vision.detectors import is_downloaded

    return is_downloaded(spec)


def _check_known_labels(config: Config, camera: str, spec: str) -> Collection[str] | None:
    """Returns the detector's labels, if they are known without loading it."""
    if spec == "motion":
        from percept.vision.processor import MotionProcessor

        config.check_labels(camera, MotionProcessor.labels, "the motion detector", naming=True)
        return MotionProcessor.labels
    from percept.vision.detectors import known_labels

    if config.cameras[camera].labels is None and (known := known_labels(spec)):
        config.check_labels(camera, known, f"the detector {spec}", naming=True)
        return known
    return None


def _time_model(factory: ProcessorFactory, config: Config, camera: str, earlier: Finding | None) -> Finding:
    model = factory.model(config, camera)
    if earlier is not None:
        return earlier
    picture = np.random.default_rng(0).integers(0, 256, (384, 512, 3), np.uint8)
    model.detect(picture)
    began, began_cpu = time.perf_counter(), time.process_time()
    model.detect(picture)
    seconds, cost = time.perf_counter() - began, time.process_time() - began_cpu
    message = f"runs on {model.provider}, {cost * 1000:.0f} ms of CPU a call"
    wanted = (config.inference.provider or "cpu").casefold()
    fell_back = model.provider.startswith("CPU") and not wanted.startswith(("cpu", "auto"))
    advice = (
        f"Install an ONNX Runtime that has '{wanted}', or remove 'inference.provider'" if fell_back else None
    )
    details = {"provider": model.provider, "call_cost": cost, "call_seconds": seconds}
    return Finding(Level.WARNING if advice else Level.OK, Topic.MODEL, model.name, message, advice, details)
