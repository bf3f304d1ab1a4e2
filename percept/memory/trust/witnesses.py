"""A witness is a signed report of the memory's health, stored as a fact and chained to the one before."""

from __future__ import annotations

import json
from enum import StrEnum
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec import Struct

from percept.common.errors import InputError
from percept.common.files import write_atomically
from percept.common.times import rfc3339
from percept.memory.coverage import coverage
from percept.memory.facts import Claim, Fact, FactSource, FactStatus
from percept.memory.memory import Memory
from percept.memory.predicates import DAY
from percept.memory.writes import write
from percept.store.database import StoreError
from percept.store.state import State

ACTOR = "derived:maintenance"
MOST_BLIND_PERIODS = 200
_SUBJECT = "memory"


class ChainLink(Struct, frozen=True):
    """Identifies a witness by its id, number, time and hash. Its fields are stored and signed."""

    id: str
    number: int
    at: float
    sha256: str


class SignedReport(Struct, frozen=True):
    """The `details` of a witness fact. Its fields are stored and signed."""

    number: int
    previous: ChainLink | None
    report: dict[str, Any]
    key: str
    signature: str = ""


class Signer(StrEnum):
    """Whose key signed a witness."""

    THIS_SITE = "this_site"
    GIVEN = "given"
    OTHER = "other"


class VerifiedWitness(Struct, frozen=True):
    """The result of checking one witness. It is intact if it has no problem."""

    id: str
    at: str
    number: int | None = None
    key: str | None = None
    signer: Signer | None = None
    problem: str | None = None


def key_file(state: State) -> Path:
    return state.folder / "witness.key"


def site_key(state: State) -> str | None:
    """Returns the public half of this state's key in hex, or None if it has no key yet."""
    key = _private_key(state)
    return _public(key) if key else None


def write_witness(memory: Memory, report: dict[str, Any], summary: str, *, dry_run: bool = False) -> Fact:
    """Adds the coverage since the last witness to the report, signs it all, and stores it."""
    with memory.writing(dry_run=dry_run):
        now, previous = memory.clock(), _newest(memory)
        covered = coverage(memory.state, min(previous.at, now) if previous else now - DAY, now, tz=memory.tz)
        seen = covered.to_json()
        seen |= {"blind": seen["blind"][-MOST_BLIND_PERIODS:], "blind_periods": len(covered.blind)}
        key = _private_key(memory.state) or _new_key(memory.state, keep=not dry_run)
        number = previous.number + 1 if previous else 1
        words = f"no. {number}: {summary}; {covered}"
        claim = Claim(
            _SUBJECT, "witness", words, ACTOR, FactSource.DERIVED, citations=("ed25519",), since=now
        )
        signed = SignedReport(number, previous, report | {"coverage": seen}, _public(key))
        message = _message(claim, msgspec.to_builtins(signed))
        details = msgspec.to_builtins(signed) | {"signature": key.sign(message).hex()}
        name = write(memory, msgspec.structs.replace(claim, details=details)).id
        memory.set_bookmark("witness", ChainLink(name, number, now, sha256(message).hexdigest()))
        return memory.get(name)


def verify(memory: Memory, only: str | None = None, key: str | None = None) -> list[VerifiedWitness]:
    """Checks each witness, oldest first. With `key`, one that another key signed has a problem."""
    given, ours = None if key is None else _parse_public_key(key), site_key(memory.state)
    found: list[VerifiedWitness] = []
    last: ChainLink | None = None
    for fact in memory.select("WHERE predicate = 'witness' AND subject = ? ORDER BY seq", _SUBJECT):
        try:
            signed = msgspec.convert(fact.details, SignedReport)
        except msgspec.ValidationError:
            if fact.status is FactStatus.STANDING:
                found.append(VerifiedWitness(fact.id, rfc3339(fact.since), problem="it carries no signature"))
            continue
        message = _message(fact, fact.details)
        signer = {ours: Signer.THIS_SITE, given: Signer.GIVEN}.get(signed.key, Signer.OTHER)
        problem = None
        if not _signature_is_valid(signed, message):
            problem = "it was changed after it was signed"
        elif given and signed.key != given:
            problem = "another key than the given one signed it"
        elif last and signed.previous != last:
            problem = "the witness before it is missing or was changed"
        found.append(
            VerifiedWitness(fact.id, rfc3339(fact.since), signed.number, signed.key, signer, problem)
        )
        last = ChainLink(fact.id, signed.number, fact.since, sha256(message).hexdigest())
    if (newest := _newest(memory)) and all(each.id != newest.id for each in found):
        found.append(VerifiedWitness(newest.id, rfc3339(newest.at), newest.number, problem="it is missing"))
    if only is not None and not (found := [each for each in found if each.id == only.strip()]):
        raise InputError(f"there is no witness '{only}'", hint="List them with: percept memory verify")
    return found


def _newest(memory: Memory) -> ChainLink | None:
    try:
        link: ChainLink | None = msgspec.convert(memory.bookmark("witness"), ChainLink | None)
    except msgspec.ValidationError:
        raise StoreError("the record of the newest witness is damaged", file=memory.state.memory) from None
    return link


def _message(witness: Claim | Fact, details: dict[str, Any]) -> bytes:
    """Returns the bytes that are signed: all that a reader sees as the fact's content, in canonical JSON."""
    fields = {name: getattr(witness, name) for name in ("subject", "object", "actor", "note")}
    content = details | fields | {"since": rfc3339(witness.since or 0.0), "signature": ""}
    return json.dumps(content, sort_keys=True, separators=(",", ":")).encode()


def _signature_is_valid(signed: SignedReport, message: bytes) -> bool:
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(signed.key))
        key.verify(bytes.fromhex(signed.signature), message)
    except (InvalidSignature, ValueError):
        return False
    return True


def _parse_public_key(key: str) -> str:
    try:
        return Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).public_bytes_raw().hex()
    except ValueError:
        hint = "'percept memory verify' prints it at the site that signed"
        raise InputError("a public key is 64 hex digits", hint=hint) from None


def _public(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


def _private_key(state: State) -> Ed25519PrivateKey | None:
    """Loads the state's signing key, or returns None if there is none yet."""
    path = key_file(state)
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), None)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise StoreError(f"cannot read the signing key: {error.strerror}", file=path) from None
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        hint = "Restore it from a backup, or delete it to start a new one"
        raise StoreError("this is no Ed25519 signing key", file=path, hint=hint)
    return key


def _new_key(state: State, *, keep: bool) -> Ed25519PrivateKey:
    """Makes a key. Call it in a transaction, whose lock keeps two processes from making one each."""
    key, path = Ed25519PrivateKey.generate(), key_file(state)
    if keep:
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        try:
            write_atomically(path, key.private_bytes(*form), private=True, sole_writer=True)
        except OSError as error:
            raise StoreError(f"cannot keep the signing key: {error.strerror}", file=path) from None
    return key
