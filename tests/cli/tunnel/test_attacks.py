"""Who and what must never reach the target."""

import contextlib
import random
import socket

import handshake
import pytest
import tunnel
from support.daemons import CHEAP_SUITE, introduce, settings
from support.handshakes import Model
from support.tunnels import (ANY_PORT, assert_dropped, assert_reset, dial, echo, echoes, needs_tunnels,
                             read_to_end, receive)
from support.waiting import until
from support.wire import frame

pytestmark = needs_tunnels

GREETING_BYTES = 4 + 66
A_RECORD = b"\x16\x03\x01\x00\x02hi"


def assert_never_reached(ends):
    assert "clean" not in ends.server.endings() and ends.server.metric("connections_opened_total") == 0
    assert ends.target.is_untouched()


def test_a_stranger_a_wrong_service_and_an_unwanted_peer_cost_no_action(tunnels):
    options = {"suite": None, "config": settings(stock=0)}
    ends = tunnels.both(serve=["--service", "cache", "--from", "al*"], **options)
    stranger, carol = tunnels.hosts.start("alice", **options), tunnels.hosts.start("carol", **options)
    stranger.call("peer_add", card=ends.db.card())
    introduce(carol, ends.db)
    before = ends.db.counter("csidh_actions")

    assert ends.client.refuses()
    ends.client.err.wait_for("has the other's card, and that both name the same service")
    assert tunnels.connect(stranger, ends.server.address, "--service", "cache").refuses()
    ends.server.err.wait_for("not a known peer")
    assert tunnels.connect(carol, ends.server.address, "--service", "cache").refuses()
    ends.server.err.wait_for('"carol", which does not match "al')
    assert_never_reached(ends)
    assert ends.db.counter("csidh_actions") == before


def test_a_client_refuses_another_host_than_the_one_it_named(tunnels):
    ends, carol = tunnels.both(), tunnels.hosts.start("carol")
    introduce(ends.web, ends.db, carol)
    assert tunnels.connect(ends.web, ends.server.address, peer="carol").refuses()
    assert_never_reached(ends)


def test_a_replayed_opening_reaches_nothing_and_costs_no_action(tunnels):
    ends = tunnels.both(suite=None, config=settings(stock=0))
    tap = tunnels.tap(ends.server.address)
    client = tunnels.connect(ends.web, tap.address)
    for _ in "with a handshake", "with a kept key":
        with client.dial() as near, ends.target.accept() as far:
            near.sendall(b"pay")
            assert receive(far, 3) == b"pay"
    assert ends.server.endings() == {"clean": 2}

    before = ends.db.counter("csidh_actions")
    for (sent, _), cause in zip(tap.streams, ["not a known peer", "made for another connection"]):
        with ends.server.dial() as replay:
            replay.sendall(sent)
            assert_dropped(replay)
        ends.server.err.wait_for(cause)
    assert ends.server.endings() == {"clean": 2, "opening": 2} and ends.target.is_untouched()
    assert ends.db.counter("csidh_actions") == before


def test_a_replayed_server_is_refused(tunnels):
    ends = tunnels.both(handle=lambda far: far.sendall(b"stale"))
    tap = tunnels.tap(ends.server.address)
    client = tunnels.connect(ends.web, tap.address)
    for _ in range(2):
        with client.dial() as near:
            assert read_to_end(near) == b"stale"
    for _, said in list(tap.streams):
        tap.onward = tunnels.listener().serve(lambda near, said=said: (near.sendall(said), read_to_end(near))).address
        assert client.refuses()


def test_the_target_is_not_dialled_before_the_clients_finished(tunnels):
    ends = tunnels.both()
    tap = tunnels.tap(ends.server.address)
    tap.tamper = lambda data, from_client: None if from_client and data[0] == 0x17 else data
    assert tunnels.connect(ends.web, tap.address).refuses()
    assert bytes([0, 0, 0, 1, tunnel.ACCEPTED, 0x16]) in tap.streams[0][1]
    assert_never_reached(ends)


@pytest.mark.parametrize("claims_the_name", [False, True])
def test_a_connection_turned_back_on_its_own_host_is_refused(tunnels, claims_the_name):
    """alice is bob's client and server in one service, and both of her ends hold a key with him."""
    ends, own_target = tunnels.both(handle=echo), tunnels.listener()
    own_server, tap = tunnels.serve(ends.web, own_target.address), tunnels.tap(ends.server.address)
    client = tunnels.connect(ends.web, tap.address)
    assert client.echoes() and tunnels.connect(ends.db, own_server.address, peer="alice").dial() and own_target.accept()

    bobs_name = bytes(tap.streams[0][1][18:34])
    tap.onward = own_server.address
    if claims_the_name:
        tap.tamper = lambda data, _: data[:18] + bobs_name + data[34:] if tunnel.LABEL in data else data
    assert client.refuses() and own_target.is_untouched()
    assert (tap.streams[1][0][4] == tunnel.OFFER) == claims_the_name


def test_a_peer_that_claims_another_servers_name_gets_none_of_its_connections(tunnels):
    ends = tunnels.both(handle=echo)
    mallory, fake = Model(ends.web, CHEAP_SUITE, "mallory"), tunnels.listener()
    with ends.server.dial() as probe:
        bobs_name = tunnel.name_in(tunnel.Opening(probe).greeting)
    with tunnels.connect(ends.web, fake.address).dial(), fake.accept() as wire:
        with pytest.raises(ValueError):
            tunnel.Opening(wire, tunnel.greeting_for(bobs_name)).respond(mallory.me, [mallory.peer])


def test_the_greeting_cannot_be_altered(tunnels):
    ends = tunnels.both()
    tap = tunnels.tap(ends.server.address)
    client = tunnels.connect(ends.web, tap.address)

    def alter_each_field():
        for place in 4, 17, 18, 40, GREETING_BYTES - 2:
            tap.tamper = lambda data, _: flipped(data, place, 2) if tunnel.LABEL in data else data
            assert client.refuses() and ends.target.is_untouched()
        tap.tamper = None

    alter_each_field()
    assert client.dial() and ends.target.accept()
    alter_each_field()


def flipped(data, place, bit=1):
    return data[:place] + bytes([data[place] ^ bit]) + data[place + 1:]


@pytest.mark.parametrize("by_client", [True, False])
@pytest.mark.parametrize("spoil", [
    lambda record: flipped(record, 0), lambda record: flipped(record, 7),
    lambda record: flipped(record, len(record) - 1), lambda record: record[:-1],
    lambda record: b"", lambda record: record[:5] + record,
], ids=["type", "text", "tag", "cut inside", "cut before", "header twice"])
def test_a_flipped_or_cut_record_ends_the_connection_as_an_error(tunnels, by_client, spoil):
    ends = tunnels.both()
    tap = tunnels.tap(ends.server.address)
    pair = tunnels.connect(ends.web, tap.address).dial(), ends.target.accept()
    sender, receiver = pair if by_client else pair[::-1]
    sender.sendall(b"good")
    assert receive(receiver, 4) == b"good"

    pieces = [spoil, lambda _: None]
    tap.tamper = lambda data, from_client: pieces.pop(0)(data) if from_client == by_client else data
    sender.sendall(b"spoilt")
    until(lambda: len(pieces) == 1)
    with contextlib.suppress(OSError):  # The reset may already have come back.
        sender.shutdown(socket.SHUT_WR)
    assert assert_reset(receiver) == b""
    assert ends.server.endings() == {"cut": 1}


def test_garbage_is_dropped_at_once_with_the_cause(tunnels):
    ends, coins = tunnels.both("--timeout", "1h"), random.Random(1)
    offer = frame(bytes([tunnel.OFFER]) + bytes(32))
    for garbage, cause in [
        (b"GET / HTTP/1.1\r\n\r\n", "does not speak"), (bytes(4), "does not speak"), (A_RECORD, "does not speak"),
        ((8193).to_bytes(4, "big"), "does not speak"), (frame(b"\x09"), "does not speak"),
        (frame(bytes([tunnel.OFFER]) + bytes(31)), "does not speak"),
        (offer + b"\x17\x03\x03\x00\x01x", "does not speak"),
        (frame(bytes([tunnel.HANDSHAKE])), "empty"), (frame(bytes([tunnel.HANDSHAKE]) + coins.randbytes(2392)), "from"),
        ((offer + A_RECORD) * 7, "no common key in 6 attempts"),
    ]:
        with ends.server.dial() as stranger:
            stranger.sendall(garbage)
            assert_dropped(stranger)
        ends.server.err.wait_for(cause)
    assert_never_reached(ends)


def test_a_client_names_what_is_wrong_with_the_address(tunnels):
    web, db = tunnels.hosts.pair("--listen", ANY_PORT)
    banner = tunnels.listener().serve(lambda near: (near.sendall(b"SSH-2.0-OpenSSH\r\n"), read_to_end(near)))
    for address, cause in [(db.call("status").listen, "a daemon's link port"), (banner.address, "does not speak"),
                           (tunnels.listener().address, "said nothing for 0.5 s")]:
        client = tunnels.connect(web, address, "--timeout", "500ms")
        assert client.refuses() and client.err.wait_for(cause)


def test_the_model_and_the_server_agree_on_the_opening(tunnels):
    ends = tunnels.both()
    model = Model(ends.db, CHEAP_SUITE)
    with ends.server.dial() as wire:
        first = tunnel.Opening(wire)
        key = first.initiate(model.me, model.peer)
    with ends.server.dial() as wire:
        second = tunnel.Opening(wire)
        assert tunnel.name_in(second.greeting) == tunnel.name_in(first.greeting) and second.greeting != first.greeting
        second.send_frame(tunnel.OFFER, bytes(32))
        wire.sendall(A_RECORD)
        assert second.receive_frame() == (tunnel.UNKNOWN, b"")
        second.send_frame(tunnel.OFFER, key.offer(second.greeting))
        assert second.receive_frame() == (tunnel.ACCEPTED, b"")
    assert_never_reached(ends)


def test_the_model_and_the_client_agree_on_the_opening_even_in_a_later_version(tunnels):
    web, fake = tunnels.hosts.start("alice"), tunnels.listener()
    model = Model(web, CHEAP_SUITE, "bob")
    with tunnels.connect(web, fake.address).dial(), fake.accept() as wire:
        opening = tunnel.Opening(wire, tunnel.greeting_for(bytes(16), version=2, features=0xfe) + b"more")
        key = opening.respond(model.me, [model.peer])
        assert opening.receive_frame() == (tunnel.OFFER, key.offer(opening.greeting))
        assert key.tls_identity(opening.greeting).encode() in wire.recv(4096)


def test_a_handshake_that_is_not_the_tunnels_is_refused(tunnels):
    ends = tunnels.both()
    model = Model(ends.db, CHEAP_SUITE)
    with dial(ends.server.address) as wire, pytest.raises((ValueError, OSError)):
        handshake.initiate(tunnel.Opening(wire), "fsxy", model.me, model.peer, handshake.context_for(), 32)
    assert_never_reached(ends)


def test_the_wire_holds_no_plain_text_and_no_name(tunnels):
    ends = tunnels.both("--service", "payroll", handle=echo)
    tap = tunnels.tap(ends.server.address)
    with tunnels.connect(ends.web, tap.address, "--service", "payroll").dial() as near:
        assert echoes(near, b"salary " * 100)
    assert [word for word in (b"salary", b"alice", b"payroll") if word in b"".join(tap.streams[0])] == []
