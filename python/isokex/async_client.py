"""The client for asyncio."""

from __future__ import annotations

import asyncio
import contextlib
import weakref
from typing import Any, AsyncIterator, Iterable

from .asyncio_io import AsyncioConnection, AsyncioStream, StreamPair
from .calls import Calls
from .dialer import Dialer, SocketPath
from .requests import Terms
from .results import Event, Grant, Health, Key, Sealed
from .watchers import EventT, GrantWatcher, KeyWatcher, Watcher


class AsyncClient:
    """The calls of Client as coroutines, for one event loop at a time. A stream is a pair (reader, writer).

    All calls and watches share one connection. Cancelling one ends its handshake or its watch at the daemon too.
    """

    def __init__(self, socket_path: SocketPath = None, timeout: float | None = 120) -> None:
        self._dialer = Dialer(socket_path, AsyncioConnection)
        self._calls = Calls(self._dialer, timeout)
        self._watchers: weakref.WeakSet[Watcher[Any]] = weakref.WeakSet()

    async def call(self, kind: str, /, **fields: Any) -> Any:
        return await self._calls.call(kind, **fields)

    async def card(self, suite: str = "", address: str = "", *, timeout: float | None = None) -> str:
        return await self._calls.card(suite, address, timeout)

    async def health(self, *, timeout: float | None = None) -> Health:
        return await self._calls.health(timeout)

    async def add_peer(self, card: str, address: str = "", *, timeout: float | None = None) -> str:
        return await self._calls.add_peer(card, address, timeout)

    async def endorsement(self, suite: str = "", *, timeout: float | None = None) -> bytes:
        return await self._calls.endorsement(suite, timeout)

    async def introduce_peer(self, endorsement: bytes, *, timeout: float | None = None) -> str:
        return await self._calls.introduce_peer(endorsement, timeout)

    async def initiate(self, stream: StreamPair, peer: str, terms: Terms | None = None, *, flow: str | None = None,
                       service: str | None = None, context: bytes | str | None = None, length: int | None = None,
                       endorsed: bool = False, endorsement: bytes = b"", timeout: float | None = None) -> Key:
        return await self._calls.handshake("initiate", AsyncioStream(stream), peer, terms, timeout,
                                           {"endorsed": endorsed, "endorsement": endorsement},
                                           flow=flow, service=service, context=context, length=length)

    async def respond(self, stream: StreamPair, peer: str = "", terms: Terms | None = None, *, flow: str | None = None,
                      service: str | None = None, context: bytes | str | None = None, length: int | None = None,
                      endorsement: bytes = b"", timeout: float | None = None) -> Key:
        return await self._calls.handshake("respond", AsyncioStream(stream), peer, terms, timeout,
                                           {"endorsement": endorsement},
                                           flow=flow, service=service, context=context, length=length)

    async def nike(self, peer: str, terms: Terms | None = None, *, service: str | None = None,
                   context: bytes | str | None = None, length: int | None = None, timeout: float | None = None) -> Key:
        return await self._calls.nike(peer, terms, timeout, service=service, context=context, length=length)

    async def seal(self, peer: str, terms: Terms | None = None, *, service: str | None = None,
                   context: bytes | str | None = None, length: int | None = None, ttl: float = 0,
                   timeout: float | None = None) -> Sealed:
        return await self._calls.seal(peer, terms, ttl, timeout, service=service, context=context, length=length)

    async def open(self, envelope: bytes, peer: str = "", terms: Terms | None = None, *, service: str | None = None,
                   context: bytes | str | None = None, length: int | None = None, timeout: float | None = None) -> Key:
        return await self._calls.open(envelope, peer, terms, timeout, service=service, context=context, length=length)

    async def new_key(self, peer: str, *, service: str = "", length: int = 32, ttl: float = 0, fresh: bool = False,
                      label: str = "", timeout: float | None = None) -> Key:
        return await self._calls.new_key(peer, service, length, ttl, fresh, label, timeout)

    async def get_key(self, key_id: bytes, *, service: str = "", once: bool = False,
                      timeout: float | None = None) -> Key:
        return await self._calls.get_key(key_id, service, once, timeout)

    async def release_key(self, key_id: bytes, *, service: str = "", timeout: float | None = None) -> None:
        await self._calls.release_key(key_id, service, timeout)

    async def new_keys(self, peer: str, count: int, *, service: str = "", length: int = 32, ttl: float = 0,
                       label: str = "", timeout: float | None = None) -> list[Key]:
        return await self._calls.new_keys(peer, count, service, length, ttl, label, timeout)

    async def get_keys(self, key_ids: Iterable[bytes], *, service: str = "", once: bool = False,
                       timeout: float | None = None) -> list[Key]:
        return await self._calls.get_keys(key_ids, service, once, timeout)

    async def release_keys(self, key_ids: Iterable[bytes], *, service: str = "", timeout: float | None = None) -> None:
        await self._calls.release_keys(key_ids, service, timeout)

    def watch(self, peer: str, *, service: str = "", length: int = 32, every: float = 0,
              timeout: float | None = None) -> AsyncWatch[Event]:
        return self._adopt(KeyWatcher(self._dialer, peer, service, length, every, timeout))

    def watch_grant(self, peer: str = "", *, service: str = "", timeout: float | None = None) -> AsyncWatch[Grant]:
        return self._adopt(GrantWatcher(self._dialer, peer, service, timeout))

    async def close(self) -> None:
        """Calls that wait for the daemon fail as "cancelled", and watches end."""
        self._dialer.close()
        for watcher in self._watchers:
            watcher.close()

    aclose = close

    async def __aenter__(self) -> AsyncClient:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _adopt(self, watcher: Watcher[EventT]) -> AsyncWatch[EventT]:
        self._watchers.add(watcher)
        return AsyncWatch(watcher)


class AsyncWatch(AsyncIterator[EventT]):
    """Yields events, across restarts of the daemon, until a revocation, an exception, a cancellation or close()."""

    def __init__(self, watcher: Watcher[EventT]) -> None:
        self._watcher = watcher
        self._loop: asyncio.AbstractEventLoop | None = None

    def report(self: AsyncWatch[Event], problem: str | None) -> None:
        """As Watch.report(). It never waits."""
        self._watcher.report(problem)

    async def close(self) -> None:
        self._watcher.close()

    aclose = close

    async def __anext__(self) -> EventT:
        self._loop = asyncio.get_running_loop()
        event = await self._watcher.next_event()
        if not event:
            raise StopAsyncIteration
        return event

    async def __aenter__(self) -> AsyncWatch[EventT]:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __del__(self) -> None:
        """Ends a watch that `break` left behind. The collector may run anywhere, so the loop does the work."""
        if self._loop:
            with contextlib.suppress(RuntimeError):  # The loop is closed.
                self._loop.call_soon_threadsafe(self._watcher.close)
