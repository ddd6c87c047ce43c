"""What an unauthenticated caller can do at the link port."""

import resource
import socket

from strangers import await_hang_up, crowded_pair, flood, nuisances, unknown_first_message
from support.daemons import SANITIZED, settings
from support.links import LOOPBACK, Proxy, address_of, linked, listening, new_key, proxied
from support.waiting import until
from support.wire import frame, pb

CHALLENGE_FRAME = 36


def test_garbage_silence_a_replay_and_an_unknown_identity_cost_no_group_action(hosts):
    with proxied(hosts, suite=None, config=settings(link_timeout="2m", stock=0)) as (alice, bob, proxy):
        before = bob.counter("csidh_actions")
        new_key(alice, bob)
        stranger = hosts.start("mallory", suite=None)
        stranger.call("peer_add", card=bob.card(), address=proxy.address)
        actions, genuine = bob.counter("csidh_actions"), proxy.frames[1]
        assert actions == before + 5

        assert stranger.call("ping", peer="bob").failed == pb.PingReply.HANDSHAKE
        bob.reconfigure(settings(link_timeout="300ms", stock=0))
        truncations = [frame(genuine[:size]) for size in range(0, len(genuine), 7)]
        payloads = nuisances(genuine) + truncations
        for connection in flood(bob, payloads, len(payloads)):
            assert len(await_hang_up(connection)) <= CHALLENGE_FRAME
        assert bob.counter("csidh_actions") == actions and bob.counter("strangers") == 0
        new_key(alice, bob)


def test_silent_connections_cannot_hold_the_slots(hosts):
    alice, bob = linked(hosts, config=settings(max_strangers=8, link_timeout="10m"))
    neighbour = flood(bob, [b""], 1, source=LOOPBACK)[0]
    silent = flood(bob, [b""], 80, source="127.0.0.1")
    for connection in silent[:73]:
        await_hang_up(connection)
    assert bob.counter("strangers") == 8
    new_key(alice, bob)

    # The oldest connection of all was kept, because it is the only one from its address.
    assert len(neighbour.recv(4096)) == CHALLENGE_FRAME
    neighbour.close()
    until(lambda: bob.counter("strangers") == 6)


def test_a_refused_first_message_is_logged_with_its_address(hosts):
    bob = listening(hosts, "bob")
    for payload in frame(unknown_first_message(bob)), b"GET / HTTP/1.1\r\n\r\n":
        [connection] = flood(bob, [payload], 1, source=LOOPBACK)
        bob.log.wait_for("dropped a connection .* from %s:%d: " % connection.getsockname())
        connection.close()


def test_a_busy_listener_is_reported_as_busy_at_both_ends(hosts):
    alice, bob = hosts.start("alice"), listening(hosts, "bob", config=settings(max_strangers=1))
    crowd = []

    def crowd_out(number, body):
        """While the dialler's first message is on its way, another connection takes the one place that max-strangers
        allows."""
        if number != 1:
            return [body]
        crowd.append(socket.create_connection(proxy.target))
        return []

    with Proxy(address_of(bob)) as proxy:
        alice.call("peer_add", card=bob.card(), address=proxy.address)
        bob.call("peer_add", card=alice.card())
        proxy.meddle = crowd_out
        detail, refusal = alice.call("ping", peer="bob").detail, alice.wire.refusal("key_new", peer="bob")
        assert refusal.code == "BUSY"
        assert all("busy" in text and "card" not in text for text in (detail, refusal.message))
        bob.log.wait_for(r"from [\d.]+:\d+: this daemon is busy: max-strangers")
        proxy.meddle = None
        new_key(alice, bob)
    for connection in crowd:
        connection.close()


def test_strangers_leave_descriptors_for_clients_and_peers(hosts):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))

    alice, bob = linked(hosts, config=settings(link_timeout="10m"), preexec_fn=few_descriptors)
    silent = flood(bob, [b""], 300)
    new_key(alice, bob)
    assert bob.connect().call("health") and bob.counter("strangers") <= 32 < len(silent)


def test_a_real_peer_overtakes_a_thousand_strangers_among_ten_thousand_peers(hosts):
    alice, bob = crowded_pair(hosts, 3000 if SANITIZED else 10_000)

    # For each of these the daemon tries every peer's MAC key, which is the most that an unknown caller can cost.
    strangers = flood(bob, [frame(unknown_first_message(bob))], 1000)
    new_key(alice, bob)
    assert bob.counter("strangers") > 0, "the peer waited until every stranger had been served"
    assert alice.counter("links_failed") == 0
    for connection in strangers:
        connection.close()
    until(lambda: bob.counter("strangers") == 0)
