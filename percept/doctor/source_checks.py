"""Opens every source briefly, all at once, and reports what each one sends."""

from __future__ import annotations

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from percept.common.errors import PerceptError
from percept.common.times import timezone_of
from percept.common.units import counted, format_duration
from percept.config import CameraConfig, Config
from percept.config.locations import STDIN, is_live, is_url
from percept.doctor.findings import Finding, Level, Topic, fault_from
from percept.doctor.folder_checks import check_folder
from percept.runtime.recordings import files_of
from percept.sources import Probe, open_source, probe
from percept.sources.joining import group_recordings
from percept.sources.live.snapshots import snapshot_kind
from percept.sources.recordings import recordings_in

_AT_ONCE = 64
_LONG_KEYFRAME_GAP = 4.0
_LARGE = 1920 * 1088
_MANY_DAMAGED = 0.1


def check_sources(config: Config, working_sources: set[str]) -> tuple[dict[str, Probe], list[Finding]]:
    """`working_sources` names the sources from which a running watch gets pictures."""
    probes: dict[str, Probe] = {}
    findings: list[Finding] = []
    tz, first_files = timezone_of(config.timezone), {}
    for name, camera in config.cameras.items():
        with suppress(PerceptError):  # The probe meets it again.
            if paths := files_of(config, name):
                recordings = group_recordings(paths, tz, join=camera.join)
                first_files[name] = min(recordings, key=lambda each: bool(each.damage)).files[0].path
                findings += check_folder(name, recordings, tz)
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        attempts = {
            (name, main): pool.submit(_probe_source, spec, camera)
            for name, camera in config.cameras.items()
            for main, spec in ((False, first_files.get(name, camera.source)), (True, camera.main_stream))
            if spec is not None
        }
    for (name, main), attempt in attempts.items():
        subject, found = f"{name}/main_stream" if main else name, attempt.result()
        if found is None:
            findings.append(Finding(Level.OK, Topic.SOURCE, subject, "a pipe, which is left unread"))
        elif isinstance(found, PerceptError) and (nodes := config.cameras[name].nodes):
            message = f"this machine can't open it, and it is tied to {', '.join(nodes)}"
            findings.append(Finding(Level.WARNING, Topic.SOURCE, subject, message, "Run the doctor there"))
        elif isinstance(found, PerceptError):
            findings.append(_unreachable(subject, found, working_sources))
        else:
            findings.append(describe(subject, found, watched=not main))
            if not main:
                probes[name] = found
                findings += _unknown_labels(config, name) if found.frame is None and not found.live else ()
    return probes, findings


def _probe_source(spec: str, camera: CameraConfig) -> Probe | PerceptError | None:
    with suppress(OSError):
        if spec == STDIN or Path(spec).is_fifo():
            return None
    try:
        if not (is_url(spec) or is_live(spec)) and (recordings := recordings_in(spec)):
            spec = str(recordings[0])
        return probe(
            spec,
            transport=camera.transport,
            hardware=camera.hardware,
            fps=camera.fps,
            verify_tls=bool(camera.verify_tls),
            ca_file=camera.ca_file,
        )
    except PerceptError as error:
        return error


def _unreachable(subject: str, error: PerceptError, working_sources: set[str]) -> Finding:
    finding = fault_from(Topic.SOURCE, subject, error, "Check the camera's 'source'")
    if str(error.file) not in working_sources:
        return finding
    advice = "The running watch gets its pictures, so it may allow only one connection"
    return replace(finding, level=Level.WARNING, advice=advice)


def describe(subject: str, found: Probe, *, watched: bool = True) -> Finding:
    """A main stream is not `watched`, so its size costs nothing."""
    kind = found.codec or ("images" if found.frame else "detections")
    parts = [snapshot_kind(kind) if found.snapshots else kind]
    parts += [f"{found.size[0]}x{found.size[1]}"] if found.size else []
    parts += [f"{found.rate:.3g} fps"] if found.rate else []
    seconds = format_duration(round(found.seconds, 1))
    if found.snapshots:
        parts.append(f"{counted(found.distinct, 'different picture')} in {seconds}")
    elif found.keyframe_interval:
        parts.append(f"a keyframe every {format_duration(found.keyframe_interval)}")
    elif found.codec:
        parts.append(f"keyframes over {seconds} apart")
    parts += [f"{found.damaged:.0%} of the frames damaged"] if found.damaged else []
    advice = _advice(found, watched) if found.live else None
    keys = "live", "codec", "size", "rate", "keyframe_interval", "decode_cost", "snapshots", "damaged"
    details = {key: getattr(found, key) for key in keys}
    level = Level.WARNING if advice else Level.OK
    return Finding(level, Topic.SOURCE, subject, ", ".join(parts), advice, details)


def _advice(found: Probe, watched: bool) -> str | None:
    if found.snapshots:
        return "Lower 'fps': the camera may not keep up" if found.damaged > _MANY_DAMAGED else None
    if found.damaged > _MANY_DAMAGED:
        return "Use 'transport: tcp' and a cable, or lower the camera's bit rate"
    if watched and math.prod(found.size or (0,)) > _LARGE:
        return "Watch its sub-stream, and name this one as 'main_stream'. That takes far less CPU"
    if found.codec and (found.keyframe_interval or math.inf) > _LONG_KEYFRAME_GAP:
        return "Set the camera to a keyframe every 1 or 2 s, so that it recovers sooner after lost packets"
    return None


def _unknown_labels(config: Config, camera: str) -> Iterator[Finding]:
    with suppress(PerceptError), closing(open_source(config.cameras[camera].source)) as source:
        known = source.info.labels
        for goal in config.plan(camera).goals if known else ():
            if known and not any(map(goal.accepts_label, known)):
                message = f"the source has no {' or '.join(goal.labels)}"
                advice = f"Set 'label' to one of: {', '.join(sorted(known)[:12])}"
                yield Finding(Level.WARNING, Topic.GOAL, f"{camera}/{goal.name}", message, advice)
