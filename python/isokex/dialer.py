"""Finds the daemon's socket, and keeps a connection to it."""

from __future__ import annotations

import os
import socket
import threading
from typing import Any, Union

from .clock import now
from .connection import Connection
from .error import Error

BACKLOG_RETRY_SECONDS = 0.004

SocketPath = Union[str, "os.PathLike[str]", None]


def default_socket() -> str:
    if os.environ.get("ISOKEX_SOCKET"):
        return os.environ["ISOKEX_SOCKET"]
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    folders = [os.environ.get("XDG_RUNTIME_DIR", ""), state] if os.geteuid() != 0 else []
    own = (f"{folder}/isokex/isokex.sock" for folder in folders if os.path.isabs(folder))
    return next(filter(os.path.exists, own), "/run/isokex/isokex.sock")


class Dialer:
    def __init__(self, path: SocketPath, connection_type: type[Connection]) -> None:
        if not isinstance(path, (str, bytes, os.PathLike, type(None))):
            raise TypeError(f"socket_path must be a str or a path, not {type(path).__name__}")
        self._path = os.fsdecode(path or "")
        self._connection_type = connection_type
        self._connection: Connection | None = None
        self._locks: dict[int, threading.RLock] = {}  # By process, since a child may inherit a lock that is held.

    async def connect(self, deadline: float) -> Connection:
        """The present connection if it is still good, or else a new one."""
        while True:
            try:
                with self._lock():
                    if not self._connection or not self._connection.is_usable():
                        self.close()
                        self._connection = self._connection_type(self._dial())
                    return self._connection
            except BlockingIOError as error:  # The daemon's backlog is full.
                if now() >= deadline:
                    raise Error("timeout", "the daemon did not accept a connection in time") from error
            await self.sleep(BACKLOG_RETRY_SECONDS)

    async def sleep(self, seconds: float) -> None:
        await self._connection_type.sleep(seconds)

    def close(self) -> None:
        with self._lock():
            if self._connection:
                self._connection.close()
            self._connection = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, such as one that is pickled for another process, makes a connection of its own."""
        return Dialer, (self._path, self._connection_type)

    def _lock(self) -> threading.RLock:
        return self._locks.setdefault(os.getpid(), threading.RLock())

    def _dial(self) -> socket.socket:
        path = self._path or default_socket()
        dialled = socket.socket(socket.AF_UNIX)
        try:
            dialled.setblocking(False)
            dialled.connect(path)
        except OSError as error:
            dialled.close()
            if isinstance(error, BlockingIOError):
                raise
            raise Error("no_daemon", f"no daemon at {path} ({error}); start isokexd. If it is running, see its log "
                        "for where its socket is or why it is gone") from error
        return dialled
