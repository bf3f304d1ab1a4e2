"""The site's gallery, which stores each camera's sightings and says what they look like."""

from __future__ import annotations

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from msgspec import Struct

from percept.appearance import metric, visits
from percept.appearance.metric import Strangers, unpack
from percept.appearance.series import SITE, series_of, sighting_numbers
from percept.appearance.sightings import Sighting, Sightings, reading, writing
from percept.core.entities.recognition import NEAR_MATCH, look_name
from percept.core.inputs import Recognition
from percept.store.state import State
from percept.vision.embedding.dino import Kind, Vector

RECENT = 1000
"""How many of the latest sightings a new one is compared with. Claimed ones are compared at any age."""
SHORTLIST = 6
"""Of those, how many are compared view by view."""
LINK = 0.8
"""The confidence from which a sighting takes an earlier one's appearance."""
_FEWEST_RIVALS, _MOST_RIVALS = metric.CLAIM_RIVALS, 100
_UNTRUSTED = 0.9
"""The most confidence that a claim gets from poor views, which is too little to silence anything."""
_CUT_VIEWS = 0.5
"""Taken off the score of views that show only a part."""


class Sighted(Struct, frozen=True):
    """What a camera has of one entity so far."""

    sighting: Sighting
    """Without views, those that are stored are meant. Its `visit` is its own, unless it is announced."""
    clear_views: int
    trusted: bool
    is_announced: bool
    """An incident has named its visit and its appearance, so neither changes for another."""
    beside: tuple[tuple[str, float], ...] = ()
    """The subject and `first_t` of each entity that was in view with it."""
    claimed: tuple[str, ...] = ()
    """The appearances about which something is asserted."""


class AppearanceService(Protocol):
    """What a camera asks of the site. On a fleet's worker it is a proxy."""

    def series(self, owner: str) -> int: ...
    def identify(self, sighted: Sighted) -> Recognition: ...


class _Known(NamedTuple):
    sighting: Sighting
    """Without its views."""
    mean: Vector


class SiteGallery:
    """Any thread may call it. `earlier_names` returns the names of appearances that the state has used."""

    def __init__(self, state: State, earlier_names: Callable[[], Iterable[str]]) -> None:
        self._state, self._earlier_names = state, earlier_names
        self._lock = threading.Lock()
        self._recent: dict[int, _Known] = {}
        self._revision = ""

    def series(self, owner: str) -> int:
        with self._lock, writing(self._state) as sightings:
            return series_of(sightings, owner, self._earlier_names)

    def lacks(self, name: str) -> bool:
        """Whether the name is in the site's series, and has no sighting."""
        with reading(self._state) as sightings:
            numbers = sighting_numbers(sightings, [name]).values()
            return bool(numbers) and not sightings.numbered(numbers)

    def identify(self, sighted: Sighted) -> Recognition:
        """Stores the sighting, and returns its appearance, its visit and the claims that it matches."""
        given = sighted.sighting
        with self._lock, writing(self._state) as sightings:
            self._refresh(sightings)
            series = series_of(sightings, SITE, self._earlier_names)
            # A file that was put back from a copy would give a claimed number to the next stranger.
            claimed = sighting_numbers(sightings, sighted.claimed)
            sightings.skip_numbers(max(claimed.values(), default=0))
            stored = sightings.of_entity(given.camera, given.run, given.subject, given.first_t)
            if not (packed := given.views or (stored and stored.views)):
                return Recognition(0.0, given.subject, last=True)
            # A recording that is watched again adds nothing.
            own = stored if stored and stored.ended else self._store(sightings, sighted, stored)
            matches = _matches(sightings, sighted, own, unpack(packed), claimed)
        return Recognition(
            t=0.0,
            subject=own.subject,
            clear_views=sighted.clear_views,
            appearance=look_name(series, own.appearance),
            confidence=own.link_confidence,
            own=look_name(series, own.number),
            matches=matches,
            visit=own.visit,
            visit_confidence=own.visit_confidence,
        )

    def _refresh(self, sightings: Sightings) -> None:
        if (revision := sightings.revision()) != self._revision:
            latest = sightings.where("true ORDER BY number DESC LIMIT ?", RECENT)
            self._recent = {known.sighting.number: known for known in reversed(list(map(_known, latest)))}
            self._revision = revision

    def _store(self, sightings: Sightings, sighted: Sighted, stored: Sighting | None) -> Sighting:
        given = sighted.sighting
        own = given._replace(written=time.time())
        if stored:
            own = stored._replace(until=own.until, ended=own.ended, written=own.written)
            own = own._replace(moved=given.moved or stored.moved)
            if given.views:
                own = own._replace(views=given.views, label=given.label, poor=given.poor)
        if sighted.is_announced and given.views:
            own = own._replace(visit=given.visit, visit_confidence=given.visit_confidence)
        beside = [sightings.of_entity(own.camera, own.run, *key) for key in sighted.beside]
        others = [each for each in beside if each and each.kind is own.kind and not each.poor]
        if given.views and not own.poor:
            own = self._linked(sightings, sighted, own, {each.number for each in others})
        own = sightings.put(own)
        if own.ended:
            _learn_strangers(sightings, own, others)
            visits.learn_route(sightings, own)
        self._recent[own.number] = _known(own)
        if len(self._recent) > RECENT:
            del self._recent[next(iter(self._recent))]
        return own

    def _linked(self, sightings: Sightings, sighted: Sighted, own: Sighting, beside: set[int]) -> Sighting:
        """Returns the sighting with the appearance and the visit that it fits."""
        known = [
            each
            for each in self._recent.values()
            if each.sighting.kind is own.kind
            and not each.sighting.poor
            and each.sighting.number != own.number
        ]
        scores = _scores(sightings, own, known) if known else {}
        if not sighted.clear_views:
            scores = {number: score - _CUT_VIEWS for number, score in scores.items()}
        recent = [each.sighting for each in known]
        if not (sighted.is_announced and own.link):
            link, confidence = _best_appearance(own, recent, scores)
            own = own._replace(link=link, link_confidence=confidence)
        own_visit = sighted.sighting.visit
        if sighted.is_announced or any(each.visit == own_visit for each in recent):
            return own  # An incident or another sighting has named its visit.
        if found := visits.best_visit(sightings, own, recent, scores, beside):
            return own._replace(visit=found.other.visit, visit_confidence=found.confidence)
        return own._replace(visit=own_visit, visit_confidence=None)


def _matches(
    sightings: Sightings, sighted: Sighted, own: Sighting, views: Vector, claimed: Mapping[str, int]
) -> dict[str, float]:
    """Returns the confidence for each claimed example that the views are near."""
    sightings.keep(claimed.values())
    examples, strangers, matches = sightings.numbered(claimed.values()), _strangers(sightings, own), {}
    for name, number in claimed.items():
        if (example := examples.get(number)) and example.kind is own.kind:
            score = _view_score(views, own, example, strangers) - (0 if sighted.clear_views else _CUT_VIEWS)
            most = 1.0 if sighted.trusted and not example.poor else _UNTRUSTED
            matches[name] = min(metric.confidence(score, metric.CLAIM_RIVALS), most)
    return {name: confidence for name, confidence in matches.items() if confidence >= NEAR_MATCH}


def _known(sighting: Sighting) -> _Known:
    return _Known(sighting._replace(views=b""), unpack(sighting.views).mean(axis=0))


def _scores(sightings: Sightings, own: Sighting, known: Sequence[_Known]) -> dict[int, float]:
    """Returns how alike the others look, by their numbers. Those that are far off may be left out."""
    views, means = unpack(own.views), np.stack([each.mean for each in known])
    mean, strangers = views.mean(axis=0), _strangers(sightings, own)
    nearest = np.argsort((means**2).sum(axis=1) - 2 * means @ mean)[:SHORTLIST]
    shortlist = sightings.numbered([known[row].sighting.number for row in nearest])
    scores = {number: _view_score(views, own, other, strangers) for number, other in shortlist.items()}
    if own.kind is Kind.PERSON:  # Cars differ in too few ways for this.
        rows: dict[str, list[int]] = defaultdict(list)
        for row, each in enumerate(known):
            rows[each.sighting.camera].append(row)

        def people(of_camera: Sequence[int]) -> Vector:
            return means[list({known[row].sighting.appearance: row for row in of_camera}.values())]

        here = np.vstack((people(rows.pop(own.camera, [])), mean))
        for theirs in rows.values():
            across = metric.scores_across(mean, means[theirs], here, people(theirs))
            for row, score in zip(theirs, across, strict=True):
                number = known[row].sighting.number
                scores[number] = max(score, scores.get(number, score))
    return scores


def _best_appearance(
    own: Sighting, recent: Sequence[Sighting], scores: Mapping[int, float]
) -> tuple[int | None, float]:
    """Returns the earlier appearance that the sighting has, if any, and the confidence of that."""
    best: dict[int, float] = {}
    seen_here = {each.appearance for each in recent if each.camera == own.camera}
    for each in recent:
        # A camera's own sightings of an appearance say more than another's.
        decides = each.camera == own.camera or each.appearance not in seen_here
        if decides and each.number in scores and each.appearance < (own.number or math.inf):
            best[each.appearance] = max(best.get(each.appearance, -math.inf), scores[each.number])
    if best:
        link = max(best, key=best.__getitem__)
        rivals = min(max(len({each.appearance for each in recent}), _FEWEST_RIVALS), _MOST_RIVALS)
        if (confidence := metric.confidence(best[link], rivals)) >= LINK:
            return link, confidence
    return None, 1.0


def _view_score(views: Vector, own: Sighting, other: Sighting, strangers: Strangers) -> float:
    apart = metric.distance(views, unpack(other.views))
    if metric.may_be_copies(own.label, other.label):
        return metric.score_of_copies(apart)
    if own.camera == other.camera:
        return strangers.score(apart, own.kind)
    return Strangers().score(apart, own.kind) - metric.OTHER_CAMERA


def _strangers(sightings: Sightings, own: Sighting) -> Strangers:
    query = "SELECT pairs, mean, variance FROM strangers WHERE camera = ? AND kind = ?"
    return Strangers(*sightings.db.execute(query, (own.camera, own.kind)).fetchone() or ())


def _learn_strangers(sightings: Sightings, own: Sighting, beside: Sequence[Sighting]) -> None:
    """Things in view together are different. Each pair counts once, when the later of the two has ended."""
    strangers = before = _strangers(sightings, own)
    for other in beside if not own.poor else ():
        if other.ended and not metric.may_be_copies(own.label, other.label):
            strangers = strangers.with_pair(metric.distance(unpack(own.views), unpack(other.views)))
    if strangers != before:
        row = own.camera, own.kind, *strangers
        sightings.db.execute("INSERT OR REPLACE INTO strangers VALUES (?, ?, ?, ?, ?)", row)
