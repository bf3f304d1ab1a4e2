"""Makes the smallest edits to a config's text that give it other values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from percept.config.forms import CONFIG, Form
from percept.config.matching import match_items, match_renamed
from percept.config.source_map import Member, SourceMap, Splice, TextSpan, merged
from percept.config.splices import Splicer
from percept.config.styles import Alias, Style

_GONE = object()
_Added = dict[int, list[str]]


def edit_text(raw: bytes, wanted: object, *, named_json: bool = False) -> bytes:
    """Returns the file with the wanted values, whose keys and shorthands are as they are to be typed."""
    source = SourceMap(raw)
    style = Style.of(source, named_json=named_json)
    if source.root is None:
        text = style.inline(wanted, CONFIG, in_flow=True) if style.is_json else style.block(wanted, CONFIG)
        source.apply([Splice(len(source.text), len(source.text), f"{text}\n")])
        return bytes(source)
    source.apply(list(_expansions(Splicer(source, style), source.root, wanted, CONFIG)))
    source.apply(_TextEditor(source, style).splices(source.root, wanted))
    return bytes(source)


def _expansions(splicer: Splicer, span: TextSpan, wanted: Any, form: Form) -> Iterator[Splice]:
    """Writes out each shorthand that has no room for what is wanted, so that its own text stays."""
    for member in span.members if isinstance(wanted, dict) else ():
        if member.key is None or member.merges or member.key.value not in wanted:
            continue
        old, new, inner = member.span.value, wanted[member.key.value], form.below(member.key.value)
        if inner.shorthand and inner.block and isinstance(old, str) and isinstance(new, dict):
            yield from splicer.nest(member, inner.shorthand, in_flow=span.flow)
        elif inner.is_lone(old) and new and not inner.is_lone(new):
            yield from splicer.nest(member, None, in_flow=span.flow)
        else:
            yield from _expansions(splicer, member.span, new, inner)


class _TextEditor:
    """Walks the text once in its own order, so that each alias is checked against its anchor's new value."""

    def __init__(self, source: SourceMap, style: Style) -> None:
        self._source, self._style, self._splicer = source, style, Splicer(source, style)
        self._anchors: dict[str, object] = {}
        self._splices: list[Splice] = []

    def splices(self, root: TextSpan, wanted: object) -> list[Splice]:
        self._edit(Member(root.start, root), wanted, CONFIG, in_flow=False)
        return self._splices

    def _edit(self, member: Member, wanted: Any, form: Form, *, in_flow: bool) -> None:
        span = member.span
        if span.alias:
            fits = self._anchors.get(span.alias, _GONE) == wanted
        elif span.members and type(span.value) is type(wanted):
            fits = self._edit_members(span, wanted, form)
        else:
            fits = span.value == wanted
        if not fits:
            value = self._derived(span.alias, wanted, form) if span.alias else wanted
            self._splices += self._splicer.replace(member, value, form, in_flow=in_flow)
        if span.anchor:
            self._anchors[span.anchor] = wanted

    def _derived(self, anchor: str, wanted: object, form: Form) -> object:
        """Returns a merge of the anchor with what differs from it, or else all of the wanted value."""
        base = self._anchors.get(anchor)
        if not isinstance(base, dict) or not isinstance(wanted, dict) or not _can_inherit(base, wanted, form):
            return wanted
        if not any(wanted.get(key, _GONE) == value for key, value in base.items()):
            return wanted
        return {Alias(anchor): Alias(anchor)} | _differences(base, wanted)

    def _edit_members(self, span: TextSpan, wanted: Any, form: Form) -> bool:
        """Edits a collection in place. Returns False, having done nothing, if it must be written anew."""
        first = span.members[0]
        # In `[key: value]`, the mapping has no braces to hold more.
        if span.flow and first.start == span.start and span.value != wanted:
            return False
        edit = self._edit_entries if isinstance(wanted, dict) else self._edit_items
        kept, added = edit(span, wanted, form)
        if not kept and (not wanted or span.flow or not self._source.starts_line(first.start)):
            return False
        if added or len(kept) < len(span.members):
            self._splices += self._splicer.rearrange(span, kept, added)
        return True

    def _edit_items(self, span: TextSpan, wanted: list[object], form: Form) -> tuple[set[int], _Added]:
        origins, last = match_items(span.value, wanted), -1
        added: _Added = defaultdict(list)
        for index, item in enumerate(wanted):
            if index in origins:
                last = origins[index]
                self._edit(span.members[last], item, form.below(index), in_flow=span.flow)
            else:
                added[last].append(self._style.member(index, item, form, in_flow=span.flow))
        return set(origins.values()), added

    def _edit_entries(self, span: TextSpan, wanted: dict[str, object], form: Form) -> tuple[set[int], _Added]:
        renamed = match_renamed(span.value, wanted) if form.keys is None else {}
        names = {old: new for new, old in renamed.items()}
        kept, own = set(), set()
        inherited: dict[str, object] = {}
        for index, member in enumerate(span.members):
            if member.merges:
                if (base := self._keep_merge(member, wanted, form, in_flow=span.flow)) is not None:
                    kept.add(index)
                    inherited = base | inherited
            elif (key := member.key) and (name := names.get(key.value, key.value)) in wanted:
                if name != key.value:
                    self._splices.append(Splice(key.start, key.end, self._style.key(name)))
                self._edit(member, wanted[name], form.below(name), in_flow=span.flow)
                kept.add(index)
                own.add(name)
        texts = [
            self._style.member(name, value, form, in_flow=span.flow)
            for name, value in _differences(inherited, wanted).items()
            if name not in own
        ]
        return kept, {max(kept, default=-1): texts} if texts else {}

    def _keep_merge(
        self, member: Member, wanted: dict[str, object], form: Form, *, in_flow: bool
    ) -> dict[str, object] | None:
        """Returns what a `<<` entry gives now, or None if it has to go."""
        values = [self._anchors.get(span.alias) if span.alias else span.value for span in member.merged_spans]
        if not all(isinstance(value, dict) for value in values):
            return None
        if not _can_inherit(base := merged(values), wanted, form):
            return None
        value = values[0] if member.merged_spans == [member.span] else values
        self._edit(member, value, Form(), in_flow=in_flow)
        return base


def _can_inherit(base: dict[str, object], wanted: dict[str, object], form: Form) -> bool:
    """Tells whether every unwanted key of `base` can be cancelled, as a section's can be with `null`."""
    given = set(map(form.key, wanted))
    return all(key in wanted or (form.keys is not None and form.key(key) not in given) for key in base)


def _differences(base: dict[str, object], wanted: dict[str, object]) -> dict[str, object]:
    changed = {key: value for key, value in wanted.items() if base.get(key, _GONE) != value}
    return changed | {key: None for key, value in base.items() if key not in wanted and value is not None}
