"""Assigns blobs to entities: it divides a blob among the entities in it, and joins the pieces of one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from percept.core.entities.entity import Entity
from percept.vision.motion.background import FrameDiff
from percept.vision.motion.blobs import (
    SMALLEST_OBJECT,
    Blob,
    components,
    join,
    side_by_side,
    split_side_by_side,
)
from percept.vision.motion.canvas import Rect
from percept.vision.motion.entity_template import Template
from percept.vision.motion.new_blobs import NewBlobScorer
from percept.vision.motion.objects import MotionObject

CLAIMED = 0.3
"""What a pixel that one entity explains is still worth to the next."""
MOVING_FIT, STATIONARY_FIT = 0.22, 0.4
"""The template fit that recovers an unseen entity. Any foreground at all fits by 0.3."""
PROVEN_SECONDS = 0.4
"""An entity that was on its own for less may be a piece of the one that it lies in."""
LOAD = 0.35
"""The largest share of an entity's area that is taken for a bag beside it, and not for what is left of it."""
LYING_SECONDS = 1.0
"""A foot rests for less than this."""
LOST_SECONDS = 2.0
"""An entity unseen for longer is left to the graph: its predicted place says too little."""


@dataclass(slots=True, eq=False)
class _Claim:
    """Where an entity is expected in this frame, and the spare blobs that it was given."""

    entity: Entity
    rect: Rect
    template: Template | None
    fit: float = 0.0
    pieces: list[Blob] = field(default_factory=list)


class Follower:
    """Finds the known entities among the blobs, by a template of each, taken while it was on its own."""

    def __init__(self) -> None:
        self._templates: dict[int, Template] = {}
        self._new_blobs = NewBlobScorer()

    def follow(self, diff: FrameDiff, blobs: list[Blob], expected: Sequence[Entity]) -> list[MotionObject]:
        """Returns an object for each entity that was found, and one for each blob that is left over."""
        self._templates = {
            e.number: self._templates[e.number] for e in expected if e.number in self._templates
        }
        shape = diff.planes.shape
        claims = [
            self._claim(entity, diff)
            for entity in expected
            if entity.seen or entity.still_since is not None or diff.t - entity.last_seen < LOST_SECONDS
        ]
        pieces = [part for blob in _stack(blobs, diff) for part in _parts(blob, claims, shape)]
        _locate(claims, pieces, diff)
        owners = _owners(claims, pieces, diff)
        loose = [piece for piece in pieces if piece not in owners and not _attach(piece, owners, diff)]
        objects = []
        for piece, sharers in owners.items():
            whole = join([piece, *(extra for claim in sharers for extra in claim.pieces)])
            if len(sharers) == 1:
                objects.append(self._alone(whole, sharers[0], loose, diff))
                continue
            shares, rest = _share(whole, sharers)
            objects += shares
            loose += rest
        for obj in objects:
            if obj.follows in self._templates:
                self._templates[obj.follows].move(obj.rect, diff.t, alone=obj.blob is not None)
        loose = [blob for blob in loose if blob.area >= SMALLEST_OBJECT / 2]
        return objects + self._new_blobs.score(diff, loose, [obj.rect for obj in objects])

    def note_departures(self, t: float, places: list[Rect]) -> None:
        """Notes where stationary objects stood until now, since they may have left something there."""
        self._new_blobs.add_to_trail(t, places)

    def _claim(self, entity: Entity, diff: FrameDiff) -> _Claim:
        template = self._templates.get(entity.number)
        own = template.expected(diff.t) if template else None
        return _Claim(entity, own or Rect.of(entity.box, diff.planes.shape), template)

    def _alone(self, blob: Blob, claim: _Claim, loose: list[Blob], diff: FrameDiff) -> MotionObject:
        """Returns the object of an entity that has its blob to itself, and updates its template."""
        number, template, rect = claim.entity.number, claim.template, blob.rect
        if template is None:
            self._templates[number] = Template(blob, diff.planes, diff.t)
        elif rect.at_edge(diff.planes.shape):
            template.update(blob, diff.planes, diff.t, outright=True)
        elif not template.partly_hidden(blob, diff):
            template.update(blob, diff.planes, diff.t)
        elif any(other.area > 0.25 * template.area and other.rect.shared(claim.rect) for other in loose):
            # It was two objects, which have parted.
            template.update(blob, diff.planes, diff.t, outright=True)
        else:
            rect = _pulled_over(template.at(claim.rect), rect).inside(diff.planes.shape)
        return MotionObject(rect, max(blob.confidence, 0.5), number, blob)


def _stack(blobs: list[Blob], diff: FrameDiff) -> list[Blob]:
    """Joins pieces that lie just above each other, as a head, a coat and legs do."""
    stacks: list[Blob] = []
    for blob in sorted(blobs, key=lambda blob: -blob.area):
        for index, stack in enumerate(stacks):
            a, b = stack.rect, blob.rect
            in_line = min(a.right, b.right) - max(a.left, b.left) > 0.6 * min(a.width, b.width)
            height = max(a.bottom, b.bottom) - min(a.top, b.top)
            piece = blob.area < 0.3 * stack.area or b.height < 1.5 * b.width
            upright = height > 1.5 * max(a.width, b.width) or a.gap(b) < 0
            if (
                in_line
                and piece
                and upright
                and a.gap(b) <= 0.1 * height
                and not _are_separating(blob, stack, diff)
            ):
                stacks[index] = join([stack, blob])
                break
        else:
            stacks.append(blob)
    return stacks


def _parts(blob: Blob, claims: list[_Claim], shape: Sequence[int]) -> list[Blob]:
    """Splits a blob, unless the picture's side hides its shape or it is one slim entity."""
    inside = [claim for claim in claims if claim.rect.shared(blob.rect) > 0.3 * claim.rect.area]
    usual = inside[0].template if len(inside) == 1 else None
    slim = usual is not None and blob.area < 1.4 * usual.area and usual.width < 0.5 * usual.height
    return [blob] if slim or blob.rect.left == 0 or blob.rect.right == shape[-1] else split_side_by_side(blob)


def _are_separating(a: Blob, b: Blob, diff: FrameDiff) -> bool:
    """Returns whether one lies still while the other moves, as a bag does when its owner walks off."""
    low, high = sorted((a.still_share(diff, LYING_SECONDS), b.still_share(diff, LYING_SECONDS)))
    return high > 0.8 and low < 0.2


def _locate(claims: list[_Claim], pieces: list[Blob], diff: FrameDiff) -> None:
    """Moves each claim in doubt to where its template fits and explains what the others do not."""
    doubtful = [claim for claim in claims if claim.template and _in_doubt(claim, claims, pieces)]
    if not doubtful:
        return
    foreground = np.zeros(diff.changed.shape, np.uint8)
    for piece in pieces:
        piece.rect.crop(foreground)[:] |= piece.mask
    doubtful.sort(key=lambda claim: (not claim.entity.seen, -claim.rect.bottom))
    for claim in doubtful:
        weights = foreground * np.uint8(255)
        for other in claims:
            if other is not claim and (other.entity.seen or other.fit > 0.3):
                inset = other.rect.width // 6
                core = other.rect._replace(left=other.rect.left + inset, right=other.rect.right - inset)
                np.minimum(core.crop(weights), round(255 * CLAIMED), out=core.crop(weights))
        if claim.template:
            claim.rect, claim.fit = claim.template.find(claim.rect, diff.planes, weights)


def _in_doubt(claim: _Claim, claims: list[_Claim], pieces: list[Blob]) -> bool:
    reach = claim.rect.grown(min(claim.rect.width, claim.rect.height) // 3)
    near = [piece for piece in pieces if piece.rect.shared(reach)]
    if len(near) != 1:
        return bool(near)
    return not claim.entity.seen or any(o is not claim and o.rect.shared(near[0].rect) for o in claims)


def _owners(claims: list[_Claim], pieces: list[Blob], diff: FrameDiff) -> dict[Blob, list[_Claim]]:
    """Returns the claims on each piece.

    Where several entities have the same, those that fit badly lose it.
    """
    owners: dict[Blob, list[_Claim]] = {}
    for claim in claims:
        usual = claim.template.area if claim.template else claim.rect.area / 2
        inside = {
            piece: piece.area_in(claim.rect)
            for piece in pieces
            if piece.rect.shared(claim.rect) and not _was_put_down(piece, usual, diff)
        }
        if not inside:
            continue
        main = max(inside, key=inside.__getitem__)
        # What stood and has gone unseen must look the same, or any passer-by would take its place.
        needed = MOVING_FIT if claim.entity.still_since is None else STATIONARY_FIT
        enough = inside[main] > 0.08 * usual if claim.entity.seen else claim.fit > needed
        if enough:
            owners.setdefault(main, []).append(claim)
    for piece, sharers in owners.items():
        if len(sharers) > 1:
            best = max(sharers, key=lambda claim: (claim.entity.seen, claim.rect.iou(piece.rect)))
            sharers[:] = [claim for claim in sharers if claim is best or _may_share(claim, best)]
    return owners


def _was_put_down(piece: Blob, usual: float, diff: FrameDiff) -> bool:
    """Returns whether the piece lies still and is too small to be an entity of the `usual` area."""
    return piece.area < LOAD * usual and piece.still_share(diff, LYING_SECONDS) > 0.8


def _may_share(claim: _Claim, best: _Claim) -> bool:
    if claim.template is None:
        return False
    if claim.template.apart < PROVEN_SECONDS and claim.rect.shared(best.rect) > 0.6 * claim.rect.area:
        return False
    return claim.fit > (0.1 if claim.entity.seen else 0.35)


def _attach(piece: Blob, owners: dict[Blob, list[_Claim]], diff: FrameDiff) -> bool:
    """Gives a spare piece to the entity whose box it lies in, and returns whether there was one."""
    pairs = [(main, claim) for main, sharers in owners.items() for claim in sharers]
    if not pairs:
        return False
    main, claim = max(pairs, key=lambda pair: pair[1].rect.grown(1).shared(piece.rect))
    if claim.rect.grown(1).shared(piece.rect) < 0.55 * piece.rect.area or _are_separating(piece, main, diff):
        return False
    if main.rect.gap(piece.rect) > 0.2 * max(claim.rect.width, claim.rect.height):
        return False
    if side_by_side(main, piece):
        return False
    claim.pieces.append(piece)
    return True


def _share(blob: Blob, sharers: list[_Claim]) -> tuple[list[MotionObject], list[Blob]]:
    """Returns an object for each entity in the blob, and any large part that none of them explains."""
    objects = []
    rest = blob.mask.copy()
    for claim in sharers:
        rect = _pushed_into(claim.rect, blob.rect)
        objects.append(MotionObject(rect, max(claim.fit, 0.5), claim.entity.number))
        rect.grown(1).moved(-blob.rect.left, -blob.rect.top).crop(rest)[:] = 0
    least = max(0.6 * min(c.template.area if c.template else c.rect.area for c in sharers), SMALLEST_OBJECT)
    return objects, [other for other in components(rest, blob.rect.left, blob.rect.top) if other.area > least]


def _pushed_into(rect: Rect, bounds: Rect) -> Rect:
    """Returns the rectangle moved and cut so that it lies within the bounds."""
    across = max(bounds.left - rect.left, 0) + min(bounds.right - rect.right, 0)
    down = max(bounds.top - rect.top, 0) + min(bounds.bottom - rect.bottom, 0)
    return rect.moved(across, down).within(bounds)


def _pulled_over(rect: Rect, part: Rect) -> Rect:
    """Returns the rectangle moved so that it covers the part."""
    across = min(part.left - rect.left, 0) + max(part.right - rect.right, 0)
    down = min(part.top - rect.top, 0) + max(part.bottom - rect.bottom, 0)
    return rect.moved(across, down)
