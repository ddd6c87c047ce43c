"""Waiting on an asyncio event loop."""

from __future__ import annotations

import asyncio
import math
import socket
from typing import Awaitable, Tuple, TypeVar

from .calls import other_side_is_late
from .clock import time_left
from .connection import Connection
from .error import Error
from .multiplexer import Call

ResultT = TypeVar("ResultT")
StreamPair = Tuple[asyncio.StreamReader, asyncio.StreamWriter]


class AsyncioConnection(Connection):
    def __init__(self, connected: socket.socket) -> None:
        super().__init__(connected)
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(connected.fileno(), self._pump)
        self._awaits_room = False

    @staticmethod
    async def sleep(seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def _wait(self, call: Call, seconds: float) -> None:
        woken = asyncio.Event()
        call.on_answer = woken.set
        timer = self._loop.call_later(seconds, woken.set)
        try:
            await woken.wait()
        finally:
            timer.cancel()

    def _is_open(self) -> bool:
        return super()._is_open() and not self._loop.is_closed()

    def _is_ours(self) -> bool:
        if not super()._is_ours() or self._loop.is_closed():
            return False
        if self._loop is not asyncio.get_running_loop():
            raise RuntimeError("this AsyncClient is in use on another event loop; give each loop a client of its own")
        return True

    def _write(self) -> None:
        super()._write()
        if self._multiplexer.output and not self._awaits_room:
            self._loop.add_writer(self._socket.fileno(), self._pump)
        elif self._awaits_room and not self._multiplexer.output:
            self._loop.remove_writer(self._socket.fileno())
        self._awaits_room = bool(self._multiplexer.output)

    def _fail(self, error: Error) -> None:
        if self._is_open():
            self._loop.remove_reader(self._socket.fileno())
            self._loop.remove_writer(self._socket.fileno())
        super()._fail(error)


class AsyncioStream:
    def __init__(self, stream: StreamPair) -> None:
        if not isinstance(stream, tuple) or len(stream) != 2 or not hasattr(stream[0], "readexactly"):
            raise TypeError("stream must be a pair (reader, writer), as asyncio.open_connection() returns")
        self._reader, self._writer = stream

    async def write(self, data: bytes, deadline: float) -> None:
        self._writer.write(data)
        await _until(deadline, self._writer.drain())

    async def read_exactly(self, size: int, deadline: float) -> bytes:
        try:
            return await _until(deadline, self._reader.readexactly(size))
        except asyncio.IncompleteReadError:
            raise ConnectionError("the other side hung up") from None


async def _until(deadline: float, operation: Awaitable[ResultT]) -> ResultT:
    """Not wait_for(), which before Python 3.12 can swallow a cancellation that comes together with the result."""
    if deadline == math.inf:
        return await operation
    task = asyncio.ensure_future(operation)
    try:
        await asyncio.wait([task], timeout=time_left(deadline))
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)  # So that the stream is free for its next reader.
    if task.cancelled():
        raise other_side_is_late()
    return task.result()
