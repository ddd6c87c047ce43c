"""Typed calls for keys, on top of the raw API."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import socket
import time
from typing import Any, Generator

from .connection import Connection, Error, enum_name, now, receive_frame, send_frame

RETRY_SECONDS = 0.25
EXPIRY_GRACE_SECONDS = 1.0


@dataclasses.dataclass(frozen=True)
class Terms:
    """What the two ends of a handshake must agree on."""

    flow: str = "fsxy"
    service: str = "default"
    context: bytes = b""
    length: int = 32


@dataclasses.dataclass(frozen=True)
class Key:
    secret: bytes = dataclasses.field(repr=False)
    session: bytes
    id: bytes
    peer: str | None  # None for an optls responder, whose client is anonymous.
    suite: str
    mutual: bool
    forward_secrecy: bool
    secrecy: str  # "post-quantum", "disputed", "classical" or "broken".
    authentication: str
    insecure: bool
    made_here: bool = False  # This host's own new_key() made it. A server must refuse such a key.


@dataclasses.dataclass(frozen=True)
class Health:
    healthy: bool
    problems: tuple[str, ...]
    warnings: tuple[str, ...]  # Warnings do not make the daemon unhealthy.


@dataclasses.dataclass(frozen=True)
class Event:
    kind: str  # "new", "expired" or "revoked".
    epoch: bytes
    key: Key | None = None


def _key(body: Any) -> Key:
    if not 16 <= len(body.key) <= 64:
        raise Error("protocol", "the daemon's answer holds no key")
    secrecy, authentication = (enum_name(body, field).replace("_", "-") for field in ("secrecy", "authentication"))
    return Key(body.key, body.session, body.id, body.peer or None, body.suite, enum_name(body, "proven") == "both",
               body.forward_secrecy, secrecy, authentication, body.insecure, body.made_here)


def _terms(terms: Terms) -> dict[str, Any]:
    return dataclasses.asdict(terms) | {"flow": terms.flow.upper().replace("-", "_")}


class Client:
    """A client of the local daemon, for one thread at a time.

    It connects when it is first used, and again after the daemon restarts.
    """

    def __init__(self, socket_path: str | None = None, timeout: float = 120) -> None:
        self._path = socket_path
        self._timeout = timeout
        self._connection: Connection | None = None

    def call(self, kind: str, /, **fields: Any) -> Any:
        """Sends any request of isokex.proto but `watch`, and returns the answer's message.

        `kind` is the name of the request's field in Request, such as "status".
        """
        return self._connect().call(kind, fields)

    def card(self, suite: str = "", address: str = "") -> str:
        return str(self.call("card", suite=suite, address=address).card)

    def health(self) -> Health:
        body = self.call("health")
        return Health(body.healthy, tuple(body.problems), tuple(body.warnings))

    def add_peer(self, card: str, address: str = "") -> str:
        """Trusts the host with this card, and returns its name."""
        return str(self.call("peer_add", card=card, address=address).name)

    def initiate(self, stream: socket.socket, peer: str, terms: Terms = Terms()) -> Key:
        """Runs a whole handshake over a connected socket. A failure of that socket raises OSError."""
        return self._relay(stream, "initiate", {"peer": peer, "terms": _terms(terms)})

    def respond(self, stream: socket.socket, peer: str = "", terms: Terms = Terms()) -> Key:
        """Answers a handshake on a connected socket. Without `peer`, accepts any peer that the service allows."""
        return self._relay(stream, "respond", {"message": receive_frame(stream), "peer": peer, "terms": _terms(terms)})

    def nike(self, peer: str, terms: Terms = Terms()) -> Key:
        return _key(self.call("nike", peer=peer, terms=_terms(terms)))

    def new_key(self, peer: str, *, service: str = "", length: int = 32, ttl: float = 0, fresh: bool = False) -> Key:
        ttl_ms = max(round(ttl * 1000), 1) if ttl else 0
        return _key(self.call("key_new", peer=peer, service=service, length=length, ttl_ms=ttl_ms, fresh=fresh))

    def get_key(self, key_id: bytes, *, service: str = "") -> Key:
        return _key(self.call("key_get", id=key_id, service=service))

    def release_key(self, key_id: bytes, *, service: str = "") -> None:
        self.call("key_release", id=key_id, service=service)

    def watch(self, peer: str, *, service: str = "", every: float = 0) -> Generator[Event, None, None]:
        """Yields the events of a rotating key. It outlives restarts of the daemon, and never yields a key twice.

        If the connection to the daemon is lost, the current key is reported as expired.
        """
        request = {"peer": peer, "service": service, "every_ms": round(every * 1000)}
        epoch, live = b"", False
        while True:
            try:
                for event in self._subscribe(request):
                    if event.kind == "revoked":
                        yield event
                        return
                    if (event.kind == "new" and event.epoch != epoch) or (event.kind == "expired" and live):
                        epoch, live = event.epoch, event.kind == "new"
                        yield event
            except Error as error:
                if live:
                    live = False
                    yield Event("expired", epoch)
                if error.code not in ("no_daemon", "disconnected", "timeout", "cancelled", "busy"):
                    raise
                time.sleep(RETRY_SECONDS)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self) -> Connection:
        if not self._connection or not self._connection.is_usable():
            self.close()
            self._connection = Connection(self._path, self._timeout)
        return self._connection

    def _relay(self, stream: socket.socket, kind: str, fields: dict[str, Any]) -> Key:
        connection = self._connect()  # The handshake's handle is valid only on this connection.
        step = connection.call(kind, fields)
        try:
            while True:
                if step.message:
                    send_frame(stream, step.message)
                if step.HasField("key"):
                    return _key(step.key)
                step = connection.call("advance", {"handle": step.handle, "message": receive_frame(stream)})
        except BaseException:
            self.close()  # The daemon drops the handshake when its connection closes.
            raise

    def _subscribe(self, request: dict[str, Any]) -> Generator[Event, None, None]:
        with contextlib.closing(Connection(self._path, self._timeout)) as connection:
            connection.call("watch", request)
            expiry = math.inf
            while True:
                connection.await_input(expiry)
                body = connection.receive(self._timeout)
                kind = enum_name(body, "kind")
                if kind != "unknown":
                    life = body.key.expires_in_ms / 1000 if kind == "new" else math.inf
                    expiry = now() + life + EXPIRY_GRACE_SECONDS
                    yield Event(kind, body.epoch, _key(body.key) if kind == "new" else None)
