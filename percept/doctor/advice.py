"""The advice for each fault, drop, refusal and limit that the records can show."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from percept.core.funnel import Bound
from percept.core.gate import Refusal
from percept.core.inputs import BlindCause, CameraFault, DropReason


class SettingAdvice(NamedTuple):
    """A piece of advice, with the config key that it is about."""

    setting: str | None
    advice: str


FAULTS: dict[str, str] = {
    CameraFault.LOST: "Check its power, network and password. The watch reconnects by itself",
    CameraFault.FROZEN: "It sends the same picture over and over. Restart the camera",
    CameraFault.COVERED: "Clear the lens, or check the camera's night lighting",
    CameraFault.MOVED: "Turn it back, or check the zones with --snapshots",
}
BLIND_CAUSES: dict[str, str] = {
    BlindCause.LINK_LOST: "Check the camera's network. A cable and 'transport: tcp' are steadiest",
    BlindCause.WATCH_DOWN: "Run the watch as a service, which starts at boot and after a crash",
    BlindCause.BACKLOG_SHED: "Records could not be stored for long. Check the disk, and that the writer ran",
    BlindCause.FROZEN: FAULTS[CameraFault.FROZEN],
    BlindCause.COVERED: FAULTS[CameraFault.COVERED],
}
BOUNDS: dict[str, str] = {
    Bound.ENTITIES: "Too many things were in view at once. Put busy areas under 'ignore'",
    Bound.EPISODES: "Too many episodes were open at once. Narrow the goals with 'zone' and 'label'",
    Bound.HISTORY: "To keep more, raise 'history.max_size'",
    Bound.TRACE: "To replay further back, raise 'history.trace_size'",
    Bound.TRACE_UNWRITTEN: "Parts of the trace could not be written, so replays have gaps. Check the disk",
    Bound.BACKLOG: BLIND_CAUSES[BlindCause.BACKLOG_SHED],
    Bound.QUESTIONS: "Too many questions were open, so the oldest went. See: percept questions",
    Bound.APPEARANCES: "The appearances unseen for longest were forgotten. Those with an assertion go last",
    Bound.UNRECOGNISED: "Too much was in view at once to compare it all, so some of it alerted unchecked",
    Bound.RESENT: "They were dated in time that an earlier watch took. If they were new, check their 't'",
    Bound.UNANNOUNCED: "What reads the watch's output fell behind. They are stored: percept incidents",
}
DROPS: dict[str, SettingAdvice] = {
    DropReason.SHED: SettingAdvice(
        "fps", "The machine fell behind. Lower 'fps', or watch the camera's sub-stream"
    ),
    DropReason.OVER_BUDGET: SettingAdvice(
        "budget", "Raise or remove 'budget', or put motion that does not matter under 'ignore'"
    ),
    DropReason.AWAITING_DETECTOR: SettingAdvice(
        "inference",
        "The detector can't keep up. Use a smaller model or a GPU, fewer cameras or a lower 'fps'. "
        "Raise 'inference.max_calls' if it is set, or 'inference.threads' if cores are idle",
    ),
    DropReason.DAMAGED: SettingAdvice(
        "transport", "Packets are lost or damaged. On a camera, set 'transport: tcp'"
    ),
    DropReason.DETECTOR_FAILED: SettingAdvice(
        "detector", "See the watch's log, and try 'inference.provider: cpu'"
    ),
    DropReason.SCENE_CHANGE: SettingAdvice(
        "ignore", "The whole picture keeps changing. Fix the camera, or use 'ignore'"
    ),
    DropReason.FROZEN: SettingAdvice(None, FAULTS[CameraFault.FROZEN]),
    DropReason.COVERED: SettingAdvice(None, FAULTS[CameraFault.COVERED]),
}
REFUSALS: dict[str, SettingAdvice] = {
    Refusal.TOO_BRIEF: SettingAdvice("for", "Lower 'for', or enlarge the zone"),
    Refusal.TOO_SMALL: SettingAdvice("min_size", "Lower 'min_size'"),
    Refusal.LOW_SCORE: SettingAdvice("min_score", "Lower 'min_score'"),
    Refusal.WRONG_DIRECTION: SettingAdvice(
        "direction", "'direction' is the side on which a crossing ends. Swap it"
    ),
    Refusal.WRONG_COMPANY: SettingAdvice("with", "Loosen 'with' or 'without'"),
    Refusal.UNSURE_LABEL: SettingAdvice(
        "label", "The detector wavered. Try a stronger model, or a group such as 'vehicle' for a single label"
    ),
    Refusal.UNNAMED: SettingAdvice(
        "label",
        "Things were too small, dark or unclear to name. Give more light or a closer view. See: percept why",
    ),
    Refusal.ALREADY_THERE: SettingAdvice(
        "when", "It stood there before it was detected. To hear of what is there, use 'when: count'"
    ),
    Refusal.ATTENDED: SettingAdvice("for", "Someone stayed near the thing. Lower 'for' to hear of it sooner"),
    Refusal.LOST_TRACK: SettingAdvice(
        "fps", "Raise 'fps', and 'budget' if it is set, so that things are followed more closely"
    ),
    Refusal.SILENCED: SettingAdvice("unless", "Remove 'unless', or retract the assertion"),
    Refusal.SILENCED_LOOKALIKE: SettingAdvice(
        "unless", "Remove 'unless', or the example. See: percept claims"
    ),
    Refusal.FALSE_ALARM: SettingAdvice(None, "Take the mark back to hear of it again. See: percept claims"),
    Refusal.OFF_SCHEDULE: SettingAdvice("schedule", "Widen 'schedule', and check 'timezone'"),
    Refusal.WRONG_MODE: SettingAdvice("modes", "Add to 'modes', or change the site's. See: percept mode"),
    Refusal.COOLDOWN: SettingAdvice("cooldown", "Lower 'cooldown'"),
    Refusal.JUDGED_NO: SettingAdvice(
        "confirm", "The judge said no. Reword 'confirm', or try a stronger model"
    ),
    Refusal.UNCONFIRMED: SettingAdvice(
        "confirm", "The judge gave no answer. See why with: percept questions"
    ),
}


def advice_for(table: Mapping[str, SettingAdvice], counts: Mapping[str, int]) -> SettingAdvice:
    """Returns the advice for the commonest reason in `counts`."""
    return table.get(max(counts, key=counts.__getitem__), SettingAdvice(None, "See: percept episodes"))
