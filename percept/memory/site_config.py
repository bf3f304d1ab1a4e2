"""Finds the config that belongs to a state, and its judge. The memory works without either."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from percept.common.errors import InputError
from percept.config import Config, load_config
from percept.store.previews import Previews
from percept.store.state import State

if TYPE_CHECKING:
    from percept.judge.client import Judge

log = logging.getLogger(__name__)


def config_of(state: State, named: Path | None = None) -> Config | None:
    """Loads the named config, else the one last watched into this state, if that can still be read."""
    if named is not None:
        return load_config(named)
    if (last := Previews(state).config_path()) is None:
        return None
    try:
        return load_config(last)
    except InputError as error:
        log.warning("going on without the watch's config: %s", error)
        return None


def judge_of(state: State, config: Config | None) -> Judge | None:
    """Returns a client for the config's judge, if it has one."""
    from percept.judge.client import Judge  # A watch that asks nothing should not pay for loading it.

    return Judge(config.judge, state) if config and config.judge else None
