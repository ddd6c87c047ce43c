"""Daemons that link with each other, and ways to observe and disturb them."""

import contextlib
import itertools
import os
import socket
import threading

from support.daemons import introduce
from support.programs import PATIENCE
from support.waiting import until
from support.wire import frame, pb

FOREVER = PATIENCE * 1000  # As a timeout_ms.
NEW, EXPIRED, REVOKED = pb.WatchEvent.NEW, pb.WatchEvent.EXPIRED, pb.WatchEvent.REVOKED

# A loopback address for this process alone, so that no other test can take a port while the daemon that had it
# restarts.
LOOPBACK = "127.%d.%d.%d" % (1 + (os.getpid() >> 16), os.getpid() >> 8 & 255, os.getpid() & 255)


def address_of(daemon):
    return daemon.call("status").listen


def endpoint(address):
    host, port = address.rsplit(":", 1)
    return host.strip("[]"), int(port)


def listening(hosts, name, *flags, **options):
    """A started daemon that keeps its port when it restarts."""
    daemon = hosts.start(name, *flags, "--listen", f"{LOOPBACK}:0", **options)
    daemon.flags[-1] = address_of(daemon)
    return daemon


def linked(hosts, *flags, names=("alice", "bob"), **options):
    daemons = [listening(hosts, name, *flags, **options) for name in names]
    introduce(*daemons)
    return daemons


def new_key(maker, taker, **fields):
    """Makes a key by id, and checks that the peer serves it."""
    key = maker.call("key_new", peer=taker.name, **{"timeout_ms": FOREVER, **fields})
    theirs = taker.call("key_get", id=key.id, service=fields.get("service", ""))
    assert len(key.key) == fields.get("length", 32) and theirs.key == key.key
    assert (key.peer, theirs.peer) == (taker.name, maker.name)
    assert key.made_here and not theirs.made_here
    return key


def batch_keys(batch):
    """The message Keys as a list of Key messages."""
    keys = []
    for run in batch.runs:
        for key_id, secret in zip(run.ids, run.keys, strict=True):
            keys.append(pb.Key(id=key_id, key=secret))
            keys[-1].MergeFrom(run.common)
    return keys


def new_keys(maker, taker, count, **fields):
    """Makes a batch of keys by id, and checks that the peer serves it."""
    keys = batch_keys(maker.call("keys_new", each={"peer": taker.name, "timeout_ms": FOREVER, **fields}, count=count))
    theirs = batch_keys(taker.call("keys_get", ids=[key.id for key in keys], service=fields.get("service", "")))
    assert [len(key.key) for key in keys] == [fields.get("length", 32)] * count
    assert [(key.key, key.peer, key.made_here) for key in theirs] == [(key.key, maker.name, False) for key in keys]
    return keys


class Watch:
    """Collects a watch's events on a thread, until its connection ends."""

    def __init__(self, daemon, peer, wire=None, **fields):
        self.wire, self.events = wire or daemon.connect(), []
        self.id = self.wire.send("watch", peer=peer, **fields)
        self.wire.answer(self.id)
        threading.Thread(target=self._collect, daemon=True).start()

    def _collect(self):
        with contextlib.suppress(OSError, ValueError):
            while response := self.wire.receive():
                self.events.append(response.event)

    def kinds(self):
        return [event.kind for event in self.events]

    def keys(self):
        events = [event for event in self.events if event.kind == NEW]
        keys = {event.epoch: event.key.key for event in events}
        assert len(keys) == len(set(keys.values())) == len(events), "an epoch or a key came twice"
        return keys

    def leave(self):
        self.wire.socket.shutdown(socket.SHUT_RDWR)


def check_agreement(*watches):
    seen = {}
    for watch in watches:
        for epoch, key in watch.keys().items():
            assert seen.setdefault(epoch, key) == key, "one epoch has two keys"


def await_common_epoch(first, second):
    """Waits until both watches have one more epoch in common than they have now."""
    old = first.keys().keys() & second.keys().keys()
    until(lambda: first.keys().keys() & second.keys().keys() - old)
    check_agreement(first, second)


def read_frame(reader):
    """Returns the next frame's body, or None at the end of the stream."""
    with contextlib.suppress(ConnectionError):
        if len(prefix := reader.read(4)) == 4:
            return reader.read(int.from_bytes(prefix, "big"))
    return None


class Proxy(contextlib.AbstractContextManager):
    """Carries links frame by frame. `meddle(number, body)` returns the bodies to send in its place, or None to
    cut the connection; `number` counts the frames of both directions since the connection opened."""

    def __init__(self, target):
        self.target, self.meddle, self.byte_by_byte = endpoint(target), None, False
        self.frames, self._sockets = [], []
        self._listener = socket.create_server((LOOPBACK, 0))
        self.address = "%s:%d" % self._listener.getsockname()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self, *sockets):
        for connection in sockets or list(self._sockets):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, far, numbers = self._listener.accept()[0], socket.socket(), itertools.count()
                self._sockets += [near, far]
                if far.connect_ex(self.target) != 0:
                    self.cut(near)
                    continue
                for source, sink in (near, far), (far, near):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=(source, sink, numbers), daemon=True).start()

    def _carry(self, source, sink, numbers):
        with contextlib.suppress(OSError), source.makefile("rb") as reader:
            while (body := read_frame(reader)) is not None:
                self.frames.append(body)
                number, meddle = next(numbers), self.meddle
                bodies = meddle(number, body) if meddle else [body]
                if bodies is None:
                    break
                data = b"".join(map(frame, bodies))
                for piece in [bytes([byte]) for byte in data] if self.byte_by_byte else [data]:
                    sink.sendall(piece)
        self.cut(source, sink)

    def __exit__(self, *_):
        self.cut(self._listener, *self._sockets)
        for connection in self._listener, *self._sockets:
            connection.close()


@contextlib.contextmanager
def proxied(hosts, dialler="alice", other="bob", **options):
    """Yields (dialler, listener, proxy). The listener has no address for the dialler."""
    near, far = hosts.start(dialler, **options), listening(hosts, other, **options)
    with Proxy(address_of(far)) as proxy:
        near.call("peer_add", card=far.card(), address=proxy.address)
        far.call("peer_add", card=near.card())
        yield near, far, proxy
