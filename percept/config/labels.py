"""Reads `custom_labels`, and suggests what a mistyped label was meant to be."""

from __future__ import annotations

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated

from pydantic import BeforeValidator

from percept.common.errors import suggest
from percept.config.errors import ConfigError
from percept.config.fields import fold_case, label_names, text, words
from percept.core.inputs import MOTION_LABEL
from percept.core.labels import ALL, DEFAULT, GROUPS, group_of, is_plausible
from percept.core.vocabulary import DESCRIPTIONS, SYNONYMS, usual_word

MAX_LABELS, MAX_DESCRIPTIONS, MAX_LENGTH = 100, 8, 200
Descriptions = dict[str, tuple[str, ...]]

_EXAMPLE = "as in 'custom_labels: {kayak: a kayak or canoe}'"
_CLOSE = 0.75
"""How alike a typed word and a built-in label must be for a suggestion. There are many to hit by chance."""
# Words that people try first, each with the label or group that its spelling does not suggest.
_USUAL_LABELS = {
    **dict.fromkeys(("people", "human", "man", "woman", "pedestrian"), "person"),
    "auto": "car",
    **dict.fromkeys(("van", "lorry"), "truck"),
    "bike": "bicycle",
    **dict.fromkeys(("pet", "pets", "wildlife"), "animal"),
    "luggage": "bag",
    "delivery": "parcel",
    **dict.fromkeys(("any", "anything", "everything", "*"), ALL),
}


def _custom_labels(value: object) -> Descriptions:
    """Reads labels with their descriptions, or a list of labels that describe themselves."""
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        raise ConfigError("expected 'label: description' lines, not a list", "Remove the dashes")
    given = value if isinstance(value, dict) else dict.fromkeys(words(value) if value else ())
    if len(given) > MAX_LABELS:
        raise ConfigError(f"{len(given)} labels are more than the limit of {MAX_LABELS}")
    labels: Descriptions = {}
    for typed, described in given.items():
        try:
            label, *others = label_names(typed)
            if others or label in labels:
                raise ConfigError("each label needs a line of its own, and only one")
            if label in (MOTION_LABEL, ALL, DEFAULT, *GROUPS):
                raise ConfigError(f"'{label}' has a meaning already", "Rename the label")
            labels[label] = _descriptions(described or _plain_description(label))
        except ConfigError as error:
            raise ConfigError(error.message, error.hint, at=(typed,)) from None
    return labels


def _plain_description(label: str) -> str:
    return f"{'an' if label[0] in 'aeiou' else 'a'} {label.replace('_', ' ')}"


def _descriptions(value: object) -> tuple[str, ...]:
    if isinstance(value, dict):
        raise ConfigError("expected a description, not keys", f"Write it after the colon, {_EXAMPLE}")
    found = tuple(" ".join(text(each).split()) for each in (value if isinstance(value, list) else [value]))
    if len(found) > MAX_DESCRIPTIONS or max(map(len, found)) > MAX_LENGTH:
        raise ConfigError(f"a label may have {MAX_DESCRIPTIONS} descriptions of {MAX_LENGTH} characters each")
    return found


CustomLabels = Annotated[Descriptions, BeforeValidator(_custom_labels)]


def label_hint(key: str, label: str, known: list[str], custom: Mapping[str, object] | None) -> str | None:
    """Suggests what was meant under that key. `custom` is None where nothing can be named."""
    if same := next((each for each in known if usual_word(each) == usual_word(label)), None):
        return suggest(same, known)
    options = [*known, ALL, DEFAULT] if key == "objects" else known
    # One of COCO's labels is no typo of a built-in one, although 'bear' is near to 'boar'.
    is_coco = group_of(label) != label or not is_plausible(label)
    described = [] if custom is None or is_coco else [*custom, *DESCRIPTIONS, *SYNONYMS]
    usual = (_USUAL_LABELS.get(label), group_of(label))
    meant = next((name for name in usual if name in options or name in described), None)
    close = get_close_matches(meant or fold_case(label), [*options, *described], n=1, cutoff=_CLOSE)
    if close and close[0] in described:
        return suggest(close[0], described)
    hint = suggest(meant or fold_case(label), options)
    if known == [MOTION_LABEL]:
        hint = f"It calls everything 'object'. Remove '{key}', or use a neural detector such as 'detr'"
    if close or custom is None or is_coco:
        return hint
    describe = f"To watch for a new kind of thing, describe it, {_EXAMPLE}"
    return f"{hint}{'' if hint.endswith('?') else '.'} {describe}" if hint else describe
