"""The records that go into the store and come out of it, and its errors."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from enum import StrEnum

from evidence.handles import EvidenceHandle


class EvidenceError(Exception):
    """The store can't be opened. The message is fit for a user."""


class PinRefusal(StrEnum):
    """Why an episode can't be pinned."""

    NOTHING_STORED = "nothing_stored"
    SHARE_FULL = "share_full"


class PinError(Exception):
    """An episode can't be pinned. `needed` and `left` are bytes of the pins' share."""

    def __init__(self, refusal: PinRefusal, needed: int = 0, left: int = 0) -> None:
        super().__init__(refusal, needed, left)
        self.refusal, self.needed, self.left = refusal, needed, left

    def __str__(self) -> str:
        if self.refusal is PinRefusal.NOTHING_STORED:
            return "none of its evidence is stored, so there is nothing to pin"
        return (
            f"pinning it takes {self.needed:,} bytes, and pins have {self.left:,} left of their share of "
            "the store. Unpin something, or raise evidence.pinned_share or evidence.max_size"
        )


class FailureKind(StrEnum):
    """The four ways in which a handle can fail to give an artifact."""

    EXPIRED = "expired"
    UNAVAILABLE = "unavailable"
    DENIED = "denied"
    CORRUPT = "corrupt"


class LossReason(StrEnum):
    """Why evidence left the store, or has not entered it."""

    AGED_OUT = "aged_out"
    SIZE_CAP = "size_cap"
    ERASED = "erased"
    TOO_BIG = "too_big"
    OVER_BUDGET = "over_budget"
    STORE_FULL = "store_full"
    DISK_FULL = "disk_full"
    WRITE_FAILED = "write_failed"
    NO_FOOTAGE = "no_footage"
    PENDING = "pending"
    BUSY = "busy"
    INTERRUPTED = "interrupted"
    ENCODING_FAILED = "encoding_failed"

    @property
    def evicts(self) -> bool:
        """Whether the evidence had been stored."""
        return self in (LossReason.AGED_OUT, LossReason.SIZE_CAP, LossReason.ERASED)


_DETAILS = {
    LossReason.AGED_OUT: "aged out: it was older than the store's age limit",
    LossReason.SIZE_CAP: "evicted to keep the store under its size cap",
    LossReason.ERASED: "erased on request",
    LossReason.TOO_BIG: "never stored: too big for the store's size cap",
    LossReason.OVER_BUDGET: "never stored: over the episode's byte budget",
    LossReason.STORE_FULL: "never stored: the store was full of incidents or pins, which outrank it",
    LossReason.DISK_FULL: "never stored: the disk was full",
    LossReason.WRITE_FAILED: "never stored: the store could not be written to",
    LossReason.NO_FOOTAGE: "never stored: there was no compressed footage of that moment",
    LossReason.PENDING: "not stored yet: it is made once its episode ends, if the watch still runs then",
    LossReason.BUSY: "never stored: too many clips were waiting to be made",
    LossReason.INTERRUPTED: "never stored: the watch stopped before it was made",
    LossReason.ENCODING_FAILED: "never stored: the footage could not be decoded or encoded",
}


@dataclass(frozen=True, slots=True)
class EvidenceItem:
    """One piece of an episode's evidence, to be stored."""

    kind: str
    data: bytes = field(repr=False)
    media_type: str


@dataclass(frozen=True, slots=True)
class Artifact:
    """The bytes that a handle resolves to."""

    handle: EvidenceHandle
    media_type: str
    data: bytes = field(repr=False)
    sha256: str

    def to_json(self) -> dict[str, object]:
        return {
            "handle": self.handle,
            "media_type": self.media_type,
            "bytes": len(self.data),
            "sha256": self.sha256,
        }


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a handle gives no artifact."""

    handle: EvidenceHandle
    failure: FailureKind
    detail: str
    reason: LossReason | None = None
    """Set where the store knows why it evicted or refused the evidence."""

    @classmethod
    def because(cls, handle: EvidenceHandle, reason: LossReason) -> Failure:
        expired = reason in (LossReason.AGED_OUT, LossReason.SIZE_CAP)
        kind = FailureKind.EXPIRED if expired else FailureKind.UNAVAILABLE
        return cls(handle, kind, _DETAILS[reason], reason)

    def to_json(self) -> dict[str, object]:
        return {"handle": self.handle, "failure": self.failure.value, "detail": self.detail}


@dataclass(frozen=True, slots=True)
class Eviction:
    """The loss of one item, which was evicted, erased or never stored."""

    handle: EvidenceHandle
    episode: str
    kind: str
    incident: bool
    bytes: int
    at: float
    """When it was lost, in seconds since 1970."""
    reason: LossReason

    def to_json(self) -> dict[str, object]:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class Pin:
    """An episode that is held against eviction and ageing."""

    episode: str
    """The episode's id, which is empty where the index was rebuilt."""
    at: float
    disk_bytes: int
    handles: dict[str, EvidenceHandle]
    """The pinned handles, by kind."""
    not_held: tuple[str, ...]
    """The kinds that joined the episode later, when the pins' share had no room for them."""


@dataclass(frozen=True, slots=True)
class EvidenceUsage:
    """What a store holds and has lost, beside its limits."""

    bytes: int = 0
    disk_bytes: int = 0
    """The bytes with each item rounded up to whole disk blocks. `max_size` caps these and `index_bytes`."""
    items: int = 0
    incident_items: int = 0
    max_size: int | None = None
    """The limits are None where there is no store yet."""
    keep_for: float | None = None
    episode_budget: int | None = None
    weighed: bool = False
    """Whether importance has a part in the order of eviction."""
    pinned_bytes: int = 0
    max_pinned: int | None = None
    released_pins: int = 0
    """Pins that a lowered cap or share had no room for."""
    evictions: dict[LossReason, int] = field(default_factory=dict)
    refusals: dict[LossReason, int] = field(default_factory=dict)
    damaged_indexes: tuple[str, ...] = ()
    """Names of index files that were found damaged and set aside."""
    fault: str | None = None
    """Why the store can't be read, if so."""
    index_bytes: int = 0
    """The bytes of the index that count towards `max_size`."""
    unrecorded: dict[str, int] = field(default_factory=dict)
    """How many `recalls` and `weights` could not be recorded, since the index was busy or failing."""

    def to_json(self) -> dict[str, object]:
        return asdict(self)
