"""The dispatcher: applies the attention policy to new events, and queues their messages in the outbox."""

from __future__ import annotations

import logging
import platform
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from sqlite3 import Connection
from typing import TYPE_CHECKING

from evidence import sqlite
from percept.common.ids import derive_id
from percept.common.network import cause_of
from percept.config.goal import HEALTH_GOALS
from percept.core.modes import ModeTracker
from percept.core.scene_relations import UNSEEN, Occupancy
from percept.delivery import outbox
from percept.delivery.attention import AttentionContext, AttentionPolicy
from percept.delivery.channel import Channel, ChannelContext, make_channel
from percept.delivery.home_assistant.relay import Relay
from percept.delivery.links import ActionLinks
from percept.delivery.messages import Message, message_of
from percept.delivery.outbox import STORAGE_ERRORS, OutboxStorage
from percept.delivery.report import channel_reports
from percept.delivery.sender import ChannelQueue, Clocks, Sender
from percept.store.leases import Leases
from percept.store.site import Arming, SiteDatabase

if TYPE_CHECKING:
    from percept.config import Config
    from percept.config.notify import ChannelConfig
    from percept.delivery.pictures import MessagePictures
    from percept.store.ledger import Event
    from percept.store.modes import WatchedModes
    from percept.store.state import State
    from percept.store.watch_database import WatchDatabase

log = logging.getLogger("percept.delivery")

TICK = 0.5
"""Seconds between checks of arming, outbox orders and held messages."""
MAX_UNSTORED = 100_000
"""How many ids of messages that were queued in memory are remembered, so that none is queued twice."""
COUNTS_LAST = 30.0
"""Seconds after which a camera whose frame loop has reported no counts is taken not to see."""
_JOIN_GRACE = 0.5


class Dispatcher:
    """Queues messages, and keeps one `Sender` for each channel and one thread that makes digests.

    With `background=False` it starts no thread, and `pump` does what is due.
    """

    def __init__(
        self,
        config: Config,
        state: State,
        pictures: MessagePictures,
        database: WatchDatabase,
        modes: WatchedModes,
        *,
        clocks: Clocks | None = None,
        background: bool = True,
    ) -> None:
        self._state, self._pictures, self._background = state, pictures, background
        self._modes, self._mode_tracker, self._site_mode = modes, ModeTracker(), ""
        self._clocks = clocks or Clocks()
        self._database, self._storage, self._site = database, OutboxStorage(database), SiteDatabase(state)
        self._senders: dict[str, Sender] = {}
        self._settings: dict[str, object] = {}
        """All that each channel was made from, to tell which ones a reload changes."""
        self._unstored: OrderedDict[str, None] = OrderedDict()
        self._relays: dict[str, Relay] = {}
        """By the name of the MQTT channel whose incidents they pass on to Home Assistant."""
        self._counts: dict[str, Occupancy] = {}
        self._counted_at: dict[str, float] = {}
        self._counts_lock = threading.RLock()
        self._arming, self._mode = Arming(), ""
        self._arming_problem: str | None = None
        self._has_queued = self._is_registered = False
        self._began = self._clocks.wall()
        self._closed = threading.Event()
        self._tick_lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self.reconfigure(config)

    def enqueue(self, db: Connection, events: Sequence[Event]) -> None:
        """Queues the events' messages in the transaction that stores them. Call `wake` after its commit."""
        if not events:
            return
        self._storage.copy_fallback(db)
        if messages := self._new_messages(events):
            self._attention.admit(db, messages, self._context())
        self._has_queued = True

    def enqueue_for(self, db: Connection, channel: str, message: Message) -> None:
        """Queues a message for one channel, past the attention policy. Call `wake` after the commit."""
        outbox.add(db, channel, message, self._clocks.wall())
        outbox.trim(db, channel, self._clocks.wall())
        self._has_queued = True

    def wake(self) -> None:
        """Wakes the senders if anything has been queued."""
        if self._has_queued:
            self._has_queued = False
            self._wake_senders()

    def enqueue_in_memory(self, events: Sequence[Event]) -> None:
        """Sends events that could not be stored. If they are enqueued later, nothing is sent twice."""
        if not self._senders or not (messages := self._new_messages(events)):
            return
        context = self._context()
        with self._storage.fallback() as db:
            self._attention.admit(db, messages, context)
            self._unstored.update(dict.fromkeys(message.id for message in messages))
            while len(self._unstored) > MAX_UNSTORED:
                self._unstored.popitem(last=False)
        self._wake_senders()

    def occupancy(self, camera: str, counts: Occupancy) -> None:
        """Passes a camera's zone counts to the channels, if they have changed."""
        with self._counts_lock:
            self._counted_at[camera] = self._clocks.steady()
            if self._counts.get(camera) != counts:
                self._counts[camera] = counts
                for sender in self._senders.values():
                    sender.set_occupancy(camera, counts)

    def reconfigure(self, config: Config) -> None:
        """Switches to a config, or raises InputError first. An unchanged channel keeps its connection."""
        plans, priorities = (
            map(config.plan, config.cameras),
            map(config.priority_of, (*config.goals, *HEALTH_GOALS)),
        )
        shared = config.timezone, config.public_url, config.mode_rules, [*plans, *priorities]
        settings: dict[str, object] = {name: (each, shared) for name, each in config.channels.items()}
        changed = {
            name: make_channel(each, config)
            for name, each in config.channels.items()
            if settings[name] != self._settings.get(name)
        }
        relays = {}
        for name, each in config.channels.items():
            if queue := each.home_assistant:
                relays[name], settings[queue] = Relay(queue, self._storage, self._clocks.wall), settings[name]
                if name in changed:
                    changed[queue] = self._home_assistant(each, config, relays[name])
        before, self._relays = self._senders, relays
        for name in before.keys() - settings.keys():
            before[name].finish_by(time.monotonic())
        self._attention, self._settings, self._is_registered = AttentionPolicy(config), settings, False
        if not before:
            self._mode = self._site_mode = ""  # Without a channel, nothing has kept them up to date.
        self._senders = {name: before.get(name) or self._new_sender(changed[name]) for name in settings}
        for name, channel in changed.items():
            if name in before:
                before[name].replace_channel(channel)
            else:
                self._start_sender(self._senders[name])
        if self._senders and self._background and self._thread is None:
            self._thread = threading.Thread(target=self._run, name="percept-dispatcher", daemon=True)
            self._thread.start()

    def problems(self) -> list[str]:
        """Returns what is wrong with delivery at present, in words."""
        if not self._senders:
            return []
        found = [self._arming_problem] if self._arming_problem else []
        found += [problem for sender in self._senders.values() if (problem := sender.problem())]
        for report in self._storage.read(channel_reports) or ():
            if report.dead:
                found.append(f"{report.name}: {report.dead} not delivered; see 'percept outbox'")
        return found

    def store_arming_again(self) -> None:
        """Writes the arming that is in force, if the state has lost it."""
        if self._arming != Arming() and self._site.stored_arming() is None:
            self._site.set_arming(self._arming, actor="watch")

    def pump(self) -> None:
        """Does all that is due, on the caller's thread."""
        self._tick()
        for sender in self._senders.values():
            while sender.step() == 0:
                pass

    def close(self, wait: float) -> int:
        """Sends the digest, waits at most about `wait` seconds, and returns how many messages are left."""
        if self._closed.is_set() or not self._senders:
            self._closed.set()
            return 0
        self._closed.set()
        deadline = time.monotonic() + wait
        self._tick(at_once=True)
        # Home Assistant's queues end last, since the others still add to them.
        relayed = {relay.name for relay in self._relays.values()}
        for names in self._senders.keys() - relayed, relayed:
            for name in names:
                self._senders[name].finish_by(max(deadline, time.monotonic()))
            for name in names:
                self._senders[name].join(_JOIN_GRACE)
        if self._thread:
            self._thread.join(_JOIN_GRACE)
        self._storage.drain_fallback()
        return sum(sender.count_pending() for sender in self._senders.values())

    def _new_messages(self, events: Sequence[Event]) -> list[Message]:
        return [message for message in map(message_of, events) if message.id not in self._unstored]

    def _wake_senders(self) -> None:
        for sender in self._senders.values():
            sender.wake()

    def _context(self) -> AttentionContext:
        try:
            self._arming, self._arming_problem = self._site.stored_arming() or self._arming, None
        except STORAGE_ERRORS as error:
            mode = self._arming.mode(self._clocks.wall())
            self._arming_problem = f"arming cannot be read, so the watch stays {mode}: {error}"
        return AttentionContext(self._clocks.wall(), self._arming)

    def _home_assistant(self, settings: ChannelConfig, config: Config, relay: Relay) -> Channel:
        from percept.delivery.home_assistant.channel import HomeAssistant

        own, owner = settings.model_copy(update={"name": relay.name}), Leases(self._database).site()
        return HomeAssistant(own, config, owner, self._state.folder / "home-assistant", relay)

    def _pass_on(self, channel: str, message: Message) -> None:
        if relay := self._relays.get(channel):
            relay.pass_on(message)
            if sender := self._senders.get(relay.name):
                sender.wake()

    def _expire_counts(self) -> None:
        with self._counts_lock:
            for camera, at in list(self._counted_at.items()):
                if self._clocks.steady() - at > COUNTS_LAST and self._counts[camera].sees:
                    self.occupancy(camera, UNSEEN)

    def _new_sender(self, channel: Channel) -> Sender:
        name = channel.settings.name
        queue = ChannelQueue(name, self._storage, self._pictures, self._clocks)
        queue.on_delivered = partial(self._pass_on, name)
        identity = derive_id("percept", platform.node(), str(self._state.folder), name)
        set_arming, set_mode = (
            partial(each, actor=name) for each in (self._site.set_arming, self._modes.choose)
        )
        links = ActionLinks(self._state)
        context = ChannelContext(identity, queue.retry_now, set_arming, self._clocks.wall, set_mode, links)
        return Sender(channel, queue, context)

    def _start_sender(self, sender: Sender) -> None:
        """Tells a new sender the mode and the counts, which it otherwise hears only when they change."""
        with self._tick_lock:
            sender.set_mode(self._mode or self._context().mode)
            sender.set_site_mode(self._site_mode or self._present_site_mode())
        with self._counts_lock:
            for camera, counts in self._counts.items():
                sender.set_occupancy(camera, counts)
        if self._background:
            sender.start()

    def _present_site_mode(self) -> str:
        return self._mode_tracker.mode(self._modes.current(), self._clocks.wall())

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                self._tick()
            except Exception as error:
                log.error("the digest could not be made: %s", cause_of(error))
                self._closed.wait(60)
            self._closed.wait(TICK)

    def _tick(self, *, at_once: bool = False) -> None:
        if not self._senders:
            return
        with self._tick_lock:
            context = self._context()
            if (mode := context.mode) != self._mode:
                if self._mode or mode != "armed":
                    log.info("Alarms are %s", mode)
                self._mode = mode
                for sender in self._senders.values():
                    sender.set_mode(mode)
            if (site_mode := self._present_site_mode()) != self._site_mode:
                self._site_mode = site_mode
                for sender in self._senders.values():
                    sender.set_site_mode(site_mode)
            self._expire_counts()
            self._storage.drain_fallback()
            with suppress(*STORAGE_ERRORS):
                self._register_channels()
                self._apply_orders()
            self._release_digests(context, at_once)

    def _register_channels(self) -> None:
        if not self._is_registered:
            senders = self._senders
            with self._database.transaction() as db:
                outbox.register_channels(db, senders)
                # What an earlier watch held has waited long enough.
                db.execute("UPDATE held SET since = 0 WHERE since < ?", (self._began,))
            self._is_registered = senders is self._senders

    def _apply_orders(self) -> None:
        if orders := self._site.orders():
            with self._database.transaction() as db:
                outbox.apply_orders(db, orders)
            self._wake_senders()
            self._site.withdraw(orders)

    def _release_digests(self, context: AttentionContext, at_once: bool) -> None:
        def release(db: Connection) -> bool:
            return self._attention.release(db, context, at_once=at_once)

        released = self._storage.use_fallback(release)
        with suppress(*STORAGE_ERRORS), self._database.connection() as db:
            # This runs twice a second, so it takes the write lock only when there is something to write.
            if self._attention.due_goals(db, context, at_once=at_once):
                with sqlite.transaction(db):
                    released = release(db) or released
        if released:
            self._wake_senders()
