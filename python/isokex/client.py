"""The client whose calls block."""

from __future__ import annotations

import socket
from typing import Any, Generator, Iterable

from .blocking_io import BlockingConnection, SocketStream, run
from .calls import Calls
from .dialer import Dialer, SocketPath
from .requests import Terms
from .results import Event, Grant, Health, Key, Sealed
from .watchers import EventT, GrantWatcher, KeyWatcher, Watcher


class Client:
    """A client of the local daemon, which any number of threads may share.

    It connects when it is first used, and again after a restart of the daemon, a fork or close(). Times are in seconds.
    A call's own `timeout` limits the whole call. Without one, the client's limits each wait for the daemon.
    """

    def __init__(self, socket_path: SocketPath = None, timeout: float | None = 120) -> None:
        self._path = socket_path
        self._dialer = Dialer(socket_path, BlockingConnection)
        self._calls = Calls(self._dialer, timeout)

    def call(self, kind: str, /, **fields: Any) -> Any:
        """Sends any request of isokex.proto, and returns the message of its first answer.

        `kind` is the name of the request's field in Request, such as "status". `timeout` may be among the keywords.
        """
        return run(self._calls.call(kind, **fields))

    def card(self, suite: str = "", address: str = "", *, timeout: float | None = None) -> str:
        return run(self._calls.card(suite, address, timeout))

    def health(self, *, timeout: float | None = None) -> Health:
        return run(self._calls.health(timeout))

    def add_peer(self, card: str, address: str = "", *, timeout: float | None = None) -> str:
        """Trusts the host with this card, and returns its name."""
        return run(self._calls.add_peer(card, address, timeout))

    def endorsement(self, suite: str = "", *, timeout: float | None = None) -> bytes:
        """This host's card, as `isokex endorse` signed it. It is public."""
        return run(self._calls.endorsement(suite, timeout))

    def introduce_peer(self, endorsement: bytes, *, timeout: float | None = None) -> str:
        """Has the daemon check another host's endorsement and remember that host for a while. Returns its name."""
        return run(self._calls.introduce_peer(endorsement, timeout))

    def initiate(self, stream: socket.socket, peer: str, terms: Terms | None = None, *, flow: str | None = None,
                 service: str | None = None, context: bytes | str | None = None, length: int | None = None,
                 endorsed: bool = False, endorsement: bytes = b"", timeout: float | None = None) -> Key:
        """Runs a whole handshake over a connected socket. A failure of that socket raises OSError.

        A keyword replaces that field of `terms`. `endorsed` says that the peer may know this host by its endorsement
        alone. `endorsement` is the peer's, if it came over the same connection.
        """
        return run(self._calls.handshake("initiate", SocketStream(stream), peer, terms, timeout,
                                         {"endorsed": endorsed, "endorsement": endorsement},
                                         flow=flow, service=service, context=context, length=length))

    def respond(self, stream: socket.socket, peer: str = "", terms: Terms | None = None, *, flow: str | None = None,
                service: str | None = None, context: bytes | str | None = None, length: int | None = None,
                endorsement: bytes = b"", timeout: float | None = None) -> Key:
        """Answers initiate(). `peer` may be a pattern such as "web-*", or empty for any that the service allows."""
        return run(self._calls.handshake("respond", SocketStream(stream), peer, terms, timeout,
                                         {"endorsement": endorsement},
                                         flow=flow, service=service, context=context, length=length))

    def nike(self, peer: str, terms: Terms | None = None, *, service: str | None = None,
             context: bytes | str | None = None, length: int | None = None, timeout: float | None = None) -> Key:
        """Derives a key from the two hosts' long-term keys: no messages, and no forward secrecy."""
        return run(self._calls.nike(peer, terms, timeout, service=service, context=context, length=length))

    def seal(self, peer: str, terms: Terms | None = None, *, service: str | None = None,
             context: bytes | str | None = None, length: int | None = None, ttl: float = 0,
             timeout: float | None = None) -> Sealed:
        """Makes a key and its envelope, with no network. It has no forward secrecy, and can be replayed."""
        return run(self._calls.seal(peer, terms, ttl, timeout, service=service, context=context, length=length))

    def open(self, envelope: bytes, peer: str = "", terms: Terms | None = None, *, service: str | None = None,
             context: bytes | str | None = None, length: int | None = None, timeout: float | None = None) -> Key:
        """Gets the key in an envelope. `peer` is the sender to require, as for respond()."""
        return run(self._calls.open(envelope, peer, terms, timeout, service=service, context=context, length=length))

    def new_key(self, peer: str, *, service: str = "", length: int = 32, ttl: float = 0, fresh: bool = False,
                label: str = "", timeout: float | None = None) -> Key:
        """Makes a key that the peer can fetch by its id."""
        return run(self._calls.new_key(peer, service, length, ttl, fresh, label, timeout))

    def get_key(self, key_id: bytes, *, service: str = "", once: bool = False, timeout: float | None = None) -> Key:
        """`once` also erases this host's copy, so that of several callers exactly one gets the key."""
        return run(self._calls.get_key(key_id, service, once, timeout))

    def release_key(self, key_id: bytes, *, service: str = "", timeout: float | None = None) -> None:
        run(self._calls.release_key(key_id, service, timeout))

    def new_keys(self, peer: str, count: int, *, service: str = "", length: int = 32, ttl: float = 0,
                 label: str = "", timeout: float | None = None) -> list[Key]:
        """Makes up to MAX_BATCH keys in one request. Like the next two calls, it succeeds whole or changes nothing."""
        return run(self._calls.new_keys(peer, count, service, length, ttl, label, timeout))

    def get_keys(self, key_ids: Iterable[bytes], *, service: str = "", once: bool = False,
                 timeout: float | None = None) -> list[Key]:
        """The keys come in the order of their ids. If one id is at fault, Error.position says which."""
        return run(self._calls.get_keys(key_ids, service, once, timeout))

    def release_keys(self, key_ids: Iterable[bytes], *, service: str = "", timeout: float | None = None) -> None:
        run(self._calls.release_keys(key_ids, service, timeout))

    def watch(self, peer: str, *, service: str = "", length: int = 32, every: float = 0,
              timeout: float | None = None) -> Watch[Event]:
        """Follows a rotating key, and never gives one twice. If the daemon is lost, the key is reported as expired.

        `timeout` limits how long the watch may be without a key.
        """
        dialer = Dialer(self._path, BlockingConnection)
        return Watch(KeyWatcher(dialer, peer, service, length, every, timeout), dialer)

    def watch_grant(self, peer: str = "", *, service: str = "", timeout: float | None = None) -> Watch[Grant]:
        """Follows the right to share keys with a peer, or without `peer` the right to use the service.

        `timeout` limits how long the watch may be without the daemon.
        """
        dialer = Dialer(self._path, BlockingConnection)
        return Watch(GrantWatcher(dialer, peer, service, timeout), dialer)

    def close(self) -> None:
        """Calls that wait for the daemon fail as "cancelled". Watches go on until their own close()."""
        self._dialer.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Watch(Generator[EventT, None, None]):
    """Yields events, across restarts of the daemon, until a revocation, an exception or close().

    It has a connection of its own, so that events wait in the socket while nobody asks for them.
    """

    def __init__(self, watcher: Watcher[EventT], dialer: Dialer) -> None:
        self._watcher = watcher
        self._dialer = dialer

    def report(self: Watch[Event], problem: str | None) -> None:
        """Has the daemon's health show why the key cannot be put to use. None withdraws that."""
        self._watcher.report(problem)

    def close(self) -> None:
        """Any thread may call this. One that is waiting for an event sees the iteration end."""
        self._watcher.close()
        self._dialer.close()

    def send(self, _: None) -> EventT:
        try:
            event = run(self._watcher.next_event())
        finally:
            if self._watcher.closed:
                self._dialer.close()
        if not event:
            raise StopIteration
        return event

    def throw(self, *exception: Any) -> EventT:
        self.close()
        return super().throw(*exception)

    def __enter__(self) -> Watch[EventT]:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()
