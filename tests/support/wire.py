"""A raw connection to the socket API, which sends invalid requests as readily as valid ones."""

import contextlib
import socket
import sys

from support.driver import BUILD
from support.programs import PATIENCE

sys.path.append(str(BUILD / "proto"))
import isokex_pb2 as pb  # noqa: E402


class Refused(Exception):
    """The daemon's answer was an error. `code` is the name of its code."""

    def __init__(self, error):
        self.code, self.message = pb.Error.Code.Name(error.code), error.message
        self.position = error.position
        super().__init__(f"{self.code}: {self.message}")


def frame(payload):
    return len(payload).to_bytes(4, "big") + payload


def body_of(response):
    if response.HasField("error"):
        raise Refused(response.error)
    return getattr(response, response.WhichOneof("body"))


class Wire(contextlib.AbstractContextManager):
    """wire.call("peer_add", card=...) returns the answer's body, or raises Refused."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        self.socket.connect(str(path))
        self._reader, self._last_id, self._early = self.socket.makefile("rb"), 0, []

    def encode(self, kind, /, **fields):
        """Returns (id, frame) without sending it."""
        self._last_id += 1
        return self._last_id, frame(pb.Request(id=self._last_id, **{kind: fields}).SerializeToString())

    def send(self, kind, /, **fields):
        request_id, data = self.encode(kind, **fields)
        self.socket.sendall(data)
        return request_id

    def receive(self):
        """The next Response, or None once the daemon has closed the connection."""
        return self._early.pop(0) if self._early else self._read()

    def answer(self, request_id):
        """The body of the next response to that request. Other responses are kept for later."""
        for response in self._early:
            if response.id == request_id:
                self._early.remove(response)
                return body_of(response)
        while (response := self._read()) is not None:
            if response.id in (request_id, 0):
                return body_of(response)
            self._early.append(response)
        raise EOFError("the daemon closed the connection")

    def call(self, kind, /, **fields):
        return self.answer(self.send(kind, **fields))

    def refusal(self, kind, /, **fields):
        """Checks that the daemon refuses the request, and returns the Refused."""
        try:
            body = self.call(kind, **fields)
        except Refused as refused:
            return refused
        raise AssertionError(f"{kind} was not refused: {body}")

    def close(self):
        self._reader.close()
        self.socket.close()

    def _read(self):
        try:
            prefix = self._reader.read(4)
        except ConnectionResetError:
            return None
        return pb.Response.FromString(self._reader.read(int.from_bytes(prefix, "big"))) if prefix else None

    def __exit__(self, *_):
        self.close()


def relay(initiator, responder, peer, **terms):
    """Carries one handshake between two wires. Returns both ends' Key messages."""
    first = initiator.call("initiate", peer=peer, terms=terms)
    second = responder.call("respond", message=first.message, terms=terms)
    third = initiator.call("advance", handle=first.handle, message=second.message)
    return third.key, responder.call("advance", handle=second.handle, message=third.message).key
