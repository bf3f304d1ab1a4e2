"""From blobs to things: share out a blob among the entities in it, and join the pieces of one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from percept.entities.entity import Entity
from percept.vision.motion.background import Comparison
from percept.vision.motion.blobs import SMALLEST_THING, Blob, components, join, part_company, side_by_side
from percept.vision.motion.canvas import Pixels, Rect
from percept.vision.motion.template import Template

WEAK = 0.4
"""The score of what may keep an entity going but not start one."""
CLAIMED = 0.3
"""What a pixel that one entity explains is still worth to the next."""
PROVEN_SECONDS = 0.4
LOST_SECONDS = 2.0
"""An entity unseen for longer is left to the graph: its predicted place says too little."""


@dataclass(slots=True)
class Thing:
    rect: Rect
    score: float
    follows: int | None = None
    blob: Blob | None = None
    """Its pixels, where it shares them with nothing else."""


@dataclass(slots=True, eq=False)
class _Claim:
    entity: Entity
    rect: Rect
    template: Template | None
    fit: float = 0.0
    pieces: list[Blob] = field(default_factory=list)


class Follower:
    """Keeps a template of each entity, taken while it was on its own."""

    def __init__(self) -> None:
        self._templates: dict[int, Template] = {}

    def follow(self, seen: Comparison, blobs: list[Blob], expected: Sequence[Entity]) -> list[Thing]:
        self._templates = {
            e.number: self._templates[e.number] for e in expected if e.number in self._templates
        }
        pieces = [part for blob in _stack(blobs, seen) for part in part_company(blob)]
        shape = seen.planes.shape
        claims = [
            _Claim(entity, Rect.of(entity.box, shape), self._templates.get(entity.number))
            for entity in expected
            if entity.seen or entity.still_since is not None or seen.t - entity.last_seen < LOST_SECONDS
        ]
        _locate(claims, pieces, seen)
        owners = _owners(claims, pieces)
        loose = [piece for piece in pieces if piece not in owners and not _attach(piece, owners, seen)]
        things = []
        for piece, sharers in owners.items():
            whole = join([piece, *(extra for claim in sharers for extra in claim.pieces)])
            things += _share(whole, sharers) if sharers[1:] else [self._alone(whole, sharers[0], loose, seen)]
        for blob in sorted(loose, key=lambda blob: -blob.area):
            if blob.area >= SMALLEST_THING / 2:
                things.append(Thing(blob.rect, _score(blob, things), None, blob))
        return things

    def _alone(self, blob: Blob, claim: _Claim, loose: list[Blob], seen: Comparison) -> Thing:
        number, template, rect = claim.entity.number, claim.template, blob.rect
        if template is None:
            self._templates[number] = Template(blob, seen.planes, seen.t)
        elif rect.grown(1).inside(seen.planes.shape) != rect.grown(1):
            template.update(blob, seen.planes, seen.t, outright=True)
        elif not template.partly_hidden(blob, seen.t):
            template.update(blob, seen.planes, seen.t)
        elif any(other.area > 0.25 * template.area and other.rect.shared(claim.rect) for other in loose):
            # It was two things, which have parted.
            template.update(blob, seen.planes, seen.t, outright=True)
        else:
            rect = _pulled_over(template.at(claim.rect), rect).inside(seen.planes.shape)
        return Thing(rect, max(blob.clarity, 0.5), number, blob)


def _stack(blobs: list[Blob], seen: Comparison) -> list[Blob]:
    """Join pieces that lie just above each other, as a head, a coat and legs do."""
    stacks: list[Blob] = []
    for blob in sorted(blobs, key=lambda blob: -blob.area):
        for index, stack in enumerate(stacks):
            a, b = stack.rect, blob.rect
            in_line = min(a.right, b.right) - max(a.left, b.left) > 0.6 * min(a.width, b.width)
            height = max(a.bottom, b.bottom) - min(a.top, b.top)
            piece = blob.area < 0.3 * stack.area or b.height < 1.5 * b.width
            upright = height > 1.5 * max(a.width, b.width) or a.gap(b) < 0
            if in_line and piece and upright and a.gap(b) <= 0.1 * height and not _left(blob, stack, seen):
                stacks[index] = join([stack, blob])
                break
        else:
            stacks.append(blob)
    return stacks


def _left(a: Blob, b: Blob, seen: Comparison) -> bool:
    """Whether one lies still while the other moves, as a bag does when its owner walks off."""
    low, high = sorted((a.still_share(seen, 1.0), b.still_share(seen, 1.0)))
    return high > 0.8 and low < 0.2


def _locate(claims: list[_Claim], pieces: list[Blob], seen: Comparison) -> None:
    """Move each claim to where its template fits, the nearest to the camera first."""
    unclaimed: Pixels | None = None
    for claim in sorted(claims, key=lambda claim: (not claim.entity.seen, -claim.rect.bottom)):
        reach = claim.rect.grown(min(claim.rect.width, claim.rect.height) // 3)
        near = [piece for piece in pieces if piece.rect.shared(reach)]
        if not near or claim.template is None:
            continue
        rivals = any(other is not claim and other.rect.shared(near[0].rect) for other in claims)
        if len(near) == 1 and not rivals and claim.entity.seen:
            continue
        if unclaimed is None:
            unclaimed = np.zeros(seen.changed.shape, np.float32)
            for piece in pieces:
                piece.rect.crop(unclaimed)[piece.mask > 0] = 1
        claim.rect, claim.fit = claim.template.find(claim.rect, seen.planes, unclaimed)
        inset = claim.rect.width // 6
        if claim.fit > 0.3:
            core = claim.rect._replace(left=claim.rect.left + inset, right=claim.rect.right - inset)
            np.minimum(core.crop(unclaimed), CLAIMED, out=core.crop(unclaimed))


def _owners(claims: list[_Claim], pieces: list[Blob]) -> dict[Blob, list[_Claim]]:
    """Each entity's main piece. Where several have the same, those with a poor case lose it."""
    owners: dict[Blob, list[_Claim]] = {}
    for claim in claims:
        inside = {piece: piece.area_in(claim.rect) for piece in pieces if piece.rect.shared(claim.rect)}
        if not inside:
            continue
        main = max(inside, key=inside.__getitem__)
        usual = claim.template.area if claim.template else claim.rect.area / 2
        enough = inside[main] > 0.08 * usual if claim.entity.seen else claim.fit > 0.22
        if enough:
            owners.setdefault(main, []).append(claim)
    for piece, sharers in owners.items():
        if len(sharers) > 1:
            best = max(sharers, key=lambda claim: (claim.entity.seen, claim.rect.iou(piece.rect)))
            sharers[:] = [claim for claim in sharers if claim is best or _may_share(claim, best)]
    return owners


def _may_share(claim: _Claim, best: _Claim) -> bool:
    if claim.template is None:
        return False
    if claim.template.apart < PROVEN_SECONDS and claim.rect.shared(best.rect) > 0.6 * claim.rect.area:
        return False
    return claim.fit > (0.1 if claim.entity.seen else 0.35)


def _attach(piece: Blob, owners: dict[Blob, list[_Claim]], seen: Comparison) -> bool:
    """Give a spare piece to the entity whose box it lies in."""
    pairs = [(main, claim) for main, sharers in owners.items() for claim in sharers]
    if not pairs:
        return False
    main, claim = max(pairs, key=lambda pair: pair[1].rect.grown(1).shared(piece.rect))
    if claim.rect.grown(1).shared(piece.rect) < 0.55 * piece.rect.area or _left(piece, main, seen):
        return False
    if main.rect.gap(piece.rect) > 0.2 * max(claim.rect.width, claim.rect.height):
        return False
    if side_by_side(main, piece):
        return False
    claim.pieces.append(piece)
    return True


def _share(blob: Blob, sharers: list[_Claim]) -> list[Thing]:
    """A box for each entity in the blob, and one for any large part that none of them explains."""
    things = []
    rest = blob.mask.copy()
    for claim in sharers:
        rect = _pushed_into(claim.rect, blob.rect)
        things.append(Thing(rect, max(claim.fit, 0.5), claim.entity.number))
        rect.grown(1).moved(-blob.rect.left, -blob.rect.top).crop(rest)[:] = 0
    least = max(0.6 * min(c.template.area if c.template else c.rect.area for c in sharers), SMALLEST_THING)
    others = [other for other in components(rest, blob.rect.left, blob.rect.top) if other.area > least]
    return things + [Thing(other.rect, blob.clarity) for other in others]


def _pushed_into(rect: Rect, bounds: Rect) -> Rect:
    across = max(bounds.left - rect.left, 0) + min(bounds.right - rect.right, 0)
    down = max(bounds.top - rect.top, 0) + min(bounds.bottom - rect.bottom, 0)
    return rect.moved(across, down).within(bounds)


def _pulled_over(rect: Rect, part: Rect) -> Rect:
    across = min(part.left - rect.left, 0) + max(part.right - rect.right, 0)
    down = min(part.top - rect.top, 0) + max(part.bottom - rect.bottom, 0)
    return rect.moved(across, down)


def _score(blob: Blob, others: list[Thing]) -> float:
    """A small blob beside a much larger thing is more likely its hand, shadow or reflection."""
    beside = any(
        other.rect.area > 4 * blob.rect.area
        and other.rect.gap(blob.rect) < 0.25 * max(other.rect.width, other.rect.height)
        for other in others
    )
    return min(blob.clarity, WEAK) if beside or blob.area < SMALLEST_THING else blob.clarity
