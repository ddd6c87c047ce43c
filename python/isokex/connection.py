"""One connection to the daemon. A subclass says how to wait for it: by blocking, or on an event loop."""

from __future__ import annotations

import abc
import contextlib
import copy
import os
import socket
import threading
from typing import Any, Iterator

from .clock import now, time_left
from .error import Error
from .multiplexer import Call, Multiplexer
from .schema import MAX_FRAME

# A wait's timeout stands still while the machine is suspended, so none is longer than this.
CLOCK_CHECK_SECONDS = 1.0


class Connection(abc.ABC):
    def __init__(self, connected: socket.socket) -> None:
        """`connected` must be non-blocking."""
        self._socket = connected
        self._pid = os.getpid()
        self._lock = threading.RLock()  # Guards the socket and the multiplexer.
        self._multiplexer = Multiplexer()

    @staticmethod
    @abc.abstractmethod
    async def sleep(seconds: float) -> None:
        """Pauses in this kind of connection's way."""

    @abc.abstractmethod
    async def _wait(self, call: Call, seconds: float) -> None:
        """Keeps the data moving until `call` has an answer or the time is up. It may return early."""

    async def ask(self, request: Any, deadline: float) -> Any:
        """Returns the Response, or raises its Error."""
        call = self.submit(request)
        try:
            return await self.receive(call, deadline)
        finally:
            self.abandon(call)

    def submit(self, request: Any) -> Call:
        self._require_ours()
        with self._writing():
            return self._multiplexer.submit(request)

    async def receive(self, call: Call, deadline: float) -> Any:
        """Returns the call's next Response, or raises its Error."""
        self._require_ours()
        while not call.answers:
            await self._wait(call, min(time_left(deadline), CLOCK_CHECK_SECONDS))
            if not call.answers and now() >= deadline:
                raise Error("timeout", "the daemon did not answer in time")
        with self._lock:
            answer = call.answers.popleft()
        if isinstance(answer, Error):
            raise copy.copy(answer)  # Several calls may fail with one error, and each needs its own traceback.
        return answer

    def tell(self, request: Any) -> None:
        """Sends a request whose answer does not matter."""
        if self._is_open():
            with self._writing():
                self._multiplexer.tell(request)

    def abandon(self, call: Call) -> None:
        if self._is_open():
            with self._writing():
                self._multiplexer.abandon(call)

    def is_usable(self) -> bool:
        if self._is_open() and self._is_ours():
            self._pump()  # The daemon may have gone since we last read.
            return self._is_open()
        return False

    def close(self) -> None:
        if self._is_open() and self._is_ours():
            self._fail(Error("cancelled", "the client was closed"))
        self._close_socket()

    def _is_open(self) -> bool:
        """False in a forked child, which must leave its parent's socket and lock alone."""
        return self._pid == os.getpid() and not self._multiplexer.failure

    def _is_ours(self) -> bool:
        """Whether the caller may wait on this connection."""
        return self._pid == os.getpid()

    def _require_ours(self) -> None:
        if not self._is_ours():
            raise Error("disconnected", "the connection stayed with the process or the event loop that made it")

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """Locks the multiplexer, and afterwards writes what it has queued."""
        with self._lock:
            try:
                yield
                self._write()
            except Error as error:
                self._fail(error)
            except BaseException:  # Such as KeyboardInterrupt. We cannot tell how much was read or written.
                self._fail(Error("disconnected", "an exception interrupted the connection to the daemon"))
                raise

    def _pump(self) -> None:
        with self._writing():
            self._read()

    def _read(self) -> None:
        try:
            while data := self._socket.recv(MAX_FRAME):
                self._multiplexer.feed(data)
        except BlockingIOError:
            return
        except OSError as error:
            raise Error("disconnected", f"the connection to the daemon ended: {error}") from error
        raise Error("disconnected", "the daemon closed the connection; see its log")

    def _write(self) -> None:
        output = self._multiplexer.output
        try:
            while output:
                del output[:self._socket.send(output, socket.MSG_NOSIGNAL)]
        except BlockingIOError:
            pass
        except OSError as error:
            self._read()  # A daemon that refuses the connection says why before it closes.
            raise Error("disconnected", f"the daemon stopped reading: {error}") from error

    def _fail(self, error: Error) -> None:
        with self._lock:
            self._multiplexer.fail(self._multiplexer.failure or error)
            # Unlike close(), this wakes a thread that polls, and reaches the daemon while a child has a copy.
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            self._close_socket()

    def _close_socket(self) -> None:
        self._socket.close()
