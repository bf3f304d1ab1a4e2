"""A real Home Assistant with only MQTT and automations. `scripts/home-assistant` runs it in its own Python.

Its usual bootstrap is not used, since that loads network discovery and analytics, and installs packages.
Each line on stdin is a request in JSON, and is answered by a line on stdout. It stops when stdin ends.
"""

import asyncio
import json
import logging
import socket
import sys
from pathlib import Path


def refuse_all_but_loopback(event, arguments):
    if event == "socket.bind" and arguments[1] == ("", 0):
        return  # The MQTT client does this just before it connects.
    if event in ("socket.connect", "socket.bind", "socket.sendto") and arguments[0].family != socket.AF_UNIX:
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in ("127.0.0.1", "::1"):
        logging.error("refused %s to %s", event, host)
        raise PermissionError(f"{host} is not loopback")


async def start(folder, broker_port):
    from homeassistant import auth, bootstrap, config, config_entries, core, core_config, loader, setup
    from homeassistant.components.network import util

    # It would otherwise find its own address by connecting a socket to public ones.
    util.async_get_source_ip = lambda _target: "127.0.0.1"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        http = {"server_host": ["127.0.0.1"], "server_port": probe.getsockname()[1]}
    (folder / ".storage/http").unlink(missing_ok=True)

    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    settings = await config.async_hass_config_yaml(hass) | {"http": http}
    hass.config_entries = config_entries.ConfigEntries(hass, settings)
    assert await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    await core_config.async_process_ha_core_config(hass, {"media_dirs": {"local": str(folder / "media")}})
    for domain in "homeassistant", "http", "image", "automation":
        assert await setup.async_setup_component(hass, domain, settings), domain
    recorder = Recorder(hass)

    from homeassistant.components.mqtt import client

    # Seconds until its birth message, and between attempts to connect. They are 5 and 10.
    client.DISCOVERY_COOLDOWN = client.RECONNECT_INTERVAL_SECONDS = 1
    assert await setup.async_setup_component(hass, "mqtt", settings)
    if not hass.config_entries.async_entries("mqtt"):
        entry = config_entries.ConfigEntry(
            domain="mqtt",
            title="Mosquitto",
            data={"broker": "127.0.0.1", "port": broker_port, "protocol": "5"},
            version=2,
            minor_version=1,
            source="user",
            options={},
            unique_id=None,
            discovery_keys={},
            subentries_data=(),
        )
        await hass.config_entries.async_add(entry)
    await hass.async_start()
    return recorder


class Recorder:
    """Notes each event with the picture that its camera shows then, and stands in for a phone."""

    def __init__(self, hass):
        from homeassistant.core import callback

        self.hass, self.events, self.notifications = hass, [], []
        hass.bus.async_listen("state_changed", callback(lambda change: self._on_change(**change.data)))
        hass.services.async_register("notify", "mobile_app_phone", self._notify)

    def _on_change(self, entity_id, old_state, new_state):
        if not (entity_id.startswith("event.") and old_state and new_state):
            return
        if old_state.state not in ("unavailable", new_state.state) and "id" in new_state.attributes:
            event = {"entity": entity_id, **new_state.attributes}
            self.hass.async_create_task(self._note(event), eager_start=True)

    async def _note(self, event):
        name = event["entity"].replace("event.", "image.").replace("_incident", "_picture")
        image = self.hass.data["image"].get_entity(name)
        self.events.append(event | {"shown": ((image and await image.async_image()) or b"").hex()})

    def _notify(self, call):
        url = call.data["data"].get("image", "").partition("?")[0]
        file = Path(self.hass.config.media_dirs["local"], url.removeprefix("/media/local/"))
        self.notifications.append({**call.data, "shown": file.read_bytes().hex() if url else ""})

    async def answer(self, request):
        from homeassistant.helpers import entity_registry

        if request:
            await self.hass.services.async_call(*request["action"].split("."), request["data"], blocking=True)
        registered = entity_registry.async_get(self.hass).entities.values()
        return {
            "states": {state.entity_id: state.state for state in self.hass.states.async_all()},
            "unique_ids": {entity.entity_id: entity.unique_id for entity in registered},
            "components": sorted(self.hass.config.components),
            "events": self.events,
            "notifications": self.notifications,
        }


async def main(folder, broker_port):
    recorder = await start(folder, broker_port)
    while line := await asyncio.to_thread(sys.stdin.readline):
        print(json.dumps(await recorder.answer(json.loads(line))), flush=True)
    await recorder.hass.async_stop()


if __name__ == "__main__":
    sys.addaudithook(refuse_all_but_loopback)
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s: %(message)s")
    asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2])))
