"""Knows which of Frigate's keys have no bearing on alerts. Any other key may limit them."""

from __future__ import annotations

from collections.abc import Sequence

_WHOLE_SECTIONS = {
    *("audio", "audio_transcription", "auth", "best_image_timeout", "birdseye", "camera_groups"),
    *("classification", "database", "detectors", "environment_vars", "face_recognition", "ffmpeg"),
    *("friendly_name", "genai", "go2rtc", "live", "logger", "lpr", "networking", "onvif", "proxy"),
    *("rtmp", "semantic_search", "telemetry", "timestamp_style", "tls", "triggers", "ui", "web_port"),
    *("webui_url", "safe_mode"),
}
_PICTURE = "enabled timestamp bounding_box crop height quality"
_FOOTAGE = "enabled pre_capture post_capture retain max_seconds"
_PARTS_OF_SECTIONS = {
    "clips": f"{_FOOTAGE} tmpfs_cache_size",
    "detect": "annotation_offset",
    "model": "path width height input_pixel_format input_tensor input_dtype model_type attributes_map",
    "motion": "mqtt_off_delay",
    "mqtt": f"{_PICTURE} host port user password client_id topic_prefix stats_interval qos tls_ca_certs"
    " tls_client_cert tls_client_key tls_insecure crop_to_region snapshot_height",
    "notifications": "email",
    "objects": "genai",
    "record": f"{_FOOTAGE} retain_days expire_interval sync_recordings continuous motion export preview",
    "record.alerts": _FOOTAGE,
    "record.detections": _FOOTAGE,
    "record.events": _FOOTAGE,
    "review": "genai detections",
    "save_clips": f"{_FOOTAGE} clips_dir cache_dir",
    "snapshots": f"{_PICTURE} clean_copy retain show_timestamp draw_zones draw_bounding_boxes",
}
_NO_BEARING = {
    *((section,) for section in _WHOLE_SECTIONS),
    *((*section.split("."), key) for section, keys in _PARTS_OF_SECTIONS.items() for key in keys.split()),
}
_DESCRIPTIVE = "friendly_name", "enabled_in_config", "color"

_NO_MATCH = "Percept has no such setting"
_INSTEAD = {
    "mqtt": "add the broker under 'notify'",
    "notifications": "add a channel under 'notify', and list its 'cameras'",
    "record": "Percept keeps a clip of each incident, not all footage; see 'evidence'",
    "snapshots": "Percept keeps a picture of each incident; see 'evidence'",
    "detectors": "see 'detector' and 'inference'",
    "model": "name an ONNX file as 'detector'",
    "hwaccel_args": "try 'hardware: auto' on the camera",
    "input_args": "Percept chooses these itself; for UDP, set 'transport: udp'",
    "database": "see --state",
    "environment_vars": "set them where Percept runs",
}
_INSTEAD_OF_LIMIT = {
    "profiles": "profiles are not carried over; see a goal's 'schedule', and 'percept disarm'",
    "cooldown": "see a goal's 'cooldown', and 'attention.per_minute'",
    "cutoff_time": "each thing alerts by itself; see a goal's 'cooldown'",
    "inertia": "a goal's 'for' says how long a thing must be in its zone",
    "required_zones": "another list of zones is used, or this is switched off",
    "labels": "another list of labels is used, or this is switched off",
    "events": "another list of labels is used, or recording is switched off",
    "speed_threshold": "Percept measures no speed, so the zone's goal fires at any",
    "max_area": "Percept has no upper limit on size",
    **dict.fromkeys(("min_ratio", "max_ratio"), "Percept has no limit on a box's shape"),
    "notifications": _INSTEAD["notifications"],
}


def may_limit_alerts(path: Sequence[str]) -> bool:
    keys = _within_camera(path)
    if keys[:1] == ("profiles",):
        keys = keys[2:]
    elif _is_unused_filter(keys):
        return False
    return path[-1] not in _DESCRIPTIVE and not any(keys[:end] in _NO_BEARING for end in range(1, 4))


def advice_for(path: Sequence[str], *, is_limit: bool) -> str:
    """Says what Percept has in place of a key."""
    keys, table = _within_camera(path), _INSTEAD_OF_LIMIT if is_limit else _INSTEAD
    if keys[:1] == ("profiles",):
        return _INSTEAD_OF_LIMIT["profiles"]
    if _is_unused_filter(keys):
        return "no goal has this label"
    return next((table[key] for key in reversed(keys) if key in table), _NO_MATCH)


def _is_unused_filter(keys: tuple[str, ...]) -> bool:
    """These filters are carried over for each label with a goal, so one that is left over limits none."""
    return keys[-3:-2] == ("filters",) and keys[-1] in ("min_area", "min_score", "threshold")


def _within_camera(path: Sequence[str]) -> tuple[str, ...]:
    return tuple(path[2:] if path[0] == "cameras" else path)
