"""Waiting by blocking the calling thread. These coroutines never suspend, so run() needs no event loop."""

from __future__ import annotations

import contextlib
import math
import select
import socket
import threading
import time
from typing import Any, Coroutine, Iterator, TypeVar, cast

from .calls import other_side_is_late
from .clock import time_left
from .connection import Connection
from .multiplexer import Call

WRITE_RETRY_SECONDS = 0.004

ResultT = TypeVar("ResultT")


def run(coroutine: Coroutine[Any, Any, ResultT]) -> ResultT:
    try:
        coroutine.send(None)
    except StopIteration as finished:
        return cast(ResultT, finished.value)
    raise AssertionError("a blocking call tried to suspend")


class BlockingConnection(Connection):
    """Of the threads that wait, one polls the socket and reads for all. The others sleep until it has read."""

    def __init__(self, connected: socket.socket) -> None:
        super().__init__(connected)
        self._poller: int | None = None  # The id of the thread that polls.
        self._polled = threading.Condition(self._lock)

    @staticmethod
    async def sleep(seconds: float) -> None:
        time.sleep(seconds)

    async def _wait(self, call: Call, seconds: float) -> None:
        poll = select.poll()
        with self._lock:
            if call.answers:
                return
            must_write = bool(self._multiplexer.output)
            if self._another_thread_polls():
                self._polled.wait(min(seconds, WRITE_RETRY_SECONDS) if must_write else seconds)
                if must_write:  # The thread that polls may have begun before there was anything to write.
                    self._pump()
                return
            poll.register(self._socket, select.POLLIN | (select.POLLOUT if must_write else 0))
            self._poller = threading.get_ident()
        try:
            poll.poll(1000 * seconds)
        finally:
            with self._lock:
                self._poller = None
                self._polled.notify_all()
                self._pump()

    def _read(self) -> None:
        if not self._another_thread_polls():  # If we took its answer, nothing would wake it.
            super()._read()

    def _close_socket(self) -> None:
        # A thread that polls closes the socket itself, lest it wait on a descriptor whose number has been reused.
        if not (self._is_ours() and self._another_thread_polls()):
            super()._close_socket()

    def _another_thread_polls(self) -> bool:
        """A KeyboardInterrupt can leave this thread's own id behind."""
        return self._poller not in (None, threading.get_ident())


class SocketStream:
    def __init__(self, stream: socket.socket) -> None:
        if not hasattr(stream, "recv"):
            raise TypeError(f"stream must be a connected socket, not {type(stream).__name__}")
        self._socket = stream

    async def write(self, data: bytes, deadline: float) -> None:
        with self._until(deadline):
            self._socket.sendall(data)

    async def read_exactly(self, size: int, deadline: float) -> bytes:
        data = bytearray()
        while len(data) < size:
            with self._until(deadline):
                chunk = self._socket.recv(size - len(data))
            if not chunk:
                raise ConnectionError("the other side hung up")
            data += chunk
        return bytes(data)

    @contextlib.contextmanager
    def _until(self, deadline: float) -> Iterator[None]:
        """Puts the deadline, if there is one, in place of the socket's own timeout."""
        if deadline == math.inf:
            yield
            return
        own_timeout, seconds = self._socket.gettimeout(), time_left(deadline)
        if not seconds:
            raise other_side_is_late()
        self._socket.settimeout(seconds)
        try:
            yield
        except socket.timeout:
            raise other_side_is_late() from None
        finally:
            self._socket.settimeout(own_timeout)
