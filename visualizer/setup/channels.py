"""Tries, adds, changes and removes channels."""

from __future__ import annotations

import secrets
from enum import StrEnum
from typing import Any
from urllib.parse import urlsplit

import msgspec

from percept.common.errors import InputError
from percept.common.extras import require
from percept.config import Config, parse_config
from percept.config.editing import ConfigDraft, literal
from percept.config.fields import normalize_key
from percept.config.notify import ChannelConfig
from percept.delivery.channel import make_channel
from visualizer.setup.entries import Entry, KeepSecret, free_name, in_the_clear

NTFY_SERVER = "https://ntfy.sh"
_TEXT_ARGUMENTS = frozenset(
    [
        "to",
        "from",
        "cc",
        "bcc",
        "reply",
        "name",
        "user",
        "pass",
        "token",
        "key",
        "apikey",
        "secret",
        "smtp",
        "sender",
        "channel",
        "channels",
        "thread",
        "topic",
        "group",
        "device",
        "sound",
        "tags",
        "xtags",
        "click",
        "url",
        "url_title",
        "icon",
        "avatar_url",
        "botname",
        "lang",
        "region",
        "tz",
        "id",
        "sid",
    ]
)
"""The text arguments of Apprise URLs that a page may give. Others, such as `template`, name files to send."""
_KEPT_KEYS = (
    "name",
    "camera",
    "cameras",
    "goal",
    "goals",
    "ends",
    "pictures",
    "once_a_visit",
    "summary",
    "timeout",
    "retry_for",
)
"""What outlasts a change of address. A stored password or header must not go to a new one."""
_KEPT_OF_KIND = {"apprise": ["buttons"], "mqtt": ["topic", "discovery", "discovery_prefix", "commands"]}


class ChannelKind(StrEnum):
    NTFY = "ntfy"
    APPRISE = "apprise"
    MQTT = "mqtt"
    WEBHOOK = "webhook"


class ChannelForm(msgspec.Struct, frozen=True):
    """A channel as the page gives it. Without a `kind`, an existing one keeps its address."""

    kind: ChannelKind | None = None
    address: str = ""
    topic: str = ""
    user: str = ""
    password: str = ""
    pictures: bool = False
    summary: str = ""


def form_of(entry: Entry, settings: ChannelConfig) -> ChannelForm:
    summary = entry.get("summary") or ""
    return ChannelForm(
        pictures=settings.pictures, summary="; ".join(summary) if isinstance(summary, list) else summary
    )


def new_topic() -> str:
    """Returns an ntfy topic that nobody can guess, since whoever knows it can read it."""
    return f"percept-{secrets.token_hex(12)}"


def subscription(server: str, topic: str) -> dict[str, str]:
    """Returns the topic's address, a QR code of it as a data URL, and the link for ntfy's Android app."""
    require("view", "a QR code", "segno")
    import segno

    _ntfy_url(server, topic)
    link = f"{_with_scheme(server).rstrip('/')}/{topic}"
    code = segno.make(link, error="m", micro=False).svg_data_uri(scale=5, border=4, light="white")
    scheme, _, rest = link.partition("://")
    return {
        "topic": topic,
        "link": link,
        "code": code,
        "app": f"ntfy://{rest}{'?secure=false' * (scheme == 'http')}",
    }


def trial_config(form: ChannelForm, camera: str) -> Config:
    """Returns a config that has only this channel, to send a test with. It raises if the address is wrong."""
    entry = _address_of(form, in_the_clear) | {"pictures": form.pictures}
    try:
        config = parse_config({"cameras": {camera: {"source": "-"}}, "notify": [entry]})
        (settings,) = config.channels.values()
        make_channel(settings, config)
    except InputError as error:
        raise InputError(error.message.partition(": ")[2], hint=error.hint) from None
    return config


def put_channel(draft: ConfigDraft, form: ChannelForm, index: int | None, before: ChannelForm | None) -> None:
    channels = draft.data["notify"]
    entry = {} if index is None else channels[index]
    if form.kind is not None or index is None:
        trial_config(form, "camera")
        wanted = "phone" if form.kind is ChannelKind.NTFY else str(form.kind)
        name = (
            {"name": free_name(wanted, [str(each.get("name")) for each in channels])} if index is None else {}
        )
        address = _address_of(form, lambda purpose, value: draft.secret(f"{wanted} {purpose}", value))
        kept = *_KEPT_KEYS, *_KEPT_OF_KIND.get(next(iter(address)), ())
        entry = address | name | {key: value for key, value in entry.items() if normalize_key(key) in kept}
    before = before or ChannelForm()
    if form.pictures != before.pictures:
        entry["pictures"] = form.pictures
    if form.summary.strip() != before.summary:
        times = [literal(each.strip()) for each in form.summary.split(";") if each.strip()]
        entry["summary"] = times[0] if len(times) == 1 else times
        if not times:
            del entry["summary"]
    channels[slice(len(channels), None) if index is None else slice(index, index + 1)] = [entry]


def _address_of(form: ChannelForm, keep: KeepSecret) -> Entry:
    """Tokens stand in the paths of these addresses, so most are kept secret whole."""
    address = form.address.strip()
    if form.kind is ChannelKind.NTFY:
        return {"apprise": keep("address", _checked_apprise(_ntfy_url(address, form.topic)))}
    if not address:
        raise InputError("the address is missing")
    if form.kind is ChannelKind.APPRISE:
        return {"apprise": keep("address", _checked_apprise(address))}
    if form.kind is ChannelKind.WEBHOOK:
        return {"webhook": keep("address", address)} | (
            {"secret": keep("secret", form.password)} if form.password else {}
        )
    login = {
        "username": literal(form.user.strip()),
        "password": form.password and keep("password", form.password),
    }
    broker = keep("address", address) if "@" in address else literal(address)
    return {"mqtt": broker} | {key: value for key, value in login.items() if value}


def _with_scheme(server: str) -> str:
    server = server.strip() or NTFY_SERVER
    return server if "://" in server else f"https://{server}"


def _ntfy_url(server: str, topic: str) -> str:
    try:
        parts = urlsplit(_with_scheme(server))
    except ValueError:
        parts = urlsplit("")
    if (
        parts.scheme not in ("http", "https")
        or not parts.hostname
        or "@" in parts.netloc
        or parts.path.strip("/")
    ):
        hint = f"Write it like {NTFY_SERVER}. For a server that needs a login, give an Apprise address"
        raise InputError("that is not the address of an ntfy server", hint=hint)
    if not (topic.isascii() and topic.replace("-", "").replace("_", "").isalnum() and len(topic) <= 64):
        raise InputError("a topic takes up to 64 letters, digits, - and _")
    return f"ntfy{'s' * (parts.scheme == 'https')}://{parts.netloc}/{topic}?mode=private"


def _checked_apprise(address: str) -> str:
    """Refuses an address that could make Apprise read one of this machine's files."""
    require("apprise", "an Apprise channel", "apprise")
    import apprise
    from apprise.plugins import url_to_dict
    from apprise.utils.parse import parse_urls

    parse: Any = url_to_dict
    found = parse(address) if parse_urls(address) == [address] else None  # type: ignore[no-untyped-call]
    if not found or not (service := apprise.Apprise.instantiate(dict(found))):
        raise InputError(
            "Apprise does not accept this as one address", hint="Check it against Apprise's docs"
        )
    declared = apprise.plugins.details(type(service))["args"]  # type: ignore[no-untyped-call]
    for key in found.get("qsd", {}):
        is_choice = str(declared.get(key, {}).get("type")).startswith(("bool", "int", "float", "choice"))
        if not (is_choice or key in _TEXT_ARGUMENTS or key[:1] in ("+", "-", ":", " ")):
            hint = "Add this channel in the config file instead"
            raise InputError(
                f"a page may not set '{key[:40]}', since such arguments can name files", hint=hint
            )
    return address
