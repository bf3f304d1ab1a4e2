"""The work that a running watch does for its memory once a day."""

from __future__ import annotations

import threading

from percept.config import Config
from percept.memory.consolidation.daily_pass import consolidate
from percept.memory.ingest.lessons import learn
from percept.memory.memory import Memory
from percept.memory.site_config import judge_of
from percept.memory.trust.maintenance import maintain


def daily_upkeep(memory: Memory, config: Config, stop: threading.Event) -> None:
    """Learns from false alarms, consolidates, and writes a signed health witness."""
    learn(memory, config)
    limits = config.memory
    consolidate(
        memory, judge_of(memory.state, config), calls=limits.calls, max_facts=limits.max_facts, stop=stop
    )
    if not stop.is_set():
        maintain(memory, derive=True)
