"""Routes for the set-up pages. `AccessMiddleware` lets only the set-up's role reach them."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from fastapi import APIRouter, HTTPException, Request, Response

from percept.common.errors import InputError
from percept.config import Config
from percept.config.editing import ConfigDraft
from percept.delivery.report import send_test
from percept.store.waiting import is_started
from visualizer.routes.drawing import recent_trace
from visualizer.setup import cameras, channels, goals
from visualizer.setup.goal_trial import try_goal
from visualizer.setup.listing import channel_form, channel_name, describe_setup, goal_form
from visualizer.setup.videos import Videos
from visualizer.viewed_state import ViewedState
from visualizer.web import Body, ReplaySlot, Viewed, decode_body, json_response

router = APIRouter(prefix="/setup")

TRIED_SECONDS = 900
_editing = threading.Lock()


class _Edit(msgspec.Struct, frozen=True):
    version: str
    """That of the config which the page showed."""

    def only_adds(self) -> bool:
        """Such an edit can undo nobody's change, so its form outlasts one."""
        raise NotImplementedError


class _CameraEdit(_Edit, frozen=True):
    name: str
    source: cameras.SourceForm | None = None
    """None removes the camera."""
    is_new: bool = False

    def only_adds(self) -> bool:
        return self.is_new and self.source is not None


class _GoalEdit(_Edit, frozen=True):
    replaces: str | None = None
    goal: goals.GoalForm | None = None
    """None removes the goal."""

    def only_adds(self) -> bool:
        return self.replaces is None and self.goal is not None


class _ChannelEdit(_Edit, frozen=True):
    index: int | None = None
    channel: channels.ChannelForm | None = None
    """None removes the channel."""

    def only_adds(self) -> bool:
        return self.index is None


class _NtfyTopic(msgspec.Struct, frozen=True):
    server: str = ""
    topic: str = ""


def _draft(viewed: ViewedState, edit: _Edit | None = None) -> ConfigDraft:
    if viewed.trace or (path := viewed.config_path()) is None:
        raise HTTPException(409, "There is no config to change here. To set one up, run: percept start")
    draft = ConfigDraft(path)
    if edit and edit.version != draft.version and not edit.only_adds():
        raise HTTPException(409, "The config was changed meanwhile. Reload the page, and try again")
    return draft


def _config(draft: ConfigDraft) -> Config:
    if (config := draft.config()) is None:
        raise InputError("add a camera first")
    return config


@contextmanager
def _saving(viewed: ViewedState, edit: _Edit) -> Iterator[ConfigDraft]:
    with _editing:
        yield (draft := _draft(viewed, edit))
        draft.save()


@router.get("")
def get_setup(viewed: Viewed) -> Response:
    draft = _draft(viewed)
    return json_response({"config": str(viewed.config_path())} | describe_setup(draft, draft.config()))


@router.post("/videos")
async def post_video(viewed: Viewed, request: Request, name: str) -> Response:
    # Like JSON, this is a type that another site's form can't send.
    if request.headers.get("content-type") != "application/octet-stream":
        raise HTTPException(415, "Send application/octet-stream")
    videos, config = Videos(viewed.state), _draft(viewed).config()
    videos.remove_unused([each.source for each in config.cameras.values()] if config else ())
    return json_response({"video": await videos.receive(name, request.stream())})


@router.post("/cameras/trial")
def post_camera_trial(viewed: Viewed, body: Body) -> Response:
    _draft(viewed)
    return json_response(cameras.try_source(decode_body(body, cameras.SourceForm), Videos(viewed.state)))


@router.get("/cameras/picture")
def get_camera_picture(viewed: Viewed, camera: str) -> Response:
    """Takes a picture to draw on, of a camera that no watch has shown yet."""
    if (settings := _config(_draft(viewed)).cameras.get(camera)) is None:
        raise HTTPException(404, f"There is no camera '{camera}' here")
    return Response(cameras.jpeg_of(cameras.look_through(settings)), media_type="image/jpeg")


@router.put("/cameras")
def put_camera(viewed: Viewed, body: Body) -> Response:
    edit, videos = decode_body(body, _CameraEdit), Videos(viewed.state)
    name = edit.name
    with _saving(viewed, edit) as draft:
        before = draft.config()
        if edit.source is None:
            cameras.remove_camera(draft, _config(draft), name)
        else:
            name = cameras.put_camera(draft, name, edit.source, videos, is_new=edit.is_new)
        after = draft.config()
        if after is None and viewed.state.is_watched() and not is_started(viewed.state):
            hint = "Add another camera first, or stop that watch. 'percept start' can wait without one"
            raise InputError("'percept watch' would go on watching its last camera", hint=hint)
    former = before.cameras[name].source if before and name in before.cameras else None
    videos.remove_unused([each.source for each in after.cameras.values()] if after else (), also=former)
    return json_response({"name": name})


def _put_goal(draft: ConfigDraft, edit: _GoalEdit, form: goals.GoalForm) -> str:
    before = None if edit.replaces is None else goal_form(draft, _config(draft), edit.replaces)
    if edit.replaces is not None and before is None:
        raise InputError(f"the goal '{edit.replaces}' can be changed only in the config file")
    name = goals.put_goal(draft, form, before)
    goals.check_detector(_config(draft), form)
    return name


@router.post("/goals/trial")
def post_goal_trial(viewed: Viewed, body: Body, slot: ReplaySlot) -> Response:
    edit = decode_body(body, _GoalEdit)
    draft, form = _draft(viewed, edit), edit.goal or goals.GoalForm()
    name = _put_goal(draft, edit, form)
    plan = _config(draft).plan(form.camera)
    if name not in [goal.name for goal in plan.goals]:
        raise InputError(f"that goal does not apply to '{form.camera}'")
    since, chunks = recent_trace(viewed, form.camera, TRIED_SECONDS, slot)
    return json_response({"name": name, "trial": try_goal(chunks, since, plan, name)})


@router.put("/goals")
def put_goal(viewed: Viewed, body: Body) -> Response:
    edit = decode_body(body, _GoalEdit)
    with _saving(viewed, edit) as draft:
        if edit.goal is None:
            goals.remove_goals(draft, [edit.replaces or ""])
        name = edit.goal and _put_goal(draft, edit, edit.goal)
    return json_response({"name": name})


@router.post("/channels/ntfy")
def post_ntfy_topic(body: Body) -> Response:
    wanted = decode_body(body, _NtfyTopic)
    return json_response(channels.subscription(wanted.server, wanted.topic or channels.new_topic()))


def _check_index(draft: ConfigDraft, index: int | None) -> None:
    if index is not None and not 0 <= index < len(draft.data["notify"]):
        raise InputError("the config no longer has that channel")


@router.post("/channels/test")
def post_channel_test(viewed: Viewed, body: Body) -> Response:
    edit = decode_body(body, _ChannelEdit)
    draft = _draft(viewed, edit)
    _check_index(draft, edit.index)
    if edit.channel and edit.channel.kind:
        (result,) = send_test(
            channels.trial_config(edit.channel, next(iter(draft.data["cameras"]), "camera"))
        )
    elif edit.index is not None and (name := channel_name(draft, config := _config(draft), edit.index)):
        (result,) = send_test(config, name)
    else:
        raise InputError(
            "only the watch knows this channel's address", hint="Use: percept doctor --send-test"
        )
    return json_response(result)


@router.put("/channels")
def put_channel(viewed: Viewed, body: Body) -> Response:
    edit = decode_body(body, _ChannelEdit)
    with _saving(viewed, edit) as draft:
        _check_index(draft, index := edit.index)
        if edit.channel is not None:
            before = None if index is None else channel_form(draft, _config(draft), index)
            channels.put_channel(draft, edit.channel, index, before)
        elif index is not None:
            del draft.data["notify"][index]
    return json_response({})
