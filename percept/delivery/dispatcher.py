"""The watch's one door to delivery."""

from __future__ import annotations

import logging
import platform
import threading
import time
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from sqlite3 import Connection
from typing import TYPE_CHECKING

from percept.common.ids import derive_id
from percept.delivery import outbox
from percept.delivery.attention import AttentionContext, AttentionPolicy
from percept.delivery.channel import Channel, ChannelContext, cause_of, make_channel
from percept.delivery.courier import Courier
from percept.delivery.messages import Message, MessageType, message_of
from percept.delivery.report import channel_reports
from percept.delivery.sender import Clocks, Sender
from percept.delivery.shelves import FAULTS, OutboxStorage, Transaction
from percept.store.site import Arming, SiteDatabase

if TYPE_CHECKING:
    from evidence import Artifact, EvidenceReader
    from percept.config import Config
    from percept.core.incidents import Incident
    from percept.store.history import StoredEpisode
    from percept.store.state import State

ROUND = 0.5
"""Seconds between looks at arming, orders and what is held."""
MAX_RUSHED = 100_000
_GRACE = 0.5
_log = logging.getLogger("percept.delivery")


class Dispatcher:
    """With `background=False` it starts no thread, and `pump` does what is due."""

    def __init__(
        self,
        config: Config,
        state: State,
        evidence: EvidenceReader,
        transaction: Transaction,
        *,
        clocks: Clocks | None = None,
        background: bool = True,
    ) -> None:
        self._state, self._evidence, self._background = state, evidence, background
        self._clocks = clocks or Clocks()
        self._shelves, self._site = OutboxStorage(state.database, transaction), SiteDatabase(state)
        self._couriers: dict[str, Courier] = {}
        self._blueprints: dict[str, object] = {}
        self._rushed: OrderedDict[str, None] = OrderedDict()
        self._counts: dict[str, dict[str, int]] = {}
        self._arming, self._mode = Arming(), ""
        self._site_fault: str | None = None
        self._has_news = self._is_registered = False
        self._began = self._clocks.wall()
        self._closed = threading.Event()
        self._round_lock = threading.Lock()
        self._clerk: threading.Thread | None = None
        self.reconfigure(config)

    def enqueue(self, db: Connection, events: Sequence[Incident | StoredEpisode]) -> None:
        """Call it in the transaction that stores the events, and `wake` after the commit."""
        if not self._couriers or not events:
            return
        self._shelves.copy_spare(db)
        if messages := self._unseen(events):
            self._attention.admit(db, messages, self._moment())
        self._has_news = True

    def wake(self) -> None:
        if self._has_news:
            self._has_news = False
            self._wake_senders()

    def rush(self, incidents: Sequence[Incident | StoredEpisode]) -> None:
        """Sends from memory what could not be stored. Enqueueing the same later sends nothing twice."""
        if not self._couriers or not (messages := self._unseen(incidents)):
            return
        moment = self._moment()
        with self._shelves.spare() as db:
            self._attention.admit(db, messages, moment)
            self._rushed.update(dict.fromkeys(message.id for message in messages))
            while len(self._rushed) > MAX_RUSHED:
                self._rushed.popitem(last=False)
        self._wake_senders()

    def occupancy(self, camera: str, counts: Mapping[str, int]) -> None:
        if self._counts.get(camera) != counts:
            self._counts[camera] = counts = dict(counts)
            for courier in self._couriers.values():
                # A channel's fault must not stop a camera.
                with suppress(Exception):
                    courier.sender.channel.occupancy(camera, counts)

    def reconfigure(self, config: Config) -> None:
        """Raises InputError before anything changes. A channel that is as it was keeps its connection."""
        layout = config.timezone, config.public_url, [config.plan(camera) for camera in config.cameras]
        blueprints: dict[str, object] = {name: (each, layout) for name, each in config.channels.items()}
        changed = {
            name: make_channel(settings, config)
            for name, settings in config.channels.items()
            if blueprints[name] != self._blueprints.get(name)
        }
        before = self._couriers
        for name in before.keys() - blueprints.keys():
            before[name].finish_by(time.monotonic())
        self._attention, self._blueprints, self._is_registered = AttentionPolicy(config), blueprints, False
        self._couriers = {name: before.get(name) or self._courier(changed[name]) for name in blueprints}
        for name, channel in changed.items():
            if name in before:
                before[name].replace(channel)
            else:
                self._couriers[name].begin()
        if self._couriers and self._background and self._clerk is None:
            self._clerk = threading.Thread(target=self._run, name="percept-post", daemon=True)
            self._clerk.start()

    def problems(self) -> list[str]:
        if not self._couriers:
            return []
        found = [self._site_fault] if self._site_fault else []
        for name, courier in self._couriers.items():
            sender = courier.sender
            if error := (sender.error if sender.waiting else None) or sender.channel.problem():
                found.append(f"{name}: {error}" + (f" ({sender.waiting} waiting)" if sender.waiting else ""))
        for report in self._shelves.read(channel_reports) or ():
            if report.dead:
                found.append(f"{report.name}: {report.dead} not delivered; see 'percept outbox'")
        return found

    def pump(self) -> None:
        self._round()
        for courier in self._couriers.values():
            while courier.step() == 0:
                pass

    def close(self, wait: float) -> int:
        """Sends the digest, waits at most about `wait` seconds, and returns how many messages are left."""
        if self._closed.is_set() or not self._couriers:
            self._closed.set()
            return 0
        self._closed.set()
        deadline = time.monotonic() + wait
        self._round(at_once=True)
        for courier in self._couriers.values():
            courier.finish_by(deadline)
        for courier in self._couriers.values():
            courier.join(_GRACE)
        if self._clerk:
            self._clerk.join(_GRACE)
        self._shelves.retire_spare()
        return sum(courier.sender.left() for courier in self._couriers.values())

    def _unseen(self, events: Sequence[Incident | StoredEpisode]) -> list[Message]:
        return [message for message in map(message_of, events) if message.id not in self._rushed]

    def _wake_senders(self) -> None:
        for courier in self._couriers.values():
            courier.sender.wake()

    def _moment(self) -> AttentionContext:
        try:
            self._arming, self._site_fault = self._site.arming(), None
        except FAULTS as error:
            mode = self._arming.mode(self._clocks.wall())
            self._site_fault = f"arming cannot be read, so the watch stays {mode}: {error}"
        return AttentionContext(self._clocks.wall(), self._arming)

    def _courier(self, channel: Channel) -> Courier:
        sender = Sender(channel, self._shelves, self._clocks, self._picture)
        identity = derive_id("percept", platform.node(), str(self._state.folder), sender.name)

        def set_arming(arming: Arming) -> None:
            self._site.set_arming(arming, actor=sender.name)

        def start(started: Channel) -> None:
            moment = self._moment()
            started.mode(moment.arming.mode(moment.now))
            for camera, counts in list(self._counts.items()):
                started.occupancy(camera, counts)
            started.start(ChannelContext(identity, sender.try_now, set_arming, self._clocks.wall))

        return Courier(sender, start, background=self._background)

    def _picture(self, message: Message) -> Artifact | None:
        from evidence import Artifact

        for handle in message.data.get("evidence", ()) if message.type is MessageType.FIRED else ():
            found = self._evidence.get(handle)
            if isinstance(found, Artifact) and found.media_type.startswith("image/"):
                return found
        return None

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                self._round()
            except Exception as error:
                _log.error("the digest could not be made: %s", cause_of(error))
                self._closed.wait(60)
            self._closed.wait(ROUND)

    def _round(self, *, at_once: bool = False) -> None:
        if not self._couriers:
            return
        with self._round_lock:
            moment = self._moment()
            if (mode := moment.arming.mode(moment.now)) != self._mode:
                if self._mode or mode != "armed":
                    _log.info("Alarms are %s", mode)
                self._mode = mode
                for courier in self._couriers.values():
                    courier.sender.channel.mode(mode)
            self._shelves.retire_spare()
            with suppress(*FAULTS):
                self._register()
                self._obey()
            self._release(moment, at_once)

    def _register(self) -> None:
        if not self._is_registered:
            couriers = self._couriers
            with self._shelves.durable() as db:
                outbox.register(db, couriers)
                # What an earlier run held has waited long enough.
                db.execute("UPDATE held SET since = 0 WHERE since < ?", (self._began,))
            self._is_registered = couriers is self._couriers

    def _obey(self) -> None:
        if orders := self._site.orders():
            with self._shelves.durable() as db:
                outbox.obey(db, orders)
            self._wake_senders()
            self._site.withdraw(orders)

    def _release(self, moment: AttentionContext, at_once: bool) -> None:
        def release(db: Connection) -> bool:
            return self._attention.release(db, moment, at_once=at_once)

        released = self._shelves.use_spare(release)
        with suppress(*FAULTS), self._shelves.durable() as db:
            released = release(db) or released
        if released:
            self._wake_senders()
