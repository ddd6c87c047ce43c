"""A model of a tunnel's opening, from docs/protocol.md. It stops where TLS begins."""

import collections
import os

import handshake
from suite import F, need

LABEL = b"isokex-tunnel"
HANDSHAKE, READY, OFFER, ACCEPTED, UNKNOWN = range(1, 6)


def greeting_for(name, life_ms=120_000, version=1):
    return LABEL + bytes([version]) + name + os.urandom(32) + life_ms.to_bytes(4, "little")


def name_in(greeting):
    need(len(greeting) >= 66 and greeting.startswith(LABEL) and greeting[13] >= 1, "not a greeting")
    return greeting[14:30]


class Key(collections.namedtuple("Key", "id secret")):
    def offer(self, greeting):
        return self.id + F(self.secret, "tunnel-offer", greeting)[:16]

    def tls_identity(self, greeting):
        return self.offer(greeting).hex()

    def tls_psk(self, greeting):
        return F(self.secret, "tunnel-psk", greeting)[:48]


class Opening:
    """One end's frames on a socket. It is also the channel of its handshake."""

    def __init__(self, connection, greeting=None):
        """A server gives its greeting."""
        self.connection = connection
        if greeting:
            self._write(greeting)
        self.greeting = greeting or self._read()

    def _write(self, frame):
        self.connection.sendall(len(frame).to_bytes(4, "big") + frame)

    def _read(self, size=None):
        """A frame's body. It reads no further, since TLS may follow."""
        size, data = size or int.from_bytes(self._read(4), "big"), b""
        while len(data) < size:
            need(more := self.connection.recv(size - len(data)), "the other end hung up")
            data += more
        return data

    def send_frame(self, kind, payload=b""):
        self._write(bytes([kind]) + payload)

    def receive_frame(self):
        frame = self._read()
        return frame[0], frame[1:]

    def send(self, message):
        self.send_frame(HANDSHAKE, message)

    def receive(self):
        kind, message = self.receive_frame()
        need(kind == HANDSHAKE, "not a handshake message")
        return message

    def initiate(self, me, peer, service="default"):
        result = handshake.initiate(self, "fsxy", me, peer, handshake.context_for(service, self.greeting), 32)
        need(self.receive_frame() == (READY, b""), "not ready")
        return Key(result.session()[:16], result.key())

    def respond(self, me, peers, service="default"):
        result = handshake.respond(self, "fsxy", me, peers, handshake.context_for(service, self.greeting), 32)
        self.send_frame(READY)
        return Key(result.session()[:16], result.key())
