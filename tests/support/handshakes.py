"""Handshakes and KEM calls through daemons' sockets, between two daemons or with the reference model."""

import handshake
from support.wire import pb, relay

FLOWS = {"fsxy": pb.FSXY, "bcnp": pb.BCNP, "optls": pb.OPTLS, "sigma-i": pb.SIGMA_I}  # By the model's names.
EVERY_FLOW = "FSXY", "BCNP", "OPTLS", "SIGMA_I"  # As a request names them.


def agreed_keys(initiator, responder, **terms):
    """Runs a handshake, checks that both ends get one key, and returns their Key messages."""
    ours, theirs = relay(initiator.wire, responder.wire, responder.name, **terms)
    assert ours.key == theirs.key and len(ours.key) == terms.get("length", 32)
    return ours, theirs


def agree(initiator, responder, **terms):
    """Like agreed_keys, but returns only the initiator's."""
    return agreed_keys(initiator, responder, **terms)[0]


def first_two(initiator, responder, **terms):
    """Begins a handshake. Returns the Steps that hold its first two messages."""
    first = initiator.call("initiate", peer=responder.name, terms=terms)
    return first, responder.call("respond", message=first.message, terms=terms)


def first_three(initiator, responder, **terms):
    """Goes on until only the delivery of the last message is missing."""
    first, second = first_two(initiator, responder, **terms)
    return first, second, initiator.call("advance", handle=first.handle, message=second.message)


def kem_round_trip(receiver, sender, **terms):
    """Checks that both get one secret. Returns the answers to keygen, encaps and decaps."""
    keys = receiver.call("kem_keygen", **terms)
    sent = sender.call("kem_encaps", public_key=keys.public_key, **terms)
    got = receiver.call("kem_decaps", secret_key=keys.secret_key, ciphertext=sent.ciphertext, **terms)
    assert got.secret == sent.secret and len(got.secret) >= 16
    return keys, sent, got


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
