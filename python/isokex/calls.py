"""What each call asks the daemon, and how it reads the answer, for both clients.

These coroutines do no I/O of their own. They await a Connection and a Stream, which either block or use asyncio.
"""

from __future__ import annotations

from typing import Any, Iterable, Protocol

from .clock import now
from .dialer import Dialer
from .error import Error
from .requests import Terms, batch_ids, batch_size, build, life_ms, seconds, terms_fields, timeout_ms
from .results import Health, Key, Sealed, decode_batch, decode_key
from .schema import HEADER_SIZE, body_size, frame

# The daemon gives up on a peer a little before we give up on the daemon, so that its explanation arrives in time.
DAEMONS_SHARE_OF_TIMEOUT = 0.9


class Stream(Protocol):
    """The caller's connection to the other side of a handshake. Its own failures raise OSError."""

    async def write(self, data: bytes, deadline: float) -> None: ...

    async def read_exactly(self, size: int, deadline: float) -> bytes: ...


def other_side_is_late() -> Error:
    return Error("timeout", "the other side of the handshake did not answer in time")


async def _read_message(stream: Stream, deadline: float) -> bytes:
    return await stream.read_exactly(body_size(await stream.read_exactly(HEADER_SIZE, deadline)), deadline)


def _new_key_fields(peer: str, service: str, length: int, ttl: float, label: str,
                    timeout: float | None) -> dict[str, Any]:
    return {"peer": peer, "service": service, "length": length, "ttl_ms": life_ms(ttl), "label": label,
            "timeout_ms": timeout_ms(timeout, DAEMONS_SHARE_OF_TIMEOUT)}


def _check_label(key: Key, label: str) -> Key:
    """A daemon that does not know labels makes the key without one, and so returns none."""
    if label and not key.label:
        raise Error("unsupported", "the daemon is too old for labels; upgrade isokexd")
    return key


class Calls:
    def __init__(self, dialer: Dialer, default_timeout: float | None) -> None:
        self._dialer = dialer
        self._default_timeout = seconds("timeout", default_timeout)

    async def call(self, kind: str, /, timeout: float | None = None, **fields: Any) -> Any:
        response = await self._ask(build(kind, **fields), timeout)
        return getattr(response, response.WhichOneof("body"))

    async def card(self, suite: str, address: str, timeout: float | None) -> str:
        return str((await self._ask(build("card", suite=suite, address=address), timeout)).identity.card)

    async def health(self, timeout: float | None) -> Health:
        body = (await self._ask(build("health"), timeout)).health
        return Health(body.healthy, tuple(body.problems), tuple(body.warnings))

    async def add_peer(self, card: str, address: str, timeout: float | None) -> str:
        return str((await self._ask(build("peer_add", card=card, address=address), timeout)).peer.name)

    async def endorsement(self, suite: str, timeout: float | None) -> bytes:
        request = build("endorsement", suites=[suite] if suite else [])
        return bytes((await self._ask(request, timeout)).endorsement.data)

    async def introduce_peer(self, endorsement: bytes, timeout: float | None) -> str:
        return str((await self._ask(build("peer_introduce", data=endorsement), timeout)).peer.name)

    async def nike(self, peer: str, terms: Terms | None, timeout: float | None, **overrides: Any) -> Key:
        return await self._ask_for_key(build("nike", peer=peer, terms=terms_fields(terms, **overrides)), timeout)

    async def seal(self, peer: str, terms: Terms | None, ttl: float, timeout: float | None, **overrides: Any) -> Sealed:
        request = build("seal", peer=peer, terms=terms_fields(terms, **overrides), ttl_ms=life_ms(ttl))
        sealed = (await self._ask(request, timeout)).sealed
        if not sealed.envelope:
            raise Error("protocol", "the daemon's answer holds no envelope")
        return Sealed(decode_key(sealed.key), sealed.envelope)

    async def open(self, envelope: bytes, peer: str, terms: Terms | None, timeout: float | None,
                   **overrides: Any) -> Key:
        # Unless the caller names a length, the envelope's own counts.
        fields = terms_fields(Terms(length=0) if terms is None else terms, **overrides)
        return await self._ask_for_key(build("open", envelope=envelope, peer=peer, terms=fields), timeout)

    async def new_key(self, peer: str, service: str, length: int, ttl: float, fresh: bool, label: str,
                      timeout: float | None) -> Key:
        request = build("key_new", fresh=fresh, **_new_key_fields(peer, service, length, ttl, label, timeout))
        return _check_label(await self._ask_for_key(request, timeout), label)

    async def get_key(self, key_id: bytes, service: str, once: bool, timeout: float | None) -> Key:
        return await self._ask_for_key(build("key_take" if once else "key_get", id=key_id, service=service), timeout)

    async def release_key(self, key_id: bytes, service: str, timeout: float | None) -> None:
        await self._ask(build("key_release", id=key_id, service=service), timeout)

    async def new_keys(self, peer: str, count: int, service: str, length: int, ttl: float, label: str,
                       timeout: float | None) -> list[Key]:
        each = _new_key_fields(peer, service, length, ttl, label, timeout)
        response = await self._ask(build("keys_new", each=each, count=batch_size(count)), timeout)
        return [_check_label(key, label) for key in decode_batch(response.keys, count)]

    async def get_keys(self, key_ids: Iterable[bytes], service: str, once: bool, timeout: float | None) -> list[Key]:
        ids = batch_ids(key_ids)
        response = await self._ask(build("keys_take" if once else "keys_get", ids=ids, service=service), timeout)
        return decode_batch(response.keys, len(ids))

    async def release_keys(self, key_ids: Iterable[bytes], service: str, timeout: float | None) -> None:
        await self._ask(build("keys_release", ids=batch_ids(key_ids), service=service), timeout)

    async def handshake(self, role: str, stream: Stream, peer: str, terms: Terms | None, timeout: float | None,
                        fields: dict[str, Any], **overrides: Any) -> Key:
        """`role` is "initiate" or "respond", and `fields` are further ones of that request."""
        request = build(role, peer=peer, terms=terms_fields(terms, timeout_ms=timeout_ms(timeout), **overrides),
                        **fields)
        deadline = now() + seconds("timeout", timeout)

        def daemons_deadline() -> float:
            return now() + self._default_timeout if timeout is None else deadline

        if role == "respond":
            request.respond.message = await _read_message(stream, deadline)
        connection = await self._dialer.connect(daemons_deadline())  # A handle is valid only on its connection.
        handle = 0
        try:
            while True:
                step = (await connection.ask(request, daemons_deadline())).step
                handle = step.handle
                if step.message:
                    await stream.write(frame(step.message), deadline)
                if not handle:
                    return decode_key(step.key)
                request = build("advance", handle=handle, message=await _read_message(stream, deadline))
        finally:
            if handle:
                connection.tell(build("cancel", handle=handle))

    async def _ask_for_key(self, request: Any, timeout: float | None) -> Key:
        return decode_key((await self._ask(request, timeout)).key)

    async def _ask(self, request: Any, timeout: float | None) -> Any:
        deadline = now() + (self._default_timeout if timeout is None else seconds("timeout", timeout))
        connection = await self._dialer.connect(deadline)
        return await connection.ask(request, deadline)
