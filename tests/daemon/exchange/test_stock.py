"""One-time keys and encapsulations made ahead."""

from support.daemons import DEFAULT_SUITE, introduce, settings
from support.handshakes import FLOWS, agree, first_three
from support.requests import await_counter
from support.wire import pb, relay


def full(daemon, size, encapsulations=None):
    await_counter(daemon, "stock", lambda count: count == size)
    if encapsulations is not None:
        await_counter(daemon, "stock_encapsulations", lambda count: count == encapsulations)
    await_counter(daemon, "workers_busy", lambda count: count == 0)


def test_only_use_fills_the_stock_and_it_saves_three_actions_of_five(hosts):
    alice, bob = hosts.pair(suite=DEFAULT_SUITE, config=settings(stock=2))
    actions, ahead = alice.counter("csidh_actions"), alice.counter("csidh_actions_ahead")
    assert alice.counter("stock") == alice.counter("workers_busy") == 0
    relay(alice.wire, bob.wire, "bob")
    for daemon in (alice, bob):
        full(daemon, 2, encapsulations=1)
        assert (daemon.counter("csidh_actions"), daemon.counter("csidh_actions_ahead")) == (actions + 5, ahead + 4)
    agree(alice, bob)
    for daemon in (alice, bob):
        assert (daemon.counter("csidh_actions"), daemon.counter("stock_hits")) == (actions + 5 + 2, 2)
        assert daemon.counter("stock_encapsulation_hits") == 1
    assert alice.restart().counter("stock") == alice.counter("stock_encapsulations") == 0


def test_each_encapsulation_is_used_once_and_a_peer_has_at_most_four(hosts):
    alice, bob = hosts.pair(suite="csidh512", config=settings(stock=5))
    curves = []
    for flow, ready_afterwards in ("fsxy", 1), ("bcnp", 4), ("optls", 4), ("fsxy", 4):
        first, second, third = first_three(alice, bob, flow=FLOWS[flow])
        assert bob.call("advance", handle=second.handle, message=third.message).key.key == third.key.key
        curves.append(first.message[-112:-48])  # The ciphertext's curve, which its tag and the MAC follow.
        full(alice, 5, ready_afterwards)
    assert len(set(curves)) == 4 and alice.counter("stock_encapsulation_hits") == 3
    assert bob.counter("stock_encapsulation_hits") >= 1


def test_a_handshake_that_fails_or_encapsulates_to_no_card_makes_no_peer_recent(hosts):
    alice, bob = hosts.pair(suite="csidh512", config=settings(stock=1))
    relay(alice.wire, bob.wire, "bob", flow=pb.SIGMA_I)
    with alice.connect() as leaving:
        leaving.call("initiate", peer="bob")
    await_counter(alice, "handshakes_open", lambda count: count == 0)
    full(alice, 1)
    assert alice.counter("stock_encapsulations") == bob.counter("stock_encapsulations") == 0


def test_encapsulations_go_to_their_own_peer_and_only_so_many_peers_are_recent(hosts):
    alice = hosts.start("alice", suite="csidh512", config=settings(stock=2))
    peers = {name: hosts.start(name, suite="csidh512", config=settings(stock=0)) for name in ("bob", "carol", "dave")}
    for peer in peers.values():
        introduce(alice, peer)
    # Dave pushes out Carol, who was used least recently, and gets nothing until he comes back.
    turns = ("bob", 0, 1), ("carol", 0, 2), ("bob", 1, 3), ("dave", 1, 2), ("dave", 1, 4), ("dave", 2, 4)
    for name, hits, ready in turns:
        ours, theirs = relay(alice.wire, peers[name].wire, name)
        assert ours.key == theirs.key and alice.counter("stock_encapsulation_hits") == hits
        full(alice, 2, ready)
    assert peers["dave"].counter("stock_encapsulations") == 0


def test_encapsulations_go_with_their_peer_and_expire(hosts):
    alice = hosts.make("alice", suite="csidh512", config=settings(stock=2)).allow_suspend().start()
    for name in ("bob", "carol"):
        peer = hosts.start(name, suite="csidh512", config=settings(stock=0))
        introduce(alice, peer)
        relay(alice.wire, peer.wire, name)
    full(alice, 2, 2)
    alice.call("peer_remove", name="bob")
    assert alice.counter("stock_encapsulations") == 1
    alice.suspend(300)
    full(alice, 0, 0)


def test_each_key_is_used_once_in_every_flow(hosts):
    alice, bob = hosts.pair("--allow-insecure", suite="sikep434", config=settings(stock=4))
    one_time_keys = []
    for flow in 3 * ["fsxy", "optls", "sigma-i"]:
        first, second, third = first_three(alice, bob, flow=FLOWS[flow])
        assert bob.call("advance", handle=second.handle, message=third.message).key.key == third.key.key
        one_time_keys.append(first.message[40:370])
        await_counter(alice, "stock", bool)
    assert len(set(one_time_keys)) == 9 and alice.counter("stock_hits") == 8


def test_the_stock_counts_time_asleep(hosts):
    alice = hosts.make("alice", "--allow-insecure", suite="sikep434", config=settings(stock=2)).allow_suspend().start()
    bob = hosts.start("bob", "--allow-insecure", suite="sikep434")
    introduce(alice, bob)
    relay(alice.wire, bob.wire, "bob")
    full(alice, 2)
    alice.suspend(300)
    relay(alice.wire, bob.wire, "bob")
    assert alice.counter("stock_hits") == 0
    full(alice, 2)
    alice.suspend(300)
    full(alice, 0)  # Expired keys are wiped even if no handshake asks for one.


def test_strangers_cannot_drain_the_stock(hosts):
    alice, bob = hosts.pair(suite="csidh512", config=settings(stock=2))
    relay(alice.wire, bob.wire, "bob", flow=pb.SIGMA_I)
    full(bob, 2)
    for _ in range(2):
        message = alice.call("initiate", peer="bob", terms={"flow": pb.SIGMA_I}).message
        bob.call("respond", message=message, terms={"flow": pb.SIGMA_I})
    assert bob.counter("stock") == 1
