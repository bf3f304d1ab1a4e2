"""Gives an entity the name that a second model found for it, where the detector lacks that label.

A name only adds: what the detector is sure of still counts, so naming one goal's things silences no other.
"""

from __future__ import annotations

from msgspec.structs import replace

from percept.core.entities.entity import Entity
from percept.core.entities.labelling import CLEAR_SCORE
from percept.core.entities.track import Track
from percept.core.inputs import Naming
from percept.core.labels import group_of, is_living
from percept.core.vocabulary import DESCRIPTIONS, VEHICLES


def take_answer(track: Track, naming: Naming) -> None:
    """Keeps the answer, in which an unknown does not undo a name. It changes nothing of the tracking."""
    old = track.naming or naming
    kept = naming if naming.label or not old.label else old
    track.naming = replace(kept, confirms=naming.confirms or old.confirms, refutes=naming.refutes)


def possible_names(entity: Entity, names: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the names that it could get. A person or vehicle in plain view is no parcel."""
    group = group_of(entity.label) if entity.score >= CLEAR_SCORE else None
    if group == "person" or "label" in entity.attributes:
        return ()
    if group == "vehicle":
        return tuple(name for name in names if name in VEHICLES or name not in DESCRIPTIONS)
    return names


def with_naming(entity: Entity, naming: Naming | None, names: tuple[str, ...]) -> Entity:
    """Returns the entity with its name, or with the names that it may still get."""
    if naming and _is_refuted(entity, naming):
        entity = replace(entity, label_sure=False)
    elif naming and group_of(naming.confirms or "") == group_of(entity.label) and not entity.preexisting:
        entity = replace(entity, label_sure=True)
    if naming is None or naming.label is None:
        return replace(entity, naming=naming, may_be=possible_names(entity, names))
    if naming.label not in names or "label" in entity.attributes:
        return replace(entity, naming=naming)
    detected = entity.label if entity.label_sure else naming.label
    return replace(entity, naming=naming, label=naming.label, label_sure=True, detector_label=detected)


def _is_refuted(entity: Entity, naming: Naming) -> bool:
    """Whether a second opinion outweighs the detector, which it never does for a plain view."""
    doubtful = entity.score < CLEAR_SCORE and "label" not in entity.attributes
    # What has walked off is no hydrant, whatever it looked like where it stood.
    possible = is_living(naming.label or "") or not entity.travelled
    return doubtful and possible and group_of(naming.refutes or "") == group_of(entity.label)
