"""Bursts of requests, their outcomes, and the users who send them."""

from support.waiting import until
from support.wire import pb

NOBODY, ALSO_NOBODY = 60001, 60002
OPEN_SERVICE = f"[service default]\nusers = {NOBODY} {ALSO_NOBODY}\npeers = *\n"


def await_counter(daemon, counter, holds):
    until(lambda: holds(daemon.counter(counter)), lambda: f"{counter} stays at {daemon.counter(counter)}")


def burst(wire, count, kind, /, **fields):
    """Sends many requests in one write. Returns their ids."""
    ids, frames = zip(*(wire.encode(kind, **fields) for _ in range(count)))
    wire.socket.sendall(b"".join(frames))
    return ids


def outcome(response):
    return pb.Error.Code.Name(response.error.code) if response.HasField("error") else "OK"


def outcomes(wire, count):
    return [outcome(wire.receive()) for _ in range(count)]
