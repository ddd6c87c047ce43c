"""What the calls return."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .error import Error
from .schema import enum_name


@dataclass(frozen=True)
class Key:
    secret: bytes = field(repr=False)
    session: bytes  # From a handshake, nike or an envelope: public, and equal at both ends.
    id: bytes  # From a link: the public key id or epoch.
    peer: str | None  # None for an optls responder, whose client is anonymous.
    suite: str
    mutual: bool
    forward_secrecy: bool
    secrecy: str  # "post-quantum", "disputed", "classical" or "broken".
    authentication: str
    insecure: bool
    made_here: bool = False  # This host's own new_key() made it. A server must refuse such a key.

    # Equality ignores the rest, so that a key equals itself fetched later, or built from the fields above.
    peer_fingerprint: bytes = field(default=b"", compare=False)
    own_fingerprint: bytes = field(default=b"", compare=False)
    flow: str = field(default="unknown", compare=False)
    proven: str = field(default="unknown", compare=False)  # "both" or "responder-only".
    expires_in: float | None = field(default=None, compare=False)  # If it expires: the seconds left when it was sent.
    label: str = field(default="", compare=False)  # What new_key() was given.


class Sealed(NamedTuple):
    key: Key
    envelope: bytes  # Public. The peer gives it to open().


@dataclass(frozen=True)
class Health:
    healthy: bool
    problems: tuple[str, ...]
    warnings: tuple[str, ...]  # Warnings do not make the daemon unhealthy.


@dataclass(frozen=True)
class Event:
    """A change of a rotating key."""

    kind: str  # "new", "expired" or "revoked".
    epoch: bytes
    key: Key | None = None


@dataclass(frozen=True)
class Grant:
    """A change of the right to share keys with a peer."""

    kind: str  # "granted", "lost" (the daemon is gone) or "revoked".
    fingerprints: tuple[bytes, ...] = ()  # Of the peer's cards, when granted.
    endorsed_until: int = 0  # For an endorsed peer: Unix seconds, as last told.
    uses_endorsements: bool = False  # This host has an authority or an endorsement.


def decode_key(body: Any) -> Key:
    def word(name: str) -> str:
        return enum_name(body, name).replace("_", "-")

    if not 16 <= len(body.key) <= 64:
        raise Error("protocol", "the daemon's answer holds no key")
    expires_in = body.expires_in_ms / 1000 if body.id or body.expires_in_ms else None
    return Key(secret=body.key, session=body.session, id=body.id, peer=body.peer or None, suite=body.suite,
               mutual=word("proven") == "both", forward_secrecy=body.forward_secrecy, secrecy=word("secrecy"),
               authentication=word("authentication"), insecure=body.insecure, made_here=body.made_here,
               peer_fingerprint=body.peer_fingerprint, own_fingerprint=body.own_fingerprint, flow=word("flow"),
               proven=word("proven"), expires_in=expires_in, label=body.label)


def decode_batch(body: Any, count: int) -> list[Key]:
    """Reads the message Keys, which must hold `count` keys."""
    keys = []
    for run in body.runs:
        for key_id, secret in zip(run.ids, run.keys):
            run.common.id, run.common.key = key_id, secret
            keys.append(decode_key(run.common))
    if len(keys) != count or any(len(run.ids) != len(run.keys) for run in body.runs):
        raise Error("protocol", "the daemon's answer does not hold the keys that were asked for")
    return keys
