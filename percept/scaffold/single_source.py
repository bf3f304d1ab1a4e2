"""Writes a commented config for one source."""

from __future__ import annotations

import os
from contextlib import closing
from pathlib import Path

from percept.common.errors import InputError
from percept.config import config_for_source, is_config, parse_config
from percept.config.locations import STDIN, TLS_SCHEMES, is_live, is_url, url_scheme
from percept.scaffold.base import NOTIFY_EXAMPLE, Scaffold, SecretVariables, inline_yaml
from percept.sources import open_source
from percept.sources.recordings import recordings_in

_CAMERA = """\
# Check this file with `percept doctor FILE`, and run it with `percept watch FILE`.
# To use an example, remove the "# " in front of it. Paths are relative to this file.
cameras:
  {name}:
    source: {source}
{settings}
    # Points are [x, y] in fractions of the picture, from its top left. Something is in a zone
    # when its feet or wheels are. To draw them, start the watch and run `percept view`.
    # zones:
    #   porch: [[0.1, 0.5], [0.5, 0.5], [0.5, 1.0], [0.1, 1.0]]
    # lines:
    #   gate: [[0.6, 0.2], [0.6, 1.0]]
    # ignore:           # a clock, a screen or a busy road
    #   - [[0.0, 0.0], [0.3, 0.0], [0.3, 0.06], [0.0, 0.06]]

goals:
  # Once for each thing that comes into view.
  anything: {{when: appears}}
  # visitor: {{when: enters, zone: porch, label: person}}
  # loiterer: {{when: dwells, zone: porch, label: person, for: 30s}}
  # strange_car: {{when: appears, label: car, unless: ours}}    # claim yours in `percept view`
  # went_out: {{when: crosses, line: gate, direction: right}}
  # at_night: {{when: enters, zone: porch, schedule: "22:00-06:00"}}

# The oldest pictures and clips go when either limit is reached.
evidence: {{max_size: 2GB, keep_for: 30d}}

"""
_RATE = "    # fps: 5            # the most frames taken a second\n"
_HTTP_RATE = "    # fps: 5            # the most frames taken a second; a snapshot is asked for this often\n"
_TLS = """\
    # Any certificate is accepted, since most cameras sign their own. To verify it, use one of:
    # verify_tls: true
    # ca_file: camera.pem
"""
_DETECTOR = """\
    # Motion needs no model. Once a goal names a label, such as person, auto is a neural detector.
    detector: auto
    # budget: 2         # the most detector calls a second; by default, as many as the action needs
    # objects: [person, vehicle, animal]    # all that can occur here
"""


def from_source(source: str, folder: Path) -> Scaffold:
    """Returns a config that is to be saved in `folder`. A file is opened to check it, but a camera is not."""
    if is_config(source):
        hint = "Name a video or a camera's address, or use --from-frigate for a Frigate config"
        raise InputError("this is a config, not a source", file=source, hint=hint)
    ((name, camera),) = config_for_source(source).cameras.items()
    secrets, pixels = SecretVariables(), False
    if "@" in source and not is_url(source) and not os.path.lexists(camera.source):
        # The config's own check refuses a URL with a broken start without showing its password.
        parse_config({"cameras": {"camera": {"source": source}}})
    if camera.source != STDIN and not Path(camera.source).is_fifo():
        files = None if is_url(source) or is_live(camera.source) else recordings_in(camera.source)
        with closing(open_source(files[0] if files else camera.source)) as opened:
            pixels = opened.info.pixels
    if is_url(source) or source.isdecimal():
        name, written = "camera", secrets.hide(source.strip(), "camera")
    else:
        written = _portable_path(camera.source, folder).replace("${", "$${")
    scheme = url_scheme(camera.source)
    settings = _TLS if scheme in TLS_SCHEMES else ""
    settings += (_HTTP_RATE if scheme in ("http", "https") else _RATE) + (_DETECTOR if pixels else "")
    text = _CAMERA.format(name=inline_yaml(name), source=inline_yaml(written), settings=settings)
    return Scaffold(text + NOTIFY_EXAMPLE, secrets.variables)


def _portable_path(source: str, folder: Path) -> str:
    """Makes the path relative if it lies under the config's folder, so that the two can move together."""
    path, folder = Path(source), folder.resolve()
    return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else source
