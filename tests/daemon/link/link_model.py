"""The dialling end of a link, written from docs/protocol.md. It sends whatever it is told to."""

import contextlib
import ctypes
import ctypes.util
import socket
import sys

import handshake
from suite import F
from support.daemons import CHEAP_SUITE
from support.driver import BUILD
from support.links import address_of, endpoint, read_frame
from support.programs import PATIENCE
from support.wire import frame

sys.path.append(str(BUILD / "tests" / "daemon"))
import records_pb2 as records  # noqa: E402

TAG_MESSAGE, TAG_REKEY, TAG_FINAL = 0, 2, 3
HELLO = {"version": 2, "renew_ms": 600_000, "timeout_ms": 600_000}
_sodium = ctypes.CDLL(ctypes.util.find_library("sodium"))


def _stream(name, *arguments):
    return getattr(_sodium, "crypto_secretstream_xchacha20poly1305_" + name)(*arguments)


def _sized(data):
    return data, ctypes.c_ulonglong(len(data))


class Closed(Exception):
    """The daemon has closed the link."""


class Sealer:
    def __init__(self, key):
        self._state, header = ctypes.create_string_buffer(64), ctypes.create_string_buffer(24)
        _stream("init_push", self._state, header, key)
        self.header = header.raw

    def seal(self, plain, tag):
        sealed = ctypes.create_string_buffer(len(plain) + 17)
        _stream("push", self._state, sealed, None, *_sized(plain), *_sized(b""), tag)
        return sealed.raw


class Opener:
    def __init__(self, key, header):
        self._state = ctypes.create_string_buffer(64)
        _stream("init_pull", self._state, header, key)

    def open(self, sealed):
        plain, tag = ctypes.create_string_buffer(len(sealed) - 17), ctypes.c_ubyte()
        assert _stream("pull", self._state, plain, None, ctypes.byref(tag), *_sized(sealed), *_sized(b"")) == 0
        return plain.raw, tag.value


class Inside:
    """A handshake's channel inside the link."""

    def __init__(self, link, outward, inward):
        self.send = lambda message: link.send(**{outward: message})
        self.receive = lambda: link.expect(inward)


def known_to(daemon, name, suite=CHEAP_SUITE):
    identity = handshake.Identity(name, suite)
    daemon.call("peer_add", card=str(identity.card))
    return identity


def derive(secret, creator, number, use, service, length, label=""):
    """Returns the id and the key that docs/protocol.md derives for this number."""
    key_id = F(secret.master, "link-id", creator.fingerprint, number.to_bytes(8, "little"))[:16]
    fields = [use.encode(), service.encode(), key_id, length.to_bytes(4, "little")] + [label.encode()] * bool(label)
    key = F(secret.master, "link-key", *fields)
    return key_id, key[:length]


class Link:
    """A link to the daemon. Opening it closes the identity's previous link, unless `identity.link` is None."""

    def __init__(self, identity, daemon, hello=HELLO, purpose="link"):
        self.me, self.peer = identity, handshake.Card.parse(daemon.card())
        if earlier := getattr(identity, "link", None):
            earlier.close()
        identity.link = self
        self.socket = socket.create_connection(endpoint(address_of(daemon)), PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._channel, self._records = handshake.Channel(self.socket), []
        self.secret = self._shake(self._channel, self._channel.receive(), purpose)
        self._start_streams()
        if hello and self.me.card.name < self.peer.name:
            self.peer_hello = self.expect("hello")
            self.send(hello=hello)
        elif hello:
            self.send(hello=hello)
            self.peer_hello = self.expect("hello")
        self.version = min(hello["version"], self.peer_hello.version) if hello else None

    def _label(self, label):
        return label if self.version >= 2 else ""

    def _shake(self, channel, context, purpose="link", identity=None, label=""):
        context = handshake.context_for(label, context, purpose)
        return handshake.initiate(channel, "fsxy", identity or self.me, self.peer, context)

    def _start_streams(self):
        self._opener = Opener(F(self.secret.master, "link-r2i")[:32], self.frame())
        self._sealer = Sealer(F(self.secret.master, "link-i2r")[:32])
        self._channel.send(self._sealer.header)

    def frame(self):
        if (body := read_frame(self._channel.reader)) is None:
            raise Closed()
        return body

    def send_plain(self, plain, tag=TAG_MESSAGE):
        self.socket.sendall(frame(self._sealer.seal(plain, tag)))

    def send(self, *many, **one):
        self.send_plain(records.Batch(records=many or [one]).SerializeToString())

    def receive(self):
        """Returns the next record's (kind, body), skipping keepalives. The end of a stream is ("final", None)."""
        while not self._records:
            plain, tag = self._opener.open(self.frame())
            for record in records.Batch.FromString(plain).records:
                if (kind := record.WhichOneof("body")) != "keepalive":
                    self._records.append((kind, getattr(record, kind)))
            self._records += [("final", None)] * (tag == TAG_FINAL)
        return self._records.pop(0)

    def expect(self, wanted):
        kind, body = self.receive()
        assert kind == wanted, (kind, body)
        return body

    def renew(self, identity=None, context=None, label=None, record="renewal"):
        channel, label = Inside(self, record, "renewal"), self._label("renewal") if label is None else label
        secret = self._shake(channel, context or self.secret.session(), identity=identity, label=label)
        self.expect("final")
        self.send_plain(b"", TAG_FINAL)
        self.secret = secret
        self._start_streams()

    def shake_afresh(self, number):
        context = self.secret.session() + number.to_bytes(8, "little")
        return self._shake(Inside(self, "fresh_initiator", "fresh_responder"), context, label=self._label("fresh"))

    def await_close(self):
        while read_frame(self._channel.reader) is not None:
            pass

    def close(self):
        """Returns once the daemon has closed its end too."""
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_WR)
        self.await_close()
        self._channel.reader.close()
        self.socket.close()
        self.me.link = None
