"""Carries out the buttons of notifications. A link's signature stands in for the token, and shows nothing."""

from __future__ import annotations

import time

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import RedirectResponse

from percept.common.units import duration_in_words
from percept.delivery.links import PATH, SNOOZE_FOR, ActionLinks, LinkAction, SignedLink
from percept.memory.false_alarms import effect_of
from percept.memory.marks import Mark
from percept.store.site import Arming, SiteDatabase
from visualizer.viewed_state import ViewedState
from visualizer.web import Viewed, json_response

router = APIRouter(prefix=PATH)

# ntfy's web app posts from its own site, and must be able to read the answer.
_ANY_SITE = {"Access-Control-Allow-Origin": "*"}


def _verified(viewed: ViewedState, token: str) -> SignedLink:
    link = None if viewed.trace else ActionLinks(viewed.state).read(token)
    if link is None:
        raise HTTPException(403, "This link is not valid")
    if time.time() > link.expires:
        raise HTTPException(410, "This link has expired")
    return link


@router.get("/{token}")
def ask_first(token: str) -> Response:
    """Leads to a page with a button, since chat apps and mail scanners open links by themselves."""
    return RedirectResponse(f"../static/button.html?{token}" if token.isascii() else "../", 303)


@router.post("/{token}")
def press(viewed: Viewed, token: str) -> Response:
    link = _verified(viewed, token)
    said = _snooze(viewed) if link.action is LinkAction.SNOOZE else _mark(viewed, link.incident)
    return json_response({"action": link.action, "text": said}, headers=_ANY_SITE)


def _snooze(viewed: ViewedState) -> str:
    site, until = SiteDatabase(viewed.state), time.time() + SNOOZE_FOR
    # Unlike the command, an old button must not end a disarming or a longer snooze.
    if not (arming := site.arming()).armed or arming.snoozed_until > until:
        return "Alarms are held already"
    site.set_arming(Arming(True, until), actor="notification")
    return f"Snoozed for {duration_in_words(SNOOZE_FOR)}"


def _mark(viewed: ViewedState, incident_id: str) -> str:
    with viewed.history() as history:
        incident = history.incident(incident_id)
    if incident is None:
        raise HTTPException(404, "That incident has been forgotten to make room")
    viewed.marks.put(incident, Mark.FALSE_ALARM)
    return effect_of(viewed.state, incident).words
