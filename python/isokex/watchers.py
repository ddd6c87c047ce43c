"""The rules of a watch, for both clients: which events to give, and when to subscribe again.

Like the calls, a watcher does no I/O of its own.
"""

from __future__ import annotations

import abc
import math
import threading
from typing import Any, Generic, TypeVar, Union

from .clock import now, time_left
from .connection import Connection
from .dialer import Dialer
from .error import Error
from .multiplexer import Call
from .requests import build, milliseconds, seconds
from .results import Event, Grant, decode_key
from .schema import enum_name

RETRY_SECONDS = 0.25
EXPIRY_GRACE_SECONDS = 1.0  # How long past a key's life we wait for the daemon to say that it expired.
MAX_PROBLEM_LENGTH = 200
TEMPORARY_CODES = ("no_daemon", "disconnected", "timeout", "cancelled", "busy")
NO_RIGHT_CODES = ("denied", "not_found", "insecure")

EventT = TypeVar("EventT", bound=Union[Event, Grant])


class Watcher(abc.ABC, Generic[EventT]):
    """Stays subscribed across restarts of the daemon. A subclass turns responses into events."""

    def __init__(self, dialer: Dialer, request: Any, timeout: float | None) -> None:
        self.closed = False
        self._dialer = dialer
        self._request = request
        self._timeout = seconds("timeout", timeout)
        self._subscription: tuple[Connection, Call] | None = None
        self._valid_until: float | None = None  # None while the caller holds no key or grant.
        self._problem = ""
        self._final_error: Error | None = None
        self._waiting = threading.Lock()

    @abc.abstractmethod
    def _event_for(self, response: Any) -> EventT | None:
        """None if the response tells the caller nothing new."""

    @abc.abstractmethod
    def _event_for_error(self, error: Error) -> EventT | None:
        """What to tell the caller when the subscription fails, if anything."""

    async def next_event(self) -> EventT | None:
        """None once the watch has ended. A revocation or any exception ends it."""
        if not self._waiting.acquire(blocking=False):
            raise RuntimeError("another thread or task is already waiting on this watch")
        event = None
        try:
            event = await self._await_event()
            return event
        finally:
            self._waiting.release()
            if not event or event.kind == "revoked":
                self.close()

    def report(self, problem: str | None) -> None:
        if not isinstance(problem, (str, type(None))):
            raise TypeError(f"problem must be str, not {type(problem).__name__}")
        self._problem = (problem or "")[:MAX_PROBLEM_LENGTH].encode(errors="replace").decode().replace("\0", "?")
        self._send_report()

    def close(self) -> None:
        self.closed = True
        self._unsubscribe()

    async def _await_event(self) -> EventT | None:
        deadline = self._valid_until or now() + self._timeout
        while not self.closed:
            if self._final_error:
                raise self._final_error
            try:
                if event := self._event_for(await self._receive(deadline)):
                    return event
            except Error as error:
                self._unsubscribe()
                if self.closed:
                    break
                if error.code not in TEMPORARY_CODES:
                    self._final_error = error
                if event := self._event_for_error(error):
                    return event
                if not self._final_error:
                    await self._pause(error, deadline)
        return None

    async def _pause(self, error: Error, deadline: float) -> None:
        if now() >= deadline:
            cause = "see the daemon's health" if error.code == "timeout" else error
            raise Error("timeout", f"the watch got nothing for {self._timeout:g} s: {cause}") from error
        await self._dialer.sleep(min(RETRY_SECONDS, time_left(deadline)))

    async def _receive(self, deadline: float) -> Any:
        subscription = self._subscription
        if not subscription:
            connection = await self._dialer.connect(deadline)
            subscription = self._subscription = connection, connection.submit(self._request)
            if self.closed:  # While we were connecting, so close() found nothing to cancel.
                self._unsubscribe()
        connection, call = subscription
        response = await connection.receive(call, deadline)
        if response.HasField("done") and self._problem:
            self._send_report()
        return response

    def _send_report(self) -> None:
        if subscription := self._subscription:
            connection, call = subscription
            connection.tell(build("watch_report", watch=call.id, problem=self._problem))

    def _unsubscribe(self) -> None:
        if subscription := self._subscription:
            self._subscription = None
            connection, call = subscription
            connection.abandon(call)


class KeyWatcher(Watcher[Event]):
    def __init__(self, dialer: Dialer, peer: str, service: str, length: int, every: float,
                 timeout: float | None) -> None:
        request = build("watch", peer=peer, service=service, length=length, every_ms=milliseconds("every", every))
        super().__init__(dialer, request, timeout)
        self._epoch = b""

    def _event_for(self, response: Any) -> Event | None:
        body = response.event
        kind = enum_name(body, "kind")
        if kind == "new" and body.epoch != self._epoch:
            event = Event(kind, body.epoch, decode_key(body.key))
            self._epoch = body.epoch
            self._valid_until = now() + body.key.expires_in_ms / 1000 + EXPIRY_GRACE_SECONDS
            return event
        if kind == "expired":
            return self._expire()
        return Event(kind, body.epoch) if kind == "revoked" else None

    def _event_for_error(self, error: Error) -> Event | None:
        return self._expire()  # We could no longer hear of a revocation.

    def _expire(self) -> Event | None:
        if self._valid_until is None:
            return None
        self._valid_until = None
        return Event("expired", self._epoch)


class GrantWatcher(Watcher[Grant]):
    def __init__(self, dialer: Dialer, peer: str, service: str, timeout: float | None) -> None:
        super().__init__(dialer, build("watch_grant", peer=peer, service=service), timeout)
        self._last: Grant | None = None

    def _event_for(self, response: Any) -> Grant | None:
        if not response.HasField("grant"):
            return None
        body = response.grant
        grant = Grant("granted", tuple(body.fingerprints), body.endorsed_until, body.uses_endorsements)
        cards_before_loss = set(self._last.fingerprints if self._last and self._valid_until is None else ())
        if cards_before_loss and cards_before_loss.isdisjoint(grant.fingerprints):
            return Grant("revoked")
        self._last, self._valid_until = grant, math.inf
        return grant

    def _event_for_error(self, error: Error) -> Grant | None:
        # If the right ends while we are not subscribed, the daemon refuses the next subscription.
        if error.code == "revoked" or (self._last and error.code in NO_RIGHT_CODES):
            return Grant("revoked")
        if self._valid_until is None:
            return None
        self._valid_until = None
        return Grant("lost")
