"""Loads the model that names things beyond a detector's labels, if a camera needs it, and times a call."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping

import numpy as np

from percept.common.errors import PerceptError
from percept.config import Config
from percept.doctor.findings import Finding, Level, Topic, fault_from
from percept.runtime.processors import ProcessorFactory
from percept.vision.embedding import siglip
from percept.vision.naming.model import NAME
from percept.vision.naming.names import Interests
from percept.vision.naming.views import SMALLEST


def check_naming(
    factory: ProcessorFactory, config: Config, producible: Mapping[str, Collection[str]], *, download: bool
) -> list[Finding]:
    """`producible` holds the labels of each camera's detector, where they are known."""
    wanted = [
        Interests(config.plan(camera), labels, second_opinion=config.cameras[camera].second_opinion)
        for camera, labels in producible.items()
    ]
    if not any(each.any for each in wanted):
        return []
    names = sorted({name for each in wanted for name in each.names})
    job = f"names {', '.join(names)}" if names else "gives second opinions"
    try:
        if not (download or siglip.is_downloaded()):
            advice = f"The first watch downloads {siglip.DOWNLOAD_MB} MB. To fetch it now, add --download"
            return [Finding(Level.WARNING, Topic.MODEL, NAME, f"not downloaded yet; it {job}", advice)]
        model = factory.naming_model(config)
        for each in wanted:
            model.choices(each.names, config.custom_labels)
        began = time.process_time()
        model.embed(np.zeros((SMALLEST, SMALLEST, 3), np.uint8))
        cost = time.process_time() - began
    except PerceptError as error:
        return [fault_from(Topic.MODEL, NAME, error, "Check the network and the disk, and try again")]
    message = f"{job}, {cost * 1000:.0f} ms of CPU a call"
    message += f"; a thing in the dark or under {SMALLEST} pixels stays unknown"
    return [Finding(Level.OK, Topic.MODEL, NAME, message, None, {"names": names, "call_cost": cost})]
