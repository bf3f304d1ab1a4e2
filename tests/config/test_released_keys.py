"""What people have typed into their configs must keep working. Add to these lists, and never take away."""

import re
from enum import Enum
from pathlib import Path
from typing import get_args

from percept.config import Config, parse_config
from percept.config.fields import Section

PERIOD = "days hours timezone"
KEYS = {
    "": "cameras goals evidence inference judge attention notify history memory timezone public_url"
    " custom_labels modes exit_delay mode_schedule location",
    "mode_schedule": "to at from",
    "cameras": "source main_stream transport hardware fps detector labels budget decode zones lines ignore"
    " nodes objects join verify_tls ca_file second_opinion appearance",
    "goals": "when camera zone line direction label for question confirm at_least gap cooldown min_score"
    " min_size schedule unless with without tally priority per_minute quiet_hours modes message",
    "goals.schedule": PERIOD,
    "goals.quiet_hours": PERIOD,
    "evidence": "max_size keep_for episode_budget clips policy pinned_share clip_before clip_after"
    " clip_max_length clip_size",
    "inference": "max_calls threads provider precision nodes replicas",
    "judge": "url model api_key api ca_file timeout per_hour tokens_per_day spend_per_day input_price"
    " output_price unreachable heartbeat",
    "attention": "per_minute quiet_hours digest_after health_priority",
    "attention.quiet_hours": PERIOD,
    "notify": "name cameras goals ends pictures timeout retry_for secret headers ca_file username password"
    " topic discovery discovery_prefix commands options once_a_visit summary buttons",
    "history": "max_size trace trace_size",
    "memory": "max_facts calls",
}
CHOICES = {
    "cameras.transport": "tcp udp",
    "cameras.decode": "auto all",
    "goals.when": "appears enters leaves dwells crosses count absent left_behind removed ask",
    "goals.direction": "left right up down",
    "goals.priority": "low normal high critical",
    "attention.health_priority": "low normal high critical",
    "evidence.policy": "uniform surprise",
    "inference.precision": "auto int8 fp32",
    "judge.api": "openai anthropic",
    "judge.unreachable": "pass refuse",
}
UNTYPED = {("notify", "kind"), ("notify", "target")}
"""These two are typed together, as in `webhook: URL`."""


def words_under(path, kind):
    """Yields each key and choice that the type takes, with the path of the key that it stands under."""
    if isinstance(kind, type) and issubclass(kind, Section):
        for name, field in kind.model_fields.items():
            yield path, field.alias or name
            yield from words_under(f"{path}.{field.alias or name}".lstrip("."), field.annotation)
    elif isinstance(kind, type) and issubclass(kind, Enum):
        yield from ((path, member.value) for member in kind)
    for inner in get_args(kind):
        yield from words_under(path, inner)


RELEASED = {(path, word) for path, words in (KEYS | CHOICES).items() for word in words.split()}
TAKEN = set(words_under("", Config)) - UNTYPED


def test_no_released_key_or_choice_has_gone():
    assert sorted(RELEASED - TAKEN) == []


def test_a_new_key_or_choice_is_listed_here():
    assert sorted(TAKEN - RELEASED) == []


def test_every_key_is_in_the_reference():
    page = (Path(__file__).parents[2] / "docs/config.md").read_text(encoding="utf-8")
    shown = set(re.findall(r"`(\w+)[`:]|^(\w+):", page, re.MULTILINE))
    assert {key for keys in KEYS.values() for key in keys.split()} <= {a or b for a, b in shown}


def test_released_channels_relations_and_short_forms_are_read():
    config = parse_config(
        {
            "cameras": {"a": "a.mp4", "b": {"source": "b.mp4", "zones": {"z": [[0, 0], [1, 0], [1, 1]]}}},
            "goals": {
                "short": "appears",
                "related": {
                    "when": "enters",
                    "zone": "z",
                    "with": {
                        "near": "car",
                        "carried_by": "any",
                        "hides": "any",
                        "looks_like": "any",
                        "in": "z",
                    },
                },
            },
            "notify": [
                {"webhook": "https://a.example"},
                {"mqtt": "mqtt://a.example"},
                {"apprise": "ntfy://a"},
            ],
        }
    )
    assert [channel.kind for channel in config.notify] == ["webhook", "mqtt", "apprise"]
    assert [len(goal.with_all) for goal in config.plan("b").goals] == [0, 5]
