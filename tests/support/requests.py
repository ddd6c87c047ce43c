"""What the daemon's tests share."""

import handshake
from support.waiting import until
from support.wire import pb

FLOWS = {"fsxy": pb.FSXY, "bcnp": pb.BCNP, "optls": pb.OPTLS, "sigma-i": pb.SIGMA_I}
NOBODY, ALSO_NOBODY = 60001, 60002
OPEN_SERVICE = f"[service default]\nusers = {NOBODY} {ALSO_NOBODY}\npeers = *\n"


def settings(**keys):
    return "[daemon]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())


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


class DaemonEnd:
    """A daemon as the far end of the model's channel. It initiates if it is given a peer."""

    def __init__(self, wire, peer=None, **terms):
        self.wire, self.terms = wire, terms
        self.step = wire.call("initiate", peer=peer, terms=terms) if peer else None

    def send(self, message):
        if self.step is None:
            self.step = self.wire.call("respond", message=message, terms=self.terms)
        else:
            self.step = self.wire.call("advance", handle=self.step.handle, message=message)

    def receive(self):
        return self.step.message


class Model:
    """The reference model as a peer of one daemon."""

    def __init__(self, daemon, suite, name="model"):
        self.daemon, self.me = daemon, handshake.Identity(name, suite)
        self.peer = handshake.Card.parse(daemon.card(suite=suite))
        daemon.call("peer_add", card=str(self.me.card))

    def meet(self, flow, daemon_initiates, context=b"", **terms):
        """Returns the daemon's Key and the model's Result."""
        bound = handshake.context_for(terms.get("service", "default"), context)
        peer = self.me.card.name if daemon_initiates else None
        end = DaemonEnd(self.daemon.wire, peer, flow=FLOWS[flow], context=context, **terms)
        if daemon_initiates:
            result = handshake.respond(end, flow, self.me, [self.peer], bound)
        else:
            result = handshake.initiate(end, flow, self.me, self.peer, bound)
        return end.step.key, result
