"""Sealed keys through daemons' sockets."""

import contextlib

from support.daemons import settings
from support.requests import await_counter, burst

ONE_WORKER = settings(workers=1, max_queue="1h")


def sealed(sender, recipient, ttl_ms=0, **terms):
    """The Sealed message."""
    return sender.call("seal", peer=recipient.name, terms=terms, ttl_ms=ttl_ms)


def opened(recipient, envelope, peer="", **terms):
    """The Key message."""
    return recipient.call("open", envelope=envelope, peer=peer, terms=terms)


def refusal(recipient, envelope, peer="", **terms):
    """Checks that the envelope does not open, and returns "CODE: message"."""
    return str(recipient.wire.refusal("open", envelope=envelope, peer=peer, terms=terms))


def actions(daemon):
    return daemon.counter("csidh_actions") + daemon.counter("csidh_actions_ahead")


def flipped(data, bit):
    changed = bytearray(data)
    changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


@contextlib.contextmanager
def worker_occupied(daemon):
    """For a daemon with ONE_WORKER. Requests that need it wait in the queue until the block ends."""
    with daemon.connect() as heavy:
        burst(heavy, 250, "csidh", set="csidh1024", generate=True)
        heavy.call("noop")
        await_counter(daemon, "workers_busy", bool)
        yield


def queued(wire, kind, /, **fields):
    """Sends a request, and returns its id once the daemon has begun it."""
    request_id = wire.send(kind, **fields)
    wire.call("noop")
    return request_id
