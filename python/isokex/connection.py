"""One connection to the daemon: finding its socket, sending requests and reading responses."""

from __future__ import annotations

import contextlib
import importlib.resources
import math
import os
import select
import socket
import time
from typing import Any

# Debian packages no type stubs for protobuf.
from google.protobuf import descriptor_pb2, message, message_factory  # type: ignore[import]

MAX_FRAME = 65536
BACKLOG_RETRY_SECONDS = 0.004
CLOCK_CHECK_SECONDS = 1.0

_SCHEMA = descriptor_pb2.FileDescriptorSet.FromString(
    importlib.resources.files(__name__.rpartition(".")[0]).joinpath("isokex.desc").read_bytes())
_MESSAGES: dict[str, Any] = message_factory.GetMessages(list(_SCHEMA.file))


class Error(Exception):
    """`code` is a stable name such as "not_found". The text gives the cause and the cure."""

    def __init__(self, code: str, text: str) -> None:
        super().__init__(text)
        self.code = code


def enum_name(body: Any, field: str, unknown: str = "unknown") -> str:
    value = body.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number.get(getattr(body, field))
    return str(value.name).lower() if value and not value.name.startswith("UNKNOWN") else unknown


def now() -> float:
    """Seconds on a clock that keeps running while the machine is suspended, since a key expires then too."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def default_socket() -> str:
    if os.environ.get("ISOKEX_SOCKET"):
        return os.environ["ISOKEX_SOCKET"]
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    folders = [os.environ.get("XDG_RUNTIME_DIR", ""), state] if os.geteuid() != 0 else []
    own = (f"{folder}/isokex/isokex.sock" for folder in folders if os.path.isabs(folder))
    return next(filter(os.path.exists, own), "/run/isokex/isokex.sock")


def send_frame(stream: socket.socket, body: bytes) -> None:
    stream.sendall(len(body).to_bytes(4, "big") + body)


def _receive_exactly(stream: socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        chunk = stream.recv(size - len(data))
        if not chunk:
            raise ConnectionError("the other side hung up")
        data += chunk
    return bytes(data)


def receive_frame(stream: socket.socket) -> bytes:
    size = int.from_bytes(_receive_exactly(stream, 4), "big")
    if not 0 < size <= MAX_FRAME:
        raise Error("protocol", f"the other side announced {size} bytes, so it does not speak isokex")
    return _receive_exactly(stream, size)


class Connection:
    """Sends one request at a time. An error that the daemon answers leaves it open; any other failure closes it."""

    def __init__(self, path: str | None, timeout: float | None) -> None:
        path = path or default_socket()
        self._id = 0
        self._timeout = timeout
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(timeout)
        try:
            self._connect(path, now() + (math.inf if timeout is None else timeout))
        except BlockingIOError as error:
            self.close()
            raise Error("timeout", f"the daemon at {path} did not accept a connection in time") from error
        except OSError as error:
            self.close()
            raise Error("no_daemon", f"no daemon at {path} ({error}); start isokexd. If it is running, see its log "
                        "for where its socket is or why it is gone") from error

    def _connect(self, path: str, deadline: float) -> None:
        """Retries while the daemon's backlog is full, because a Unix socket with a timeout fails at once then."""
        while True:
            try:
                return self._socket.connect(path)
            except BlockingIOError:
                if now() >= deadline:
                    raise
            time.sleep(BACKLOG_RETRY_SECONDS)

    def await_input(self, deadline: float) -> None:
        """Checks the clock every second, because a socket's timeout stands still while the machine is suspended."""
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        while not poll.poll(1000 * min(max(deadline - now(), 0), CLOCK_CHECK_SECONDS)):
            if now() >= deadline:
                raise Error("timeout", "the daemon did not answer in time")

    def is_usable(self) -> bool:
        """The daemon sends nothing between requests, so anything to read then means that it has gone."""
        try:
            self._socket.settimeout(0)
            self._socket.recv(1, socket.MSG_PEEK)
        except BlockingIOError:
            return True
        except OSError:
            pass
        return False

    def call(self, kind: str, fields: dict[str, Any]) -> Any:
        self._id += 1
        request = _MESSAGES["isokex.Request"](id=self._id, **{kind: fields}).SerializeToString()
        if len(request) > MAX_FRAME:
            raise Error("limit", "the request is larger than the daemon's limit of 64 KiB")
        return self.receive(self._timeout, request)

    def receive(self, timeout: float | None, request: bytes = b"") -> Any:
        """Sends `request` unless it is empty. Returns the body of the next response to the latest request."""
        try:
            response = self._exchange(timeout, request)
        except BaseException:
            self.close()
            raise
        if response.HasField("error"):
            raise Error(enum_name(response.error, "code", "internal"), response.error.message)
        return getattr(response, response.WhichOneof("body"))

    def _exchange(self, timeout: float | None, request: bytes) -> Any:
        try:
            self._socket.settimeout(timeout)
            if request:
                # A daemon that refuses the connection sends an error before it closes, so go on to read that.
                with contextlib.suppress(BrokenPipeError):
                    send_frame(self._socket, request)
            response = _MESSAGES["isokex.Response"].FromString(receive_frame(self._socket))
        except socket.timeout as error:
            raise Error("timeout", "the daemon did not answer in time") from error
        except OSError as error:
            raise Error("disconnected", f"the connection to the daemon ended: {error}") from error
        except message.DecodeError as error:
            raise Error("protocol", "the daemon's answer is malformed") from error
        if not response.WhichOneof("body") or response.id not in (0, self._id):
            raise Error("protocol", "the daemon's answer does not fit the request")
        return response

    def close(self) -> None:
        self._socket.close()
