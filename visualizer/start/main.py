"""The main process of `percept start`, which runs the watch and keeps the pages' process alive."""

from __future__ import annotations

import logging
import os
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from percept.cli.foreground import Foreground, foreground
from percept.cli.output import say
from percept.common.errors import InputError
from percept.config import is_config, load_config
from percept.config.editing import ConfigDraft
from percept.runtime.config_file import is_blank, lacks_cameras
from percept.runtime.monitoring import serve_metrics
from percept.runtime.supervisor import Supervisor
from percept.store.state import State
from visualizer.access import Access, is_loopback, setup_token
from visualizer.server import listen, url_of
from visualizer.start.browser import open_browser
from visualizer.start.pages_process import PagesProcess, PagesSettings
from visualizer.viewed_state import public_url_in

log = logging.getLogger("percept.start")

DEFAULT_NAME = "watch.yaml"


@dataclass(frozen=True)
class StartOptions:
    config: Path | None
    state: Path | None
    host: str
    port: int
    token: str | None
    public_url: str | None
    browser: bool
    metrics: str | None
    log_json: bool
    as_json: bool


def run(options: StartOptions) -> None:
    """Runs until a signal stops it. Only what is wrong at the launch raises at once."""
    if os.name != "posix":
        raise InputError("percept start does not run on Windows", hint="Run percept watch and percept view")
    state = State.at(options.state)
    config = _config_path(options.config, state)
    needs_setup = lacks_cameras(config)
    if not needs_setup:
        _check(config, state)
    public_url = public_url_in(config)
    with ExitStack() as stack:
        listener = stack.enter_context(listen(options.host, options.port))
        supervisor = stack.enter_context(closing(Supervisor(config, state)))
        access = _access(options, state, public_url)
        if options.metrics:
            stack.enter_context(
                serve_metrics(options.metrics, state, supervisor.problems, supervisor.recent_losses)
            )

        def settings() -> PagesSettings:
            nonlocal access, public_url
            if (running := supervisor.config) and running.public_url != public_url:
                public_url = running.public_url
                access = _access(options, state, public_url)
            return PagesSettings(os.fsencode(state.folder), os.fsencode(config), access, options.log_json)

        pages = stack.enter_context(closing(PagesProcess(listener, settings)))
        front = stack.enter_context(foreground(state, options.as_json, supervisor.stop, supervisor.reload))
        stack.callback(pages.close)  # While the signals are still handled.
        url = url_of(listener)
        _announce(options, config, state, access, url)
        if needs_setup and options.browser:
            open_browser(f"{url}#/setup", access.setup_link(url), state)
        supervisor.reload()
        _run_watches(supervisor, front)


def _config_path(given: Path | None, state: State) -> Path:
    here = Path(DEFAULT_NAME)
    path = given or (here if os.path.exists(here) else state.folder / DEFAULT_NAME)  # noqa: PTH110
    if path.is_dir() or not (is_config(path) or (path.is_file() and is_blank(path))):
        hint = "Name a .yaml file, or none. Cameras and recordings are added in the browser"
        raise InputError("this is not a config", file=path.name if ":/" not in str(path) else None, hint=hint)
    path = path.expanduser().absolute()
    if not (path.parent.is_dir() or path.parent == state.folder):
        raise InputError("there is no such folder for the config", file=path.parent)
    return path


def _check(config: Path, state: State) -> None:
    """Raises for a fault. The state's own config may lack passwords, which the pages can be given."""
    if config.parent == state.folder:
        ConfigDraft(config).config()
    else:
        load_config(config)


def _access(options: StartOptions, state: State, configured_url: str | None) -> Access:
    token = (options.token or "").strip() or (None if is_loopback(options.host) else setup_token(state))
    return Access.of(options.host, token, options.public_url or configured_url).with_setup(state)


def _announce(options: StartOptions, config: Path, state: State, access: Access, url: str) -> None:
    access.warn_of_risks()
    log.info("The config %s %s", "is" if config.exists() else "will be", config)
    log.info("Showing %s. Ctrl-C stops.", state.folder)
    if options.as_json:
        log.info("%s", url)
    else:
        with suppress(OSError):
            say(url)
    if link := access.setup_link(url):
        log.info("To change cameras, goals and channels: %s", link)
    if access.public_url:
        log.info("Through the proxy: %s/", access.public_url)


def _run_watches(supervisor: Supervisor, front: Foreground) -> None:
    while not front.signals:
        front.tick()
        if (running := supervisor.next_watch(0.1)) is None:
            continue
        failure = None
        try:
            front.run(running)
        except Exception as error:
            if front.signals:
                raise
            failure = error
        finally:
            supervisor.watch_ended(failure)
