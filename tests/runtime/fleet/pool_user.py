"""Uses the shared detector pool as workers would, and prints what happened. It takes ADDRESS MODEL STEP."""

import json
import os
import sys
import time
from concurrent.futures import wait

import numpy as np

from percept.common.errors import InputError
from percept.config import parse_config
from percept.runtime.fleet.ray.backend import RayBackend
from percept.vision.detectors import DetectorPool


def replicas():
    import ray

    return sorted(name for name in ray.util.list_named_actors() if name.startswith("detector"))


def first(backend, pool, path, image):
    """Ends as a killed writer does."""
    import ray

    seen = {"nodes": {node.name: sorted(node.tags) for node in backend.nodes()}, "at_first": replicas()}
    model, local = pool.model(path), DetectorPool().model(path).detect(image)
    seen["same"] = bool(local.detections) and model.detect(image) == local
    try:
        pool.model(f"{path}.missing")
    except InputError as error:
        seen["refusal"] = error.message

    began = time.monotonic()
    others = [pool.submit(camera, model, image) for camera in "bcde"]
    burst = [pool.submit("a", model, image) for _ in range(20)]
    wait(others + burst)
    seen["seconds_for_five"] = time.monotonic() - began
    seen["answered"] = sum(not call.cancelled() for call in burst)
    seen["live_same"] = all(call.result() == local for call in [*others, burst[-1]])

    ray.kill(ray.get_actor(replicas()[0]))
    seen["same_after_death"] = all(model.detect(image) == local for _ in range(3))
    print(json.dumps(seen), flush=True)
    os._exit(0)


def again(backend, pool, path, image):
    found = replicas()
    pool.model(path).detect(image)
    print(json.dumps({"found": len(found), "reused": replicas() == found}))
    backend.close()


def main():
    address, path, step = sys.argv[1:]
    camera = {"source": "rtsp://127.0.0.1:9/unused", "detector": path}
    goals = {"came": {"when": "appears"}}
    config = parse_config({"cameras": {"a": camera}, "goals": goals, "inference": {"max_calls": 10}})
    backend = RayBackend(address, "pool", config)
    image = np.full((400, 1000, 3), (30, 160, 40), np.uint8)
    image[80:320, 250:500] = 20, 60, 200
    {"first": first, "again": again}[step](backend, backend.pool_factory(config)(), path, image)
