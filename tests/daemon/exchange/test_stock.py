"""One-time keys made ahead."""

from support.daemons import DEFAULT_SUITE, introduce, settings
from support.handshakes import FLOWS, agree, first_three
from support.requests import await_counter
from support.wire import pb, relay


def full(daemon, size):
    await_counter(daemon, "stock", lambda count: count == size)
    await_counter(daemon, "workers_busy", lambda count: count == 0)


def test_only_use_fills_the_stock_and_it_saves_two_actions(hosts):
    alice, bob = hosts.pair(suite=DEFAULT_SUITE, config=settings(stock=2))
    actions, ahead = alice.counter("csidh_actions"), alice.counter("csidh_actions_ahead")
    assert alice.counter("stock") == alice.counter("workers_busy") == 0
    relay(alice.wire, bob.wire, "bob")
    for daemon in (alice, bob):
        full(daemon, 2)
        assert (daemon.counter("csidh_actions"), daemon.counter("csidh_actions_ahead")) == (actions + 5, ahead + 2)
    agree(alice, bob)
    for daemon in (alice, bob):
        assert (daemon.counter("csidh_actions"), daemon.counter("stock_hits")) == (actions + 5 + 3, 2)
    assert alice.restart().counter("stock") == 0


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
