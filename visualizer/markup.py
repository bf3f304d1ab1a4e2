"""Builds HTML in which every string is text."""

from __future__ import annotations

from html import escape


class Markup(str):
    """The one kind of string that is not escaped."""


def tag(selector: str, *children: str | None, **attributes: str) -> Markup:
    """As `tag("p.soft", "text", title="…")`."""
    name, *classes = selector.split(".")
    name = name or "div"
    if classes:
        attributes["class"] = " ".join(classes)
    opening = name + "".join(f' {key}="{escape(value)}"' for key, value in attributes.items())
    content = "".join(child if isinstance(child, Markup) else escape(child) for child in children if child)
    return Markup(f"<{opening}>" if name in ("img", "meta") else f"<{opening}>{content}</{name}>")
