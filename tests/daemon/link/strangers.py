"""What anybody can send to a link port, and a roster large enough to make that expensive."""

import os
import resource
import socket

import handshake
import sodium
from support.daemons import CHEAP_SUITE, introduce, settings
from support.links import address_of, endpoint, listening
from support.programs import PATIENCE
from support.waiting import until
from support.wire import frame


class _Captured(Exception):
    pass


class _Capture:
    def send(self, message):
        raise _Captured(message)


def unknown_first_message(daemon):
    stranger, card = handshake.Identity("stranger", CHEAP_SUITE), handshake.Card.parse(daemon.card())
    try:
        handshake.initiate(_Capture(), "fsxy", stranger, card, handshake.context_for("", bytes(32), "link"))
    except _Captured as captured:
        return captured.args[0]


def crowd(count):
    """A roster of valid cards that cost little to make: they differ only in their classical keys."""
    model = handshake.Identity("model", CHEAP_SUITE).card
    return "".join(
        f"{handshake.Card(f'crowd-{i}', model.suite, sodium.x25519(seed) + model.kem_key[32:], signing_key)}\n"
        for i, seed in enumerate(os.urandom(32) for _ in range(count))
        for signing_key in [sodium.signing_keys(seed)[1]]
    )


def crowded_pair(hosts, peers):
    """alice and bob, who has that many peers in all."""
    roster = hosts.folder / "roster"
    roster.write_text(crowd(peers - 1))
    alice, bob = listening(hosts, "alice"), listening(hosts, "bob", config=settings(roster=roster, link_timeout="10m"))
    introduce(alice, bob)
    until(lambda: bob.call("health").healthy)  # bob is healthy once it has computed every pair secret.
    return alice, bob


def nuisances(well_formed):
    """Payloads: nothing, noise, HTTP, a huge length, half a message, and a whole message with its replay."""
    whole = frame(well_formed)
    return [b"", os.urandom(200), b"GET / HTTP/1.1\r\n\r\n", b"\xff" * 4, whole[:500], whole, whole]


def flood(daemon, payloads, count, source=None):
    """Opens that many connections, and returns them."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    target, connections = endpoint(address_of(daemon)), []
    for i in range(count):
        connections.append(socket.create_connection(target, PATIENCE, source and (source, 0)))
        connections[-1].sendall(payloads[i % len(payloads)])
    return connections


def await_hang_up(connection):
    """Returns all that the daemon sent."""
    data = b""
    with connection:
        try:
            while more := connection.recv(4096):
                data += more
        except ConnectionResetError:
            pass
    return data
